//! `swarm_solidify`: judging a run and settling it.
//!
//! The edits are pinned before the store hears of them, and the store changes in two transactions:
//! one starts the trial, and one ends it. So a crash at any point loses no edit, and calling again
//! settles the run once.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result};
use whetstone_repo::Commit;
use whetstone_store::Transaction;

use crate::evolution::Turn;
use crate::screen::screen;
use crate::standing::Phase;
use crate::trial::Trial;
use crate::{Envelope, Evolution, Metric, Reason, Ruling, Run, Verdict, ledger};

const NOTE_BYTES: usize = 4_000;

/// The arguments of `swarm_solidify`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SolidifyRequest {
    /// Default: the open run.
    pub run_id: Option<String>,
    /// What you changed; becomes the commit message. At most 4000 bytes.
    pub summary: Option<String>,
    /// What later runs should know. At most 4000 bytes.
    pub lesson: Option<String>,
    /// Give the run up unjudged.
    pub discard: bool,
    /// Seconds to wait for the verdict (default 25).
    pub wait_s: Option<u64>,
    /// Always refused.
    pub skip_validation: bool,
}

/// The reply of `swarm_solidify`.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct SolidifyReply {
    /// Whether to go on.
    #[serde(flatten)]
    pub envelope: Envelope,
    /// The run that the verdict is on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// While it is `running`, call again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// Why it was rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// What happened, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The end of the output of the command that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The Parent now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Commit>,
    /// The run's edits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Commit>,
    /// The ref that keeps them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate_ref: Option<String>,
    /// How they compared with the Parent before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric: Option<Metric>,
    /// Whether they passed the holdout, if it came to that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holdout_passed: Option<bool>,
    /// Why the branch is not at the Parent, if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl Evolution {
    /// Judges the open run, or gives the verdict that a run has had.
    pub fn solidify(&self, caller: &Caller, request: SolidifyRequest) -> SolidifyReply {
        self.try_solidify(caller, request).unwrap_or_else(|error| SolidifyReply {
            envelope: Envelope::of_failure(&Phase::of(&self.look()), error),
            ..SolidifyReply::default()
        })
    }

    fn try_solidify(&self, caller: &Caller, request: SolidifyRequest) -> Result<SolidifyReply> {
        request.check()?;
        let mut turn = self.turn()?;
        let run = match (&request.run_id, turn.standing.phase()) {
            (Some(id), _) => turn.open.store.read(|tx| ledger::run(tx, id))?,
            (None, Phase::Pending(id)) => turn.open.store.read(|tx| ledger::run(tx, &id))?,
            (None, Phase::Done(why)) => {
                turn.follow_parent();
                return Err(why.error());
            }
            (None, _) => return Ok(turn.nothing_to_do()),
        };
        let (id, wait_s) = (run.id.clone(), request.wait_s.unwrap_or(25));
        turn.submit(run, request)?;
        if turn.standing.open_run().is_some_and(|open| open.id == id) {
            let trials = &turn.open.trials;
            drop(turn);
            trials.wait(&id, caller, wait_s)?;
            turn = self.turn()?;
        }
        turn.reply_on(&id)
    }
}

impl SolidifyRequest {
    fn check(&self) -> Result<()> {
        if self.skip_validation {
            let message = "no tool accepts a run unjudged, and nothing was changed. Call \
                           swarm_solidify without skip_validation, or ask a person to run \
                           `whetstone evolve accept RUN --skip-validation`.";
            return Err(Error::new(Code::SkipValidationRefused, message));
        }
        for (name, note) in [("summary", &self.summary), ("lesson", &self.lesson)] {
            if let Some(size) = note.as_ref().map(String::len).filter(|size| *size > NOTE_BYTES) {
                let message =
                    format!("{name}: {size} bytes is too long; give at most {NOTE_BYTES}.");
                return Err(Error::invalid_arguments(message));
            }
        }
        Ok(())
    }
}

