//! `swarm_solidify`: judging a run and settling it.
//!
//! The edits are pinned before the store hears of them, and the store changes in two transactions:
//! one starts the trial, and one ends it. So a crash at any point loses no edit, and calling again
//! settles the run once.

use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Fault, Result};
use whetstone_repo::Commit;
use whetstone_store::Transaction;

use crate::envelope::Envelope;
use crate::evolution::Evolution;
use crate::jobs::trial::{self, TrialJob};
use crate::ledger::LockedLoop;
use crate::metric::{Closing, Metric};
use crate::run::record::{Reason, Ruling, Run, Verdict};
use crate::run::{limits, worktree};
use crate::view::Phase;
use crate::{closing, db};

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
    /// What the loop has gained in all, once it is done and that has been measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closing: Option<Closing>,
    /// Why the branch is not at the Parent, if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// Judges the open run, or gives the verdict that a run has had.
pub fn solidify(evolution: &Evolution, caller: &Caller, request: SolidifyRequest) -> SolidifyReply {
    try_solidify(evolution, caller, request).unwrap_or_else(|error| SolidifyReply {
        envelope: Envelope::of_failure(&Phase::of(&evolution.ledger.view()), error),
        ..SolidifyReply::default()
    })
}

fn try_solidify(
    evolution: &Evolution,
    caller: &Caller,
    request: SolidifyRequest,
) -> Result<SolidifyReply> {
    request.check()?;
    let began = Instant::now();
    let mut locked = evolution.ledger.lock()?;
    let run = match (&request.run_id, locked.view.phase()) {
        (Some(id), _) => locked.storage.store.read(|tx| db::run(tx, id))?,
        (None, Phase::Pending(id)) => locked.storage.store.read(|tx| db::run(tx, &id))?,
        (None, Phase::Done(why)) => {
            locked.follow_parent();
            return Err(why.error());
        }
        (None, _) => return Ok(nothing_to_do(&locked)),
    };
    let (id, wait_s) = (run.id.clone(), request.wait_s.unwrap_or(25));
    submit(&mut locked, run, request)?;
    if locked.view.open_run().is_some_and(|open| open.id == id) {
        let trials = evolution.trials(locked.storage);
        drop(locked);
        trials.wait(&id, caller, wait_s)?;
        locked = evolution.ledger.lock()?;
    }
    if locked.view.open_run().is_none() {
        // The verdict matters more, and the next tick reports a worktree that cannot be moved.
        let _ = worktree::put_away(&locked);
    }
    if closing::is_due(&locked.view) {
        drop(locked);
        closing::close_if_done(
            evolution,
            caller,
            wait_s.saturating_sub(began.elapsed().as_secs()),
        )?;
        locked = evolution.ledger.lock()?;
    }
    reply_on(&locked, &id)
}

impl SolidifyRequest {
    fn check(&self) -> Result<()> {
        if self.skip_validation {
            let message = "an agent cannot skip the checks, so nothing was changed. Call \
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

/// Settles the open `run` unjudged, and gives the ref that keeps its edits if it has any.
pub fn discard(locked: &mut LockedLoop, run: Run, why: &str) -> Result<Option<String>> {
    close(locked, run, Ruling::new(Verdict::Discarded, why))
}

/// Settles the open `run` by `ruling`, unless a trial has settled it in the meantime.
pub fn close(locked: &mut LockedLoop, mut run: Run, mut ruling: Ruling) -> Result<Option<String>> {
    let on_trial = run.candidate.is_some();
    if !on_trial {
        match worktree::take_edits(locked, &run) {
            // Such a run could otherwise be neither judged nor given up.
            Err(Fault::Change(_)) => {
                ruling.detail.push_str(" Its edits were too large to keep.");
            }
            taken => run.candidate = taken?.map(|(candidate, _)| candidate),
        }
    }
    let queue = trial::queue();
    locked.write(|tx| {
        if on_trial && !queue.cancel(tx, &run.id)? {
            return Ok(());
        }
        db::settle(tx, run.clone(), ruling.clone())
    })?;
    Ok(run.candidate.map(|candidate| candidate.reference))
}

/// Settles `run` at once if no command need run for that, and otherwise starts its trial.
fn submit(locked: &mut LockedLoop, mut run: Run, request: SolidifyRequest) -> Result<()> {
    let note = |given: Option<String>| given.filter(|text| !text.trim().is_empty());
    let (summary, lesson) = (note(request.summary), note(request.lesson));
    if run.verdict().is_some() && lesson.is_some() && lesson != run.lesson {
        // What was learnt is often known only after the verdict.
        let learn = |tx: &Transaction| {
            db::save_run(tx, &Run { lesson: lesson.clone(), ..db::run(tx, &run.id)? })
        };
        locked.write(learn)?;
    }
    run.summary = run.summary.or(summary);
    run.lesson = lesson.or(run.lesson);
    match run.verdict() {
        None | Some(Verdict::Running) if request.discard => {
            return discard(locked, run, "The agent discarded it.").map(drop);
        }
        Some(_) => return Ok(()),
        None => {}
    }

    let Some((candidate, changes)) = worktree::take_edits(locked, &run)? else {
        let worktree = worktree::of_run(locked, &run).dir().display().to_string();
        let detail = format!("Nothing has changed in {worktree}. Only edits made there count.");
        let ruling = Ruling::rejected(Reason::NoChange, detail);
        return locked.write(|tx| db::settle(tx, run.clone(), ruling.clone()));
    };
    let refusal = limits::first_violation(&locked.view, &candidate, &changes);
    let job = TrialJob {
        run: run.id.clone(),
        parent: run.parent.clone(),
        candidate: candidate.commit.clone(),
        frozen: locked.view.frozen.clone(),
        start: Some(locked.view.start().clone()),
        baseline: locked.view.baseline().cloned().map(Into::into),
    };
    run.candidate = Some(candidate);
    let queue = trial::queue();
    locked.write(|tx| match &refusal {
        Some(ruling) => db::settle(tx, run.clone(), ruling.clone()),
        None => queue.start(tx, &run.id, &job).and_then(|_| db::save_run(tx, &run)),
    })
}

fn reply_on(locked: &LockedLoop, id: &str) -> Result<SolidifyReply> {
    // The view comes first, so that the verdict and the envelope are of one moment.
    let run = match locked.view.runs.iter().find(|run| run.id == id) {
        Some(run) => run.clone(),
        None => locked.storage.store.read(|tx| db::run(tx, id))?,
    };
    let verdict = run.verdict();
    let waiting = || {
        Ruling::new(
            Verdict::Running,
            "The run is being judged. Call swarm_solidify again to wait for the verdict.",
        )
    };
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
        ..plain_reply(locked)
    })
}

fn nothing_to_do(locked: &LockedLoop) -> SolidifyReply {
    let detail = match locked.view.runs.last() {
        Some(run) => format!("No run is open. The last was {} ({}).", run.id, run.outcome()),
        None => "No run is open.".to_owned(),
    };
    SolidifyReply { detail: Some(detail), ..plain_reply(locked) }
}

fn plain_reply(locked: &LockedLoop) -> SolidifyReply {
    SolidifyReply {
        envelope: Envelope::after(&locked.view.phase()),
        parent: Some(locked.view.parent.clone()),
        closing: locked.view.closing().cloned().and_then(Result::ok),
        warning: locked.view.record.parent.as_ref().and_then(|_| locked.follow_parent()),
        ..SolidifyReply::default()
    }
}
