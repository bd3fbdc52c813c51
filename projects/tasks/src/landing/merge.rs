//! Making the commit that a branch is to move to, and having it judged.

use whetstone_core::{Blame, Code, Error, Fault, Result, text};
use whetstone_gate::{Judge, Request, Watcher};
use whetstone_repo::{Commit, Merged, Repository, Tree};

use super::coverage::{Load, TASK_TRAILER, landed_since, require_judged};
use super::message;
use crate::lineage::rejected::was_taken_off;
use crate::model::contract::Criterion;
use crate::model::evidence::Evidence;
use crate::model::history::History;
use crate::model::records::{Attempt, Execution, Landed, Problem};
use crate::policy;

/// The landing branch of a shift, unless the settings name another.
pub const DEFAULT_BRANCH: &str = "whetstone/landed";

/// Why a branch did not move.
#[derive(Debug)]
pub struct NotLanded {
    /// The cause.
    pub error: Error,
    /// Whose fault that is.
    pub blame: Blame,
    /// For `merge_failed`, how each command went on the merge.
    pub evidence: Vec<Evidence>,
}

impl NotLanded {
    /// As it goes on record.
    pub fn problem(&self) -> Problem {
        Fault::new(self.blame, self.error.clone()).into()
    }
}

impl From<Fault> for NotLanded {
    fn from(fault: Fault) -> Self {
        Self { blame: fault.blame(), error: fault.into(), evidence: Vec::new() }
    }
}

impl From<Error> for NotLanded {
    fn from(error: Error) -> Self {
        Fault::from(error).into()
    }
}

/// A commit that a branch may move to.
pub struct Merge {
    /// Where the branch was.
    pub parent: Commit,
    /// The same, if the branch has the task's changes already.
    pub commit: Commit,
    /// What to record once the branch is there.
    pub landed: Landed,
}

impl Merge {
    /// For a branch at `head` that has a task's changes already, by way of the commit `by`.
    pub fn already_in(branch: Option<&str>, head: &Commit, by: &Commit, verified: bool) -> Self {
        let landed = Landed { branch: branch.map(str::to_owned), commit: by.clone(), verified };
        Self { parent: head.clone(), commit: head.clone(), landed }
    }
}

/// A task that is to land, and what its merge is judged with.
#[derive(Clone, Copy)]
pub struct Landing<'a> {
    pub judge: &'a Judge,
    pub history: &'a History,
    pub load: Load<'a>,
    /// False only if a person has said `--no-verify`.
    pub verify: bool,
    /// A merge of it that has just passed in the queue.
    pub passed: Option<&'a Tree>,
    pub watcher: Watcher<'a>,
}

/// What merging a task would do to a branch.
pub enum Outlook {
    /// Nothing, since the branch has its changes already.
    AlreadyIn(Merge),
    /// It would give this tree.
    Adds(Tree),
}

impl<'a> Landing<'a> {
    /// One whose merge is to be judged.
    pub fn new(
        judge: &'a Judge,
        history: &'a History,
        load: Load<'a>,
        watcher: Watcher<'a>,
    ) -> Self {
        Self { judge, history, load, verify: true, passed: None, watcher }
    }

    /// Merges the candidate into `head`, away from any checkout, and judges the result.
    pub fn merge(&self, branch: Option<&str>, head: &Commit) -> Result<Merge, NotLanded> {
        let (repository, task) = (self.judge.repository(), &self.history.task);
        let (execution, attempt) = self.history.in_hand().ok_or_else(|| task.refusal())?;
        let tree = match self.outlook(branch, head)? {
            Outlook::AlreadyIn(merge) => return Ok(merge),
            Outlook::Adds(tree) => tree,
        };
        let commit = self.commit(&tree, branch, head, execution, attempt)?;
        spare_ignored_files(repository, head, &commit)?;

        let was_judged = self.has_judged(&tree)?;
        if self.verify && !was_judged {
            let others = landed_since(repository, attempt.fork(execution), head, self.load)?;
            let (request, task) = (Request::new(head, &commit), Some(self.history));
            judge_merge(self.judge, task, &others, (request, head.short()), self.watcher)?;
        }
        let verified = was_judged || self.verify;
        let landed = Landed { branch: branch.map(str::to_owned), commit: commit.clone(), verified };
        Ok(Merge { parent: head.clone(), commit, landed })
    }

