//! What only a person does to the loop. No MCP tool may reach any of this.

use std::path::Path;
use std::time::{Duration, SystemTime};

use whetstone_core::{Caller, Code, Digest, Error, Result};
use whetstone_gate::{Frozen, Judge, Watcher};
use whetstone_repo::{Commit, Merged, Repository};
use whetstone_store::Timestamp;

use crate::baseline::Baseline;
use crate::db;
use crate::evolution::Evolution;
use crate::ledger::{Ledger, LockedLoop};
use crate::run::record::{Intervention, Ruling, Run, Verdict};
use crate::run::solidify::{close, discard};
use crate::run::worktree::{self, pin_of, take_edits};
use crate::trial::machine::Machine;
use crate::trial::parent;
use crate::trial::parent::Forecast;
use crate::view::Stop;

/// Lets no more runs open. One that is open can still be solidified, unless `discard_open_run` is set:
/// it is then closed, and this gives the ref that keeps its edits.
pub fn stop(evolution: &Evolution, discard_open_run: bool) -> Result<Option<String>> {
    let mut locked = evolution.ledger.lock()?;
    locked.write(|tx| db::update_record(tx, |record| record.stopped = true))?;
    let edits = match locked.view.open_run().cloned() {
        Some(run) if discard_open_run => discard(&mut locked, run, "A person stopped the loop.")?,
        Some(_) => return Ok(None),
        None => None,
    };
    worktree::put_away(&locked)?;
    Ok(edits)
}

/// Goes on after a stop or a stall, with what is left of the budget.
pub fn resume(evolution: &Evolution) -> Result<()> {
    let mut locked = evolution.ledger.lock()?;
    if locked.view.budget().runs_left == 0 && locked.view.open_run().is_none() {
        return Err(Stop::MaxRuns.error());
    }
    let last = locked.view.settled().next().map_or(0, |run| run.number);
    locked.write(|tx| {
        db::update_record(tx, |record| (record.stopped, record.resumed_after) = (false, last))
    })
}

/// Starts again from `HEAD`, with a new budget. Gives the old Parent if `HEAD` lacks it; it
/// stays under a ref.
pub fn restart(evolution: &Evolution) -> Result<Option<Commit>> {
    let mut locked = evolution.ledger.lock()?;
    locked.view.require_no_open_run()?;
    let head = evolution.ledger.head()?;
    let old = std::mem::replace(&mut locked.view.parent, head.clone());
    locked.write(|tx| {
        db::update_record(tx, |record| {
            (record.era, record.parent, record.stopped) = (record.era + 1, None, false);
        })
    })?;
    locked.follow_parent();
    Ok((locked.repository.is_ancestor(&old, &head) == Ok(false)).then_some(old))
}

/// Makes a run's edits part of the Parent without proof, and records that as a waiver.
pub fn accept(
    evolution: &Evolution,
    caller: &Caller,
    name: &str,
    reason: Option<String>,
) -> Result<Run> {
    if caller.actor.is_agent() {
        let message =
            "an agent cannot accept a run unchecked. A person must run this in their own terminal.";
        return Err(Error::new(Code::NotIndependent, message));
    }
    let mut locked = evolution.ledger.lock()?;
    let store = &locked.storage.store;
    let run = store.read(|tx| db::run(tx, name))?;
    if run.ruling.is_none() {
        if run.candidate.is_none() && take_edits(&locked, &run)?.is_none() {
            return Err(nothing_to_accept(&run));
        }
        close(
            &mut locked,
            run,
            Ruling::new(Verdict::Unmeasured, "A person accepted it without running the checks."),
        )?;
    }
    locked.view.require_no_open_run()?;
    worktree::put_away(&locked)?;
    let mut run = store.read(|tx| db::run(tx, name))?;
    if let Some(revert) = &run.reverted {
        let (id, commit) = (&run.id, revert.commit.short());
        let message = format!(
            "the run {id} was reverted by {commit}. To have it back, merge the Parent, revert that \
             commit and run `whetstone evolve restart`."
        );
        return Err(Error::new(Code::NoChange, message));
    }
    if !run.was_kept() {
        let commit = parent_with(&locked, &run)?;
        locked.repository.pin(&format!("{}-waived", pin_of(&run)), &commit)?;
        locked.write(|tx| {
            let (actor, reason, at) = (caller.actor.clone(), reason.clone(), tx.now());
            run.waiver = Some(Intervention { actor, at, reason, commit: commit.clone() });
            db::save_run(tx, &run)?;
            db::update_record(tx, |record| record.parent = Some(commit.clone()))
        })?;
    }
    locked.follow_parent();
    Ok(run)
}

