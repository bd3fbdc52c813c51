//! Making the commit that a branch is to move to, and having it judged.

use std::collections::HashSet;

use whetstone_core::settings::Check;
use whetstone_core::{Code, Error, Result, Workspace, text};
use whetstone_gate::{Frozen, Judge, Named, Request, Watcher};
use whetstone_repo::{Commit, Merged, Repository};
use whetstone_store::Store;

use super::DEFAULT_BRANCH;
use crate::contract::Criterion;
use crate::db::Db;
use crate::evidence::Evidence;
use crate::history::History;
use crate::records::{self, Execution};
use crate::{TaskId, policy};

const TASK_TRAILER: &str = "Whetstone-Task";

/// Why a branch did not move.
#[derive(Debug)]
pub struct NotLanded {
    /// The cause.
    pub error: Error,
    /// For `merge_failed`, how each command went on the merge.
    pub evidence: Vec<Evidence>,
}

impl From<Error> for NotLanded {
    fn from(error: Error) -> Self {
        Self { error, evidence: Vec::new() }
    }
}

/// Where a task is to land.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub branch: Option<&'a str>,
    pub head: &'a Commit,
    pub verify: bool,
}

/// A commit that a branch may move to.
pub struct Merge {
    /// Where the branch was.
    pub parent: Commit,
    /// The same, if the branch has the task's changes already.
    pub commit: Commit,
    /// The commit by which the branch has them.
    holder: Commit,
    verified: bool,
}

impl Merge {
    pub fn record(&self, branch: Option<&str>) -> records::Landed {
        records::Landed {
            branch: branch.map(str::to_owned),
            commit: self.holder.clone(),
            verified: self.verified,
        }
    }

    /// For a branch at `head` that has a task's changes by way of `holder`.
    pub fn none(head: &Commit, holder: Commit, verified: bool) -> Self {
        Self { parent: head.clone(), commit: head.clone(), holder, verified }
    }
}

/// Merges the candidate in hand into a branch's head, apart from any checkout, and judges the result.
pub fn make(
    store: &Store,
    workspace: &Workspace,
    history: &History,
    destination: Destination<'_>,
    watcher: Watcher<'_>,
) -> Result<Merge, NotLanded> {
    let (execution, _) = history.in_hand().ok_or_else(|| history.task.refusal())?;
    let load = |id: &TaskId| {
        let load = |db: &Db| db.find_task(id)?.map(|task| db.history(&task)).transpose();
        store.read(|tx| Db::within(tx, None, load))
    };
    let sources =
        Sources { load: &load, frozen: settings(store, workspace, execution)?, remote: None };
    make_from(sources, workspace, history, destination, watcher)
}

/// What a merge needs besides its commits. A Bridge worker has these from a server.
pub struct Sources<'a> {
    pub load: Load<'a>,
    pub frozen: Frozen,
    /// Where the repository was fetched from, for its submodules.
    pub remote: Option<&'a str>,
}

