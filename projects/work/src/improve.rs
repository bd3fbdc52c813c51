//! `--loop`: driving the improvement loop, with a fresh conversation for each run.

use std::cell::Cell;

use whetstone_core::{Caller, Cancel, Code, Error, Fault, Result, text};
use whetstone_evolve::{
    Envelope, Evolution, LoopState, Reason, SolidifyRequest, TickRequest, Verdict,
};
use whetstone_gate::Judge;

use crate::agent::turn::{Conversation, Ending, Role, TurnResult};
use crate::crew::{self, Crew, Question, Setting};
use crate::journal::Folder;
use crate::journal::entry::Entry;
use crate::options::Options;
use crate::report::runs::TOTAL_GAIN;
use crate::stop::{Stop, StopReason};
use crate::{prompts, run_checks};

/// The most of an agent's words that becomes a run's summary or lesson.
const NOTE_BYTES: usize = 1_000;

/// Opens run after run until the loop is done or a cap is reached, and returns the shift's id.
pub fn improve(evolution: &Evolution, options: &Options, setting: Setting<'_>) -> Result<String> {
    let abandoned = abandoned_run(evolution, setting)?;
    crew::run_shift(options, whetstone_evolve::BRANCH, setting, |crew| {
        crew.supervise(
            || {},
            || Driver { crew, evolution, has_failed_idly: Cell::new(false) }.drive(abandoned),
        )
    })
}

/// The run that a killed shift left open. A run that anyone else has open is an error.
fn abandoned_run(evolution: &Evolution, setting: Setting<'_>) -> Result<Option<String>> {
    let runs = whetstone_evolve::log(evolution, false)?.runs;
    let Some(open) = runs.into_iter().find(|run| run.ruling.is_none()) else { return Ok(None) };
    let shift = Folder::of_actor(&setting.workspace.state()?, &open.actor.name);
    if shift.is_some_and(|shift| !shift.is_running()) {
        return Ok(Some(open.id));
    }
    let message = format!(
        "{} is still working on the run {}. Wait for it to finish, or discard it with \
         `whetstone evolve stop --discard` and then `whetstone evolve resume`.",
        open.actor.name, open.id
    );
    Err(Error::new(Code::RunOpen, message))
}

struct Driver<'a> {
    crew: &'a Crew<'a>,
    evolution: &'a Evolution,
    /// Whether the agent failed in the last run without changing anything.
    has_failed_idly: Cell<bool>,
}

