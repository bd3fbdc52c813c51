//! One task, from its claim until it has landed or the shift lets go of it.

use whetstone_core::{Caller, Cancel, Code, Error, Fault, Result, text};
use whetstone_repo::Tree;
use whetstone_tasks::State;
use whetstone_tasks::history::History;
use whetstone_tasks::records::{Attempt, NeedsPerson, Setback};

use super::{Job, review};
use crate::agent::{Conversation, Ending};
use crate::crew::{Answer, Question};
use crate::queue::Held;
use crate::{Role, prompts};

/// Losing a race to the landing branch is not the agent's fault, and this often it costs no attempt.
const FREE_MERGES: u32 = 5;
/// The most of an agent's last words that is kept.
const WORDS_BYTES: usize = 4_000;

/// What came of a turn's work.
enum Verdict {
    Landed,
    /// All that is left is for a person.
    InReview,
    Failed(Failure),
}

struct Failure {
    /// The tree that was judged, or why none could be. The same one twice is no progress.
    identity: String,
    /// In a line, for a person.
    summary: String,
    /// In full, for the agent.
    details: String,
    /// Whether the candidate passed, and only its merge did not.
    is_merge: bool,
}

/// Works on a task, and lets go of it whatever happens.
pub fn work_on(job: &Job<'_>, held: &Held, withdrawn: &Cancel) -> Result<()> {
    let outcome = make_attempts(job, held, withdrawn);
    // An interrupted shift must still keep the work and give the task back.
    let caller = Caller { cancel: Cancel::new(), ..job.caller.clone() };
    let parted = match &outcome {
        Ok(Some(need)) => job.queue.set_aside(&caller, &held.execution, need.clone()),
        _ => job.queue.leave(&caller, &held.execution),
    };
    match outcome.and(parted) {
        // A person has cancelled or revised it.
        Err(error) if error.code == Code::LeaseLost => {
            job.crew.observer.event(&format!("{} is no longer the shift's", held.task));
            Ok(())
        }
        other => other,
    }
}

/// Gives why the task must wait for a person, if agents can get no further with it.
fn make_attempts(job: &Job<'_>, held: &Held, withdrawn: &Cancel) -> Result<Option<NeedsPerson>> {
    let (crew, subject) = (job.crew, held.task.as_str());
    let history = job.queue.history(&job.caller, &held.task)?;
    let contract = &history.current().contract;
    crew.observer.event(&format!("{subject} begun: {}", contract.title));

    let mut so_far = prompts::earlier_work(&history, held.has_kept_work);
    so_far.extend(held.warning.clone());
    let mut conversation = Conversation::default();
    let mut failures: Vec<Failure> = Vec::new();
    loop {
        let question = Question {
            job: job.number,
            agent: &crew.options.agent,
            role: Role::Worker,
            subject,
            attempt: failures.len() as u32 + 1,
            dir: &held.dir,
            prompt: &prompts::worker(contract, &crew.options.frozen.gate, &so_far),
            cancel: withdrawn,
        };
        let Some(answer) = crew.ask(&question, &mut conversation)? else { return Ok(None) };
        if let Some(reason) = answer.outcome.blocked() {
            let reason = if reason.is_empty() { "it gave no reason" } else { reason };
            crew.conclude(subject, &answer, &format!("is blocked: {}", text::clip(reason, 300)))?;
            return Ok(Some(set_aside(Setback::Blocked, reason)));
        }
        let failure = match judge(job, held, &answer, withdrawn)? {
            Verdict::Landed => return crew.conclude(subject, &answer, "landed").map(|()| None),
            Verdict::InReview => {
                return crew.conclude(subject, &answer, "waits for a review").map(|()| None);
            }
            Verdict::Failed(failure) => failure.after(&answer.outcome.ending),
        };
        crew.conclude(subject, &answer, &format!("failed: {}", failure.summary))?;
        if let Some(setback) = setback(&failures, &failure, crew.options.attempts) {
            crew.observer.event(&format!("{subject} needs a person"));
            return Ok(Some(set_aside(setback, &failure.summary)));
        }
        let notes = prompts::notes(&history);
        so_far = format!("The directory holds your work so far.\n\n{}\n{notes}", failure.details);
        failures.push(failure);
    }
}

