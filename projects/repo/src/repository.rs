//! A repository's commits and refs, apart from any working tree.

use std::path::{Path, PathBuf};

use whetstone_core::{Code, Error, GitDirs, Result, files, text};

use crate::git::Git;
use crate::ids::{Commit, Tree};
use crate::locks;
use crate::output::{fields_and_path, path_of, records};

/// Where Whetstone keeps commits from being collected.
const PINS: &str = "refs/whetstone/";

/// The mode of a submodule in a tree or an index.
pub(crate) const GITLINK: &str = "160000";

/// A repository, bare or not.
#[derive(Clone, Debug)]
pub struct Repository {
    git_dir: PathBuf,
    /// The top of the working tree that it was opened in, where submodules may be found.
    pub(crate) top: Option<PathBuf>,
}

/// A file, symlink or submodule of a commit.
#[derive(Debug)]
pub struct Entry {
    /// From the top of the repository.
    pub path: PathBuf,
    /// The id of its contents.
    pub id: String,
    pub(crate) is_submodule: bool,
}

/// A working tree of a repository, which may have been removed since git last saw it.
#[derive(Debug)]
pub struct Worktree {
    /// Its top directory.
    pub top: PathBuf,
    /// The branch that is checked out there.
    pub branch: Option<String>,
}

impl Repository {
    /// The repository that holds `dir`. Outside git, the error is `not_a_git_repo`.
    pub fn open(dir: &Path) -> Result<Self> {
        // Under `safe.bareRepository = explicit`, git does not find a bare repository by itself.
        let is_bare = dir.join("HEAD").is_file()
            && dir.join("objects").is_dir()
            && !dir.join(".git").exists();
        let git = if is_bare { Git::at(dir).with_env("GIT_DIR", dir) } else { Git::at(dir) };
        let asked = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
        let git_dir = path_of(git.bytes(asked, &[])?.trim_ascii_end());
        // A bare repository may lie inside the working tree of another.
        let top = dir.ancestors().find(|dir| !is_bare && dir.join(".git").exists());
        Ok(Self { git_dir, top: top.map(Path::to_owned) })
    }

    pub(crate) fn at(git_dir: PathBuf, top: Option<PathBuf>) -> Self {
        Self { git_dir, top }
    }

    /// Git on the repository's objects and shared refs.
    pub fn git(&self) -> Git {
        Git::at(&self.git_dir).with_env("GIT_DIR", &self.git_dir)
    }

