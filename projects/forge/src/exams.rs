//! What becomes of an exam in the later rounds of its issue.

use std::path::Path;

use whetstone_core::Result;
use whetstone_repo::Commit;
use whetstone_tasks::exam::Exam;

use crate::desk::Desk;
use crate::ticket::{Round, Ticket};

/// For a round that asks nothing new: the exam of the round before, and the work without that exam's
/// files. So the same tests are laid over the result, and its agent can neither read nor edit them.
pub fn inherited(desk: &Desk<'_>, ticket: &Ticket) -> Result<Option<(Exam, Commit)>> {
    let (repository, round) = (desk.repository(), &ticket.round);
    let before = ticket.earlier_rounds.last().filter(|_| !round.cause.is_feedback());
    let (Some(before), Some(work)) = (before, &round.work) else { return Ok(None) };
    // A test that was struck out is on record only with its own task.
    let Some(exam) = exam_of(desk, before)?.filter(|exam| exam.struck.is_empty()) else {
        return Ok(None);
    };
    if !altered(desk, &exam, work)?.is_empty() {
        return Ok(None);
    }
    let gone: Vec<_> = exam.files.0.keys().map(|path| (Path::new(path), None)).collect();
    let tree = repository.tree(&repository.with_files(work, &gone, "Take the exam out")?)?;
    let made_on = Vec::from_iter(repository.git().resolve(&format!("{work}^"))?);
    Ok(Some((exam, repository.commit(&tree, &made_on, "The work so far")?)))
}

/// The files of earlier rounds' exams that the pushed commit no longer has as they were. Against the
/// base they are new tests, so nothing else would point them out.
pub fn altered_since(desk: &Desk<'_>, ticket: &Ticket) -> Result<Vec<String>> {
    let Some(commit) = ticket.round.pushed() else { return Ok(Vec::new()) };
    let mut paths = Vec::new();
    for round in &ticket.earlier_rounds {
        if let Some(exam) = exam_of(desk, round)? {
            paths.extend(altered(desk, &exam, commit)?);
        }
    }
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// The exam that the work of `round` was last held to.
fn exam_of(desk: &Desk<'_>, round: &Round) -> Result<Option<Exam>> {
    let Some(task) = &round.task else { return Ok(None) };
    let history = desk.history(task)?;
    Ok(history.latest().and_then(|(_, attempt)| history.exam_of(attempt)).cloned())
}

fn altered(desk: &Desk<'_>, exam: &Exam, commit: &Commit) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for (path, text) in &exam.files.0 {
        if desk.repository().read_at(commit, path)?.as_deref() != Some(text.as_bytes()) {
            paths.push(path.clone());
        }
    }
    Ok(paths)
}
