//! Asking on the forge when agents cannot go on, and giving them the answer.

use whetstone_core::Result;
use whetstone_tasks::history::History;
use whetstone_tasks::put::Draft;

use super::context::Visit;
use super::feedback;
use crate::api::model::Pull;
use crate::{assignment, comments, intake, requests};

/// For a task that is set aside: asks once, and takes any writer's later comment as the answer.
pub fn ask_or_resume(
    visit: &mut Visit<'_>,
    history: &History,
    times: usize,
    pull: Option<&Pull>,
) -> Result<()> {
    let Some(need) = &history.task.needs_person else { return Ok(()) };
    let key = format!("question-{}-{times}", history.task.id);
    let said = visit.forge.comments(visit.thread())?;
    let Some(question) = intake::find_own(visit.connection, &said, &key)? else {
        visit
            .forge
            .rest()
            .comment(visit.thread(), &intake::signed(&comments::question(need), &key))?;
        visit.tell("has a question for you on the forge");
        return Ok(());
    };

    let remarks = intake::remarks(visit.connection, &said[question..])?;
    let (reviews, mut answers) = match pull {
        Some(pull) => {
            feedback::new_requests(visit, pull, &feedback::reviews_by_writers(visit, pull)?)?
        }
        None => Default::default(),
    };
    answers.extend((!remarks.is_empty()).then(|| assignment::conversation(&remarks)));
    if answers.is_empty() {
        return Ok(());
    }
    // In the contract, unlike in a note, the answer also reaches the reviewer and later rounds.
    let before = history.current().contract.prompt.clone().unwrap_or_default();
    let prompt = format!("{before}\n\n{}", requests::answer(need, &answers));
    let by = remarks.last().map_or(&visit.ticket.labelled_by, |remark| &remark.login);
    visit.revise(
        by,
        history,
        Draft { prompt: Some(prompt.trim().to_owned()), ..Draft::default() },
    )?;
    visit.tell(&format!("has an answer, so {} is tried again", history.task.id));
    visit.ticket.heard_reviews.extend(reviews);
    visit.save()
}