impl Driver<'_> {
    fn drive(&self, abandoned: Option<String>) -> Result<(), Fault> {
        if let Some(run) = abandoned {
            let (result, _) = self.settle(&run, SolidifyRequest::default(), &self.crew.caller)?;
            self.crew.observer.event(&format!("{run}, which a killed shift left open, {result}"));
        }
        while self.crew.stopped().is_none() && self.crew.can_afford_a_turn() && self.run_once()? {}
        if self.crew.stopped().is_none_or(|stop| stop.reason.is_orderly()) {
            self.close()?;
        }
        Ok(())
    }

    /// Tells whether a run could be opened.
    fn run_once(&self) -> Result<bool, Fault> {
        let request = TickRequest { is_in_shift: true, ..TickRequest::default() };
        let opened = whetstone_evolve::tick(self.evolution, &self.crew.caller, request);
        if opened.envelope.state == LoopState::Done {
            return Ok(false);
        }
        check(&opened.envelope)?;
        let (Some(run), Some(dir), Some(brief)) =
            (opened.envelope.run(), &opened.worktree, &opened.brief)
        else {
            return Err(Error::internal("a tick opened no run").into());
        };
        if whetstone_evolve::run_detail(self.evolution, run)?.run.actor != self.crew.caller.actor {
            let message = format!("Someone else opened the run {run} while the shift was running.");
            return Err(Error::new(Code::RunOpen, message).into());
        }
        self.crew.observer.event(&format!("{run} started"));
        let (evolution, frozen) = (self.evolution, self.crew.options.frozen.clone());
        let judge = &Judge::new(self.crew.workspace, frozen)?;
        let run_checks = |cancel: &Cancel| {
            run_checks::run(judge, whetstone_evolve::open_worktree(evolution)?, &[], None, cancel)
        };
        let question = Question {
            job: 0,
            agent: &self.crew.options.agent,
            role: Role::Worker,
            subject: run,
            attempt: 1,
            attempt_in_claim: 1,
            dir,
            prompt: &prompts::improver(brief),
            judge,
            run_checks: Some(&run_checks),
            cancel: &self.crew.agent_cancel(),
        };
        let answer = match self.crew.ask(&question, &mut Conversation::default()) {
            Ok(Some(answer)) => answer,
            unanswered => {
                // Discarding saves the edits and removes the working tree.
                let discard = SolidifyRequest { discard: true, ..Default::default() };
                self.settle(run, discard, &self.crew.tidying_caller())?;
                return unanswered.map(|_| false);
            }
        };
        self.crew.observer.activity(0, &format!("{run}: measuring"));
        let (result, rejection) =
            self.settle(run, request_after(&answer.turn), &self.crew.caller)?;
        self.crew.conclude(run, &answer, &result)?;
        let ending = &answer.turn.ending;
        let is_idle = matches!(ending, Ending::Failed(_)) && rejection == Some(Reason::NoChange);
        if self.has_failed_idly.replace(is_idle) && is_idle {
            let detail = format!("The agent failed twice without changing anything: {ending}");
            self.crew.stop(Stop::new(StopReason::AgentFailed, detail));
        }
        if let Some(reason) = answer.turn.blocked() {
            let detail = format!("The agent is blocked: {}", text::clip(reason, NOTE_BYTES));
            self.crew.stop(Stop::new(StopReason::Waiting, detail));
        }
        Ok(true)
    }

    /// Has a run judged or discarded, and returns what came of it in words, and why it was rejected.
    fn settle(
        &self,
        run: &str,
        request: SolidifyRequest,
        caller: &Caller,
    ) -> Result<(String, Option<Reason>)> {
        let summary = request.summary.clone().unwrap_or_default();
        let request = SolidifyRequest { run_id: Some(run.to_owned()), ..request };
        let reply = whetstone_evolve::solidify(self.evolution, caller, request);
        let Some(verdict) = reply.verdict.filter(|verdict| *verdict != Verdict::Running) else {
            check(&reply.envelope)?;
            return Err(Error::new(Code::Cancelled, format!("The run {run} was not judged.")));
        };
        let detail = text::clip(reply.detail.as_deref().unwrap_or_default(), 500);
        if verdict == Verdict::Accepted {
            let result = reply.metric.map_or_else(|| detail.clone(), |metric| metric.to_string());
            self.crew.journal.add(Entry::Kept { run: run.to_owned(), summary, result })?;
        }
        Ok((format!("was {verdict}: {detail}"), reply.reason))
    }

    /// Records the total gain, and measures it first if the loop has not.
    fn close(&self) -> Result<()> {
        let log = whetstone_evolve::log(self.evolution, false)?;
        if log.metric.is_none() || log.kept().next().is_none() {
            return Ok(());
        }
        self.crew.observer.activity(0, "measuring the total gain");
        let measure = || whetstone_evolve::measure_closing(self.evolution, &self.crew.caller);
        let text = match log.closing.map_or_else(measure, Ok) {
            Ok(closing) => format!("{TOTAL_GAIN}{closing}."),
            Err(error) => format!("The total gain could not be measured: {error}"),
        };
        self.crew.journal.add(Entry::Notice { text })
    }
}

/// What to do with a run, going by the agent's last words. A blocked run is discarded.
fn request_after(turn: &TurnResult) -> SolidifyRequest {
    let clean = |note: &str| text::clip(note.replace('\0', "").trim(), NOTE_BYTES);
    let note = |label| {
        let found = turn.last_words.lines().rev().find_map(|line| line.trim().strip_prefix(label));
        found.map(clean).filter(|note| !note.is_empty())
    };
    SolidifyRequest {
        summary: note("SUMMARY:"),
        discard: turn.blocked().is_some(),
        lesson: turn.blocked().map(clean).or_else(|| note("LESSON:")),
        ..SolidifyRequest::default()
    }
}

fn check(envelope: &Envelope) -> Result<()> {
    envelope.error().cloned().map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests;
