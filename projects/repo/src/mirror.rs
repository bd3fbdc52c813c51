//! A directory that is brought to one commit after another.

mod git_dir;
mod sweep;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use whetstone_core::settings::{Gate, InnerPath};
use whetstone_core::{Code, Context, Digest, Error, Fault, Result, files};

use crate::filters;
use crate::git::Git;
use crate::ids::{Commit, Tree};
use crate::output::{path_of, records};
use crate::repository::{Entry, Repository};
use crate::snapshot::{Snapshot, is_real_dir, write_tree};
use crate::submodules::{Remote, Submodule};
use sweep::Wanted;

/// What git says of a commit with a path that no machine can check out, such as `.git/config`.
const BAD_PATH: [&str; 2] = ["error: invalid path '", ": File name too long"];

/// A checkout whose occupant is not trusted.
///
/// Only files that differ are rewritten, and the path never changes, so builds that go by times or
/// absolute paths redo just what they must. The occupant gets a `.git` to use as it likes, but
/// Whetstone's own git never reads it: that works from a control directory out of its reach.
#[derive(Clone, Debug)]
pub struct Mirror {
    dir: PathBuf,
    control: PathBuf,
}

impl Mirror {
    /// The mirror in `dir`. Both paths are absolute, and lead through no symlink.
    pub fn new(dir: PathBuf, control: PathBuf) -> Self {
        Self { dir, control }
    }

    /// Where the files are.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Whether it is there, and has been [`reset`](Self::reset).
    pub fn exists(&self) -> bool {
        is_real_dir(&self.dir) && self.index().exists()
    }

    /// Makes it hold exactly `commit`, and whatever is already in the `cache` directories.
    pub fn reset(&self, source: &Repository, commit: &Commit, cache: &[InnerPath]) -> Result<()> {
        let cache: Vec<_> = cache.iter().map(AsRef::as_ref).collect();
        self.fill(source, None, commit, &cache, &[])?;
        Ok(())
    }

    /// Commits its files, but for the caches, on top of the commit `base` that it was last reset to.
    pub fn snapshot(&self, source: &Repository, base: &Commit, message: &str) -> Result<Snapshot> {
        Ok(self.snapshot_within(source, base, message, None)?)
    }

    /// The same, but it stores nothing if there are more new files than `limits` allows.
    pub fn snapshot_within(
        &self,
        source: &Repository,
        base: &Commit,
        message: &str,
        limits: Option<&Gate>,
    ) -> Result<Snapshot, Fault> {
        let tree = self.tree(source, base, limits)?;
        Ok(source.snapshot_of(tree, std::slice::from_ref(base), message)?)
    }

    /// As [`Self::reset`], fetching submodules from `remote` and leaving the paths `kept` as they are.
    /// Gives the commit's files.
    pub fn fill(
        &self,
        source: &Repository,
        remote: Option<&Remote>,
        commit: &Commit,
        cache: &[&Path],
        kept: &[PathBuf],
    ) -> Result<Vec<Entry>, Fault> {
        let entries = source.entries(commit)?;
        self.make_dir()?;
        let endings = git_dir::line_endings(source)?;
        git_dir::write(&self.control, source, commit, cache, &endings, remote.is_none())?;
        if remote.is_some() {
            git_dir::link_lfs(&self.control, source)?;
        }
        self.clear_if_written_otherwise(&entries, &endings)?;
        if let Err(fault) = self.update(remote, commit, &entries, cache, kept) {
            self.clear()?;
            source.fetch_files(commit)?;
            if Error::from(fault).message.contains("filter lfs failed") {
                source.fetch_large_files(commit)?;
            }
            self.update(remote, commit, &entries, cache, kept)?;
        }
        git_dir::write_occupants(
            &self.dir.join(".git"),
            source,
            commit,
            cache,
            &endings,
            &self.index(),
        )?;

        for Entry { path, id, .. } in entries.iter().filter(|entry| entry.is_submodule) {
            let recorded = Commit::try_from(id.clone())?;
            let submodule = Submodule { of: source, outer: commit, path, commit: &recorded };
            let found = match remote {
                Some(remote) => submodule.fetched(remote)?.map(|(copy, from)| (copy, Some(from))),
                None => submodule.local()?.map(|copy| (copy, None)),
            };
            let inner = self.submodule(path);
            inner.make_dir()?;
            let Some((copy, remote)) = found else {
                inner.clear()?;
                continue;
            };
            let cache: Vec<_> =
                cache.iter().filter_map(|dir| dir.strip_prefix(path).ok()).collect();
            inner.fill(&copy, remote.as_ref(), &recorded, &cache, &[])?;
        }
        Ok(entries)
    }

    /// Gives its occupant a new `.git`, at the `commit` that it was last reset to.
    pub fn renew_git_dir(&self, source: &Repository, commit: &Commit) -> Result<()> {
        let (dir, rules) = (self.dir.join(".git"), "info/exclude");
        files::remove(&dir)?;
        let endings = git_dir::line_endings(source)?;
        git_dir::write_occupants(&dir, source, commit, &[], &endings, &self.index())?;
        files::write(&dir.join(rules), files::read(&self.control.join(rules))?.unwrap_or_default())
    }

    /// The same, with a copy of that one commit in place of the objects that it borrows.
    pub fn cut_off(&self, source: &Repository, commit: &Commit) -> Result<()> {
        self.renew_git_dir(source, commit)?;
        let dir = self.dir.join(".git");
        files::remove(&dir.join("packed-refs"))?;
        files::write(&dir.join("shallow"), format!("{commit}\n"))?;
        Git::at(&self.dir).text(["repack", "-a", "-d", "--quiet", "--window=0"])?;
        files::remove(&dir.join("objects/info/alternates"))
    }

