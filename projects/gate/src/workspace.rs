//! The folder in which an agent works: for a task's isolated claim, a team's shift or a run of the loop.
//!
//! It is filled, snapshotted and put away in the same way for all three. They differ only in where
//! it lies, and in where they keep the work that they take from it.

mod not_work;

use std::fs;
use std::path::{Path, PathBuf};

use whetstone_core::files::{self, Lock};
use whetstone_core::settings::Gate;
use whetstone_core::{Code, Context, Error, Fault, Result, State, Workspace};
use whetstone_repo::{Commit, Mirror, Repository, Snapshot};

use crate::checkout::{Checkout, SETTING_UP};
use crate::judge::Judge;
use crate::pace::with_progress;
use crate::slot::Slot;
use crate::watcher::Watcher;
use not_work::NotWork;

/// An agent's private checkout.
#[derive(Clone, Debug)]
pub struct AgentWorkspace {
    dir: PathBuf,
    /// What Whetstone notes about it, where the agent cannot write.
    records: PathBuf,
}

/// Work that an agent is to go on from.
#[derive(Clone, Copy)]
pub struct EarlierWork<'a> {
    /// Its commit.
    pub commit: &'a Commit,
    /// Whether all of the work is in that one commit, as it is in a snapshot of a workspace.
    pub is_snapshot: bool,
}

impl AgentWorkspace {
    /// The workspace in `dir`, which need not exist yet.
    pub fn new(dir: PathBuf, records: PathBuf) -> Self {
        Self { dir, records }
    }

    /// The folder that holds the workspaces of shifts.
    pub fn folder_for_shifts(state: &State) -> PathBuf {
        files::resolve(&state.workspaces_dir())
    }

    /// The folder inside the user's checkout that holds the others. An agent's own sandbox lets it
    /// write there. Test runners look there too, so a workspace stays only while it is in use.
    pub fn folder_in(checkout: &Workspace) -> PathBuf {
        files::resolve(&checkout.root().join(".whetstone")).join("work")
    }

    /// Makes that folder, with a rule that has git ignore it.
    pub fn make_folder_in(checkout: &Workspace) -> Result<()> {
        let folder = Self::folder_in(checkout);
        if folder.is_symlink() {
            let message =
                format!("{} is a symlink, and must be a folder. Remove it.", folder.display());
            return Err(Error::new(Code::IoError, message));
        }
        files::create_ignored_dir(&folder)
    }

    /// Where the agent works.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Whether it is there and has been filled, so that its files are somebody's work.
    pub fn exists(&self) -> bool {
        self.mirror().exists() && !self.unowned_mark().exists()
    }

    /// Makes it hold exactly `commit`, and whatever is in the gate's cache folders already.
    pub fn reset(&self, repository: &Repository, commit: &Commit, gate: &Gate) -> Result<()> {
        self.disown()?;
        self.mirror().reset(repository, commit, &gate.cache)?;
        files::remove(&self.not_work_record())?;
        files::remove(&self.unowned_mark())
    }

