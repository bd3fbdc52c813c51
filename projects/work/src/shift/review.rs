//! Having an agent review a candidate, in a conversation of its own.

use whetstone_core::{Cancel, Code, Error, Fault, Result};
use whetstone_gate::Watcher;
use whetstone_repo::{Commit, Repository};
use whetstone_tasks::evidence::{Evidence, Finding, Judgement, Verdict};
use whetstone_tasks::history::History;
use whetstone_tasks::records::Attempt;
use whetstone_tasks::{review, steers_agents};

use super::job::Job;
use crate::agent::turn::{Conversation, Role};
use crate::crew::Question;
use crate::journal::entry::Entry;
use crate::{prompts, run_checks, verdicts};

/// The most of a diff that goes into a prompt.
const DIFF_BYTES: usize = 200_000;

/// Has the reviewer decide those open criteria that an agent may decide. If the task then fails to
/// land, returns what has been done to its workspace.
pub fn have_reviewed(
    job: &Job<'_>,
    history: &History,
    cancel: &Cancel,
) -> Result<Option<String>, Fault> {
    let (crew, task) = (job.crew, &history.task.id);
    let Some((execution, attempt)) = history.in_hand() else { return Ok(None) };
    let asked = for_an_agent(attempt);
    let reviewed = Entry::Reviewed { task: task.clone(), attempt: attempt.number };
    let judge = job.queue.judge();
    let (repository, base) = (judge.repository(), attempt.base(execution));
    let since_refusal = whetstone_tasks::since_refusal(repository, history, DIFF_BYTES);
    // No agent may pass the very change that a person has rejected, though its base has moved.
    let is_as_rejected =
        history.was_rejected() && since_refusal.as_ref().is_some_and(|diff| diff.text.is_empty());
    let reviewer = crew.options.reviewer.as_ref().filter(|_| !asked.is_empty() && !is_as_rejected);
    let Some(agent) = reviewer else {
        crew.journal.add(reviewed)?;
        return Ok(None);
    };

    let diff = &repository.diff(base, &attempt.candidate, DIFF_BYTES)?;
    let shown = prompts::Review {
        history,
        attempt,
        asked: &asked,
        diff,
        since_refusal: since_refusal.as_ref(),
    };
    let contract = &history.current().contract;
    let prompt =
        prompts::reviewer(contract, &judge.frozen().gate, agent.has_run_checks(), Some(&shown));

    job.show(&format!("{task}: setting up for the review"));
    let (workspace, commit) = (
        job.side_workspace(Role::Reviewer)?,
        without_steering(repository, base, &attempt.candidate)?,
    );
    let watcher = Watcher { cancel: &job.caller.cancel, progress: &|note| job.report(task, note) };
    workspace.fill(judge, (&commit, None), watcher, || Ok(()))?;
    workspace.distrust_setup(repository, &commit, steers_agents)?;
    let run_checks = |cancel: &Cancel| {
        run_checks::run(judge, (workspace.clone(), commit.clone()), &[], None, cancel)
    };
    let question = Question {
        job: job.number,
        agent,
        role: Role::Reviewer,
        subject: task.as_str(),
        attempt: attempt.number,
        attempt_in_claim: attempt.number,
        dir: workspace.dir(),
        prompt: &prompt,
        judge,
        run_checks: Some(&run_checks),
        cancel,
    };
    let Some(answer) = crew.ask(&question, &mut Conversation::default())? else { return Ok(None) };
    let criteria: Vec<_> = asked.iter().map(|item| item.criterion.to_string()).collect();
    let verdicts = verdicts::read(&answer.turn, &criteria);
    crew.conclude(task.as_str(), &answer, &summary(&verdicts))?;
    let mut warning = None;
    if !verdicts.is_empty() {
        let candidate = Some(attempt.candidate.to_string());
        let unchecked = verdicts::unchecked(&answer.turn, shown.requirements());
        let request =
            review::Request { execution: execution.id.clone(), verdicts, candidate, unchecked };
        match job.following(task, |caller| job.queue.review(caller, task, request)) {
            // A person has decided meanwhile.
            Err(Error { code: Code::InvalidState | Code::CandidateChanged, .. }) => {}
            other => warning = other?,
        }
    }
    crew.journal.add(reviewed)?;
    Ok(warning)
}

/// The criteria of `attempt` that are still open, and that an agent may decide. Work that is
/// known to be partial is for a person alone.
fn for_an_agent(attempt: &Attempt) -> Vec<&Evidence> {
    if attempt.scrutiny.left_out.is_some() {
        return Vec::new();
    }
    let is_open = |item: &&Evidence| item.verdict == Verdict::Pending && item.waiver.is_none();
    attempt.evidence.iter().filter(is_open).filter(|item| !item.needs_person()).collect()
}

/// The candidate with the base's instruction files and host settings, so that a worker cannot
/// leave instructions for its reviewer.
fn without_steering(repository: &Repository, base: &Commit, candidate: &Commit) -> Result<Commit> {
    let changes = repository.file_changes(base, candidate)?;
    let steering = changes.iter().filter(|change| steers_agents(&change.path));
    let restored: Vec<_> = steering.map(|change| (&*change.path, change.old.clone())).collect();
    if restored.is_empty() {
        return Ok(candidate.clone());
    }
    repository.with_files(candidate, &restored, "Restore the instructions of the base")
}

fn summary(verdicts: &[Finding]) -> String {
    let word = |finding: &Finding| match finding.verdict {
        Judgement::Pass => format!("{} passed", finding.criterion),
        Judgement::Fail => format!("{} failed", finding.criterion),
    };
    if verdicts.is_empty() {
        return "got no usable verdict from the reviewer".to_owned();
    }
    format!("was reviewed: {}", verdicts.iter().map(word).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests;
