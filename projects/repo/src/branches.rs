//! Reading the user's branches, and moving one forward.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use whetstone_core::{Code, Error, GitDirs, Result, files, text};

use crate::git::Git;
use crate::ids::{Commit, Tree};
use crate::locks;
use crate::output::{path_of, records};
use crate::repository::{Repository, as_whetstone, commit_tree_with, committed_by_whetstone};

/// Where a working tree stands.
pub struct Status {
    /// The commit that is checked out.
    pub head: Commit,
    /// Its branch, unless it is detached.
    pub branch: Option<String>,
    /// The files and new folders that differ from that commit.
    pub uncommitted: Vec<PathBuf>,
}

impl Status {
    /// Of the working tree that holds `dir`.
    pub fn of(dir: &Path) -> Result<Self> {
        let git = Git::at(dir);
        let asked =
            ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "-z", "--no-renames"];
        let more = ["--untracked-files=normal", "--ignore-submodules=all"];
        let listed = git.bytes(asked.into_iter().chain(more), &[])?;
        let header = |name: &str| {
            records(&listed).find_map(|it| it.strip_prefix(name.as_bytes())).map(text::decode)
        };
        let head = header("# branch.oid ").and_then(|id| Commit::try_from(id.into_owned()).ok());
        let path = |record: &[u8]| {
            let fields = match record[0] {
                b'?' => 2,
                b'1' => 9,
                b'u' => 11,
                _ => return None,
            };
            record.splitn(fields, |byte| *byte == b' ').last().map(path_of)
        };
        Ok(Self {
            head: head.map_or_else(|| git.head(), Ok)?,
            branch: header("# branch.head ").filter(|it| it != "(detached)").map(String::from),
            uncommitted: records(&listed).filter_map(path).collect(),
        })
    }
}

/// The branch that the `HEAD` in `git_dir` is on. This mostly runs no program.
pub fn branch_in(git_dir: &Path) -> Result<Option<String>> {
    let head = files::read(&git_dir.join("HEAD"))?.unwrap_or_default();
    match text::decode(&head).trim().strip_prefix("ref: refs/heads/") {
        // The file is a placeholder where git keeps its refs in a table.
        Some(".invalid") => Git::at(git_dir).with_env("GIT_DIR", git_dir).branch(),
        name => Ok(name.map(str::to_owned)),
    }
}

/// The branch that is checked out in the working tree that holds `dir`.
pub fn branch_at(dir: &Path) -> Result<Option<String>> {
    let top = dir.ancestors().find(|dir| dir.join(".git").exists());
    top.map_or(Ok(None), |top| branch_in(&GitDirs::of_worktree(top).own))
}

impl Repository {
    /// Where `branch` is, if there is one.
    pub fn tip(&self, branch: &str) -> Result<Option<Commit>> {
        self.git().resolve(&format!("refs/heads/{branch}"))
    }