    /// The commit's files that are no longer as it has them.
    pub fn altered(&self) -> Result<Vec<PathBuf>> {
        let asked = ["diff", "--name-only", "-z", "--no-ext-diff", "--ignore-submodules=all"];
        Ok(records(&self.git().bytes(asked, &[])?).map(path_of).collect())
    }

    /// Leaves `paths` out of its snapshots, and has its occupant's git ignore them, until the next reset.
    pub fn ignore(&self, paths: &[PathBuf]) -> Result<()> {
        for git_dir in
            [self.control.clone(), self.dir.join(".git")].iter().filter(|dir| is_real_dir(dir))
        {
            let file = git_dir.join("info/exclude");
            if files::resolve(&file) == file {
                let mut rules = files::read(&file)?.unwrap_or_default();
                rules.extend(paths.iter().flat_map(|path| git_dir::ignore_rule(path).into_bytes()));
                files::write(&file, rules)?;
            }
        }
        Ok(())
    }

    /// The topmost paths that are not the commit's, ignored or not.
    pub fn untracked_tops(&self) -> Result<Vec<PathBuf>> {
        let listed = self.git().bytes(["ls-files", "-z", "--others", "--directory"], &[])?;
        Ok(records(&listed).map(|name| path_of(name).components().collect()).collect())
    }

    /// The files that are not the commit's, but for those that the rules `ignored` leave out.
    pub fn untracked(&self, ignored: &[String]) -> Result<Vec<PathBuf>> {
        let rules = ignored.iter().map(|rule| format!("--exclude={rule}"));
        let asked = ["ls-files", "-z", "--others"].map(str::to_owned).into_iter().chain(rules);
        Ok(records(&self.git().bytes(asked, &[])?).map(path_of).collect())
    }

    /// Attributes and settings decide how files are written, and git would not rewrite those it has.
    fn clear_if_written_otherwise(&self, entries: &[Entry], line_endings: &str) -> Result<()> {
        let attributes = entries.iter().filter(|entry| entry.path.ends_with(".gitattributes"));
        let attributes = attributes.map(|entry| format!("{} {}\n", entry.id, entry.path.display()));
        let rules = attributes.collect::<String>() + line_endings;
        let stamp = self.control.join("attributes");
        if files::read(&stamp)?.as_deref() != Some(rules.as_bytes()) {
            self.clear()?;
            files::write(&stamp, rules)?;
        }
        Ok(())
    }

    fn update(
        &self,
        remote: Option<&Remote>,
        commit: &Commit,
        entries: &[Entry],
        cache: &[&Path],
        kept: &[PathBuf],
    ) -> Result<(), Fault> {
        sweep::sweep(&self.dir, &Wanted::new(entries, cache, kept)).cannot("clean", &self.dir)?;
        // One process at a time resets a mirror, so a lock can only be a dead one's.
        files::remove(&self.control.join("index.lock"))?;
        // Git LFS downloads from there. The URL may have a password, so it goes in no file.
        let origin = remote.map(|_| "--config-env=remote.origin.url=ORIGIN");
        let git = self.git().with_env("ORIGIN", remote.map_or("", |remote| &remote.url));
        match git.text(origin.into_iter().chain(["read-tree", "--reset", "-u", commit.as_str()])) {
            Ok(_) => Ok(()),
            Err(error) if BAD_PATH.iter().any(|words| error.message.contains(words)) => {
                Err(Fault::Change(error))
            }
            Err(error) => Err(Fault::Machine(error)),
        }
    }

    fn tree(
        &self,
        source: &Repository,
        base: &Commit,
        limits: Option<&Gate>,
    ) -> Result<Tree, Fault> {
        let git = self.git().with_env("GIT_OBJECT_DIRECTORY", source.git_dir().join("objects"));
        let tree =
            write_tree(git, &self.dir, &self.index(), Some(base), limits, |path, recorded| {
                let inner = self.submodule(path);
                if !inner.exists() {
                    return Ok(recorded);
                }
                let submodule = Submodule { of: source, outer: base, path, commit: &recorded };
                // A team's clone has no copy of its own, but the one that was fetched to fill this.
                let copy =
                    submodule.local()?.map_or_else(|| git_dir::source(&inner.control), Ok)?;
                let tree = inner.tree(&copy, &recorded, limits)?;
                Ok(copy.submodule_snapshot(&tree, &recorded)?)
            })?;
        Ok(filters::apply_missed(source, &self.git(), tree)?)
    }

    fn make_dir(&self) -> Result<()> {
        let parent = self.dir.parent().unwrap_or(&self.dir);
        if files::resolve(parent) != parent {
            let message = format!("{} leads through a symlink. Remove it.", parent.display());
            return Err(Error::new(Code::IoError, message));
        }
        if !is_real_dir(&self.dir) {
            files::remove(&self.dir)?;
        }
        fs::create_dir_all(&self.dir).cannot("create", &self.dir)
    }

    fn clear(&self) -> Result<()> {
        files::remove(&self.index())?;
        sweep::sweep(&self.dir, &Wanted::default()).cannot("clean", &self.dir)
    }

    fn submodule(&self, path: &Path) -> Self {
        let name = Digest::of(path.as_os_str().as_bytes());
        Self::new(self.dir.join(path), self.control.join("submodules").join(name.hex()))
    }

    fn index(&self) -> PathBuf {
        self.control.join("index")
    }

    fn git(&self) -> Git {
        Git::at(&self.dir).with_env("GIT_DIR", &self.control).with_env("GIT_WORK_TREE", &self.dir)
    }
}
