//! A candidate's evidence as Markdown, for a pull request.

use whetstone_core::{Code, Error, Result};

use crate::evidence::Evidence;
use crate::history::History;
use crate::records::{Attempt, Execution};

/// The evidence for the latest candidate. Whatever an agent wrote stays text.
pub fn report(history: &History) -> Result<String> {
    let task = &history.task;
    let (execution, attempt) = history.latest().ok_or_else(|| {
        let message = format!("task {} has had no candidate to report on.", task.id);
        Error::new(Code::InvalidState, message)
    })?;
    let version = history.version_of(execution);
    let gate = execution.gate_digest.as_ref().map_or("none".to_owned(), |it| format!("`{it}`"));
    let facts = [
        format!("- Task: `{}`, version {} (`{}`)", task.id, execution.version, version.digest),
        format!("- State: **{}**", task.state),
        format!("- Execution: `{}`, attempt {}", execution.id, attempt.number),
        format!("- Base: `{}`", execution.base),
        format!("- Candidate: `{}`", attempt.candidate),
        format!("- Gate: {gate}"),
    ];
    let row = |item: &Evidence| {
        let own = version.contract.criteria.iter().find(|own| own.id == item.criterion);
        let asked = own.map(|own| &*own.text).or(item.text.as_deref());
        let cells = [
            &item.criterion,
            asked.unwrap_or("A check of the gate."),
            &item.standing(),
            &item.grounds(),
        ];
        format!("| {} |", cells.map(plain).join(" | "))
    };
    let mut rows: Vec<_> = attempt.evidence.iter().map(row).collect();
    if !rows.is_empty() {
        rows.insert(
            0,
            "| Criterion | What must hold | Verdict | Grounds |\n|---|---|---|---|".into(),
        );
    }
    let commands = attempt.evidence.iter().filter_map(|item| {
        let ran = item.command.as_ref()?;
        let (name, log) = (plain(&item.criterion), plain(&ran.log_sha256));
        Some(format!("{name} (its log has the SHA-256 {log}):\n\n{}", fenced("sh", &ran.run)))
    });
    let waivers = attempt.evidence.iter().flat_map(|item| &item.waiver).map(|waiver| {
        let [criterion, by, reason] =
            [&waiver.criterion, &waiver.by, &waiver.reason].map(|it| plain(it));
        format!("- {criterion}, by {by} at {}: {reason}", waiver.at)
    });
    let sections = [
        ("Changed files", changed_files(attempt).join("\n")),
        ("Criteria", rows.join("\n")),
        ("Commands run", commands.collect::<Vec<_>>().join("\n\n")),
        ("Waivers", waivers.collect::<Vec<_>>().join("\n")),
        ("The submitter's report", attempt.report.iter().map(|it| fenced("text", it)).collect()),
        ("Limits", limits(execution, attempt).join("\n")),
    ];
    let mut report = format!("## {}\n\n{}\n", plain(&version.contract.title), facts.join("\n"));
    for (heading, body) in sections {
        report +=
            &format!("\n### {heading}\n\n{}\n", if body.is_empty() { "None." } else { &body });
    }
    Ok(report)
}

fn changed_files(attempt: &Attempt) -> Vec<String> {
    let listed = attempt.changes.iter();
    let listed = listed.map(|it| {
        format!("- {} (+{} −{})", plain(&it.path.display().to_string()), it.added, it.removed)
    });
    let more = attempt.changed_files.saturating_sub(attempt.changes.len());
    listed.chain((more > 0).then(|| format!("- and {more} more"))).collect()
}

/// What the evidence does not show.
fn limits(execution: &Execution, attempt: &Attempt) -> Vec<String> {
    let mut limits = vec!["The evidence is for the candidate alone, not for its merge.".to_owned()];
    if let Some(problem) = &attempt.problem {
        limits.push(format!("The candidate could not be verified: {}", plain(&problem.message)));
    } else if attempt.evidence.is_empty() {
        limits.push("The candidate's verification has not finished.".into());
    }
    if attempt.number > 1 {
        limits.push(format!("Earlier attempts on record: {}.", attempt.number - 1));
    }
    if execution.gate_digest.is_none() {
        limits.push("No gate was frozen, so only the task's own criteria applied.".into());
    }
    for item in &attempt.evidence {
        let criterion = plain(&item.criterion);
        if item.command.as_ref().is_some_and(|ran| !ran.confined) {
            limits.push(format!("{criterion} ran unconfined."));
        }
        if let Some(review) = &item.review {
            let kind = serde_json::json!(review.independence).to_string().replace('"', "`");
            limits.push(format!("{criterion} rests on a reviewer's word (independence: {kind})."));
        }
    }
    limits.iter().map(|limit| format!("- {limit}")).collect()
}

/// `text` on one line, with nothing in it that Markdown would act on.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.split_whitespace().collect::<Vec<_>>().join(" ").chars() {
        if "\\`*_[]<>|#&~$@!".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// `text` in a fence that it cannot close.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