    /// The git directory that its worktrees share.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The contents of `commit`.
    pub fn tree(&self, commit: &Commit) -> Result<Tree> {
        let tree = self.git().text(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]);
        tree.map(Tree).map_err(|error| self.blame_missing([commit], error))
    }

    /// `commit_not_found` if one of `commits` is missing, which says more than git's own `error`.
    pub(crate) fn blame_missing<const N: usize>(
        &self,
        commits: [&Commit; N],
        error: Error,
    ) -> Error {
        let is_missing = |commit: &&Commit| self.git().resolve(commit.as_str()) == Ok(None);
        let Some(missing) = commits.into_iter().find(is_missing) else { return error };
        let message = format!(
            "this repository has no commit {missing}: git has pruned it, or it was never fetched. \
             If another clone has it, fetch it from there."
        );
        Error::new(Code::CommitNotFound, message)
    }

    /// Whether `commit` is here.
    pub fn has(&self, commit: &Commit) -> bool {
        self.git().resolve(commit.as_str()).is_ok_and(|found| found.is_some())
    }

    /// Whether `commit` is in the history of a ref under `folder`, such as `refs/heads`.
    pub fn is_under(&self, folder: &str, commit: &Commit) -> bool {
        let asked = ["for-each-ref", "--count=1", "--contains", commit.as_str(), folder];
        self.git().text(asked).is_ok_and(|found| !found.is_empty())
    }

    /// Whether `descendant` is `ancestor` or comes after it.
    pub fn is_ancestor(&self, ancestor: &Commit, descendant: &Commit) -> Result<bool> {
        let asked = ["merge-base", "--is-ancestor", ancestor.as_str(), descendant.as_str()];
        let answer = self.git().ask(asked);
        Ok(answer.map_err(|error| self.blame_missing([ancestor, descendant], error))?.is_some())
    }

    /// The paths of all that `commit` holds.
    pub fn files(&self, commit: &Commit) -> Result<Vec<PathBuf>> {
        Ok(self.entries(commit)?.into_iter().map(|entry| entry.path).collect())
    }

    /// Keeps `commit` under `refs/whetstone/NAME`, and gives that ref's whole name.
    pub fn pin(&self, name: &str, commit: &Commit) -> Result<String> {
        let reference = format!("{PINS}{name}");
        locks::clear_stale(self.git_dir(), &reference)?;
        let pinned = self.git().text(["update-ref", "--no-deref", &reference, commit.as_str()]);
        pinned.map_err(|error| self.blame_missing([commit], error))?;
        Ok(reference)
    }

    /// The names and commits of the pins in `folder`, such as `tasks`.
    pub fn pins(&self, folder: &str) -> Result<Vec<(String, Commit)>> {
        let format = "--format=%(refname:lstrip=2) %(objectname)";
        let listed = self.git().text(["for-each-ref", format, &format!("{PINS}{folder}")])?;
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(name, id)| Ok((name.to_owned(), id.to_owned().try_into()?))).collect()
    }

    /// Drops pins by name. Git may then collect the commits that nothing else holds.
    pub fn unpin(&self, names: &[String]) -> Result<()> {
        names
            .iter()
            .try_for_each(|name| locks::clear_stale(self.git_dir(), &format!("{PINS}{name}")))?;
        let script: String = names.iter().map(|name| format!("delete {PINS}{name}\n")).collect();
        self.git().bytes(["update-ref", "--no-deref", "--stdin"], script.as_bytes()).map(drop)
    }

    /// Points `branch` at `commit`. False, with nothing changed, while a worktree is on the branch.
    pub fn move_branch(&self, branch: &str, commit: &Commit) -> Result<bool> {
        locks::clear_stale(self.git_dir(), &format!("refs/heads/{branch}"))?;
        let asked = ["branch", "--force", "--no-track", "--", branch, commit.as_str()];
        let Err(error) = self.git().text(asked) else { return Ok(true) };
        if self.is_checked_out(branch)? { Ok(false) } else { Err(error) }
    }

    /// Takes `commits` out of the reflog of `branch`, which would keep git from collecting them.
    pub fn forget_on_branch(&self, branch: &str, commits: &[Commit]) -> Result<()> {
        let reference = format!("refs/heads/{branch}");
        if self.git().resolve(&reference)?.is_none() {
            return Ok(());
        }
        let log = self.git().text([
            "reflog",
            "show",
            "--no-show-signature",
            "--format=%H",
            &reference,
            "--",
        ])?;
        let is_spare = |(_, id): &(usize, &str)| commits.iter().any(|it| it.as_str() == *id);
        let spare = log.lines().enumerate().filter(is_spare);
        let mut entries: Vec<_> = spare.map(|(age, _)| format!("{reference}@{{{age}}}")).collect();
        if entries.is_empty() {
            return Ok(());
        }
        // Oldest first, since deleting an entry renumbers those before it.
        entries.reverse();
        locks::clear_stale(self.git_dir(), &reference)?;
        locks::clear_stale(self.git_dir(), &format!("logs/{reference}"))?;
        let delete = ["reflog", "delete", "--rewrite"].map(String::from);
        self.git().text(delete.into_iter().chain(entries)).map(drop)
    }

    /// Whether any worktree is on `branch`, or is rebasing or bisecting it. Git moves the branch
    /// when a rebase ends or is aborted, and would drop whatever had landed on it meanwhile.
    pub fn is_checked_out(&self, branch: &str) -> Result<bool> {
        const NAMED_IN: [&str; 4] = [
            "rebase-merge/head-name",
            "rebase-merge/update-refs",
            "rebase-apply/head-name",
            "BISECT_START",
        ];
        let is_it = |line: &str| line.strip_prefix("refs/heads/").unwrap_or(line) == branch;
        for worktree in self.worktrees()? {
            if worktree.branch.as_deref() == Some(branch) {
                return Ok(true);
            }
            let git_dir = GitDirs::of_worktree(&worktree.top).own;
            for file in NAMED_IN {
                let bytes = files::read(&git_dir.join(file))?.unwrap_or_default();
                if text::decode(&bytes).lines().any(is_it) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The main worktree, unless the repository is bare, and then the linked ones.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let listed = self.git().bytes(["worktree", "list", "--porcelain", "-z"], &[])?;
        let mut worktrees = Vec::new();
        for record in records(&listed) {
            if let Some(top) = record.strip_prefix(b"worktree ") {
                worktrees.push(Worktree { top: path_of(top), branch: None });
            } else if record == b"bare" {
                worktrees.pop();
            } else if let Some((branch, last)) =
                record.strip_prefix(b"branch refs/heads/").zip(worktrees.last_mut())
            {
                last.branch = Some(text::decode(branch).into_owned());
            }
        }
        Ok(worktrees)
    }

    /// The newest commit that `commit` shares with any of `others`.
    pub fn merge_base(&self, commit: &Commit, others: &[Commit]) -> Result<Option<Commit>> {
        let asked =
            ["merge-base", commit.as_str()].into_iter().chain(others.iter().map(Commit::as_str));
        self.git().ask(asked)?.map(|id| text::decode(&id).trim().to_owned().try_into()).transpose()
    }

    /// Makes a commit, in the user's name if git knows it and otherwise in Whetstone's.
    pub fn commit(&self, tree: &Tree, parents: &[Commit], message: &str) -> Result<Commit> {
        commit_tree(&self.git(), tree, parents, message)
            .or_else(|_| commit_tree(&as_whetstone(self.git()), tree, parents, message))
    }

    pub(crate) fn entries(&self, commit: &Commit) -> Result<Vec<Entry>> {
        let asked = ["ls-tree", "-r", "-z", "--full-tree", commit.as_str()];
        let listed = self.git().bytes(asked, &[])?;
        let entries = records(&listed).map(|record| {
            let ([mode, _, id], path) = fields_and_path(record)?;
            Ok(Entry { path, id: id.to_owned(), is_submodule: mode == GITLINK })
        });
        entries.collect()
    }
}

/// `title` as the first line of a commit message, where it can add no trailer, hide none, and send
/// nothing to a terminal.
pub fn subject(title: &str) -> String {
    let line = text::inert(&title.split_whitespace().collect::<Vec<_>>().join(" "));
    // Git takes a line that begins with three dashes for the end of the message.
    if line.starts_with("---") { format!("\"{line}\"") } else { line }
}

pub(crate) fn commit_tree(
    git: &Git,
    tree: &Tree,
    parents: &[Commit],
    message: &str,
) -> Result<Commit> {
    commit_tree_with(git, "--no-gpg-sign", tree, parents, message)
}

pub(crate) fn commit_tree_with(
    git: &Git,
    signing: &str,
    tree: &Tree,
    parents: &[Commit],
    message: &str,
) -> Result<Commit> {
    let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
    let asked = ["commit-tree", signing, tree.as_str()].into_iter().chain(parents);
    let message = format!("{}\n", message.replace('\0', "").trim());
    let id = git.bytes(asked, message.as_bytes())?;
    text::decode(&id).trim().to_owned().try_into()
}

pub(crate) fn as_whetstone(git: Git) -> Git {
    committed_by_whetstone(git)
        .with_env("GIT_AUTHOR_NAME", "Whetstone")
        .with_env("GIT_AUTHOR_EMAIL", "whetstone@localhost")
}

pub(crate) fn committed_by_whetstone(git: Git) -> Git {
    git.with_env("GIT_COMMITTER_NAME", "Whetstone")
        .with_env("GIT_COMMITTER_EMAIL", "whetstone@localhost")
}
