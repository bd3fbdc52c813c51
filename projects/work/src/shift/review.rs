//! Having a fresh conversation review a candidate.

use whetstone_core::{Cancel, Code, Error, Result, files};
use whetstone_repo::{Commit, Diff, Mirror, Repository};
use whetstone_tasks::evidence::{Evidence, Finding, Judgement, Verdict};
use whetstone_tasks::history::History;
use whetstone_tasks::records::Attempt;
use whetstone_tasks::{review, steers_agents};

use super::Job;
use crate::agent::{Conversation, Ending};
use crate::crew::Question;
use crate::journal::Entry;
use crate::{Role, prompts, verdicts};

/// The most of a diff that goes into a prompt.
const DIFF_BYTES: usize = 200_000;

/// Has the reviewer decide what an agent may decide of a task in `review`. The rest stays pending.
/// Gives what has been done to the workspace, if the task then failed to land.
pub fn have_reviewed(job: &Job<'_>, history: &History, cancel: &Cancel) -> Result<Option<String>> {
    let (crew, task) = (job.crew, &history.task.id);
    let Some((execution, attempt)) = history.in_hand() else { return Ok(None) };
    let is_asked = |item: &&Evidence| {
        item.verdict == Verdict::Pending && item.waiver.is_none() && !item.needs_person()
    };
    let asked: Vec<_> = attempt.evidence.iter().filter(is_asked).collect();
    let reviewed = Entry::Reviewed { task: task.clone(), attempt: attempt.number };
    let Some(agent) = crew.options.reviewer.as_ref().filter(|_| !asked.is_empty()) else {
        return crew.journal.add(reviewed).map(|()| None);
    };

    let repository = job.queue.judge().repository();
    let base = attempt.base(execution);
    let prompt = prompts::reviewer(&prompts::Review {
        history,
        attempt,
        asked: &asked,
        diff: &repository.diff(base, &attempt.candidate, DIFF_BYTES)?,
        since_refusal: since_refusal(repository, history, attempt).as_ref(),
    });
    let home = files::resolve(&crew.journal.folder.reviews()).join(job.number.to_string());
    let checkout = Mirror::new(home.join("checkout"), home.join("control"));
    checkout.reset(repository, &without_steering(repository, base, &attempt.candidate)?, &[])?;

    let question = Question {
        job: job.number,
        agent,
        role: Role::Reviewer,
        subject: task.as_str(),
        attempt: attempt.number,
        dir: checkout.dir(),
        prompt: &prompt,
        cancel,
    };
    let Some(answer) = crew.ask(&question, &mut Conversation::default())? else { return Ok(None) };
    let criteria: Vec<_> = asked.iter().map(|item| item.criterion.to_string()).collect();
    let criteria: Vec<_> = criteria.iter().map(String::as_str).collect();
    let verdicts = match answer.outcome.ending {
        Ending::Finished => verdicts::read(&answer.outcome.last_words, &criteria),
        _ => Vec::new(),
    };
    crew.conclude(task.as_str(), &answer, &summary(&verdicts))?;
    let mut warning = None;
    if !verdicts.is_empty() {
        let candidate = Some(attempt.candidate.to_string());
        let request = review::Request { execution: execution.id.clone(), verdicts, candidate };
        match job.queue.review(&job.caller, task, request) {
            // A person has decided meanwhile.
            Err(Error { code: Code::InvalidState | Code::CandidateChanged, .. }) => {}
            outcome => warning = outcome?,
        }
    }
    crew.journal.add(reviewed)?;
    Ok(warning)
}

/// The candidate with the base's instruction files and host settings.
fn without_steering(repository: &Repository, base: &Commit, candidate: &Commit) -> Result<Commit> {
    let changes = repository.file_changes(base, candidate)?;
    let steering = changes.iter().filter(|change| steers_agents(&change.path));
    let restored: Vec<_> = steering.map(|change| (&*change.path, change.old.clone())).collect();
    if restored.is_empty() {
        return Ok(candidate.clone());
    }
    repository.with_files(candidate, &restored, "Restore the instructions of the base")
}

/// Nothing if no candidate was refused, or if git no longer has it.
fn since_refusal(repository: &Repository, history: &History, attempt: &Attempt) -> Option<Diff> {
    let refused = history.refusals().pop()?;
    repository.diff(&refused.candidate, &attempt.candidate, DIFF_BYTES).ok()
}

fn summary(verdicts: &[Finding]) -> String {
    let word = |finding: &Finding| match finding.verdict {
        Judgement::Pass => format!("{} passes", finding.criterion),
        Judgement::Fail => format!("{} fails", finding.criterion),
    };
    if verdicts.is_empty() {
        return "got no verdict from its reviewer".to_owned();
    }
    format!("was reviewed: {}", verdicts.iter().map(word).collect::<Vec<_>>().join(", "))
}
