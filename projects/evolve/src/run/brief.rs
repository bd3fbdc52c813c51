//! What an agent is told when a run opens, in under 3 KB.

#[cfg(test)]
mod tests;

use whetstone_core::page;
use whetstone_core::settings::Direction;
use whetstone_gate::log;

use crate::gep::genes::Gene;
use crate::metric::Metric;
use crate::run::record::Run;
use crate::view::LoopView;
use crate::words::{list, one_line};

/// The brief's size as JSON.
const BYTES: usize = 2_950;

/// Every part has a limit of its own, and earlier runs get the room that is left.
pub(crate) fn brief(view: &LoopView, gene: Option<&Gene>) -> String {
    let goal = view.settings().goal.as_deref().unwrap_or("none is set. Ask the user.");
    let mut parts = vec![format!("Goal: {}", one_line(goal, 400)), measure(view), limits(view)];
    parts.extend(failing_output(view));
    let mut ending = Vec::from_iter(gene.map(|gene| {
        format!(
            "Strategy ({}): {}",
            one_line(&gene.id, 60),
            one_line(&gene.strategy.join(" "), 500)
        )
    }));
    ending.push("Make one change in the worktree, then call swarm_solidify.".to_owned());

    for (index, run) in view.settled().enumerate() {
        let heading = if index == 0 { "Tried, newest first:\n" } else { "" };
        parts.push(format!("{heading}{}", tried(run)));
        if page::json_size(&(&parts, &ending)) > BYTES {
            parts.pop();
            break;
        }
    }
    [parts, ending].concat().join("\n")
}

/// What counts as a gain, and where the Parent stands.
pub(crate) fn measure(view: &LoopView) -> String {
    let settings = view.settings();
    let Some((metric, command)) = view.metric().zip(settings.measure.as_ref()) else {
        return "No metric is frozen, so only the repair of a failing check can be kept."
            .to_owned();
    };
    let way = match settings.direction {
        Direction::Min => "lower",
        Direction::Max => "higher",
    };
    let value = view.baseline().and_then(|baseline| baseline.value);
    let baseline = value.map_or("not measured yet".to_owned(), Metric::figure);
    let (metric, command) = (one_line(metric, 50), one_line(command.as_str(), 120));
    let by = settings.min_gain.map(|least| format!(", by {least} or more")).unwrap_or_default();
    let source = if metric.starts_with('@') {
        format!("Whetstone measures it by running `{command}`")
    } else {
        format!("`{command}` prints it")
    };
    let mut rule = format!("Make `{metric}` measurably {way}{by}. {source}. Baseline: {baseline}.");
    if let Some(build) = &settings.build {
        rule += &format!(" `{}` builds it.", one_line(build.as_str(), 100));
    }
    let guards =
        settings.guards.iter().map(|guard| format!("{} ({})", guard.metric, guard.tolerance));
    if !settings.guards.is_empty() {
        let guards = one_line(&list(&guards.collect::<Vec<_>>()), 120);
        rule += &format!(" These metrics may not get worse than when the loop started: {guards}.");
    }
    rule + " If the benchmark prints lines that begin with `INVARIANT`, they are its answer, and \
            your change must not alter them."
}

/// What a run may change.
pub(crate) fn limits(view: &LoopView) -> String {
    let settings = view.settings();
    let (files, lines) = (settings.max_files, settings.max_lines);
    let mut limits = format!("Change at most {files} files and {lines} lines");
    let scopes =
        [(", only in", &settings.editable), (", and never in", &view.frozen.gate.protected)];
    for (words, globs) in scopes.into_iter().filter(|(_, globs)| !globs.patterns().is_empty()) {
        limits += &format!("{words} {}", one_line(&list(globs.patterns()), 150));
    }
    limits + "."
}

/// What fails on the Parent or, if nothing does, what failed in the last run.
fn failing_output(view: &LoopView) -> Option<String> {
    let failing = view.parent_failures();
    if let Some(first) = failing.first() {
        let names: Vec<_> = failing.iter().map(|failed| &failed.check).collect();
        let (names, output) = (one_line(&list(&names), 100), log::end(&first.output, 600));
        return Some(format!("The Parent fails {names}. Repair that first:\n{output}"));
    }
    let output = view.settled().next()?.ruling.as_ref()?.output.as_deref()?.trim();
    (!output.is_empty()).then(|| format!("The last run failed with:\n{}", log::end(output, 500)))
}

fn tried(run: &Run) -> String {
    let summary = one_line(run.summary.as_deref().unwrap_or("no summary"), 110);
    let gain = run.metric().map(|metric| format!(", gain {}", metric.gain_in_words()));
    let objection = run.reverted.as_ref().and_then(|revert| revert.reason.as_ref());
    let lesson = objection
        .or(run.lesson.as_ref())
        .map(|lesson| format!(" Lesson: {}", one_line(lesson, 160)));
    format!(
        "- {summary} [{}{}]{}",
        run.outcome(),
        gain.unwrap_or_default(),
        lesson.unwrap_or_default()
    )
}
