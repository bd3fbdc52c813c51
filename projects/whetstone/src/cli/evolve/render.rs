//! The loop's records as text.

#[cfg(test)]
mod tests;

use std::time::Duration;

use whetstone_core::text;
use whetstone_evolve::{
    Candidate, Forecast, Imported, Intervention, Log, LoopState, Metric, Run, RunDetail,
};

use crate::cli::terminal;

pub fn log(log: &Log) -> String {
    let goal = log.goal.as_ref().map(|goal| format!("Goal: {goal}"));
    let opening: Vec<_> = closing(log).into_iter().chain(log.cautions()).chain(goal).collect();
    let metric = log.metric.as_deref().unwrap_or("METRIC");
    let header = ["#", "RUN", "OUTCOME", metric, "GAIN", "FILES", "SUMMARY"];
    let table = if log.runs.is_empty() {
        String::new()
    } else {
        terminal::table(header, log.runs.iter().map(row))
    };
    let mut ending = state(log);
    if log.kept().count() > 0 {
        let runs = count(log.runs.iter().filter(|run| run.era == log.era).count(), "run");
        ending += &format!(
            "\nKept {} of {runs}. To merge the result, run: git merge {}",
            log.kept().count(),
            log.merge
        );
    }
    let parts = [opening.join("\n"), table, ending];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// What the loop has gained in all, or how to find out. Nothing if there is nothing to measure.
pub fn closing(log: &Log) -> Option<String> {
    match (&log.closing, &log.closing_error) {
        (Some(closing), _) => Some(format!("Total gain: {closing}.")),
        (None, Some(cause)) => Some(format!("The total gain could not be measured: {cause}")),
        (None, None) if log.metric.is_none() || log.kept().count() == 0 => None,
        (None, None) => {
            Some("To measure the total gain, run `whetstone evolve measure`.".to_owned())
        }
    }
}

/// The state, the Parent and the budget, on one line.
pub fn state(log: &Log) -> String {
    let state = match (log.state, log.stop_reason) {
        (_, Some(reason)) => format!("The loop is done: {reason}"),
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
        let unconfined = if outcome.confined { "" } else { ", without a sandbox" };
        field("Check", Some(format!("{}: {how} ({took} ms{unconfined})", item.check)));
    }
    for guard in run.ruling.iter().flat_map(|ruling| &ruling.guards) {
        field("Guard", Some(format!("{guard}, since the start")));
    }
    let holdout = run.ruling.as_ref().and_then(|ruling| ruling.holdout_passed);
    field("Holdout", holdout.map(|passed| if passed { "passed" } else { "failed" }.to_owned()));
    field("Verdict", run.ruling.as_ref().map(|ruling| ruling.detail.clone()));
    for caution in run.cautions() {
        field("Caution", Some(caution.clone()));
    }
    field("Waived", run.waiver.as_ref().map(intervention));
    field("Reverted", run.reverted.as_ref().map(intervention));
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

/// What a benchmark whose median is `value` can show here, and what that takes.
pub fn forecast(value: f64, forecast: &Forecast) -> String {
    /// Past this percentage, the loop misses most of what an agent finds.
    const NOISY: f64 = 10.0;

    let found = "9 times in 10, and smaller ones less often";
    let power = match 100.0 * forecast.smallest_gain / value.abs() {
        _ if forecast.smallest_gain == 0.0 => {
            "The benchmark gives the same value every time, so any gain will be detected."
                .to_owned()
        }
        percent @ ..NOISY => format!("A gain of {percent:.1}% will be detected {found}."),
        percent => {
            let gain = if percent.is_finite() {
                format!("{percent:.0}%")
            } else {
                Metric::figure(forecast.smallest_gain)
            };
            format!(
                "The benchmark is noisy: a gain of {gain} will be detected {found}. Make it run \
                 longer, use a quieter machine or measure @cpu_s."
            )
        }
    };
    let about = |time: Duration| match time.as_secs() + 1 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min", seconds / 60),
    };
    let (plain, winning) = (about(forecast.plain_run), about(forecast.winning_run));
    format!("{power}\nA run takes about {plain} to judge, and one that wins about {winning}.")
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

fn row(run: &Run) -> [String; 7] {
    let values =
        |metric: &Metric| [metric.parent, metric.candidate].map(Metric::figure).join(" -> ");
    let summary = run.summary.as_deref().and_then(|summary| summary.lines().next());
    [
        run.number.to_string(),
        run.id.clone(),
        run.outcome(),
        run.metric().map(values).unwrap_or_default(),
        run.metric().map(Metric::gain_in_words).unwrap_or_default(),
        run.candidate.as_ref().map(|candidate| files(candidate, 3)).unwrap_or_default(),
        text::clip(summary.unwrap_or_default(), 60),
    ]
}

/// The first `most` of the files that a run changes.
pub fn files(Candidate { paths, files, .. }: &Candidate, most: usize) -> String {
    let shown: Vec<_> = paths.iter().take(most).map(|path| path.replace('\n', " ")).collect();
    match (shown.len(), *files as usize - shown.len()) {
        (0, all) => count(all, "file"),
        (_, 0) => shown.join(", "),
        (_, more) => format!("{} and {more} more", shown.join(", ")),
    }
}

fn intervention(Intervention { at, actor, reason, .. }: &Intervention) -> String {
    format!("{at} by {}: {}", actor.name, reason.as_deref().unwrap_or("no reason given"))
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
