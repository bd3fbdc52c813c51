//! What a shift does before it takes its first task.

use whetstone_core::{Fault, Result};
use whetstone_gate::{CommandId, Compared, Comparison, Request, Watcher};
use whetstone_repo::Commit;
use whetstone_tasks::TaskId;

use super::job::Job;
use super::landings::Landings;
use super::recovery;
use crate::branch::Prepared;
use crate::crew::Crew;
use crate::journal::Folder;
use crate::journal::entry::Entry;
use crate::stop::{Stop, StopReason};

const NO_CHECKS: &str = "This project has no frozen checks, so only each task's own criteria were \
    run. Run `whetstone init` to add some.";

/// Recovers from killed shifts and prepares the landing branch. Stops the shift if no change could
/// pass the gate.
pub fn prepare(job: &Job<'_>, landings: &Landings) -> Result<(), Fault> {
    let Crew { options, workspace, journal, .. } = job.crew;
    let has_checks = !options.frozen.gate.checks.is_empty();
    if !has_checks {
        journal.add(Entry::Notice { text: NO_CHECKS.to_owned() })?;
    }
    recovery::release_claims(job)?;

    job.show(&format!("preparing {}", options.branch));
    let is_another = |shift: &Folder| shift.id != journal.folder.id && shift.is_running();
    let is_alone = !Folder::all(&workspace.state()?).iter().any(is_another);
    let Prepared { origin, notices } =
        job.queue.prepare_branch(job.caller, &options.branch, is_alone)?;
    job.crew.observer.event(&origin);
    for text in notices {
        job.crew.observer.event(&text);
        journal.add(Entry::Notice { text })?;
    }
    landings.land_waiting(job)?;

    // A task that the user has named may be the one that fixes the gate.
    if has_checks
        && options.filter.named.is_empty()
        && let Some(first) = job.first_ready(&[])?
        && let Some(tip) = job.queue.judge().repository().tip(&options.branch)?
        && let Some(why) = why_nothing_could_pass(job, &tip, &first)?
    {
        job.crew.stop(Stop::new(StopReason::GateFailed, why));
        return Ok(());
    }
    recovery::finish_reviews(job)
}

fn why_nothing_could_pass(
    job: &Job<'_>,
    base: &Commit,
    first: &TaskId,
) -> Result<Option<String>, Fault> {
    let progress = |note: &str| job.show(&format!("checking the base: {note}"));
    let watcher = Watcher { cancel: &job.caller.cancel, progress: &progress };
    let judge = job.queue.judge();
    // The verdict that a change would get if it did no harm.
    let harmless = whetstone_gate::compare_merge(judge, &Request::new(base, base), watcher)?;
    let left_out = leave_out_idle_checks(job, &harmless)?;
    let mut failed = Vec::from_iter(harmless.commands);
    failed.retain(|(id, compared)| !compared.passed() && !left_out.contains(id));

    let passes_no_test = |it: &Compared| it.tests.as_ref().is_some_and(|tests| tests.passed == 0);
    // Where tests are written before the code, none passes until the first task is done.
    if job.history(first)?.current().contract.criteria.iter().any(|it| !it.tests.is_empty()) {
        failed.retain(|(_, compared)| !passes_no_test(compared));
    }
    let cause = match failed.iter().find(|(_, compared)| passes_no_test(compared)) {
        Some((CommandId::Gate(check), compared)) => {
            Some((check.clone(), compared.evidence.clone()))
        }
        _ if failed.is_empty() => None,
        // One failure may be chance, and this looks twice.
        _ => {
            let (_, steady) = whetstone_gate::check_alone(judge, base, watcher)?;
            let is_needed = |check: &String| !left_out.contains(&CommandId::Gate(check.clone()));
            steady.into_iter().find(|it| is_needed(&it.check)).map(|it| (it.check, it.evidence))
        }
    };
    Ok(cause.map(|(check, evidence)| {
        format!(
            "The check {check} already fails on {} ({}), so no task could pass. Fix it first, or \
             name a task that fixes it: whetstone work TASK\n{}",
            job.crew.options.branch,
            base.short(),
            evidence.outcome.explanation()
        )
    }))
}

/// Says which checks the shift will do without, because they fail on the base and so show nothing.
fn leave_out_idle_checks(job: &Job<'_>, harmless: &Comparison) -> Result<Vec<CommandId>> {
    let gate = &job.queue.judge().frozen().gate;
    let mut idle = whetstone_tasks::idle_checks(gate, harmless);
    idle.retain(|_| whetstone_tasks::can_do_without_idle_checks(gate, harmless));
    for check in &idle {
        let text = format!(
            "The check {} already fails on {}, so it shows nothing. The shift runs without it.",
            check.id.as_str(),
            job.crew.options.branch
        );
        job.crew.observer.event(&text);
        job.crew.journal.add(Entry::Notice { text })?;
    }
    Ok(idle.into_iter().map(CommandId::of_gate).collect())
}