    /// Whether the task's commands and the gate's have passed on exactly `tree`.
    pub fn has_judged(&self, tree: &Tree) -> Result<bool> {
        let task = &self.history.task;
        let (_, attempt) = self.history.in_hand().ok_or_else(|| task.refusal())?;
        let of_evidence = match &attempt.merged_tree {
            Some(merged) => merged.clone(),
            None => self.judge.repository().tree(&attempt.candidate)?,
        };
        Ok(self.passed == Some(tree) || (!task.imported && *tree == of_evidence))
    }

    /// Merges the candidate into `head`, and makes no commit of that.
    pub fn outlook(&self, branch: Option<&str>, head: &Commit) -> Result<Outlook, NotLanded> {
        let (repository, task) = (self.judge.repository(), &self.history.task);
        let (execution, attempt) = self.history.in_hand().ok_or_else(|| task.refusal())?;
        let is_on_branch = |it: &&Landed| repository.is_ancestor(&it.commit, head) == Ok(true);
        if let Some(earlier) = task.landed.as_ref().filter(is_on_branch) {
            return Ok(Outlook::AlreadyIn(Merge::already_in(
                branch,
                head,
                &earlier.commit,
                earlier.verified,
            )));
        }
        let fork = attempt.fork(execution);
        // Once its landing branch has been rebuilt, only the task's own change may go onto it.
        let is_rebuilt = branch.is_some()
            && branch == execution.landing_branch()
            && !repository.is_ancestor(fork, head)?;
        let is_rebuilt = is_rebuilt || self.began_on_rejected_work(execution, attempt)?;
        let from = self.builds_on_landed_work(head, attempt)?.then(|| attempt.base(execution));
        let tree = self.merged_tree(
            branch,
            head,
            from.or(is_rebuilt.then_some(fork)),
            [fork, &attempt.candidate],
        )?;
        if tree == repository.tree(head)? {
            return Ok(Outlook::AlreadyIn(Merge::already_in(branch, head, head, true)));
        }
        if !is_rebuilt {
            require_judged(repository, self.history, fork, head, self.load)?;
        }
        Ok(Outlook::Adds(tree))
    }

    /// Its commit then has that work in its history, and must join no branch.
    fn began_on_rejected_work(&self, execution: &Execution, attempt: &Attempt) -> Result<bool> {
        let repository = self.judge.repository();
        let tip = execution.landing_branch().map(|it| repository.tip(it)).transpose()?.flatten();
        Ok(tip.is_some_and(|tip| was_taken_off(repository, attempt.fork(execution), &tip)))
    }

    /// Such work may have landed as other commits, which git would not see as shared.
    fn builds_on_landed_work(&self, head: &Commit, attempt: &Attempt) -> Result<bool> {
        for other in &attempt.builds_on {
            if !(self.load)(other)?.is_some_and(|it| is_in(self.judge.repository(), &it, head)) {
                return Ok(false);
            }
        }
        Ok(!attempt.builds_on.is_empty())
    }

    fn merged_tree(
        &self,
        branch: Option<&str>,
        head: &Commit,
        from: Option<&Commit>,
        [fork, candidate]: [&Commit; 2],
    ) -> Result<Tree, Fault> {
        match self.judge.repository().merge_from(from, head, candidate)? {
            Merged::Clean(tree) => Ok(tree),
            Merged::Conflicts(paths) => {
                let message = format!(
                    "{} conflicts with {} ({}) in {}{}. Nothing was changed. The task's commit is {candidate}.",
                    self.history.task.id,
                    branch.unwrap_or("HEAD"),
                    head.short(),
                    text::clip(&paths.join(", "), 400),
                    changed_by(self.judge.repository(), [fork, head], &paths)
                );
                Err(Fault::Change(Error::new(Code::MergeConflict, message)))
            }
        }
    }

