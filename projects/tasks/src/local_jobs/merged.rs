//! Judging a candidate once, already merged with its landing branch and with those ahead of it.
//!
//! That is a short cut for a candidate that passes and needs no review. Any other is judged again as
//! it is, so that its evidence is about its own work.

use whetstone_core::{Fault, Result};
use whetstone_gate::{Judge, Request, Watcher};

use crate::judging::{Findings, Judging};
use crate::landing::queue::Forecast;
use crate::model::evidence::Evidence;
use crate::model::history::History;
use crate::model::phase::Decision;
use crate::policy::{self, News};

/// A comparison that lets its candidate land.
pub struct Passed {
    pub findings: Findings,
    /// False if the merge was the candidate itself.
    pub is_merged: bool,
}

/// What is left of a comparison that does not: its outcome, if it was of the candidate as it is.
pub type NotPassed = Option<Box<Result<Findings, Fault>>>;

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
    let passes = |Findings { comparison, .. }: &Findings| -> Result<bool> {
        let ruling = policy::decide(history, News::Compared { comparison, gate })?;
        let as_merge = policy::decide_merge(Some(history), criteria.clone(), gate, comparison)?;
        Ok(ruling.decision == Decision::Pass && !as_merge.iter().any(Evidence::is_unmet))
    };
    match outcome {
        Ok(findings) if passes(&findings) == Ok(true) => Ok(Passed { findings, is_merged }),
        other => Err((!is_merged).then(|| Box::new(other))),
    }
}