/// As [`make`], with no store at hand.
pub fn make_from(
    Sources { load, frozen, remote }: Sources<'_>,
    workspace: &Workspace,
    history: &History,
    destination: Destination<'_>,
    watcher: Watcher<'_>,
) -> Result<Merge, NotLanded> {
    let (execution, attempt) = history.in_hand().ok_or_else(|| history.task.refusal())?;
    let (repository, head) = (Repository::open(workspace.root())?, destination.head);
    let earlier = history
        .task
        .landed
        .as_ref()
        .filter(|it| repository.is_ancestor(&it.commit, head) == Ok(true));
    if let Some(landed) = earlier {
        return Ok(Merge::none(head, landed.commit.clone(), landed.verified));
    }
    // Work that it builds on may have landed as other commits, which git would not see as shared.
    let mut has_foundation = !attempt.builds_on.is_empty();
    for other in &attempt.builds_on {
        has_foundation =
            has_foundation && load(other)?.is_some_and(|it| is_in(&repository, &it, head));
    }
    let from = has_foundation.then(|| attempt.base(execution));
    let tree = match repository.merge_from(from, head, &attempt.candidate)? {
        Merged::Clean(tree) => tree,
        Merged::Conflicts(paths) => {
            return Err(conflict(&history.task.id, destination, &attempt.candidate, &paths).into());
        }
    };
    if tree == repository.tree(head)? {
        return Ok(Merge::none(head, head.clone(), true));
    }
    require_judged(&repository, history, attempt.fork(execution), head, load)?;

    let is_landing_branch =
        [frozen.gate.land_on.as_deref(), Some(DEFAULT_BRANCH), execution.landing_branch()]
            .into_iter()
            .any(|name| name.is_some() && name == destination.branch);
    // Whetstone's snapshots are unsigned, and so must stay out of a history that is signed.
    let has_snapshot = attempt.snapshot || !attempt.builds_on.is_empty();
    let is_squashed = is_landing_branch || (has_snapshot && repository.signs_commits()?);
    let (task, digest) = (&history.task, &history.version_of(execution).digest);
    let trailers = format!("{TASK_TRAILER}: {}\nWhetstone-Contract: {digest}", task.id);
    let title = task.title.split_whitespace().collect::<Vec<_>>().join(" ");
    let commit = if is_squashed {
        repository.commit_for_branch(
            &tree,
            std::slice::from_ref(head),
            &format!("{title}\n\n{trailers}"),
        )?
    } else if repository.is_ancestor(head, &attempt.candidate)?
        && tree == repository.tree(&attempt.candidate)?
    {
        attempt.candidate.clone()
    } else {
        let message = format!("Merge {}: {title}\n\n{trailers}", task.id);
        repository.commit_for_branch(&tree, &[head.clone(), attempt.candidate.clone()], &message)?
    };

    let was_judged = !task.imported && tree == repository.tree(&attempt.candidate)?;
    if !was_judged && destination.verify {
        let others = landed_since(&repository, attempt.fork(execution), head, load)?;
        judge(workspace, frozen, remote, Some(history), &others, [head, &commit], watcher)?;
    }
    Ok(Merge {
        parent: head.clone(),
        holder: commit.clone(),
        commit,
        verified: was_judged || destination.verify,
    })
}

/// A merge of `theirs` into `ours` that has passed the gate `frozen`, for a branch to move to.
pub fn judged_merge(
    workspace: &Workspace,
    frozen: Frozen,
    [ours, theirs]: [&Commit; 2],
    message: &str,
    watcher: Watcher<'_>,
) -> Result<Commit, NotLanded> {
    let repository = Repository::open(workspace.root())?;
    let tree = match repository.merge(ours, theirs)? {
        Merged::Clean(tree) => tree,
        Merged::Conflicts(paths) => {
            let message = format!(
                "{} conflicts with {} in {}.",
                theirs.short(),
                ours.short(),
                text::clip(&paths.join(", "), 1_000)
            );
            return Err(Error::new(Code::MergeConflict, message).into());
        }
    };
    let commit = repository.commit_for_branch(&tree, &[ours.clone(), theirs.clone()], message)?;
    // Against `theirs`, so that the tests which a person has removed or broken there are not held against it.
    judge(workspace, frozen, None, None, &[], [theirs, &commit], watcher)?;
    repository.pin(&format!("merges/{commit}"), &commit)?;
    Ok(commit)
}

/// Whether `commit` has the changes of an accepted task.
pub fn is_in(repository: &Repository, history: &History, commit: &Commit) -> bool {
    let landed = history.task.landed.as_ref();
    landed.is_some_and(|landed| repository.is_ancestor(&landed.commit, commit) == Ok(true))
        || history
            .accepted()
            .is_some_and(|(_, it)| repository.would_change(commit, &it.candidate) == Ok(false))
}

/// The gate in force now, or if there is none, the one that judged the candidate.
fn settings(store: &Store, workspace: &Workspace, execution: &Execution) -> Result<Frozen> {
    let local = Frozen::load(workspace)?;
    let load = |db: &Db| match (&local, store.is_shared()) {
        (Some(frozen), false) => Ok(frozen.clone()),
        (_, true) => db.gate(db.team_gate()?.as_ref()),
        (None, false) => db.gate(execution.gate_digest.as_ref()),
    };
    let frozen = store.read(|tx| Db::within(tx, None, load))?;
    Ok(Frozen { sandbox: local.unwrap_or_default().sandbox, ..frozen })
}

