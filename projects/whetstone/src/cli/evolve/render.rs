//! The loop's records as text.

use whetstone_core::text;
use whetstone_evolve::{BRANCH, Imported, Log, LoopState, Metric, Run, RunDetail};

use crate::cli::terminal;

pub fn log(log: &Log) -> String {
    let mut parts = Vec::from_iter(log.goal.as_ref().map(|goal| format!("Goal: {goal}")));
    let header =
        ["#", "RUN", "OUTCOME", log.metric.as_deref().unwrap_or("METRIC"), "GAIN", "SUMMARY"];
    if !log.runs.is_empty() {
        parts.push(terminal::table(header, log.runs.iter().map(row)));
    }
    let mut ending = vec![state(log)];
    let kept: Vec<_> = log.runs.iter().filter(|run| run.was_kept()).collect();
    let measured: Vec<_> = kept.iter().filter_map(|run| run.metric()).collect();
    if !kept.is_empty() {
        let span = measured.first().zip(measured.last()).map(|(first, last)| {
            let [from, to] = [first.parent, last.candidate].map(Metric::figure);
            format!(", taking {} from {from} to {to}", last.name)
        });
        let (kept, all, span) =
            (kept.len(), count(log.runs.len(), "run"), span.unwrap_or_default());
        // A restart moves the branch, so it may no longer hold what was kept before one.
        let is_one_era = log.runs.iter().all(|run| run.era == log.era);
        let advice =
            if is_one_era { format!(" To have that: git merge {BRANCH}") } else { String::new() };
        ending.push(format!("Kept {kept} of {all}{span}.{advice}"));
    }
    parts.push(ending.join("\n"));
    parts.join("\n\n")
}

/// The state, the Parent and the budget, on one line.
pub fn state(log: &Log) -> String {
    let state = match (log.state, log.stop_reason) {
        (_, Some(reason)) => format!("The loop is done ({reason})"),
        (LoopState::Pending, _) => "A run is open".to_owned(),
        _ => "The loop is idle".to_owned(),
    };
    let left = count(log.budget.runs_left as usize, "run");
    format!("{state}. The Parent is {}, with {left} left.", log.parent.short())
}

pub fn run(RunDetail { run, diff }: &RunDetail) -> String {
    let mut lines = vec![format!("Run {} ({}): {}", run.number, run.id, run.outcome())];
    let mut field = |name: &str, value: Option<String>| {
        lines.extend(value.map(|value| format!("{name:<10} {value}")));
    };
    field("Opened", Some(format!("{} by {}", run.opened_at, run.actor.name)));
    field("Parent", Some(run.parent.short().to_owned()));
    field(
        "Candidate",
        run.candidate.as_ref().map(|it| format!("{} at {}", it.commit.short(), it.reference)),
    );
    field("Gene", Some(run.gene.clone()));
    field("Summary", run.summary.clone());
    field("Lesson", run.lesson.clone());
    for item in run.ruling.iter().flat_map(|ruling| &ruling.evidence) {
        let outcome = &item.evidence.outcome;
        let (how, took) = (outcome.reason.as_deref().unwrap_or("passed"), outcome.duration_ms);
        let unconfined = if outcome.confined { "" } else { ", unconfined" };
        field("Check", Some(format!("{}: {how} ({took} ms{unconfined})", item.check)));
    }
    let holdout = run.ruling.as_ref().and_then(|ruling| ruling.holdout_passed);
    field("Holdout", holdout.map(|passed| if passed { "passed" } else { "failed" }.to_owned()));
    field("Verdict", run.ruling.as_ref().map(|ruling| ruling.detail.clone()));
    field(
        "Waived",
        run.waiver.as_ref().map(|waiver| {
            let reason = waiver.reason.as_deref().unwrap_or("no reason given");
            format!("{} by {}: {reason}", waiver.at, waiver.actor.name)
        }),
    );
    let output = run.ruling.as_ref().and_then(|ruling| ruling.output.as_deref());
    let blocks = output.into_iter().chain(diff.as_ref().map(|diff| diff.text.as_str()));
    lines.extend(
        blocks.filter(|block| !block.is_empty()).map(|block| format!("\n{}", block.trim_end())),
    );
    if diff.as_ref().is_some_and(|diff| diff.truncated) {
        lines.push("[The rest of the diff is left out.]".to_owned());
    }
    lines.join("\n")
}

pub fn imported(report: &Imported) -> String {
    let notes = [("Skipped", &report.skipped), ("Trimmed", &report.trimmed)];
    let notes = notes.into_iter().flat_map(|(verb, all)| {
        all.iter()
            .map(move |it| format!("{verb} {:?} in {}: {}.", it.id, it.file.display(), it.reason))
    });
    let counts = assets(report.genes, report.capsules, report.events);
    let total = format!("Imported {counts}; {} already here.", report.unchanged);
    notes.chain([total]).collect::<Vec<_>>().join("\n")
}

pub fn assets(genes: usize, capsules: usize, events: usize) -> String {
    format!(
        "{}, {} and {}",
        count(genes, "gene"),
        count(capsules, "capsule"),
        count(events, "event")
    )
}

fn row(run: &Run) -> [String; 6] {
    let values =
        |metric: &Metric| [metric.parent, metric.candidate].map(Metric::figure).join(" -> ");
    let summary = run.summary.as_deref().and_then(|summary| summary.lines().next());
    [
        run.number.to_string(),
        run.id.clone(),
        run.outcome(),
        run.metric().map(values).unwrap_or_default(),
        run.metric().map(Metric::gain_in_words).unwrap_or_default(),
        text::clip(summary.unwrap_or_default(), 60),
    ]
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
