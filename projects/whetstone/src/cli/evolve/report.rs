//! The loop's result as Markdown, for a pull request.

use std::collections::BTreeMap;

use whetstone_core::text;
use whetstone_evolve::{Log, Metric, Run};

use super::render::{count, files};

/// How many of a run's files are named.
const FILES: usize = 20;

pub fn markdown(log: &Log) -> String {
    let title = escape(log.goal.as_deref().unwrap_or("The improvement loop"));
    let mut parts = vec![format!("# {title}"), result(log)];
    parts.extend(log.cautions().iter().map(|caution| format!("**{}**", escape(caution))));
    let kept: Vec<_> = log.kept().collect();
    if kept.iter().any(|run| run.waiver.is_some()) {
        parts
            .push("**A person kept the runs that are marked as waived. They were not shown to be better.**".to_owned());
    }
    if !kept.is_empty() {
        let rows: String = kept.iter().map(|run| row(run)).collect();
        let header =
            "| run | change | outcome | gain (95% interval) | files |\n|---|---|---|---|---|";
        parts.extend(["## Kept".to_owned(), format!("{header}{rows}")]);
    }
    let guards = kept.last().and_then(|run| run.ruling.as_ref()).map_or(&[][..], |it| &it.guards);
    if !guards.is_empty() {
        let items: Vec<_> =
            guards.iter().map(|it| format!("- {}", escape(&it.to_string()))).collect();
        let heading = "## Guards\n\nThe last kept run against the start:";
        parts.extend([heading.to_owned(), items.join("\n")]);
    }
    let mut others = BTreeMap::<String, usize>::new();
    for run in log.runs.iter().filter(|run| !run.is_kept()) {
        *others.entry(run.outcome()).or_default() += 1;
    }
    if !others.is_empty() {
        let items: Vec<_> = others.iter().map(|(how, runs)| format!("- {how}: {runs}")).collect();
        parts.extend(["## Not kept".to_owned(), items.join("\n")]);
    }
    parts.join("\n\n")
}

fn result(log: &Log) -> String {
    let (start, parent) = (log.start.short(), log.parent.short());
    let runs = count(log.runs.len(), "run");
    if log.kept().count() == 0 {
        return format!("The loop kept nothing in {runs}.");
    }
    let figure = match (&log.closing, &log.closing_error) {
        (Some(closing), _) => {
            let [from, to] = [closing.start, closing.parent].map(Metric::figure);
            let (name, gain) = (escape(&closing.name), closing.as_metric().gain_in_words());
            format!(
                "**{name} went from {from} to {to}, a gain of {gain}.** The start and the result \
                 were measured side by side, {} times each.",
                closing.pairs
            )
        }
        (None, Some(cause)) => format!("The total gain could not be measured: {}", escape(cause)),
        (None, None) => "The total gain has not been measured.".to_owned(),
    };
    format!("{figure}\n\nThe loop kept {} of {runs}, from {start} to {parent}.", log.kept().count())
}

fn row(run: &Run) -> String {
    let summary = run.summary.as_deref().and_then(|summary| summary.lines().next());
    let cells = [
        run.number.to_string(),
        escape(&text::clip(summary.unwrap_or_default(), 200)),
        run.outcome(),
        run.metric().map(Metric::gain_in_words).unwrap_or_default(),
        run.candidate.as_ref().map(|it| escape(&files(it, FILES))).unwrap_or_default(),
    ];
    format!("\n| {} |", cells.join(" | "))
}

/// `text` on one line, with nothing in it that Markdown would act on.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.split_whitespace().collect::<Vec<_>>().join(" ").chars() {
        if "\\`*_[]<|&~#$!".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}
