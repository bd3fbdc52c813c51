//! What the worker is told.

use std::fmt::Write;

use whetstone_core::settings::Gate;
use whetstone_gate::probe::Survivor;
use whetstone_tasks::contract::{Contract, Criterion};
use whetstone_tasks::history::History;
use whetstone_tasks::markdown::fenced;
use whetstone_tasks::records::EventKind;

use super::failure::failure;
use super::parts::{WAY_OUT, checks, instructions, task};

/// How many of a task's latest notes are passed on.
const NOTES: usize = 10;

const ENDING: &str = "End with a short summary of the whole change, for the person who will read its \
    commit. If you knowingly did only part of the task, add a line `LEFT OUT: what is missing`.";

/// The worker's prompt. `so_far` tells what has happened before this turn, if anything has.
pub fn worker(contract: &Contract, gate: &Gate, has_run_checks: bool, so_far: &str) -> String {
    let mut prompt = format!(
        "Do the task below in the current directory, which is a private copy of the repository. \
         Nobody is there to answer questions.\n\n{}",
        task(contract)
    );
    prompt += &instructions(contract.profile.as_ref());
    prompt += "\n## Acceptance criteria\n\n";
    contract.criteria.iter().for_each(|criterion| prompt += &requirement(criterion));
    prompt += &checks(gate);
    if contract.criteria.is_empty() {
        prompt += "- The change does all that the task asks.\n";
    }
    prompt += "\n## How your work is checked\n\n\
        When you stop, the files in this directory are submitted as they are. You do not need to \
        commit. The commands above are then run on a clean checkout, and you are told if any fail. ";
    prompt += match (has_run_checks, gate.services.is_empty()) {
        (true, true) => {
            "The tool run_checks does the same at any time, so call it before you stop. "
        }
        (true, false) => {
            "They need services that your shell cannot reach, so run them with the tool run_checks \
             before you stop. "
        }
        (false, true) => "Run them yourself first. ",
        (false, false) => "Run them yourself first: the services that they need are running. ",
    };
    prompt +=
        "Add tests for what you change. Do not weaken, skip or remove a test to make it pass.\n";
    let mut guarded = gate.protected.patterns().to_vec();
    guarded.extend(["AGENTS.md", "CLAUDE.md", ".whetstone/config.toml"].map(String::from));
    let guarded = guarded.join(", ");
    let _ = writeln!(prompt, "If you change any of these, a person must approve it: {guarded}.");
    if !contract.changes_tests.is_empty() {
        let tests = contract.changes_tests.join(", ");
        let _ = writeln!(prompt, "You may change these existing tests: {tests}.");
    }
    if !so_far.is_empty() {
        let _ = write!(prompt, "\n## What has happened so far\n\n{}\n", so_far.trim_end());
    }
    format!("{prompt}\n## When you stop\n\n{ENDING}\n\n{WAY_OUT}\n")
}

/// What earlier claims have left: notes, and why the last candidate failed.
pub fn earlier_work(history: &History, has_kept_work: bool) -> String {
    let mut told = String::new();
    if has_kept_work {
        told += "The directory already contains unfinished work on this task. Look at it \
                 first, and resolve any conflict markers in it.\n\n";
    }
    let current =
        history.latest().filter(|(execution, _)| execution.version == history.task.version);
    if let Some(failure) =
        current.map(|(_, attempt)| failure(history, attempt)).filter(|it| !it.is_empty())
    {
        let _ = writeln!(told, "{failure}");
    }
    told + &notes(history)
}

/// What has happened so far, when the agent's own last attempt ended in `failure`.
pub fn after_failure(history: &History, failure: &str) -> String {
    format!("The directory still contains your work.\n\n{failure}\n{}", notes(history))
}

/// Why a worker that has left `part` of its task out is to go on.
pub fn after_admission(part: &str) -> String {
    format!(
        "You said that you left this out:\n{}\nDo it now. If you cannot, say `LEFT OUT` again, and a \
         person will decide.\n",
        fenced("text", part)
    )
}

/// Why a worker whose change has passed is to go on.
pub fn after_probe(survivors: &[Survivor]) -> String {
    let faults = Vec::from_iter(survivors.iter().map(ToString::to_string)).join("\n");
    format!(
        "Your change passes its checks. These faults were then planted in it, one at a time, and no \
         test failed:\n{}\nFor each, add a test that would catch it, or say in your summary why none \
         is needed. Do not rewrite the code to hide them. This costs you no attempt.\n",
        fenced("text", &faults)
    )
}

/// The latest notes on a task.
fn notes(history: &History) -> String {
    let mut told = String::new();
    let is_note = |kind| {
        matches!(
            kind,
            EventKind::Noted | EventKind::SetAside | EventKind::Retried | EventKind::Rejected
        )
    };
    let notes = history.events.iter().filter(|event| is_note(event.kind));
    let notes: Vec<_> =
        notes.filter_map(|event| Some((event.kind, event.text.as_ref()?))).collect();
    for (kind, note) in &notes[notes.len().saturating_sub(NOTES)..] {
        let source = match kind {
            EventKind::Retried => "A person asked for another try, with this note",
            EventKind::Rejected => {
                "A person read an earlier change, and rejected it with this note"
            }
            EventKind::SetAside => "An earlier agent stopped for this reason",
            _ => "A note on the task",
        };
        let _ = writeln!(told, "{source}:\n{}\n", fenced("text", note));
    }
    told
}

fn requirement(criterion: &Criterion) -> String {
    let how = match (&criterion.run, &criterion.must_match) {
        (Some(run), None) => format!("This command must exit with 0:\n{}", fenced("sh", run)),
        (Some(run), Some(pattern)) => {
            let run = fenced("sh", run);
            format!("This command must exit with 0, and its output must match /{pattern}/:\n{run}")
        }
        (None, _) if criterion.tests.is_empty() => "A reviewer decides.".to_owned(),
        (None, _) => format!("These tests must pass: {}.", criterion.tests.join(", ")),
    };
    format!("- {}: {}\n  {how}\n", criterion.id, criterion.text)
}