/// Checks and measures the Parent, records how it did and brings the branch up to it.
/// It refuses while a run is open.
pub fn measure_baseline(
    evolution: &Evolution,
    caller: &Caller,
) -> Result<(Baseline, Option<Forecast>)> {
    let locked = evolution.ledger.lock()?;
    locked.view.require_no_open_run()?;
    if locked.view.record.parent.is_some() {
        locked.follow_parent();
    }
    let (view, store) = (locked.view.clone(), &locked.storage.store);
    drop(locked);
    let judge = Judge::new(evolution.workspace(), view.frozen.clone())?.for_measuring();
    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    let machine = &mut Machine::new(evolution.workspace(), &judge, view.settings(), watcher);
    let (baseline, forecast) = parent::measure(machine, &view)?;
    store.write(|tx| {
        db::update_record(tx, |record| {
            // A run may have moved the Parent meanwhile, and what is known of that one must stay.
            if record.parent.as_ref().is_none_or(|parent| *parent == baseline.commit) {
                record.baseline = Some(baseline.clone());
            }
        })
    })?;
    Ok((baseline, forecast))
}

/// Drops the refs of the runs that were settled at least `age` ago and not kept, and tells how
/// many refs those were. The runs stay on record.
pub fn prune(evolution: &Evolution, age: Duration) -> Result<usize> {
    let runs = evolution.ledger.read(|tx| db::runs_since(tx, 0))?.unwrap_or_default();
    let now = Timestamp::from(SystemTime::now());
    let is_old = |run: &&Run| run.settled_at.is_some_and(|settled| settled + age <= now);
    let stale: Vec<_> =
        runs.iter().filter(is_old).filter(|run| !run.was_kept()).map(pin_of).collect();
    if stale.is_empty() {
        return Ok(0);
    }
    let repository = Repository::open(evolution.workspace().root())?;
    let pins = repository.pins("evolve")?.into_iter().map(|(name, _)| name);
    let unwanted: Vec<_> = pins.filter(|pin| stale.iter().any(|it| pin.starts_with(it))).collect();
    repository.unpin(&unwanted)?;
    Ok(unwanted.len())
}

/// The Parent with the edits of `run`, merged if the Parent has moved since.
fn parent_with(locked: &LockedLoop, run: &Run) -> Result<Commit> {
    let candidate = &run.candidate.as_ref().ok_or_else(|| nothing_to_accept(run))?.commit;
    let parent = &locked.view.parent;
    if locked.repository.is_ancestor(parent, candidate)? {
        return Ok(candidate.clone());
    }
    if let Merged::Clean(tree) = locked.repository.merge(parent, candidate)? {
        let message = format!("Merge the run {}, which a person accepted", run.id);
        return locked.repository.commit(&tree, &[parent.clone(), candidate.clone()], &message);
    }
    let message = format!(
        "the run {} conflicts with runs that were kept after it. Merge {} yourself, then \
         run `whetstone evolve restart`.",
        run.id,
        candidate.short()
    );
    Err(Error::new(Code::MergeConflict, message))
}

fn nothing_to_accept(run: &Run) -> Error {
    Error::new(Code::NoChange, format!("the run {} has no edits to accept.", run.id))
}

/// Refuses with `run_open` while a run is open. A loop that is blocked refuses nothing, since
/// freezing may be what mends it.
pub fn require_no_open_run(evolution: &Evolution) -> Result<()> {
    evolution.ledger.view().map_or(Ok(()), |view| view.require_no_open_run())
}

/// Puts `frozen` into force, and replaces the holdout's data with a copy of `holdout` if that is
/// given. It refuses while a run is open. No MCP tool may reach this.
pub fn freeze(evolution: &Evolution, frozen: &Frozen, holdout: Option<&Path>) -> Result<Digest> {
    let state = evolution.workspace().state()?;
    let _lock = Ledger::lock_file(&state)?;
    require_no_open_run(evolution)?;
    if let Some(dir) = holdout {
        whetstone_gate::seal_holdout(dir, &state)?;
    }
    frozen.store(&state)
}
