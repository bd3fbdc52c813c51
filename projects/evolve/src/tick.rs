//! `swarm_tick`: opening a run.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Result};
use whetstone_repo::Commit;

use crate::evolution::Turn;
use crate::genes::Library;
use crate::ledger::{self, Ledger};
use crate::standing::Phase;
use crate::{Envelope, Evolution, Run, brief, signals};

/// The arguments of `swarm_tick`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TickRequest {
    /// Replace the open run. Its edits are kept under a ref.
    pub supersede_pending: bool,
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

impl Evolution {
    /// Opens a run, or points back at the one that is open.
    pub fn tick(&self, caller: &Caller, request: TickRequest) -> TickReply {
        let mut reply = TickReply::default();
        if let Err(error) = self.turn().and_then(|turn| turn.tick(caller, &request, &mut reply)) {
            reply.envelope = Envelope::of_failure(&Phase::of(&self.look()), error);
        }
        reply
    }
}

impl Turn<'_> {
    fn tick(mut self, caller: &Caller, request: &TickRequest, reply: &mut TickReply) -> Result<()> {
        let library = self.open.store.read(Library::load)?;
        if let Some(run) = self.standing.open_run().cloned() {
            if request.supersede_pending {
                reply.superseded_ref = self.discard(run, "A later run replaced it.")?;
            } else {
                self.count_redirect(&run.id)?;
            }
        }
        match self.standing.phase() {
            Phase::Done(why) => return Err(why.error()),
            Phase::Idle => self.open_run(caller, &library)?,
            Phase::Pending(_) | Phase::Blocked(_) => {}
        }
        if let Some(run) = self.standing.open_run() {
            reply.envelope = match run.redirects {
                0 => Envelope::after(&self.standing.phase()),
                count => Envelope::of_redirect(&run.id, count),
            };
            reply.worktree = Some(self.worktree_of(run).dir().to_owned());
            reply.parent = Some(run.parent.clone());
            reply.brief = Some(brief::brief(&self.standing, library.get(&run.gene)));
        }
        Ok(())
    }

    fn count_redirect(&mut self, id: &str) -> Result<()> {
        self.write(|tx| {
            let run = ledger::run(tx, id)?;
            ledger::save(tx, &Run { redirects: run.redirects.saturating_add(1), ..run })
        })
    }

    /// The run is recorded last, so that a crash leaves none whose worktree is half made.
    fn open_run(&mut self, caller: &Caller, library: &Library) -> Result<()> {
        let worktree = self.reset_worktree()?;
        let (standing, parent) = (self.standing.clone(), self.standing.parent.clone());
        if standing.ledger.parent.is_none() {
            self.repository.pin(&format!("evolve/start/{}", parent.short()), &parent)?;
        }
        let signals = signals::of(&standing);
        let gene = library.select(&signals, &standing);
        self.write(|tx| {
            let run = Run {
                id: format!("r-{}", &uuid::Uuid::new_v4().simple().to_string()[..8]),
                number: ledger::last_run(tx)?.map_or(1, |last| last.number + 1),
                era: standing.ledger.era,
                actor: caller.actor.clone(),
                opened_at: tx.now(),
                parent: parent.clone(),
                settings: standing.digest.clone(),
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
            };
            ledger::save(tx, &run)?;
            Ledger::update(tx, |ledger| ledger.parent = Some(parent.clone()))
        })?;
        self.follow_parent();
        Ok(())
    }
}