    /// The refs that begin with `prefix`, such as `refs/heads/`, each without it and with its commit.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, Commit)>> {
        let listed =
            self.git().text(["for-each-ref", "--format=%(refname) %(objectname)", prefix])?;
        let pairs = listed.lines().filter_map(|line| line.strip_prefix(prefix)?.split_once(' '));
        pairs.map(|(name, id)| Ok((name.to_owned(), id.to_owned().try_into()?))).collect()
    }

    /// The branches that have `commit` in their history.
    pub fn branches_with(&self, commit: &Commit) -> Result<Vec<String>> {
        let format = "--format=%(refname:lstrip=2)";
        let asked = ["for-each-ref", format, "--contains", commit.as_str(), "refs/heads"];
        Ok(self.git().text(asked)?.lines().map(str::to_owned).collect())
    }

    /// When `commit` was made.
    pub fn time_of(&self, commit: &Commit) -> Result<SystemTime> {
        let asked = ["rev-list", "-1", "--no-commit-header", "--format=%ct", commit.as_str()];
        let seconds: u32 = self.git().text(asked)?.parse().unwrap_or(u32::MAX);
        Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into()))
    }

    /// Moves `branch` from `old` to `new`, or with no `old` makes it. False, with nothing changed,
    /// if it is not at `old`. The caller sees to any working tree that is on it.
    pub fn advance(
        &self,
        branch: &str,
        old: Option<&Commit>,
        new: &Commit,
        why: &str,
    ) -> Result<bool> {
        let reference = format!("refs/heads/{branch}");
        if branch.starts_with('-') || self.git().ask(["check-ref-format", &reference])?.is_none() {
            return Err(Error::new(
                Code::InvalidArguments,
                format!("{branch:?} is not a valid branch name."),
            ));
        }
        locks::clear_stale(self.git_dir(), &reference)?;
        let asked =
            ["update-ref", "-m", why, &reference, new.as_str(), old.map_or("", Commit::as_str)];
        let Err(error) = self.git().text(asked) else { return Ok(true) };
        if self.tip(branch)?.as_ref() == old { Err(error) } else { Ok(false) }
    }

    /// The commits of `to` that `from` lacks, newest first, each with the value of its `trailer`.
    pub fn commits_between(
        &self,
        from: &Commit,
        to: &Commit,
        trailer: &str,
    ) -> Result<Vec<(Commit, String)>> {
        let format = format!("--format=%H %(trailers:key={trailer},valueonly,separator=%x20)");
        let listed = self.git().text([
            "rev-list",
            "--no-commit-header",
            &format,
            &format!("{from}..{to}"),
        ])?;
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(id, value)| Ok((id.to_owned().try_into()?, value.trim().to_owned()))).collect()
    }

    /// The commits of the pins in `folder` that `commit` holds.
    pub fn pins_within(&self, folder: &str, commit: &Commit) -> Result<Vec<Commit>> {
        let (merged, folder) = (format!("--merged={commit}"), format!("refs/whetstone/{folder}"));
        let listed =
            self.git().text(["for-each-ref", "--format=%(objectname)", &merged, &folder])?;
        listed.lines().map(|id| id.to_owned().try_into()).collect()
    }

    /// The last `count` commits up to `commit`.
    pub fn recent(&self, commit: &Commit, count: usize) -> Result<Vec<Commit>> {
        let listed =
            self.git().text(["rev-list", &format!("--max-count={count}"), commit.as_str()])?;
        listed.lines().map(|id| id.to_owned().try_into()).collect()
    }

    /// Whether the user has git sign their commits.
    pub fn signs_commits(&self) -> Result<bool> {
        let set = self.git().ask(["config", "--type=bool", "commit.gpgsign"])?;
        Ok(set.is_some_and(|value| value.starts_with(b"true")))
    }

    /// Makes a commit for a branch: in the user's name, and signed if they sign theirs.
    pub fn commit_for_branch(
        &self,
        tree: &Tree,
        parents: &[Commit],
        message: &str,
    ) -> Result<Commit> {
        self.commit_as(self.git(), tree, parents, message)
    }

    /// The same, with the author and the message of `original`.
    pub fn commit_again(
        &self,
        original: &Commit,
        tree: &Tree,
        parents: &[Commit],
    ) -> Result<Commit> {
        let format = "--format=%an%n%ae%n%aI%n%B";
        let shown =
            self.git().text(["rev-list", "-1", "--no-commit-header", format, original.as_str()])?;
        let mut fields = shown.splitn(4, '\n');
        let mut git = self.git();
        for variable in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"] {
            git = git.with_env(variable, fields.next().unwrap_or_default());
        }
        self.commit_as(git, tree, parents, fields.next().unwrap_or_default())
    }

    fn commit_as(
        &self,
        git: Git,
        tree: &Tree,
        parents: &[Commit],
        message: &str,
    ) -> Result<Commit> {
        let signing = if self.signs_commits()? { "--gpg-sign" } else { "--no-gpg-sign" };
        let knows = |who| Ok::<_, Error>(git.run(["var", who]).capture()?.exit.success());
        commit_tree_with(&git, signing, tree, parents, message).or_else(|error| {
            let git = match (knows("GIT_AUTHOR_IDENT")?, knows("GIT_COMMITTER_IDENT")?) {
                (true, true) => return Err(error),
                (true, false) => committed_by_whetstone(git.clone()),
                (false, _) => as_whetstone(git.clone()),
            };
            commit_tree_with(&git, signing, tree, parents, message)
        })
    }
}
