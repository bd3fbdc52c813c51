//! A candidate's evidence as Markdown, for a pull request.

use whetstone_core::{Code, Error, Result};

use crate::markdown::{self, fenced, plain, section};
use crate::model::history::{History, Refusal};
use crate::model::records::{Attempt, Execution};

/// The evidence for the latest candidate. Whatever an agent wrote stays text.
pub fn report(history: &History) -> Result<String> {
    let task = &history.task;
    let (execution, attempt) = history.latest().ok_or_else(|| {
        let message = format!(
            "task {} has nothing to report yet, because no change has been submitted for it.",
            task.id
        );
        Error::new(Code::InvalidState, message)
    })?;
    let version = history.version_of(execution);
    let gate = execution.gate_digest.as_ref().map_or("none".to_owned(), |it| format!("`{it}`"));
    let facts = [
        format!("- Task: `{}`, version {} (`{}`)", task.id, execution.version, version.digest),
        format!("- State: **{}**", task.state),
        format!("- Execution: `{}`, attempt {}", execution.id, attempt.number),
        format!("- Base: `{}`", attempt.base(execution)),
        format!("- Candidate: `{}`", attempt.candidate),
        format!("- Gate: {gate}"),
    ];
    let waivers = attempt.evidence.iter().flat_map(|item| &item.waiver).map(|waiver| {
        let [criterion, by, reason] =
            [&waiver.criterion.to_string(), &waiver.by, &waiver.reason].map(|it| plain(it));
        format!("- {criterion}, by {by} at {}: {reason}", waiver.at)
    });
    let report: String = attempt.report.iter().map(|it| fenced("text", it)).collect();
    let parts = [
        format!("## {}\n\n{}\n", plain(&version.contract.title), facts.join("\n")),
        section("Changed files", &changed_files(attempt).join("\n")),
        markdown::evidence(&attempt.evidence, &version.contract.criteria),
        refusals(history),
        section("Waivers", &waivers.collect::<Vec<_>>().join("\n")),
        section("The submitter's report", &report),
        section("Limits", &limits(history, execution, attempt).join("\n")),
    ];
    Ok(parts.concat())
}

fn changed_files(attempt: &Attempt) -> Vec<String> {
    let listed = attempt.changes.iter();
    let listed = listed.map(|it| {
        format!("- {} (+{} −{})", plain(&it.path.display().to_string()), it.added, it.removed)
    });
    let more = attempt.changed_files.saturating_sub(attempt.changes.len());
    listed.chain((more > 0).then(|| format!("- and {more} more"))).collect()
}

fn refusals(history: &History) -> String {
    let line = |it: &Refusal| {
        let [criterion, reviewer, evidence] =
            [&it.criterion.to_string(), &it.reviewer, &it.evidence].map(|it| plain(it));
        format!(
            "- Attempt {} (`{}`), {criterion}, by {reviewer}: {evidence}",
            it.attempt,
            it.candidate.short()
        )
    };
    let lines: Vec<_> = history.refusals().iter().map(line).collect();
    if lines.is_empty() { String::new() } else { section("Refusals", &lines.join("\n")) }
}

/// What the evidence does not show.
fn limits(history: &History, execution: &Execution, attempt: &Attempt) -> Vec<String> {
    let mut limits: Vec<_> = history.notices.iter().map(|notice| plain(notice)).collect();
    limits.push(match &history.task.landed {
        Some(landed) if landed.verified => {
            format!("It landed as `{}`, which passed the checks too.", landed.commit)
        }
        _ => "The checks ran on this commit alone, not on its merge.".to_owned(),
    });
    if !execution.carried.is_empty() {
        limits.push(format!(
            "These files were already uncommitted when the task was claimed, and are part of the change: {}.",
            plain(&execution.carried.join(", "))
        ));
    }
    for other in &attempt.builds_on {
        limits.push(format!(
            "It builds on the accepted work of `{other}`, which is part of its base."
        ));
    }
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
        let criterion = plain(&item.criterion.to_string());
        if item.command.as_ref().is_some_and(|ran| !ran.confined) {
            limits.push(format!("{criterion} ran without a sandbox."));
        }
        if item.command.as_ref().is_some_and(|ran| ran.passes_on_base == Some(true)) {
            limits.push(format!(
                "{criterion} also passes without the change, so it shows nothing about it."
            ));
        }
        if let Some(review) = &item.review {
            let kind = serde_json::json!(review.independence).to_string().replace('"', "`");
            limits.push(format!("{criterion} rests on a reviewer's word (independence: {kind})."));
        }
    }
    limits.iter().map(|limit| format!("- {limit}")).collect()
}
