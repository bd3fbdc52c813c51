//! Acting on reviews of a pull request, and on the forge's CI.

use whetstone_core::Result;
use whetstone_tasks::history::History;

use super::context::Visit;
use super::rounds;
use crate::api::model::{Pull, Review, Stance};
use crate::http::is_outage;
use crate::stage::Stage;
use crate::ticket::{Cause, Round, Ticket};
use crate::{comments, requests};

/// How many rounds a pull request gets for reviews and failed checks together.
const MOST_ROUNDS: usize = 3;
/// The most checks whose logs go into one prompt.
const MOST_LOGS: usize = 3;

/// The reviews that count, oldest first.
pub fn reviews_by_writers(visit: &Visit<'_>, pull: &Pull) -> Result<Vec<Review>> {
    let mut reviews = Vec::new();
    for review in visit.forge.reviews(pull.number)? {
        if review.state != Stance::None
            && !review.dismissed
            && visit.connection.is_writer(&review.user)?
        {
            reviews.push(review);
        }
    }
    Ok(reviews)
}

/// Passes a draft's task if a writer has approved the very commit that holds its work.
pub fn pass_if_approved(visit: &Visit<'_>, history: &History, reviews: &[Review]) -> Result<bool> {
    let pushed = visit.ticket.round.pushed().map(ToString::to_string);
    let last_word = reviews.iter().rfind(|it| it.state != Stance::Commented);
    let approval = last_word.filter(|it| it.state == Stance::Approved && it.commit_id == pushed);
    let (Stage::Draft { .. }, Some(approval)) = (Stage::of(history), approval) else {
        return Ok(false);
    };
    visit.pass(history, &approval.user.login, "approved the pull request")?;
    visit.tell(&format!("was approved by {}", approval.user.login));
    Ok(true)
}

/// Starts a round for new requests, or else for failed checks. False if there are none.
pub fn act_on(visit: &mut Visit<'_>, pull: &Pull, reviews: &[Review]) -> Result<bool> {
    let (ids, asked) = new_requests(visit, pull, reviews)?;
    let round = match asked.is_empty() {
        true => failed_checks(visit)?.map(|request| Round::new(Cause::FailedCheck, request)),
        false => Some(Round::new(Cause::Review, requests::reviews(&asked))),
    };
    let Some(round) = round else { return Ok(false) };
    if visit.ticket.rounds().filter(|it| it.cause.is_feedback()).count() >= MOST_ROUNDS {
        let key = format!("rounds-{}", visit.ticket.label_event);
        if visit.comment_once(&key, &comments::no_more_rounds(MOST_ROUNDS, visit.ticket.issue))? {
            visit.tell(&format!("has had its {MOST_ROUNDS} rounds of changes, and gets no more"));
        }
        return visit.save().map(|()| false);
    }
    visit.ticket.heard_reviews.extend(ids);
    rounds::follow_with(visit, round).map(|()| true)
}

/// The requests for changes that have not been acted on: their ids, and each in words.
pub fn new_requests(
    visit: &Visit<'_>,
    pull: &Pull,
    reviews: &[Review],
) -> Result<(Vec<u64>, Vec<String>)> {
    let (mut ids, mut asked) = (Vec::new(), Vec::new());
    for (place, review) in reviews.iter().enumerate() {
        // Forges let nobody request changes to their own pull request, and the token may be the user's own.
        let is_own = review.state == Stance::Commented && review.user == pull.user;
        let is_request = review.state == Stance::ChangesRequested || is_own;
        let is_withdrawn = reviews[place..]
            .iter()
            .any(|it| it.user == review.user && it.state == Stance::Approved);
        if !is_request || is_withdrawn || visit.ticket.heard_reviews.contains(&review.id) {
            continue;
        }
        let mut lines = visit.forge.line_comments(pull.number, review.id)?;
        // GitHub makes a review of each reply in a thread.
        lines.retain(|line| !(is_own && line.is_reply));
        if let Some(request) = requests::review(review, &lines) {
            ids.push(review.id);
            asked.push(request);
        }
    }
    Ok((ids, asked))
}

/// What to ask about the checks that newly fail on the head. They count as heard once the ticket is saved.
fn failed_checks(visit: &mut Visit<'_>) -> Result<Option<String>> {
    let Some(head) = visit.head() else { return Ok(None) };
    let mut failed = visit.forge.failed_checks(&head)?;
    failed.retain(|check| visit.ticket.heard_checks.insert(Ticket::check_key(&head, &check.name)));
    if failed.is_empty() {
        return Ok(None);
    }
    let on_base = visit.forge.failed_checks(&visit.desk.base_tip(&visit.ticket)?)?;
    failed.retain(|check| on_base.iter().all(|old| job_of(&old.name) != job_of(&check.name)));
    if failed.is_empty() {
        visit.tell("fails only checks that fail on its base too");
        return visit.save().map(|()| None);
    }
    let mut described = Vec::new();
    for (place, check) in failed.iter().enumerate() {
        let log = match check
            .job
            .as_ref()
            .filter(|_| place < MOST_LOGS)
            .map(|job| visit.forge.log(job))
        {
            Some(Err(error)) if is_outage(&error) => return Err(error),
            // It may have expired, or the token may not read logs.
            other => other.and_then(Result::ok).flatten(),
        };
        described.push((check, log));
    }
    Ok(Some(requests::failed_checks(&described)))
}

/// A check's name without the event that Gitea adds, which differs between a branch and a pull request.
fn job_of(name: &str) -> &str {
    name.trim_end_matches(" (push)").trim_end_matches(" (pull_request)")
}
