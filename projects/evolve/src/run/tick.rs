//! `swarm_tick`: opening a run.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result};
use whetstone_gate::AgentWorkspace;
use whetstone_repo::Commit;

use crate::db;
use crate::envelope::Envelope;
use crate::evolution::Evolution;
use crate::gep::genes::Library;
use crate::gep::signals;
use crate::ledger::LockedLoop;
use crate::run::record::Run;
use crate::run::solidify::discard;
use crate::run::{brief, worktree};
use crate::view::Phase;

/// The arguments of `swarm_tick`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TickRequest {
    /// Replace the open run. Its edits are kept under a ref.
    pub supersede_pending: bool,
    /// For a shift, whose agent works outside the user's checkout.
    #[serde(skip)]
    pub is_in_shift: bool,
}

/// The reply of `swarm_tick`.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct TickReply {
    /// Whether to go on.
    #[serde(flatten)]
    pub envelope: Envelope,
    /// Make the change in this directory, and nowhere else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<PathBuf>,
    /// The commit that it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Commit>,
    /// The goal, the baseline, what was tried and a strategy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brief: Option<String>,
    /// The ref that keeps the edits of the run that was replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_ref: Option<String>,
}

/// Opens a run, or points back at the one that is open.
pub fn tick(evolution: &Evolution, caller: &Caller, request: TickRequest) -> TickReply {
    let mut reply = TickReply::default();
    if let Err(error) = try_tick(evolution, caller, &request, &mut reply) {
        reply.envelope = Envelope::of_failure(&Phase::of(&evolution.ledger.view()), error);
    }
    reply
}

/// The worktree of the open run, and the Parent that it is based on.
pub fn open_worktree(evolution: &Evolution) -> Result<(AgentWorkspace, Commit)> {
    let locked = &evolution.ledger.lock()?;
    let run =
        locked.view.open_run().ok_or_else(|| Error::new(Code::InvalidState, "no run is open."))?;
    Ok((worktree::of_run(locked, run), run.parent.clone()))
}

fn try_tick(
    evolution: &Evolution,
    caller: &Caller,
    request: &TickRequest,
    reply: &mut TickReply,
) -> Result<()> {
    let locked = &mut evolution.ledger.lock()?;
    let library = locked.storage.store.read(Library::load)?;
    if let Some(run) = locked.view.open_run().cloned() {
        if request.supersede_pending {
            reply.superseded_ref = discard(locked, run, "A later run replaced it.")?;
        } else {
            count_redirect(locked, &run.id)?;
        }
    }
    match locked.view.phase() {
        Phase::Done(why) => return worktree::put_away(locked).and(Err(why.error())),
        Phase::Idle => open_run(locked, caller, &library, request.is_in_shift)?,
        Phase::Pending(_) | Phase::Blocked(_) => {}
    }
    if let Some(run) = locked.view.open_run() {
        reply.envelope = match run.redirects {
            0 => Envelope::after(&locked.view.phase()),
            count => Envelope::of_redirect(&run.id, count),
        };
        reply.worktree = Some(worktree::of_run(locked, run).dir().to_owned());
        reply.parent = Some(run.parent.clone());
        reply.brief = Some(brief::brief(&locked.view, library.get(&run.gene)));
    }
    Ok(())
}

fn count_redirect(locked: &mut LockedLoop, id: &str) -> Result<()> {
    locked.write(|tx| {
        let run = db::run(tx, id)?;
        db::save_run(tx, &Run { redirects: run.redirects.saturating_add(1), ..run })
    })
}

/// The run is recorded last, so that a crash leaves none whose worktree is half made.
fn open_run(
    locked: &mut LockedLoop,
    caller: &Caller,
    library: &Library,
    is_in_shift: bool,
) -> Result<()> {
    let worktree = worktree::reset(locked, is_in_shift)?;
    let (view, parent) = (locked.view.clone(), locked.view.parent.clone());
    if view.record.parent.is_none() {
        locked.repository.pin(&format!("evolve/start/{}", parent.short()), &parent)?;
    }
    let signals = signals::of(&view);
    let gene = library.select(&signals, &view);
    locked.write(|tx| {
        let run = Run {
            id: format!("r-{}", &uuid::Uuid::new_v4().simple().to_string()[..8]),
            number: db::last_run(tx)?.map_or(1, |last| last.number + 1),
            era: view.record.era,
            actor: caller.actor.clone(),
            opened_at: tx.now(),
            parent: parent.clone(),
            settings: view.digest.clone(),
            worktree: worktree.clone(),
            gene: gene.id.clone(),
            signals: signals.iter().map(|signal| signal.name.clone()).collect(),
            redirects: 0,
            summary: None,
            lesson: None,
            candidate: None,
            ruling: None,
            settled_at: None,
            waiver: None,
            reverted: None,
        };
        db::save_run(tx, &run)?;
        db::update_record(tx, |record| record.parent = Some(parent.clone()))
    })?;
    locked.follow_parent();
    Ok(())
}
