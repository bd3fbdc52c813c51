//! Taking a kept run out of the Parent. No MCP tool may reach this.

use whetstone_core::{Caller, Code, Error, Result};
use whetstone_gate::{Judge, Request, Watcher, log};
use whetstone_repo::{Commit, Merged};

use crate::baseline::Baseline;
use crate::db;
use crate::evolution::Evolution;
use crate::ledger::LockedLoop;
use crate::run::record::{Intervention, Run};
use crate::run::worktree::pin_of;
use crate::view::LoopView;
use crate::words::{list, one_line};

/// Adds to the Parent a commit that undoes the run with this id or number. That must pass the gate,
/// unless `skip_validation` is set.
pub fn revert(
    evolution: &Evolution,
    caller: &Caller,
    name: &str,
    reason: Option<String>,
    skip_validation: bool,
) -> Result<Run> {
    let locked = evolution.ledger.lock()?;
    locked.view.require_no_open_run()?;
    let run = locked.storage.store.read(|tx| db::run(tx, name))?;
    let commit = parent_without(&locked, &run, reason.as_deref())?;
    let view = locked.view.clone();
    // The checks may take long, and an agent's calls must not hang meanwhile.
    drop(locked);
    if !skip_validation {
        require_gate(evolution, caller, &view, &run, &commit)?;
    }

    let mut locked = evolution.ledger.lock()?;
    locked.view.require_no_open_run()?;
    if locked.view.parent != view.parent || locked.view.digest != view.digest {
        let message = "the loop changed while the checks ran, so nothing was reverted. Try again.";
        return Err(Error::new(Code::CandidateChanged, message));
    }
    locked.repository.pin(&format!("{}-reverted", pin_of(&run)), &commit)?;
    locked.write(|tx| {
        let (actor, reason, commit) = (caller.actor.clone(), reason.clone(), commit.clone());
        db::update_record(tx, |record| {
            record.parent = Some(commit.clone());
            record.baseline = (!skip_validation).then(|| Baseline::passing(&commit, &view.digest));
        })?;
        let reverted = Some(Intervention { actor, at: tx.now(), reason, commit });
        db::save_run(tx, &Run { reverted, ..db::run(tx, &run.id)? })
    })?;
    locked.follow_parent();
    locked.storage.store.read(|tx| db::run(tx, &run.id))
}

/// A child of the Parent that lacks the edits of `run`, and keeps those of later runs.
fn parent_without(locked: &LockedLoop, run: &Run, reason: Option<&str>) -> Result<Commit> {
    let (repository, parent, id) = (&locked.repository, &locked.view.parent, &run.id);
    let waived = run.waiver.as_ref().map(|waiver| &waiver.commit);
    let kept = waived.or(run.candidate.as_ref().map(|candidate| &candidate.commit));
    let Some(kept) = kept.filter(|_| run.is_kept() && run.era == locked.view.record.era) else {
        let message = format!(
            "there is nothing to revert: the run {id} ({}) is not one of those kept since the loop last started.",
            run.outcome()
        );
        return Err(Error::new(Code::NoChange, message));
    };
    let before = repository.git().resolve(&format!("{kept}^"))?;
    let before = before.ok_or_else(|| Error::internal("a kept commit has no parent"))?;
    let undone =
        repository.commit(&repository.tree(&before)?, std::slice::from_ref(kept), "Undo")?;
    match repository.merge(parent, &undone)? {
        Merged::Clean(tree) => {
            let summary = one_line(run.summary.as_deref().unwrap_or(id), 200);
            let reason = reason.map(|reason| format!("{reason}\n\n")).unwrap_or_default();
            let message = format!("Revert \"{summary}\"\n\n{reason}Whetstone-Reverts: {id}");
            repository.commit(&tree, std::slice::from_ref(parent), &message)
        }
        Merged::Conflicts(paths) => {
            let message = format!(
                "later runs changed the same lines as the run {id}, in {}. Revert those first, newest first.",
                list(&paths)
            );
            Err(Error::new(Code::MergeConflict, message))
        }
    }
}

fn require_gate(
    evolution: &Evolution,
    caller: &Caller,
    view: &LoopView,
    run: &Run,
    candidate: &Commit,
) -> Result<()> {
    let judge = Judge::new(evolution.workspace(), view.frozen.clone())?.for_measuring();
    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    let request = Request::new(&view.parent, candidate);
    let comparison = whetstone_gate::compare(&judge, &request, watcher)?;
    let checks = comparison.checks(&view.frozen.gate);
    let Some(failed) = checks.iter().find(|check| !check.passed()) else {
        return Ok(());
    };
    let message = format!(
        "without the run {}, the Parent would fail the check {}, so nothing was reverted. To \
         revert it anyway, pass --skip-validation.\n{}",
        run.id,
        failed.check,
        log::end(&failed.evidence.outcome.log_tail, 1_000).trim()
    );
    Err(Error::new(Code::CheckFailed, message))
}
