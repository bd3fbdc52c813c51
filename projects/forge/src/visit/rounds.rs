//! Making the task of a round, and letting agents at it.

use whetstone_core::Result;
use whetstone_repo::Commit;
use whetstone_tasks::put::{self, Draft};
use whetstone_tasks::records::HOLD_LABEL;
use whetstone_tasks::{State, TaskId, list};

use super::context::Visit;
use super::footing::{self, Footing};
use crate::assignment::prose;
use crate::ticket::{Cause, Round};

/// Ends the current round, and starts `round`.
pub fn follow_with(visit: &mut Visit<'_>, round: Round) -> Result<()> {
    let earlier = std::mem::replace(&mut visit.ticket.round, round);
    visit.ticket.earlier_rounds.push(earlier);
    visit.save()?;
    start(visit)
}

/// Stores the current round's task on hold, and releases it unless its issue is blocked.
pub fn start(visit: &mut Visit<'_>) -> Result<()> {
    if visit.ticket.round.task.is_none() {
        let task = store(visit)?;
        visit.tell(&format!("{} {task}", news(visit.ticket.round.cause)));
        visit.ticket.round.task = Some(task);
        visit.save()?;
    }
    let history = visit.history()?;
    let author = visit.ticket.labelled_by.clone();
    if history.task.is_on_hold() {
        if visit.ticket.round.cause == Cause::Issue {
            match footing::find(visit)? {
                Footing::On(issue) => visit.ticket.stacked_on = issue,
                Footing::Blocked(tasks) => {
                    let depends_on = Some(tasks.iter().map(TaskId::to_string).collect());
                    return visit.revise(
                        &author,
                        &history,
                        Draft { depends_on, ..Draft::default() },
                    );
                }
            }
        }
        note_work_so_far(visit)?;
        // Its base has its blockers' work as people have left it, which their tasks do not.
        let (depends_on, remove_labels) = (Some(Vec::new()), Some(vec![HOLD_LABEL.to_owned()]));
        visit.revise(&author, &history, Draft { depends_on, remove_labels, ..Draft::default() })?;
    }
    visit.ticket.round.is_released = true;
    visit.save()
}

/// The change from `made_on` to `commit`, as the work that a round begins with.
pub fn as_work(visit: &Visit<'_>, commit: &Commit, made_on: Commit) -> Result<Commit> {
    let repository = visit.desk.repository();
    let work = repository.commit(&repository.tree(commit)?, &[made_on], "The work so far")?;
    repository.pin(&visit.ticket.pin("work"), &work).map(|_| work)
}

/// Has the round go on from whatever the issue's branch holds, whoever put it there.
fn note_work_so_far(visit: &mut Visit<'_>) -> Result<()> {
    visit.connection.fetch()?;
    if visit.ticket.round.work.is_none() {
        visit.ticket.round.head = visit.head();
        if let Some(head) = visit.head() {
            let made_on = footing::made_on(visit.desk, &visit.ticket, &head)?;
            visit.ticket.round.work =
                (made_on != head).then(|| as_work(visit, &head, made_on)).transpose()?;
        }
    }
    visit.save()
}

fn store(visit: &Visit<'_>) -> Result<TaskId> {
    let (desk, ticket) = (visit.desk, &visit.ticket);
    let earlier = ticket.earlier_rounds.last().and_then(|round| round.task.as_ref());
    let earlier = earlier.map(|task| desk.history(task)).transpose()?;
    earlier.iter().try_for_each(|history| visit.cancel(history))?;

    // A visit that was killed may have stored it. The issue's other tasks are accepted or cancelled.
    let label = format!("issue:{}", ticket.issue);
    let open = list::Request {
        state: Some(State::Open),
        label: Some(label.clone()),
        ..Default::default()
    };
    let open = whetstone_tasks::list(desk.tasks, &desk.caller(), open)?.tasks;
    if let Some(stored) = open.into_iter().find(|task| task.labels.contains(&desk.tickets.label)) {
        return Ok(stored.id);
    }

    let mut draft = Draft {
        title: Some(ticket.assignment.title.clone()),
        prompt: Some(ticket.assignment.prompt.clone()).filter(|prompt| !prompt.is_empty()),
        criteria: Some(ticket.assignment.criteria()),
        labels: Some(vec![label, desk.tickets.label.clone(), HOLD_LABEL.to_owned()]),
        ..Draft::default()
    };
    // The whole change is judged anew, so all that was asked before is asked again.
    if let Some(contract) = earlier.as_ref().map(|history| history.current().contract.clone()) {
        let heading = format!("Follow-up {}", ticket.earlier_rounds.len());
        let (before, request) = (contract.prompt.unwrap_or_default(), &ticket.round.request);
        let added = ticket
            .round
            .cause
            .is_feedback()
            .then(|| prose(&format!("What \"{heading}\" asks for is done.")));
        draft.prompt = Some(format!("{before}\n\n## {heading}\n\n{request}").trim().to_owned());
        draft.criteria = Some(contract.criteria.into_iter().chain(added).collect());
        draft.changes_tests = Some(contract.changes_tests);
        (draft.profile, draft.verifier) = (contract.profile, contract.verifier);
        // People are waiting for these.
        draft.priority = Some(1);
    }
    let request = put::Request { tasks: vec![draft] };
    let author = desk.on_behalf_of(&ticket.labelled_by);
    Ok(whetstone_tasks::put(desk.tasks, &author, request)?.tasks.remove(0).id)
}

fn news(cause: Cause) -> &'static str {
    match cause {
        Cause::Issue => "is now the task",
        Cause::Review => "got a request for changes, which is the task",
        Cause::FailedCheck => "failed a check on the forge. Fixing it is the task",
        Cause::NewBase => "no longer fits its base. Updating it is the task",
        Cause::NewHead => "has to be combined with its branch, which is the task",
    }
}
