//! Reaching the forge for a command, and showing its issues.

use serde::Serialize;
use whetstone_core::{Result, Workspace};
use whetstone_forge::overview::{self, Planned, Standing, Taken};
use whetstone_forge::{Address, Connection, Token};
use whetstone_gate::Frozen;
use whetstone_work::Report;

use super::signals;
use super::terminal::cell;

/// How many issues get a line in a report. `--json` has them all.
const LISTED: usize = 30;

/// Finds the forge and its token, and takes the token out of the environment.
///
/// # Safety
///
/// No other thread may be running, so this comes before the store is opened.
pub unsafe fn connect(workspace: &Workspace) -> Result<Connection> {
    let address = Address::of(workspace, &Frozen::load(workspace)?.unwrap_or_default().forge)?;
    let token = Token::find(&address)?;
    // SAFETY: the caller has promised that there is no other thread.
    unsafe { token.hide_from_children() };
    Connection::open(workspace, address, token, &signals::on_signal()?)
}

/// What `--dry-run` prints.
#[derive(Serialize)]
pub struct Plan {
    pub repo: String,
    pub base: String,
    pub label: String,
    pub issues: Vec<Planned>,
}

impl Plan {
    pub fn of(connection: &Connection, workspace: &Workspace) -> Result<Self> {
        Ok(Self {
            repo: connection.address.page(),
            base: connection.default_branch().to_owned(),
            label: connection.address.label.clone(),
            issues: overview::plan(connection, workspace)?,
        })
    }

    pub fn render(&self) -> String {
        let Self { repo, base, label, issues } = self;
        let (mut texts, mut lines) = (String::new(), Vec::new());
        for Planned { issue, assignment, skipped } in issues {
            lines.extend(skipped.iter().map(|why| format!("  #{issue}  is skipped: {why}.")));
            let Some(task) = assignment else { continue };
            texts += &format!("=== Task for #{issue}\n\n# {}\n\n{}\n\n", task.title, task.prompt);
            let after = blocked_by(task.blocked_by.iter().copied());
            lines.push(
                format!("  #{issue}  {}  {after}", cell(&task.title, 72)).trim_end().to_owned(),
            );
            lines.extend(
                task.checklist.iter().map(|it| format!("      Criterion: {}", cell(it, 100))),
            );
        }
        if lines.is_empty() {
            lines.push(format!("No open issue has the label {label}."));
        }
        format!(
            "{texts}=== Plan\n\nIssues of {repo}, for pull requests into {base}:\n{}",
            lines.join("\n")
        )
    }
}

/// The issues that belong in `report`. There are none unless its shift was on issues.
pub fn of_report(workspace: &Workspace, report: &Report) -> Result<Vec<Taken>> {
    if !report.is_on_issues() {
        return Ok(Vec::new());
    }
    let tasks =
        report.landed.iter().map(|it| &it.task).chain(report.unfinished.iter().map(|it| &it.task));
    overview::taken(workspace, &tasks.collect::<Vec<_>>())
}

/// The last part of such a report.
pub fn render(issues: &[Taken]) -> String {
    let mut text =
        if issues.is_empty() { String::new() } else { format!("\nIssues ({})\n", issues.len()) };
    for taken in issues.iter().take(LISTED) {
        let remark = match taken.state {
            Standing::Blocked => blocked_by(taken.blocked_by.iter().copied()),
            Standing::Unfinished => {
                taken.tasks.last().map(|it| format!("(waits for {it})")).unwrap_or_default()
            }
            Standing::Draft => "(draft)".to_owned(),
            Standing::Open => String::new(),
            Standing::Merged => "(merged)".to_owned(),
            Standing::Dropped => "(dropped)".to_owned(),
        };
        let line = [
            &format!("#{}", taken.issue),
            &cell(&taken.title, 60),
            taken.pull_request.as_deref().unwrap_or_default(),
            &remark,
        ];
        text.extend(line.iter().filter(|it| !it.is_empty()).map(|it| format!("  {it}")));
        text += "\n";
    }
    text.extend((issues.len() > LISTED).then(|| format!("  and {} more\n", issues.len() - LISTED)));
    text
}

fn blocked_by(issues: impl Iterator<Item = u64>) -> String {
    let numbers: Vec<_> = issues.map(|number| format!("#{number}")).collect();
    if numbers.is_empty() { String::new() } else { format!("(blocked by {})", numbers.join(", ")) }
}
