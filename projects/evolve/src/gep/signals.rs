//! What the loop's recent past says about the next run. Where GEP has a name for a signal, that
//! name is used, so that imported genes match.

use whetstone_core::settings::Direction;

use crate::run::record::{Reason, Verdict};
use crate::view::LoopView;
use crate::words::one_line;

/// Always true of this loop.
const AMBIENT: u32 = 1;
/// True of the last run.
const RECENT: u32 = 3;
/// True of several runs in a row.
const PERSISTENT: u32 = 6;
/// Nothing can be kept until this is dealt with.
const BLOCKING: u32 = 40;

/// Something that a gene's `signals_match` may name.
pub(crate) struct Signal {
    pub name: String,
    /// How much it counts for a gene that matches it.
    pub weight: u32,
}

pub(crate) fn of(view: &LoopView) -> Vec<Signal> {
    let mut signals = Vec::new();
    let mut note = |name: &str, weight| signals.push(Signal { name: name.to_owned(), weight });

    note(if view.metric().is_some() { "metric_goal" } else { "no_metric" }, AMBIENT);
    if view.metric().is_some() && view.settings().direction == Direction::Min {
        note("perf_bottleneck", AMBIENT);
    }
    if let Some(goal) = &view.settings().goal {
        note(&format!("user_improvement_suggestion:{}", one_line(goal, 200)), AMBIENT);
    }
    if let Some(failed) = view.failing_checks().next() {
        note("log_error", BLOCKING);
        note(&format!("errsig:{} failed: {}", failed.check, one_line(&failed.output, 200)), RECENT);
    }

    match view.settled().next().map(|run| (run.verdict(), run.reason())) {
        None => note("first_run", RECENT),
        Some((Some(Verdict::Accepted), _)) => note("last_accepted", RECENT),
        Some((_, Some(reason))) => note(&format!("rejected:{reason}"), RECENT),
        Some(_) => {}
    }
    let reasons: Vec<_> = view.since_last_gain().filter_map(|run| run.reason()).collect();
    let no_better = reasons.iter().filter(|reason| **reason == Reason::NotBetter).count();
    if no_better >= 3 {
        note("stable_success_plateau", PERSISTENT);
    }
    if reasons.len() - no_better >= 3 {
        note("repeated_rejections", PERSISTENT);
        note(&format!("consecutive_failure_streak_{}", reasons.len()), RECENT);
    }
    signals
}