impl Turn<'_> {
    /// Settles the open `run` unjudged, and gives the ref that keeps its edits if it has any.
    pub fn discard(&mut self, run: Run, why: &str) -> Result<Option<String>> {
        self.close(run, Ruling::new(Verdict::Discarded, why))
    }

    /// Settles the open `run` by `ruling`, unless a trial has settled it in the meantime.
    pub fn close(&mut self, mut run: Run, ruling: Ruling) -> Result<Option<String>> {
        let on_trial = run.candidate.is_some();
        if !on_trial {
            run.candidate = self.take_edits(&run)?.map(|(candidate, _)| candidate);
        }
        let queue = self.open.trials.queue();
        self.write(|tx| {
            if on_trial && !queue.cancel(tx, &run.id)? {
                return Ok(());
            }
            ledger::settle(tx, run.clone(), ruling.clone())
        })?;
        Ok(run.candidate.map(|candidate| candidate.reference))
    }

    /// Settles `run` at once if no command need run for that, and otherwise starts its trial.
    fn submit(&mut self, mut run: Run, request: SolidifyRequest) -> Result<()> {
        let note = |given: Option<String>| given.filter(|text| !text.trim().is_empty());
        let (summary, lesson) = (note(request.summary), note(request.lesson));
        if run.verdict().is_some() && lesson.is_some() && lesson != run.lesson {
            // What was learnt is often known only after the verdict.
            let learn = |tx: &Transaction| {
                ledger::save(tx, &Run { lesson: lesson.clone(), ..ledger::run(tx, &run.id)? })
            };
            self.write(learn)?;
        }
        run.summary = run.summary.or(summary);
        run.lesson = lesson.or(run.lesson);
        match run.verdict() {
            None | Some(Verdict::Running) if request.discard => {
                return self.discard(run, "The agent gave it up.").map(drop);
            }
            Some(_) => return Ok(()),
            None => {}
        }

        let Some((candidate, changes)) = self.take_edits(&run)? else {
            let worktree = self.worktree_of(&run).dir().display().to_string();
            let detail = format!("Nothing has changed in {worktree}. Only edits made there count.");
            let ruling = Ruling::rejected(Reason::NoChange, detail);
            return self.write(|tx| ledger::settle(tx, run.clone(), ruling.clone()));
        };
        let refusal = screen(&self.standing, &candidate, &changes);
        let trial = Trial {
            run: run.id.clone(),
            parent: run.parent.clone(),
            candidate: candidate.commit.clone(),
            frozen: self.standing.frozen.clone(),
        };
        run.candidate = Some(candidate);
        let queue = self.open.trials.queue();
        self.write(|tx| match &refusal {
            Some(ruling) => ledger::settle(tx, run.clone(), ruling.clone()),
            None => queue.start(tx, &run.id, &trial).and_then(|_| ledger::save(tx, &run)),
        })
    }

    fn reply_on(&self, id: &str) -> Result<SolidifyReply> {
        // The standing comes first, so that the verdict and the envelope are of one moment.
        let run = match self.standing.runs.iter().find(|run| run.id == id) {
            Some(run) => run.clone(),
            None => self.open.store.read(|tx| ledger::run(tx, id))?,
        };
        let verdict = run.verdict();
        let waiting = || Ruling::new(Verdict::Running, "It is being judged. Call again to wait.");
        let ruling = run.ruling.unwrap_or_else(waiting);
        let (candidate, candidate_ref) = run.candidate.map(|it| (it.commit, it.reference)).unzip();
        Ok(SolidifyReply {
            run: Some(run.id),
            verdict,
            reason: ruling.reason,
            detail: Some(ruling.detail),
            output: ruling.output,
            candidate,
            candidate_ref,
            metric: ruling.metric,
            holdout_passed: ruling.holdout_passed,
            ..self.plain_reply()
        })
    }

    fn nothing_to_do(&self) -> SolidifyReply {
        let detail = match self.standing.runs.last() {
            Some(run) => format!("No run is open. The last was {} ({}).", run.id, run.outcome()),
            None => "No run is open.".to_owned(),
        };
        SolidifyReply { detail: Some(detail), ..self.plain_reply() }
    }

    fn plain_reply(&self) -> SolidifyReply {
        SolidifyReply {
            envelope: Envelope::after(&self.standing.phase()),
            parent: Some(self.standing.parent.clone()),
            warning: self.standing.ledger.parent.as_ref().and_then(|_| self.follow_parent()),
            ..SolidifyReply::default()
        }
    }
}
