//! Comparing a candidate with its base, in three steps.
//!
//! | step | file | what it does |
//! |---|---|---|
//! | plan | `plan` | Chooses the next run: whose code, whose tests, which command. Pure. |
//! | run | `runner` | Performs it in a clean checkout of the `stage`, and notes the result in `observations`. |
//! | assess | `assess` | Says what is broken, flaky or removed, and what counts as proof. Pure. |
//!
//! The first two take turns, since a retry depends on the results so far. Three things save time:
//! `focus` runs only some tests, `ahead` starts runs early, and `recollection` reuses earlier results.

pub mod lane;
pub mod measuring;
pub mod memory;
pub mod request;

mod ahead;
mod assess;
mod changes;
mod focus;
mod inputs;
mod observations;
mod plan;
mod recollection;
mod runner;
mod stage;
mod tally;
#[cfg(test)]
mod tests;
mod uncovered;

use whetstone_core::Fault;

use crate::comparison::Comparison;
use crate::judge::Judge;
use crate::queue::Need;
use crate::watcher::Watcher;
use changes::Changes;
use observations::Options;
use request::Request;
use runner::Runner;
use stage::Stage;

/// Compares a candidate with its base.
pub fn compare(
    judge: &Judge,
    request: &Request<'_>,
    watcher: Watcher<'_>,
) -> Result<Comparison, Fault> {
    let stage = Stage::new(judge, request, Changes::of_candidate(judge, request)?);
    let options = Options { seeks_proof: true, ..Options::default() };
    Runner::new(&stage, &Need::of(judge)?, watcher)?.compare(options)
}

/// Compares a merge with the branch that it is to land on. The work in it has been judged already,
/// so this looks neither for proof nor for edits to tests.
pub fn compare_merge(
    judge: &Judge,
    request: &Request<'_>,
    watcher: Watcher<'_>,
) -> Result<Comparison, Fault> {
    let stage = Stage::new(judge, request, Changes::of_merge(judge, request)?);
    Runner::new(&stage, &Need::of(judge)?, watcher)?.compare(Options::default())
}

/// Whether a candidate edits existing tests or protected files, which can be told without running anything.
pub fn alters_the_checks(judge: &Judge, request: &Request<'_>) -> Result<bool, Fault> {
    let Changes { protected, tests, .. } = Changes::of_candidate(judge, request)?;
    Ok(!protected.is_empty() || !tests.review.alterations.is_empty())
}
