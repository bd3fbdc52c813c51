//! The part of a report that comes from git: what the person has yet to merge.

use std::collections::BTreeSet;

use whetstone_core::{Caller, Code, Result, Workspace};
use whetstone_gate::Frozen;
use whetstone_tasks::landing::DEFAULT_BRANCH;

use super::model::{FORGE_BRANCH, Landed, Report, ToMerge};
use super::{runs, tasks};
use crate::journal::Folder;
use crate::journal::entry::Entry;
use crate::queue::Records;

/// Fills in what is left to merge of the shift's own work and, `with_earlier`, of all other work.
pub fn add_work_to_merge(
    report: &mut Report,
    with_earlier: bool,
    records: &dyn Records,
    workspace: &Workspace,
    caller: &Caller,
) -> Result<()> {
    if report.is_on_issues() {
        return Ok(());
    }
    let mut branches = if with_earlier { branches(workspace)? } else { BTreeSet::new() };
    branches.insert(report.branch.clone());
    let has_loop = branches.remove(whetstone_evolve::BRANCH);
    let mut to_merge = Vec::new();
    for branch in branches {
        let own = if branch == report.branch { &report.landed[..] } else { &[] };
        let tasks = unmerged(&branch, own, with_earlier, records, caller)?;
        to_merge.push(ToMerge { branch, tasks, runs: Vec::new() });
    }
    if has_loop {
        let mut runs = runs::unmerged(workspace)?;
        runs.retain(|run| with_earlier || report.kept.iter().any(|own| own.run == run.run));
        to_merge.push(ToMerge { branch: whetstone_evolve::BRANCH.into(), tasks: Vec::new(), runs });
    }
    to_merge.retain(|work| !work.tasks.is_empty() || !work.runs.is_empty());
    report.to_merge = to_merge;
    Ok(())
}

/// The branches that work lands on in this clone, or has landed on.
pub fn branches(workspace: &Workspace) -> Result<BTreeSet<String>> {
    let of_shift = |folder: Folder| match folder.lines().ok()?.next()?.entry {
        Entry::Began { branch, .. } => Some(branch),
        _ => None,
    };
    let of_shifts = Folder::all(&workspace.state()?).into_iter().filter_map(of_shift);
    let land_on = Frozen::load(workspace)?.and_then(|frozen| frozen.gate.land_on);
    let all = of_shifts.chain(land_on).chain([DEFAULT_BRANCH.to_owned()]);
    Ok(all.filter(|branch| branch != FORGE_BRANCH).collect())
}

/// The unmerged tasks of each of `branches` that has any.
pub fn tasks_on(
    branches: &BTreeSet<String>,
    records: &dyn Records,
    caller: &Caller,
) -> Result<Vec<ToMerge>> {
    let mut found = Vec::new();
    for branch in branches.iter().filter(|branch| *branch != whetstone_evolve::BRANCH).cloned() {
        let tasks = unmerged(&branch, &[], true, records, caller)?;
        found.extend((!tasks.is_empty()).then_some(ToMerge { branch, tasks, runs: Vec::new() }));
    }
    Ok(found)
}

/// Those of a shift's `own` tasks that `branch` has and the person lacks, and `with_others` all such.
fn unmerged(
    branch: &str,
    own: &[Landed],
    with_others: bool,
    records: &dyn Records,
    caller: &Caller,
) -> Result<Vec<Landed>> {
    let mut found = own.to_vec();
    let Some(commits) = records.unmerged(branch)? else {
        found.retain(|task| task.branch.as_deref() == Some(branch));
        return Ok(found);
    };
    found.retain(|task| {
        commits.iter().any(|it| it.commit == task.commit || it.task.as_ref() == Some(&task.task))
    });
    for id in commits.iter().flat_map(|it| &it.task).filter(|_| with_others) {
        if found.iter().all(|task| task.task != *id) {
            match records.history(caller, id) {
                // Anyone can write a trailer.
                Err(error) if error.code == Code::NotFound => {}
                history => found.extend(tasks::landed(&history?)),
            }
        }
    }
    let place = |task: &Landed| commits.iter().position(|it| it.commit == task.commit);
    found.sort_by_key(|task| (task.known.rank(), place(task)));
    Ok(found)
}
