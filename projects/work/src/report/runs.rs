//! The part of a report that comes from the loop's runs as they are now.

use whetstone_core::{Result, Workspace, text};
use whetstone_evolve::Evolution;
use whetstone_repo::{Git, Repository};

use super::model::{Report, Run};

/// How a shift's notice of the total gain begins.
pub const TOTAL_GAIN: &str = "Total gain: ";

/// Sorts the shift's runs into those that are kept, and the others.
pub fn add_runs(report: &mut Report, workspace: &Workspace) -> Result<()> {
    let kept_then = std::mem::take(&mut report.kept);
    let mut runs = whetstone_evolve::log(&Evolution::new(workspace.clone()), true)?.runs;
    runs.retain(|run| {
        let is_of_shift = report.attempts.iter().any(|turn| turn.subject == run.id)
            || kept_then.iter().any(|kept| kept.run == run.id);
        is_of_shift && run.ruling.is_some()
    });
    for run in &runs {
        if run.is_kept() { &mut report.kept } else { &mut report.not_kept }.push(shown(run));
    }
    if runs.iter().any(|run| run.reverted.is_some()) {
        for notice in report.notices.iter_mut().filter(|notice| notice.starts_with(TOTAL_GAIN)) {
            *notice = "A run has been reverted since the total gain was measured. To measure it \
                       again, run `whetstone evolve measure`."
                .to_owned();
        }
    }
    Ok(())
}

/// The runs that are kept on the loop's branch, and that the person's own branch lacks.
pub fn unmerged(workspace: &Workspace) -> Result<Vec<Run>> {
    let (repository, here) = (Repository::open(workspace.root())?, Git::at(workspace.root()));
    let Some(tip) = repository.tip(whetstone_evolve::BRANCH)? else { return Ok(Vec::new()) };
    let log = whetstone_evolve::log(&Evolution::new(workspace.clone()), false)?;
    // To look at that branch is not to merge it.
    let is_on_it = here.branch()?.as_deref() == Some(whetstone_evolve::BRANCH);
    let head = if is_on_it { log.start.clone() } else { here.head()? };
    if !repository.would_change(&head, &tip)? {
        return Ok(Vec::new());
    }
    let is_merged = |run: &whetstone_evolve::Run| {
        let waived = run.waiver.as_ref().map(|waiver| &waiver.commit);
        let commit = waived.or(run.candidate.as_ref().map(|candidate| &candidate.commit));
        commit.is_some_and(|commit| repository.is_ancestor(commit, &head) == Ok(true))
    };
    Ok(log.kept().filter(|run| !is_merged(run)).map(shown).collect())
}

fn shown(run: &whetstone_evolve::Run) -> Run {
    let detail =
        run.ruling.as_ref().map(|ruling| text::clip(&ruling.detail, 500)).unwrap_or_default();
    let result = match (&run.reverted, run.metric()) {
        (Some(revert), _) => {
            let reason = revert.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            format!("reverted by {}{reason}", revert.actor.name)
        }
        (None, Some(metric)) if run.is_kept() => metric.to_string(),
        (None, _) if run.is_kept() => detail,
        (None, _) => format!("{}. {detail}", run.outcome()),
    };
    Run { run: run.id.clone(), summary: run.summary.clone().unwrap_or_default(), result }
}
