//! One task, from its claim until it has landed or the shift lets go of it.

use std::time::Instant;

use whetstone_core::{Cancel, Code, Error, Fault, Result};
use whetstone_tasks::State;
use whetstone_tasks::records::{NeedsPerson, Setback};

use super::dispatch::Dispatcher;
use super::idle::IdleTask;
use super::job::Job;
use super::retry::{AttemptResult, Step, Tries};
use super::scrutiny::Scrutineer;
use crate::agent::turn::{Conversation, Ending, Role};
use crate::crew::Question;
use crate::options::Options;
use crate::queue::Held;
use crate::{prompts, run_checks};

/// A task whose workspace is deleted is claimed again, up to this many claims in one shift.
const MOST_CLAIMS: usize = 3;

/// Why no more attempts are made under a claim.
enum Parting {
    /// Agents have done all that they can, or the shift is stopping.
    Leave,
    SetAside(NeedsPerson),
    /// The attempts are over, and the agent did nothing in the last.
    Idle(IdleTask),
    WorkspaceGone,
}

/// Works on a task. Whatever happens, its work is saved and its claim is given up, now or by the dispatcher.
pub fn work_on(
    job: &Job<'_>,
    held: &Held,
    cancel: &Cancel,
    dispatcher: &Dispatcher,
) -> Result<(), Fault> {
    let parting = make_attempts(job, held, cancel, dispatcher).or_else(|fault| {
        let is_claimed = || job.history(&held.task).is_ok_and(|it| it.task.state == State::Claimed);
        let is_the_cause = is_gone(held) && is_claimed();
        if is_the_cause { Ok(Parting::WorkspaceGone) } else { Err(fault) }
    });
    let need = match parting {
        Ok(Parting::Idle(task)) => {
            dispatcher.idle.add(job, task);
            return Ok(());
        }
        Ok(Parting::SetAside(need)) => Ok(Some(need)),
        Ok(Parting::WorkspaceGone) => after_deletion(job, held),
        Ok(Parting::Leave) | Err(Fault::Machine(Error { code: Code::LeaseLost, .. })) => Ok(None),
        Err(fault) => Err(fault),
    };
    let released = job.let_go(&held.task, &held.execution, need.clone().unwrap_or_default());
    need.and(released.map_err(Fault::from))
}

/// A folder that has only taken the workspace's place has no `.git`.
fn is_gone(held: &Held) -> bool {
    !held.dir.join(".git").exists()
}

/// Nothing, if the task is to be claimed again and so get a new workspace.
fn after_deletion(job: &Job<'_>, held: &Held) -> Result<Option<NeedsPerson>, Fault> {
    job.crew.observer.event(&format!("{} lost its workspace, which was deleted", held.task));
    let executions = job.history(&held.task)?.executions;
    let claims = executions.iter().filter(|it| it.holder.ends_with(&job.caller.actor.name)).count();
    let text = format!("its workspace was deleted {claims} times while the agent was working");
    Ok((claims >= MOST_CLAIMS).then_some(NeedsPerson { reason: Setback::Attempts, text }))
}

fn make_attempts(
    job: &Job<'_>,
    held: &Held,
    cancel: &Cancel,
    dispatcher: &Dispatcher,
) -> Result<Parting, Fault> {
    let (crew, subject) = (job.crew, held.task.as_str());
    let history = job.history(&held.task)?;
    let contract = &history.current().contract;
    crew.observer.event(&format!("{subject} started: {}", contract.title));

    let mut so_far = prompts::earlier_work(&history, held.has_kept_work);
    so_far.extend(held.warning.clone());
    let mut conversation = Conversation::default();
    let mut tries = Tries::new(crew.options.attempts, held.has_kept_work);
    let mut scrutineer = Scrutineer::new(job, held, cancel);
    let run_checks = |cancel: &Cancel| {
        // These have no exam, so what fails in them is kept apart from what fails in submissions.
        let (workspace, tries) = (job.queue.workspace(held)?, format!("tries at {subject}"));
        run_checks::run(job.queue.judge(), workspace, &contract.criteria, Some(&tries), cancel)
    };
    let Options { agent, frozen, .. } = crew.options;
    loop {
        let question = Question {
            job: job.number,
            agent,
            role: Role::Worker,
            subject,
            attempt: job.history(&held.task)?.next_attempt(),
            attempt_in_claim: tries.number(),
            dir: &held.dir,
            prompt: &prompts::worker(contract, &frozen.gate, agent.has_run_checks(), &so_far),
            judge: job.queue.judge(),
            run_checks: Some(&run_checks),
            cancel,
        };
        let began = Instant::now();
        let Some(answer) = crew.ask(&question, &mut conversation)? else {
            return Ok(Parting::Leave);
        };
        if is_gone(held) {
            return Ok(Parting::WorkspaceGone);
        }
        let result = match answer.turn.blocked() {
            Some(reason) => AttemptResult::Blocked(reason.to_owned()),
            None => {
                // Those go first, since this task still has an agent to resolve a conflict.
                dispatcher.landings.land_waiting(job)?;
                scrutineer.judge(&answer.turn.last_words)?.given(&answer.turn.ending)
            }
        };
        if matches!(result, AttemptResult::Failed(_)) {
            crew.require_room(&held.dir)?;
        }
        crew.conclude(subject, &answer, &result.to_string())?;
        let has_worked = tries.shows_work(&result, &answer.turn);
        if has_worked {
            dispatcher.idle.clear_the_agent(job, began)?;
        }
        match tries.after(result) {
            Step::Retry(failure) => so_far = prompts::after_failure(&history, &failure),
            Step::Leave => return Ok(Parting::Leave),
            Step::SetAside(need) if has_worked => return Ok(Parting::SetAside(need)),
            Step::SetAside(need) => {
                return Ok(Parting::Idle(IdleTask {
                    task: held.task.clone(),
                    execution: held.execution.clone(),
                    need,
                    has_failed: matches!(answer.turn.ending, Ending::Failed(_)),
                    since: Instant::now(),
                }));
            }
        }
    }
}
