//! `--loop`: driving the improvement loop, with a fresh conversation for each run.

use whetstone_core::{Actor, ActorKind, Caller, Cancel, Code, Error, Result, text};
use whetstone_evolve::{Envelope, Evolution, LoopState, SolidifyRequest, TickRequest, Verdict};

use crate::agent::Conversation;
use crate::crew::{Crew, Question};
use crate::journal::{Entry, Folder};
use crate::report::Kept;
use crate::shift::{conduct, while_watching};
use crate::{Options, Role, Setting, StopReason, prompts};

/// The most of an agent's words that becomes a run's summary or lesson.
const NOTE_BYTES: usize = 1_000;

/// Opens run after run until the loop is done or a cap is reached, and gives the shift's id.
pub fn improve(evolution: &Evolution, options: &Options, setting: Setting<'_>) -> Result<String> {
    let abandoned = abandoned_run(evolution, setting)?;
    conduct(options, whetstone_evolve::BRANCH, setting, |crew| {
        let actor = Actor { name: crew.journal.folder.actor(), kind: ActorKind::Process };
        let caller = Caller { cancel: crew.interrupt.clone(), ..Caller::new(actor) };
        let driver = Driver { crew, evolution, caller };
        while_watching(crew, || {}, || driver.drive(abandoned))
    })
}

/// The run that a dead shift left open. One that anyone else has open is an error.
fn abandoned_run(evolution: &Evolution, setting: Setting<'_>) -> Result<Option<String>> {
    let runs = whetstone_evolve::log(evolution, false)?.runs;
    let Some(open) = runs.into_iter().find(|run| run.ruling.is_none()) else { return Ok(None) };
    let shift = Folder::of_actor(&setting.workspace.state()?, &open.actor.name);
    if shift.is_some_and(|shift| !shift.is_running()) {
        return Ok(Some(open.id));
    }
    let message = format!(
        "{} has the run {} open. Wait for that, or close it with `whetstone evolve stop --discard` \
         and `whetstone evolve resume`.",
        open.actor.name, open.id
    );
    Err(Error::new(Code::RunOpen, message))
}

struct Driver<'a> {
    crew: &'a Crew<'a>,
    evolution: &'a Evolution,
    caller: Caller,
}

impl Driver<'_> {
    fn drive(&self, abandoned: Option<String>) -> Result<()> {
        if let Some(run) = abandoned {
            let result = self.settle(&run, SolidifyRequest::default(), &self.caller)?;
            self.crew.observer.event(&format!("{run}, which a shift left open, {result}"));
        }
        while self.crew.stopped().is_none() && self.crew.can_afford_a_turn() && self.run_once()? {}
        if self.crew.stopped().is_none_or(|stop| stop.reason.is_orderly()) {
            self.close()?;
        }
        Ok(())
    }

    /// Tells whether a run could be opened.
    fn run_once(&self) -> Result<bool> {
        let opened = whetstone_evolve::tick(self.evolution, &self.caller, TickRequest::default());
        if opened.envelope.state == LoopState::Done {
            return Ok(false);
        }
        check(&opened.envelope)?;
        let (Some(run), Some(dir), Some(brief)) =
            (opened.envelope.run(), &opened.worktree, &opened.brief)
        else {
            return Err(Error::internal("a tick opened no run"));
        };
        if whetstone_evolve::run_detail(self.evolution, run)?.run.actor != self.caller.actor {
            return Err(Error::new(
                Code::RunOpen,
                format!("someone else has opened the run {run}."),
            ));
        }
        self.crew.observer.event(&format!("{run} begun"));
        let question = Question {
            job: 0,
            agent: &self.crew.options.agent,
            role: Role::Worker,
            subject: run,
            attempt: 1,
            dir,
            prompt: &prompts::improver(brief),
            cancel: &self.crew.dismissal(),
        };
        let Some(answer) = self.crew.ask(&question, &mut Conversation::default())? else {
            // An interrupted shift must still keep the edits and put the worktree away.
            let caller = Caller { cancel: Cancel::new(), ..self.caller.clone() };
            self.settle(run, SolidifyRequest { discard: true, ..Default::default() }, &caller)?;
            return Ok(false);
        };
        let words = answer.outcome.last_words.replace('\0', "");
        let line = |label| {
            let found = words.lines().rev().find_map(|line| line.trim().strip_prefix(label));
            found.map(|note| text::clip(note.trim(), NOTE_BYTES)).filter(|note| !note.is_empty())
        };
        let blocked = answer.outcome.blocked().map(|_| line("BLOCKED:"));
        let request = SolidifyRequest {
            summary: line("SUMMARY:"),
            discard: blocked.is_some(),
            lesson: blocked.flatten().or_else(|| line("LESSON:")),
            ..SolidifyRequest::default()
        };
        self.crew.observer.activity(0, &format!("{run} being measured"));
        let result = self.settle(run, request, &self.caller)?;
        self.crew.conclude(run, &answer, &result)?;
        if let Some(reason) = answer.outcome.blocked() {
            let detail = format!("The agent is blocked: {}", text::clip(reason, NOTE_BYTES));
            self.crew.stop(StopReason::Waiting, Some(detail));
        }
        Ok(true)
    }

    /// Has a run judged or discarded, and gives what came of it in words.
    fn settle(&self, run: &str, request: SolidifyRequest, caller: &Caller) -> Result<String> {
        let summary = request.summary.clone().unwrap_or_default();
        let request = SolidifyRequest { run_id: Some(run.to_owned()), ..request };
        let reply = whetstone_evolve::solidify(self.evolution, caller, request);
        let Some(verdict) = reply.verdict.filter(|verdict| *verdict != Verdict::Running) else {
            check(&reply.envelope)?;
            return Err(Error::new(Code::Cancelled, format!("the run {run} was not settled.")));
        };
        let detail = text::clip(reply.detail.as_deref().unwrap_or_default(), 500);
        if verdict == Verdict::Accepted {
            let result = reply.metric.map_or_else(|| detail.clone(), |metric| metric.to_string());
            self.crew.journal.add(Entry::Kept(Kept { run: run.to_owned(), summary, result }))?;
        }
        Ok(format!("was {verdict}: {detail}"))
    }

    /// Puts the closing figure on record, and measures it if the loop has not.
    fn close(&self) -> Result<()> {
        let log = whetstone_evolve::log(self.evolution, false)?;
        if log.metric.is_none() || log.kept().next().is_none() {
            return Ok(());
        }
        self.crew.observer.activity(0, "measuring the start against the last Parent");
        let measure = || whetstone_evolve::measure_closing(self.evolution, &self.caller);
        let text = match log.closing.map_or_else(measure, Ok) {
            Ok(closing) => format!("In all, {closing}."),
            Err(error) => format!("There is no closing figure: {error}"),
        };
        self.crew.journal.add(Entry::Notice { text })
    }
}

fn check(envelope: &Envelope) -> Result<()> {
    envelope.error().cloned().map_or(Ok(()), Err)
}
