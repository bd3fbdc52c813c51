//! The text of a pull request: what changed, how that is known to work, and what to read first.

pub mod template;

mod grounds;
mod part;

use whetstone_core::text;
use whetstone_tasks::history::History;

use crate::quoting::{code, line, quote};
use crate::stage;
use grounds::count;
pub use part::Part;
use part::Topic;

/// How many files are named as the ones to read first.
const FILES: usize = 3;
/// How many tasks of a landing branch get a line. A forge limits the size of the text.
const TASKS: usize = 30;

/// For the work on `issue`, whose current round is `history`. `first` is its first, if that is another.
/// `altered` are the files of earlier rounds' exams that are no longer as they were written.
pub fn of_issue(
    issue: u64,
    stacked_on: Option<u64>,
    first: Option<&History>,
    history: &History,
    altered: &[String],
) -> Vec<Part> {
    let stack = stacked_on
        .map(|lower| format!(" It is stacked on #{lower}, which has to be merged first."));
    let mut opening = format!("Closes #{issue}.{}", stack.unwrap_or_default());
    let questions: Vec<_> = stage::undecided(history)
        .map(|item| line(&text::clip(grounds::question(history, item), 400)))
        .collect();
    if !questions.is_empty() {
        opening += &format!(
            "\n\n**This is a draft until a person decides:**\n\n{}\n\nApprove it if so, or request changes.",
            bullets(&questions)
        );
    }
    let footer = format!(
        "<sub>Whetstone ran these checks itself. For all the evidence: `whetstone tasks report {}`</sub>",
        history.task.id
    );
    vec![
        Part { topic: Topic::Opening, text: opening },
        Part { topic: Topic::Change, text: account(first, history) },
        Part { topic: Topic::Evidence, text: bullets(&grounds::lines(history)) },
        Part {
            topic: Topic::Reading,
            text: format!("{}\n\n{footer}", bullets(&reading(history, altered))),
        },
    ]
}

/// For a landing branch that holds `tasks`, and `others` commits that belong to none.
pub fn of_branch(tasks: &[History], others: usize) -> Vec<Part> {
    let mut tasks: Vec<_> = tasks.iter().collect();
    tasks.sort_by_key(|history| history.known.rank());
    let describe = |history: &&History| {
        let (title, id) = (bold_title(&history.task.title), &history.task.id);
        let sentences = [grounds::lines(history), grounds::doubts(history)];
        let [grounds, doubts] = sentences.map(|it| it.join(" "));
        let doubts = if doubts.is_empty() { doubts } else { format!("\n  - {doubts}") };
        format!("{title} (`{id}`): {grounds}{doubts}")
    };
    let mut lines: Vec<_> = tasks.iter().take(TASKS).map(describe).collect();
    lines.extend((tasks.len() > TASKS).then(|| format!("And {} more.", tasks.len() - TASKS)));
    let mut change = format!(
        "{}, each done by an agent and checked by Whetstone. The least proven come first.",
        count(tasks.len(), "task")
    );
    if others > 0 {
        change += &format!(" **The branch also has {} from no task.**", count(others, "commit"));
    }
    vec![
        Part { topic: Topic::Change, text: change },
        Part { topic: Topic::Evidence, text: bullets(&lines) },
    ]
}

/// How the line of a task on a landing branch begins.
pub fn bold_title(title: &str) -> String {
    format!("**{}**", line(&text::clip(title, 120)))
}

/// What the agents say that they did.
fn account(first: Option<&History>, history: &History) -> String {
    let said = |history: &History| {
        history.latest()?.1.report.as_deref().map(quote).filter(|it| !it.is_empty())
    };
    match (first.and_then(said), said(history)) {
        (Some(first), Some(last)) if first != last => {
            format!("In the agent's words:\n\n{first}\n\nAnd of its latest commit:\n\n{last}")
        }
        (Some(only), _) | (_, Some(only)) => format!("In the agent's words:\n\n{only}"),
        (None, None) => "The agent gave no account of its work.".to_owned(),
    }
}

/// Doubts first, and then the files with the most changed lines.
fn reading(history: &History, altered: &[String]) -> Vec<String> {
    let Some((_, attempt)) = history.in_hand() else { return Vec::new() };
    let altered = altered.iter().map(|path| {
        format!("**The independent tests in {} were edited or removed later.**", code(path))
    });
    let mut lines: Vec<_> = altered.chain(grounds::doubts(history)).collect();
    let mut changes: Vec<_> = attempt.changes.iter().collect();
    changes.sort_by_key(|change| std::cmp::Reverse(change.added + change.removed));
    let files = changes.iter().take(FILES).map(|it| {
        format!("{} (+{} −{})", code(&it.path.display().to_string()), it.added, it.removed)
    });
    let mut files: Vec<_> = files.collect();
    files.extend(
        (attempt.changed_files > FILES)
            .then(|| format!("and {} more", attempt.changed_files - FILES)),
    );
    lines.push(files.join(", "));
    lines
}

fn bullets(lines: &[String]) -> String {
    lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}
