//! `whetstone check`.

mod further;
mod history;
mod judging;
mod source;

use std::fs::File;
use std::io::Write;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::{Context, Result, Workspace, settings};
use whetstone_forge::annotations;
use whetstone_gate::exam::Subject;
use whetstone_repo::{Git, Repository};
use whetstone_server::app::App;
use whetstone_tasks::check::{self, Answer, Examiner, Further};

use super::evidence;
use super::terminal::Terminal;
use source::{Source, settings_with_checks};

/// Run the checks on a change, and compare each test's result with the base
///
/// This needs no set-up. The base is the commit where the change left the default branch. A change
/// cannot pass by settings of its own.
///
/// Exits with 0 if the change passes, 1 if it fails, and 3 if it passes but needs a review, as when
/// it edits existing tests. Exits with 4 if it cannot be judged, because the base gives no results.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone check
  whetstone check --base origin/main --commit HEAD --markdown
  whetstone check --probe --task issue.md
  whetstone check --history 15")]
pub struct Args {
    /// Compare with the merge base of REF and the change [default: the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Check this commit [default: the working tree]
    #[arg(long, value_name = "REF")]
    commit: Option<String>,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// In GitHub Actions: mark the lines at fault, and write the Markdown to the job's summary
    #[arg(long, conflicts_with_all = ["markdown", "history"])]
    annotate: bool,
    /// Check each of the last N commits against its parent, to see whether the checks fit
    #[arg(long, value_name = "N", conflicts_with_all = ["base", "markdown"])]
    history: Option<NonZeroU32>,
    #[command(flatten)]
    further: further::Flags,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    reply: check::Reply,
    settings: Source,
    /// For a change that could not be judged: what to try.
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<String>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let workspace = &app.workspace;
    let tip = match &args.commit {
        Some(revision) => check::resolve(workspace, "--commit", revision)?,
        None => Git::at(workspace.root()).head()?,
    };
    if let Some(count) = args.history {
        return history::run(workspace, &tip, count, terminal);
    }
    let base = check::base_of(workspace, &tip, args.base.as_deref())?;
    let chosen = settings_with_checks(workspace, &base)?;
    let candidate = match args.commit {
        Some(_) => tip,
        None => whetstone_repo::snapshot(workspace.root(), "Check", Some(&chosen.0.gate))?.commit,
    };
    let (caller, exam) = (&terminal.caller(), args.further.exam(workspace, &chosen.0)?);
    let examiner = exam.as_ref().map(|exam| |subject: Subject<'_>| exam.write(subject, caller));
    let further = Further {
        examiner: examiner.as_ref().map(|it| it as Examiner<'_>),
        probe: args.further.mutants(),
    };
    let (reply, settings) = judging::judge(workspace, caller, chosen, base, candidate, &further)?;
    let advice = (reply.verdict == Answer::Unjudged).then(|| advice(&reply, settings));
    let report = Report { reply, settings, advice };
    if args.annotate {
        let lines = annotate(workspace, &report)?;
        terminal.show(&report, |_| lines)?;
    } else {
        terminal.show(&report, if args.markdown { as_markdown } else { as_text })?;
    }
    Ok(ExitCode::from(match report.reply.verdict {
        Answer::Pass => 0,
        Answer::Fail => 1,
        Answer::Review => 3,
        Answer::Unjudged => 4,
    }))
}

/// Writes the step's summary, and gives what the step is to print.
fn annotate(workspace: &Workspace, report: &Report) -> Result<String> {
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").map(PathBuf::from) {
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| writeln!(file, "{}", as_markdown(report)))
            .cannot("write", &path)?;
    }
    let mut lines = annotations::of(&Repository::open(workspace.root())?, &report.reply)?;
    lines.push(format!("{}\nVerdict: {}", what_was_compared(report), report.reply.verdict));
    Ok(lines.join("\n"))
}

fn advice(reply: &check::Reply, settings: Source) -> String {
    let mut unmet = reply.evidence.iter().filter(|item| item.is_unmet());
    let hint = unmet.find_map(|item| item.command.as_ref()?.hint.clone());
    let path = settings::PATH;
    hint.unwrap_or_else(|| match settings {
        Source::Proposed | Source::Change => format!(
            "Install what the log above asks for. Or run `whetstone init`, correct the commands in \
             {path}, and run `whetstone freeze`."
        ),
        Source::Frozen | Source::Base => format!(
            "Install what the log above asks for. Or correct the commands in {path}, run `whetstone \
             freeze`, and try them with `whetstone doctor --fix`."
        ),
    })
}

fn what_was_compared(Report { reply, settings, .. }: &Report) -> String {
    let files = match reply.changed_files {
        0 => "no files changed".to_owned(),
        1 => "1 file changed".to_owned(),
        count => format!("{count} files changed"),
    };
    let (candidate, base) = (reply.candidate.short(), reply.base.short());
    format!("Compared {candidate} with its base {base} ({files}), using {}.", settings.describe())
}

fn as_text(report: &Report) -> String {
    let check::Reply { verdict, reason, evidence, .. } = &report.reply;
    let items = evidence::describe_all(evidence);
    let why = match &report.advice {
        Some(advice) => format!("{reason}\n{advice}\n\n"),
        None if report.settings == Source::Change => format!("{reason}\n\n"),
        None => String::new(),
    };
    let why = further::describe(&report.reply) + &why;
    format!("{}\n\n{items}\n{why}Verdict: {verdict}", what_was_compared(report))
}

fn as_markdown(report: &Report) -> String {
    let evidence = whetstone_tasks::markdown::evidence(&report.reply.evidence, &[]);
    let mut summary = what_was_compared(report);
    if report.advice.is_some() || report.settings == Source::Change {
        summary += &format!(" {}", whetstone_tasks::markdown::plain(&report.reply.reason));
    }
    let further = match further::describe(&report.reply).trim() {
        "" => String::new(),
        found => format!("\n{}\n", whetstone_tasks::markdown::fenced("text", found)),
    };
    format!("## Whetstone: {}\n\n{summary}\n{evidence}{further}", report.reply.verdict)
}
