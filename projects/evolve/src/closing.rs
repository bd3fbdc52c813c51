//! The total gain: the loop's start against its last Parent, measured side by side.
//!
//! The gains of single runs were measured hours apart, and do not add up to this.

use whetstone_core::{Caller, Code, Error, Result};

use crate::evolution::Evolution;
use crate::jobs::closing::ClosingJob;
use crate::ledger::LockedLoop;
use crate::metric::Closing;
use crate::view::{LoopView, Phase};

/// Measures the total gain now, and waits for it. It refuses while a run is open.
pub fn measure_closing(evolution: &Evolution, caller: &Caller) -> Result<Closing> {
    let locked = evolution.ledger.lock()?;
    locked.view.require_no_open_run()?;
    if locked.view.metric().is_none() {
        let message =
            "no `measure` and `metric` are frozen under [evolve], so there is nothing to measure.";
        return Err(Error::new(Code::NotFound, message));
    }
    start_and_wait(evolution, locked, caller, u64::MAX)?;
    match evolution.ledger.view()?.closing() {
        Some(Ok(closing)) => Ok(closing.clone()),
        Some(Err(cause)) => Err(Error::new(Code::CheckFailed, cause)),
        None => Err(Error::new(
            Code::Cancelled,
            "the Parent changed while it was being measured. Try again.",
        )),
    }
}

/// Measures the total gain if the loop is done, has kept something and that is not known. The job goes
/// on after `wait_s`, unless the caller is patient. Its outcome is in the log.
pub fn close_if_done(evolution: &Evolution, caller: &Caller, wait_s: u64) -> Result<()> {
    let locked = evolution.ledger.lock()?;
    if is_due(&locked.view) { start_and_wait(evolution, locked, caller, wait_s) } else { Ok(()) }
}

pub fn is_due(view: &LoopView) -> bool {
    matches!(view.phase(), Phase::Done(_))
        && view.metric().is_some()
        && view.runs.iter().any(|run| run.is_kept())
        && view.closing().is_none()
}

fn start_and_wait(
    evolution: &Evolution,
    mut locked: LockedLoop<'_>,
    caller: &Caller,
    wait_s: u64,
) -> Result<()> {
    let (view, runner) = (&locked.view, evolution.closings(locked.storage));
    let job = ClosingJob {
        start: view.start().clone(),
        parent: view.parent.clone(),
        frozen: view.frozen.clone(),
    };
    let key = view.closing_key();
    locked.write(|tx| runner.queue().start(tx, &key, &job).map(drop))?;
    drop(locked);
    runner.wait(&key, caller, wait_s).map(drop)
}
