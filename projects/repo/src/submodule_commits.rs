//! The commits that a change makes in submodules. The outer commit only names them, so they must
//! be kept, and pushed, apart from it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use whetstone_core::{Fault, Result};

use crate::changes::path_as_text;
use crate::ids::Commit;
use crate::objects::{FileChange, Object};
use crate::repository::{GITLINK, Repository};
use crate::submodules::{Remote, Submodule};

/// The folder of the pins that keep such commits, in the submodule's own repository.
pub(crate) const PINS: &str = "snapshots";

/// A commit of a submodule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubmoduleCommit {
    /// The submodule, from the top of the outermost repository.
    #[serde(serialize_with = "path_as_text")]
    pub path: PathBuf,
    /// The commit.
    pub commit: Commit,
}

/// A submodule that a change moves to another commit.
pub struct MovedSubmodule {
    /// Where it moves to.
    pub to: SubmoduleCommit,
    /// Where it was, unless it is new.
    pub from: Option<Commit>,
    /// Its URL, if it was fetched from there and is not the user's own.
    pub url: Option<String>,
    /// Each worktree has a repository of its own for it.
    copies: Vec<Repository>,
}

impl MovedSubmodule {
    /// A repository that has the commit.
    pub fn holder(&self) -> Option<&Repository> {
        self.copies.iter().find(|copy| copy.has(&self.to.commit))
    }

    /// Whether a branch of the submodule's remote had the commit at the last fetch or push.
    pub fn is_pushed(&self) -> bool {
        let branches = if self.url.is_some() { "refs/heads" } else { "refs/remotes" };
        self.copies.iter().any(|copy| copy.is_under(branches, &self.to.commit))
    }

    /// The ref that keeps the commit.
    pub fn pin(&self) -> String {
        format!("refs/whetstone/{PINS}/{}", self.to.commit)
    }

    /// Pins the commit in every copy, since git deletes a worktree's copy along with the worktree.
    pub fn keep(&self) -> Result<()> {
        let Some(holder) = self.holder() else { return Ok(()) };
        holder.pin(&format!("{PINS}/{}", self.to.commit), &self.to.commit)?;
        self.fetch_from(holder.git_dir())
    }

    /// Brings the commit from the repository at `dir` into every copy that can take it.
    pub fn fetch_from(&self, dir: &Path) -> Result<()> {
        let refspec = format!("{}:{}", self.to.commit, self.pin());
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];
        let fetch = fetch.into_iter().chain(["--no-recurse-submodules", "--"]).map(Path::new);
        let args: Vec<_> = fetch.chain([dir, refspec.as_ref()]).collect();
        for copy in self.copies.iter().filter(|copy| copy.git_dir() != dir) {
            copy.git().run(&args).capture()?;
        }
        Ok(())
    }
}

impl Repository {
    /// The submodules that differ between two commits, each after those inside it. With a
    /// `remote` they are fetched; otherwise they are the user's own copies.
    pub fn moved_submodules(
        &self,
        [old, new]: [&Commit; 2],
        remote: Option<&Remote>,
    ) -> Result<Vec<MovedSubmodule>, Fault> {
        let mut found = Vec::new();
        for FileChange { path, old: before, new: after } in self.file_changes(old, new)? {
            let Some(commit) = commit_of(after.as_ref()) else { continue };
            let submodule = Submodule { of: self, outer: new, path: &path, commit: &commit };
            let (copies, remote) = match remote {
                Some(remote) => match submodule.fetched(remote)? {
                    Some((copy, remote)) => (vec![copy], Some(remote)),
                    None => continue,
                },
                None => (submodule.copies()?, None),
            };
            let (from, url) =
                (commit_of(before.as_ref()), remote.as_ref().map(|it| it.url.clone()));
            let moved = MovedSubmodule { to: SubmoduleCommit { path, commit }, from, url, copies };
            if let Some((holder, from)) = moved.holder().zip(moved.from.as_ref())
                && holder.has(from)
            {
                for mut inner in
                    holder.moved_submodules([from, &moved.to.commit], remote.as_ref())?
                {
                    inner.to.path = moved.to.path.join(inner.to.path);
                    found.push(inner);
                }
            }
            found.push(moved);
        }
        Ok(found)
    }

    /// A child of `old` with the contents of `new`, but with each submodule where `old` has it.
    pub fn without_submodule_moves(
        &self,
        [old, new]: [&Commit; 2],
        message: &str,
    ) -> Result<Commit> {
        let changes = self.file_changes(old, new)?;
        let moves = changes.iter().filter(|change| commit_of(change.new.as_ref()).is_some());
        let undone: Vec<_> = moves.map(|it| (it.path.as_path(), it.old.clone())).collect();
        let tree = self.tree(&self.with_files(new, &undone, message)?)?;
        self.commit(&tree, std::slice::from_ref(old), message)
    }

    /// The URLs of the submodules of `commit`, and of those inside them.
    pub fn submodule_urls(&self, commit: &Commit, remote: &Remote) -> Result<Vec<String>, Fault> {
        let mut urls = Vec::new();
        for (path, inner) in self.gitlinks(commit)? {
            let submodule = Submodule { of: self, outer: commit, path: &path, commit: &inner };
            if let Some((copy, remote)) = submodule.fetched(remote)? {
                urls.extend(copy.submodule_urls(&inner, &remote)?);
                urls.push(remote.url);
            }
        }
        Ok(urls)
    }

    /// Drops the pins of the commits that have been pushed, in the submodules of `commit`. Tells how many.
    pub fn unpin_pushed_submodule_commits(&self, commit: &Commit) -> Result<usize> {
        let mut count = 0;
        for (path, inner) in self.gitlinks(commit)? {
            let submodule = Submodule { of: self, outer: commit, path: &path, commit: &inner };
            for copy in submodule.copies()? {
                let pins = copy.pins(PINS)?.into_iter();
                let pushed = pins.filter(|(_, pinned)| copy.is_under("refs/remotes", pinned));
                let names: Vec<_> = pushed.map(|(name, _)| name).collect();
                copy.unpin(&names)?;
                count += names.len();
                if copy.has(&inner) {
                    count += copy.unpin_pushed_submodule_commits(&inner)?;
                }
            }
        }
        Ok(count)
    }

    fn gitlinks(&self, commit: &Commit) -> Result<Vec<(PathBuf, Commit)>> {
        let submodules = self.entries(commit)?.into_iter().filter(|entry| entry.is_submodule);
        submodules.map(|entry| Ok((entry.path, entry.id.try_into()?))).collect()
    }
}

fn commit_of(object: Option<&Object>) -> Option<Commit> {
    object.filter(|it| it.mode == GITLINK)?.id.clone().try_into().ok()
}
