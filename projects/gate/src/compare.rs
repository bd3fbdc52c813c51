//! Comparing a candidate with its base, in three steps.
//!
//! | step | file | what it does |
//! |---|---|---|
//! | plan | `plan` | Chooses the next run: whose code, whose tests, which command. Pure. |
//! | run | `runner` | Performs it in a clean checkout, and notes the result in `observations`. |
//! | assess | `assess` | Says what is broken, flaky or removed, and what counts as proof. Pure. |
//!
//! The first two take turns, since a retry depends on the results so far.

pub mod lane;
pub mod measuring;
pub mod memory;
pub mod request;

mod assess;
mod changes;
mod observations;
mod plan;
mod runner;
mod tally;
#[cfg(test)]
mod tests;
mod uncovered;

use whetstone_core::Fault;

use crate::comparison::Comparison;
use crate::judge::Judge;
use crate::watcher::Watcher;
use changes::Changes;
use observations::Options;
use request::Request;
use runner::Runner;

/// Compares a candidate with its base.
pub fn compare(
    judge: &Judge,
    request: &Request<'_>,
    watcher: Watcher<'_>,
) -> Result<Comparison, Fault> {
    let changes = Changes::of_candidate(judge, request)?;
    let options = Options { seeks_proof: true, ..Options::default() };
    Runner::new(judge, request, changes, watcher)?.compare(options)
}

/// Compares a merge with the branch that it is to land on. The work in it has been judged already,
/// so this looks neither for proof nor for edits to tests.
pub fn compare_merge(
    judge: &Judge,
    request: &Request<'_>,
    watcher: Watcher<'_>,
) -> Result<Comparison, Fault> {
    let changes = Changes::of_merge(judge, request)?;
    Runner::new(judge, request, changes, watcher)?.compare(Options::default())
}
