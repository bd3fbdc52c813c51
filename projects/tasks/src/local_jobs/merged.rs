//! Judging a candidate once, already merged with its landing branch and with those ahead of it.
//!
//! That is a short cut for a candidate that passes and needs no review. Any other is judged again as
//! it is, so that its evidence is about its own work.

use whetstone_core::{Fault, Result};
use whetstone_gate::{Judge, Request, Watcher};

use crate::judging::{Findings, Judging};
use crate::landing::merge::{NotLanded, require_met};
use crate::landing::queue::Forecast;
use crate::model::history::History;
use crate::model::phase::Decision;
use crate::policy::{self, News};

/// A comparison that lets its candidate land.
pub struct Passed {
    pub findings: Findings,
    /// False if the merge was the candidate itself.
    pub is_merged: bool,
}

/// What is left of one that does not.
pub enum NotPassed {
    /// It was of the candidate as it is, so its outcome stands.
    AsItIs(Box<Result<Findings, Fault>>),
    /// Commands fail on the merge. If the candidate passes as it is, this is why it cannot land.
    MergeFails(Box<NotLanded>),
    /// It needs a review, or could not be run.
    Inconclusive,
}

/// `history` has the lineage of `judging` in its latest attempt, and `request` the commits of `forecast`.
pub fn judge(
    (judge, judging): (&Judge, &Judging<'_>),
    history: &History,
    forecast: &Forecast,
    request: Request<'_>,
    watcher: Watcher<'_>,
) -> Result<Passed, NotPassed> {
    let (gate, lineage) = (&judge.frozen().gate, &judging.lineage);
    let is_merged = (&forecast.onto, &forecast.tree) != (&lineage.base, &lineage.tree);
    let request = if is_merged {
        request
    } else {
        Request { in_line: request.in_line, ..judging.as_it_is() }
    };
    let others = if is_merged { &forecast.others[..] } else { &[] };
    let criteria = policy::merge_criteria(Some(history), others);

    let outcome = judging.compare(request, &criteria, watcher);
    let rule = |Findings { comparison, .. }: &Findings| -> Result<_> {
        let ruling = policy::decide(history, News::Compared { comparison, gate })?;
        Ok((
            ruling.decision,
            policy::decide_merge(Some(history), criteria.clone(), gate, comparison)?,
        ))
    };
    let Some((decision, as_merge)) = outcome.as_ref().ok().and_then(|findings| rule(findings).ok())
    else {
        return Err(if is_merged {
            NotPassed::Inconclusive
        } else {
            NotPassed::AsItIs(Box::new(outcome))
        });
    };
    let has_failed_command = as_merge.iter().any(|item| item.is_unmet() && item.command.is_some());
    match (outcome, require_met(as_merge, &forecast.onto_name)) {
        (Ok(findings), Ok(())) if decision == Decision::Pass => Ok(Passed { findings, is_merged }),
        (outcome, _) if !is_merged => Err(NotPassed::AsItIs(Box::new(outcome))),
        (_, Err(failure)) if has_failed_command => Err(NotPassed::MergeFails(Box::new(failure))),
        _ => Err(NotPassed::Inconclusive),
    }
}