    /// Makes it hold `base` with the earlier `work` merged in, and runs the gate's `setup` in it.
    /// `note_base` runs before its files count as work. Gives what the agent should know.
    pub fn fill(
        &self,
        judge: &Judge,
        (base, work): (&Commit, Option<EarlierWork<'_>>),
        watcher: Watcher<'_>,
        note_base: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<String>> {
        let (repository, gate) = (judge.repository(), &judge.frozen().gate);
        let (mut start, mut warnings) = (base.clone(), Vec::new());
        if let Some(EarlierWork { commit: work, is_snapshot }) = work {
            // What a snapshot was made on may have been taken off the branch, and must not come back.
            let made_on = repository.git().resolve(&format!("{work}^"))?.filter(|_| is_snapshot);
            let (tree, conflicts) = repository.merge_with_markers(made_on.as_ref(), base, work)?;
            start = repository.commit(&tree, std::slice::from_ref(base), "The work so far")?;
            let warn = |paths: Vec<String>| {
                format!("These files have conflict markers to resolve: {}.", paths.join(", "))
            };
            warnings.extend(conflicts.map(warn));
        }

        let slot = Slot::for_tree(&self.records, &self.dir)?;
        self.disown()?;
        let mut checkout = Checkout::new(judge, slot, &start, false);
        checkout.reset(&start)?;
        if checkout.needs_setup() {
            let failure =
                with_progress(watcher, SETTING_UP, None, || checkout.set_up(watcher.cancel))?;
            warnings.extend(failure.map(|failure| failure.outcome.explanation()));
        }

        NotWork::find(&self.mirror(), repository, &start, gate)?.store(&self.not_work_record())?;
        note_base()?;
        files::remove(&self.unowned_mark())?;
        Ok(warnings)
    }

    /// Removes what the `setup` of `commit` has written for an agent's program to obey: in `.git`, and
    /// at each path that `steers` one.
    pub fn distrust_setup(
        &self,
        repository: &Repository,
        commit: &Commit,
        steers: fn(&Path) -> bool,
    ) -> Result<()> {
        let mirror = self.mirror();
        for path in
            mirror.altered()?.into_iter().chain(mirror.untracked_tops()?).filter(|it| steers(it))
        {
            let file = self.dir.join(path);
            // A folder above it may have become a link.
            if file.parent().is_some_and(|folder| files::resolve(folder).starts_with(&self.dir)) {
                files::remove(&file)?;
            }
        }
        mirror.renew_git_dir(repository, commit)
    }

    /// Leaves it a `.git` that holds `commit`, and leads to no other.
    pub fn cut_off(&self, repository: &Repository, commit: &Commit) -> Result<()> {
        self.mirror().cut_off(repository, commit)
    }

    /// Commits its files on top of `base` as a candidate, unless they are over the gate's limits.
    pub fn snapshot(
        &self,
        repository: &Repository,
        base: &Commit,
        message: &str,
        gate: &Gate,
    ) -> Result<Snapshot, Fault> {
        let whole = self.mirror().snapshot_within(repository, base, message, Some(gate))?;
        Ok(NotWork::load(&self.not_work_record())?.remove_from(
            whole,
            repository,
            (base, message),
        )?)
    }

    /// Commits whatever differs from `base`, however large, so that it can be kept before the folder goes.
    pub fn unsaved_work(
        &self,
        repository: &Repository,
        base: &Commit,
        message: &str,
    ) -> Result<Option<Commit>> {
        if !self.exists() {
            return Ok(None);
        }
        let whole = self.mirror().snapshot(repository, base, message)?;
        let not_work = NotWork::load(&self.not_work_record())?;
        let work = not_work.remove_from(whole, repository, (base, message))?.commit;
        Ok(Some(work).filter(|work| work != base))
    }

    /// Says that its files are nobody's work, until it is filled again.
    pub fn disown(&self) -> Result<()> {
        files::write_durably(&self.unowned_mark(), "")
    }

    /// Keeps it from being filled while the lock is held. `None` if that is going on now.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.records.with_extension("lock"))
    }

    /// Moves it to the place `spare`, which keeps its builds warm for a later one. False, with
    /// nothing changed, if that place is taken or on another file system.
    pub fn park(&self, spare: &Self) -> Result<bool> {
        if rename(&self.dir, &spare.dir).is_err() {
            return Ok(false);
        }
        rename(&self.records, &spare.records).map(|()| true)
    }

    /// Moves the parked workspace `spare` here. If its files cannot be moved, they are made anew.
    pub fn take_over(&self, spare: &Self) -> Result<()> {
        rename(&spare.records, &self.records)?;
        rename(&spare.dir, &self.dir).or_else(|_| files::remove(&spare.dir))
    }

    /// Deletes its files. The caller has kept the work in them.
    pub fn remove(&self) -> Result<()> {
        self.disown()?;
        files::remove(&self.dir)
    }

    fn not_work_record(&self) -> PathBuf {
        self.records.join("not-work.json")
    }

    fn unowned_mark(&self) -> PathBuf {
        self.records.join("unowned")
    }

    fn mirror(&self) -> Mirror {
        Slot::mirror_of(&self.dir, &self.records)
    }
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    let parent = to.parent().unwrap_or(to);
    fs::create_dir_all(parent).and_then(|()| fs::rename(from, to)).cannot("move", from)
}