/// Why the task gets no further attempt after `latest`, if it does not.
fn setback(earlier: &[Failure], latest: &Failure, allowed: u32) -> Option<Setback> {
    let all = || earlier.iter().chain([latest]);
    let free = FREE_MERGES.min(all().filter(|it| it.is_merge).count() as u32);
    if earlier.iter().any(|it| it.identity == latest.identity) {
        Some(Setback::NoProgress)
    } else {
        (all().count() as u32 - free >= allowed).then_some(Setback::Attempts)
    }
}

fn set_aside(reason: Setback, text: &str) -> NeedsPerson {
    NeedsPerson { reason, text: text::clip(&text.replace('\0', ""), WORDS_BYTES) }
}

/// Submits what the agent left, whatever it said of it, and has that reviewed.
fn judge(job: &Job<'_>, held: &Held, answer: &Answer, withdrawn: &Cancel) -> Result<Verdict> {
    job.show(&format!("{} being judged", held.task));
    let words = text::tail(answer.outcome.last_words.trim(), WORDS_BYTES).replace('\0', "");
    let mut warning = match job.queue.submit(&job.caller, held, &words) {
        Ok(warning) => warning,
        Err(Fault::Change(error)) => {
            return Ok(Verdict::Failed(Failure::refused(&error)));
        }
        Err(fault) => return Err(fault.into()),
    };
    let mut history = job.queue.history(&job.caller, &held.task)?;
    if history.task.state == State::Review {
        warning = review::have_reviewed(job, &history, withdrawn)?;
        history = job.queue.history(&job.caller, &held.task)?;
    }
    verdict_in(&history, held, warning)
}

fn verdict_in(history: &History, held: &Held, warning: Option<String>) -> Result<Verdict> {
    let in_hand = history.in_hand().filter(|(execution, _)| execution.id == held.execution);
    let Some((_, attempt)) = in_hand else {
        return Err(Error::new(Code::LeaseLost, format!("it is {}.", history.task.state)));
    };
    match history.task.state {
        State::Accepted if history.task.landed.is_some() => Ok(Verdict::Landed),
        State::Accepted => {
            let task = &held.task;
            let message = format!(
                "{task} is accepted, but someone has checked the landing branch out. Run `whetstone tasks land {task}` there."
            );
            Err(Error::new(Code::BranchCheckedOut, message))
        }
        State::Review => Ok(Verdict::InReview),
        State::Verifying => {
            let why = history.stalled.as_deref().unwrap_or_default();
            Err(Error::new(Code::Cancelled, format!("{} has had no verdict. {why}", held.task)))
        }
        _ => Failure::of(attempt, warning).map(Verdict::Failed),
    }
}

impl Failure {
    /// An error if the fault is the machine's, which no agent can mend.
    fn of(attempt: &Attempt, warning: Option<String>) -> Result<Self> {
        let is_merge = attempt.problem.as_ref().is_some_and(|it| it.is_failed_merge());
        let failed = attempt.evidence.iter().filter(|item| prompts::has_failed(item));
        let mut causes = Vec::from_iter(attempt.problem.iter().map(|it| it.message.clone()));
        causes.extend(failed.map(|item| format!("{}: {}", item.criterion, item.grounds())));
        let summary = text::clip(&causes.join("; "), 500);
        if let Some(Fault::Machine(error)) = attempt.problem.as_ref().map(|it| it.fault()) {
            return Err(error);
        }
        let identity =
            attempt.tree.as_ref().map_or(attempt.candidate.as_str(), Tree::as_str).to_owned();
        let details = prompts::failure(attempt) + &warning.unwrap_or_default();
        Ok(Self { identity, summary, details, is_merge })
    }

    fn refused(error: &Error) -> Self {
        let summary = match error.code {
            Code::NoChange => "no file was changed".to_owned(),
            _ => text::clip(&error.message, 500),
        };
        let details = format!("The last attempt could not be judged: {summary}\n");
        Self { identity: summary.clone(), summary, details, is_merge: false }
    }

    /// The same, with what cut the turn short if anything did.
    fn after(self, ending: &Ending) -> Self {
        let Ending::CutShort(cause) = ending else { return self };
        let summary = format!("{} (the agent did not finish: {cause})", self.summary);
        let details = format!("Your last turn did not finish: {cause}\n\n{}", self.details);
        Self { summary, details, ..self }
    }
}
