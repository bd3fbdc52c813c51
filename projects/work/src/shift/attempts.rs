//! One task, from its claim until it has landed or the shift lets go of it.

use whetstone_core::{Cancel, Code, Error, Fault, Result, text};
use whetstone_tasks::State;
use whetstone_tasks::records::NeedsPerson;

use super::job::Job;
use super::retry::{AttemptResult, Step, Tries, WORDS_BYTES};
use super::review;
use crate::agent::turn::{Conversation, Role, TurnResult};
use crate::crew::Question;
use crate::prompts;
use crate::queue::Held;

/// Works on a task. Whatever happens, its work is saved and its claim is given up.
pub fn work_on(job: &Job<'_>, held: &Held, cancel: &Cancel) -> Result<(), Fault> {
    let need = make_attempts(job, held, cancel);
    let caller = job.crew.tidying_caller();
    let released = match &need {
        Ok(Some(need)) => job.queue.set_aside(&caller, &held.execution, need.clone()),
        _ => job.queue.leave(&caller, &held.execution),
    };
    match need.and(released.map_err(Fault::from)) {
        Err(Fault::Machine(Error { code: Code::LeaseLost, .. })) => {
            let why = "it was cancelled or revised, or its claim ran out";
            job.crew.observer.event(&format!("{} was dropped: {why}", held.task));
            Ok(())
        }
        other => other,
    }
}

/// Returns why the task must wait for a person, if agents can get no further with it.
fn make_attempts(
    job: &Job<'_>,
    held: &Held,
    cancel: &Cancel,
) -> Result<Option<NeedsPerson>, Fault> {
    let (crew, subject) = (job.crew, held.task.as_str());
    let history = job.history(&held.task)?;
    let contract = &history.current().contract;
    crew.observer.event(&format!("{subject} started: {}", contract.title));

    let mut so_far = prompts::earlier_work(&history, held.has_kept_work);
    so_far.extend(held.warning.clone());
    let mut conversation = Conversation::default();
    let mut tries = Tries::new(crew.options.attempts);
    loop {
        let question = Question {
            job: job.number,
            agent: &crew.options.agent,
            role: Role::Worker,
            subject,
            attempt: tries.number(),
            dir: &held.dir,
            prompt: &prompts::worker(contract, &crew.options.frozen.gate, &so_far),
            cancel,
        };
        let Some(answer) = crew.ask(&question, &mut conversation)? else { return Ok(None) };
        let result = match answer.turn.blocked() {
            Some(reason) => AttemptResult::Blocked(reason.to_owned()),
            None => judge(job, held, &answer.turn, cancel)?.given(&answer.turn.ending),
        };
        crew.conclude(subject, &answer, &result.to_string())?;
        match tries.after(result) {
            Step::Retry(failure) => so_far = prompts::after_failure(&history, &failure),
            Step::Leave => return Ok(None),
            Step::SetAside(need) => {
                crew.observer.event(&format!("{subject} is set aside until you retry it"));
                return Ok(Some(need));
            }
        }
    }
}

/// Submits what the agent left, whatever it said about it, and has that reviewed if need be.
fn judge(
    job: &Job<'_>,
    held: &Held,
    turn: &TurnResult,
    cancel: &Cancel,
) -> Result<AttemptResult, Fault> {
    job.show(&format!("{}: running the checks", held.task));
    let report = text::tail(turn.last_words.trim(), WORDS_BYTES).replace('\0', "");
    let mut warning = match job.queue.submit(job.caller, held, &report) {
        Ok(warning) => warning,
        Err(fault) => return AttemptResult::of_refusal(fault),
    };
    let mut history = job.history(&held.task)?;
    if history.task.state == State::Review {
        warning = review::have_reviewed(job, &history, cancel)?;
        history = job.history(&held.task)?;
    }
    AttemptResult::read(&history, &held.execution, warning)
}