fn judge(
    workspace: &Workspace,
    frozen: Frozen,
    remote: Option<&str>,
    task: Option<&History>,
    others: &[History],
    [head, merge]: [&Commit; 2],
    watcher: Watcher<'_>,
) -> Result<(), NotLanded> {
    let criteria = policy::merge_criteria(task, others);
    let own: Vec<Check> = criteria.iter().filter_map(Criterion::as_check).collect::<Result<_>>()?;
    let named: Vec<Named<'_>> = criteria.iter().filter_map(Criterion::as_named).collect();
    let request = Request { own: &own, named: &named, ..Request::new(head, merge) };
    let gate = frozen.gate.clone();
    let judge = remote.into_iter().fold(Judge::new(workspace, frozen)?, Judge::fetched_from);
    let comparison =
        whetstone_gate::compare_merge(&judge, &request, watcher).map_err(Error::from)?;
    let evidence = policy::decide_merge(task, criteria, &gate, &comparison)?;
    let unmet: Vec<_> = evidence.iter().filter(|item| item.is_unmet()).collect();
    if unmet.is_empty() {
        return Ok(());
    }
    let reasons: Vec<_> =
        unmet.iter().map(|item| format!("{} ({})", item.criterion, item.grounds())).collect();
    let message = format!(
        "the merge with {} fails {}. Nothing was changed.",
        head.short(),
        text::clip(&reasons.join(", "), 800)
    );
    Err(NotLanded { error: Error::new(Code::MergeFailed, message), evidence })
}

/// Gives a task's history, if there is such a task.
pub type Load<'a> = &'a dyn Fn(&TaskId) -> Result<Option<History>>;

/// The accepted tasks that `head` has gained since `fork`.
fn landed_since(
    repository: &Repository,
    fork: &Commit,
    head: &Commit,
    load: Load<'_>,
) -> Result<Vec<History>> {
    let gained = repository.commits_between(fork, head, TASK_TRAILER)?;
    let mut ids: Vec<TaskId> = gained.iter().map(|(_, task)| task.clone().into()).collect();
    // An agent's own commit has no trailer.
    let untitled: HashSet<_> =
        gained.iter().filter(|(_, task)| task.is_empty()).map(|(it, _)| it).collect();
    if !untitled.is_empty() {
        let pins =
            repository.pins("tasks")?.into_iter().filter(|(_, commit)| untitled.contains(commit));
        ids.extend(pins.filter_map(|(name, _)| Some(name.split('/').nth(1)?.to_owned().into())));
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(id) = ids.pop() {
        if !id.as_str().is_empty()
            && seen.insert(id.clone())
            && let Some(history) = load(&id)?
            && let Some((_, attempt)) = history.accepted()
        {
            ids.extend(attempt.builds_on.iter().cloned());
            found.push(history);
        }
    }
    Ok(found)
}

/// Refuses commits under the candidate's base that the branch lacks, unless accepted tasks cover them.
fn require_judged(
    repository: &Repository,
    history: &History,
    fork: &Commit,
    head: &Commit,
    load: Load<'_>,
) -> Result<()> {
    let mut lacking = repository.commits_between(head, fork, TASK_TRAILER)?;
    if lacking.is_empty() || !repository.would_change(head, fork)? {
        return Ok(());
    }
    let mut covered: HashSet<_> =
        repository.pins("merges")?.into_iter().map(|(_, commit)| commit).collect();
    for other in landed_since(repository, head, fork, load)?.iter().filter(|it| !it.task.imported) {
        covered
            .extend(other.task.landed.iter().filter(|it| it.verified).map(|it| it.commit.clone()));
        if let Some((execution, attempt)) = other.accepted() {
            let own = repository.commits_between(
                attempt.fork(execution),
                &attempt.candidate,
                TASK_TRAILER,
            );
            covered.extend(own.into_iter().flatten().map(|(commit, _)| commit));
        }
    }
    lacking.retain(|(commit, _)| !covered.contains(commit));
    if lacking.is_empty() {
        return Ok(());
    }
    let commits: Vec<_> = lacking.iter().take(10).map(|(commit, _)| commit.short()).collect();
    let message = format!(
        "{} was judged on top of commits that this branch lacks and no accepted task covers: {}. \
         Nothing was changed. If you want them, run `git merge {fork}` first.",
        history.task.id,
        commits.join(", ")
    );
    Err(Error::new(Code::UnjudgedCommits, message))
}

fn conflict(
    task: &TaskId,
    destination: Destination<'_>,
    candidate: &Commit,
    paths: &[String],
) -> Error {
    let message = format!(
        "{task} conflicts with {} ({}) in {}. Nothing was changed. Resolve it by merging that with {candidate}.",
        destination.branch.unwrap_or("HEAD"),
        destination.head.short(),
        text::clip(&paths.join(", "), 700)
    );
    Error::new(Code::MergeConflict, message)
}
