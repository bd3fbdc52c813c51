//! What only a person does to the loop. No MCP tool may reach any of this.

use std::time::{Duration, SystemTime};

use whetstone_core::{Caller, Code, Error, Result};
use whetstone_repo::{Commit, Merged, Repository};
use whetstone_store::Timestamp;

use crate::evolution::Turn;
use crate::ledger::{self, Ledger};
use crate::standing::Stop;
use crate::trial::Bench;
use crate::worktree::pin_of;
use crate::{Baseline, Evolution, Ruling, Run, Verdict, Waiver};

impl Evolution {
    /// Lets no more runs open. One that is open can still be solidified, unless `discard` is set:
    /// it is then closed, and this gives the ref that keeps its edits.
    pub fn stop(&self, discard: bool) -> Result<Option<String>> {
        let mut turn = self.turn()?;
        turn.write(|tx| Ledger::update(tx, |ledger| ledger.stopped = true))?;
        match turn.standing.open_run().filter(|_| discard).cloned() {
            Some(run) => turn.discard(run, "A person stopped the loop."),
            None => Ok(None),
        }
    }

    /// Goes on after a stop or a stall, with what is left of the budget.
    pub fn resume(&self) -> Result<()> {
        let mut turn = self.turn()?;
        if turn.standing.budget().runs_left == 0 && turn.standing.open_run().is_none() {
            return Err(Stop::MaxRuns.error());
        }
        let last = turn.standing.settled().next().map_or(0, |run| run.number);
        turn.write(|tx| {
            Ledger::update(tx, |ledger| (ledger.stopped, ledger.resumed_after) = (false, last))
        })
    }

    /// Starts again from `HEAD`, with a new budget. Gives the old Parent if `HEAD` lacks it; it
    /// stays under a ref.
    pub fn restart(&self) -> Result<Option<Commit>> {
        let mut turn = self.turn()?;
        turn.standing.require_no_open_run()?;
        let head = self.head()?;
        let old = std::mem::replace(&mut turn.standing.parent, head.clone());
        turn.write(|tx| {
            Ledger::update(tx, |ledger| {
                (ledger.era, ledger.parent, ledger.stopped) = (ledger.era + 1, None, false);
            })
        })?;
        turn.follow_parent();
        Ok((turn.repository.is_ancestor(&old, &head) == Ok(false)).then_some(old))
    }

    /// Makes a run's edits part of the Parent without proof, and records that as a waiver.
    pub fn accept(&self, caller: &Caller, name: &str, reason: Option<String>) -> Result<Run> {
        let mut turn = self.turn()?;
        let store = &turn.open.store;
        let run = store.read(|tx| ledger::run(tx, name))?;
        if run.ruling.is_none() {
            if run.candidate.is_none() && turn.take_edits(&run)?.is_none() {
                return Err(nothing_to_accept(&run));
            }
            turn.close(run, Ruling::new(Verdict::Unmeasured, "A person accepted it unjudged."))?;
        }
        turn.standing.require_no_open_run()?;
        let mut run = store.read(|tx| ledger::run(tx, name))?;
        if !run.was_kept() {
            let commit = turn.parent_with(&run)?;
            turn.repository.pin(&format!("{}-waived", pin_of(&run)), &commit)?;
            turn.write(|tx| {
                let (actor, reason, at) = (caller.actor.clone(), reason.clone(), tx.now());
                run.waiver = Some(Waiver { actor, at, reason, commit: commit.clone() });
                ledger::save(tx, &run)?;
                Ledger::update(tx, |ledger| ledger.parent = Some(commit.clone()))
            })?;
        }
        turn.follow_parent();
        Ok(run)
    }

    /// Checks and measures the Parent, records how it did and brings the branch up to it.
    /// It refuses while a run is open.
    pub fn measure_baseline(&self, caller: &Caller) -> Result<Baseline> {
        let turn = self.turn()?;
        turn.standing.require_no_open_run()?;
        if turn.standing.ledger.parent.is_some() {
            turn.follow_parent();
        }
        let (standing, store) = (turn.standing.clone(), &turn.open.store);
        drop(turn);
        let report = |note: &str| caller.report(note);
        let bench = Bench::new(&self.workspace, &standing.frozen, &caller.cancel, &report)?;
        let baseline = bench.baseline(&standing.parent)?;
        store.write(|tx| Ledger::update(tx, |ledger| ledger.baseline = Some(baseline.clone())))?;
        Ok(baseline)
    }

    /// Drops the refs of the runs that were settled at least `age` ago and not kept, and tells how
    /// many refs those were. The runs stay on record.
    pub fn prune(&self, age: Duration) -> Result<usize> {
        let runs = self.read(|tx| ledger::runs_since(tx, 0))?.unwrap_or_default();
        let now = Timestamp::from(SystemTime::now());
        let is_old = |run: &&Run| run.settled_at.is_some_and(|settled| settled + age <= now);
        let stale: Vec<_> =
            runs.iter().filter(is_old).filter(|run| !run.was_kept()).map(pin_of).collect();
        if stale.is_empty() {
            return Ok(0);
        }
        let repository = Repository::open(self.workspace.root())?;
        let pins = repository.pins("evolve")?.into_iter().map(|(name, _)| name);
        let doomed: Vec<_> =
            pins.filter(|pin| stale.iter().any(|it| pin.starts_with(it))).collect();
        repository.unpin(&doomed)?;
        Ok(doomed.len())
    }
}

impl Turn<'_> {
    /// The Parent with the edits of `run`, merged if the Parent has moved since.
    fn parent_with(&self, run: &Run) -> Result<Commit> {
        let candidate = &run.candidate.as_ref().ok_or_else(|| nothing_to_accept(run))?.commit;
        let parent = &self.standing.parent;
        if self.repository.is_ancestor(parent, candidate)? {
            return Ok(candidate.clone());
        }
        if let Merged::Clean(tree) = self.repository.merge(parent, candidate)? {
            let message = format!("Merge the run {} by waiver", run.id);
            return self.repository.commit(&tree, &[parent.clone(), candidate.clone()], &message);
        }
        let message = format!(
            "the run {} conflicts with what the Parent has gained since. Merge {} yourself, then \
             run `whetstone evolve restart`.",
            run.id,
            candidate.short()
        );
        Err(Error::new(Code::MergeConflict, message))
    }
}

fn nothing_to_accept(run: &Run) -> Error {
    Error::new(Code::NoChange, format!("the run {} has no edits to accept.", run.id))
}