    /// On a landing branch a task is one commit. Elsewhere it is a fast-forward or a merge.
    fn commit(
        &self,
        tree: &Tree,
        branch: Option<&str>,
        head: &Commit,
        execution: &Execution,
        attempt: &Attempt,
    ) -> Result<Commit> {
        let (repository, task, candidate) =
            (self.judge.repository(), &self.history.task, &attempt.candidate);
        let land_on = self.judge.frozen().gate.land_on.as_deref();
        let landing_branches = [land_on, Some(DEFAULT_BRANCH), execution.landing_branch()];
        let is_landing_branch = branch.is_some() && landing_branches.contains(&branch);
        // Whetstone's snapshots are unsigned, and so must stay out of a history that is signed.
        let has_snapshot = attempt.snapshot || !attempt.builds_on.is_empty();

        let message = message::of(self.history, execution, attempt);
        if is_landing_branch
            || (has_snapshot && repository.signs_commits()?)
            || self.began_on_rejected_work(execution, attempt)?
        {
            repository.commit_for_branch(tree, std::slice::from_ref(head), &message)
        } else if repository.is_ancestor(head, candidate)? && *tree == repository.tree(candidate)? {
            Ok(candidate.clone())
        } else {
            let message = format!("Merge {}: {message}", task.id);
            repository.commit_for_branch(tree, &[head.clone(), candidate.clone()], &message)
        }
    }
}

/// Names the commits after `fork` that changed `paths`, each with its task if it has one.
fn changed_by(repository: &Repository, [fork, head]: [&Commit; 2], paths: &[String]) -> String {
    let format = format!("--format=%(trailers:key={TASK_TRAILER},valueonly,separator=%x20) \"%s\"");
    let range = format!("{fork}..{head}");
    let asked =
        ["--literal-pathspecs", "log", "--max-count=3", "--no-merges", &format, &range, "--"];
    let listed =
        repository.git().text(asked.into_iter().chain(paths.iter().take(20).map(String::as_str)));
    let names =
        Vec::from_iter(listed.iter().flat_map(|it| it.lines()).map(str::trim)).join(" and ");
    if names.is_empty() { names } else { format!(", last changed by {}", text::clip(&names, 300)) }
}

/// Refuses a merge that would replace files which the user has and git ignores. No commit has a copy of those.
fn spare_ignored_files(
    repository: &Repository,
    head: &Commit,
    merge: &Commit,
) -> Result<(), Fault> {
    let paths = repository.ignored_in_the_way(head, merge)?;
    let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    if paths.is_empty() {
        return Ok(());
    }
    let message = format!(
        "merging this change would overwrite files that the user has and git ignores: {}. Nothing was changed. Leave those paths out of the change, or have the user move the files.",
        text::clip(&paths.join(", "), 600)
    );
    Err(Fault::Change(Error::new(Code::UncommittedChanges, message)))
}

/// Whether `commit` has the changes of an accepted task.
pub fn is_in(repository: &Repository, history: &History, commit: &Commit) -> bool {
    let landed = history.task.landed.as_ref();
    landed.is_some_and(|landed| repository.is_ancestor(&landed.commit, commit) == Ok(true))
        || history
            .accepted()
            .is_some_and(|(_, it)| repository.would_change(commit, &it.candidate) == Ok(false))
}

/// Fails unless the merge in `request` passes the gate, the commands of `task`, and those of the `others`
/// that land first. `onto` is what to call its base.
pub fn judge_merge(
    judge: &Judge,
    task: Option<&History>,
    others: &[History],
    (request, onto): (Request<'_>, &str),
    watcher: Watcher<'_>,
) -> Result<(), NotLanded> {
    let criteria = policy::merge_criteria(task, others);
    let own: Vec<_> = criteria.iter().filter_map(Criterion::as_check).collect::<Result<_>>()?;
    let named: Vec<_> = criteria.iter().filter_map(Criterion::as_named).collect();
    let request = Request { own: &own, named: &named, ..request };
    let comparison = whetstone_gate::compare_merge(judge, &request, watcher)?;
    let evidence = policy::decide_merge(task, criteria, &judge.frozen().gate, &comparison)?;
    require_met(evidence, onto)
}

/// Fails unless the `evidence` on a merge with `onto` lets it land.
pub fn require_met(evidence: Vec<Evidence>, onto: &str) -> Result<(), NotLanded> {
    let unmet = evidence.iter().filter(|item| item.is_unmet());
    let reasons: Vec<_> =
        unmet.map(|item| format!("{} ({})", item.criterion, item.grounds())).collect();
    if reasons.is_empty() {
        return Ok(());
    }
    let reasons = text::clip(&reasons.join(", "), 800);
    let message =
        format!("after the merge with {onto}, these checks fail: {reasons}. Nothing was changed.");
    Err(NotLanded { error: Error::new(Code::MergeFailed, message), blame: Blame::Change, evidence })
}
