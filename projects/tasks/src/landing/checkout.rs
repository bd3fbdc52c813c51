//! Moving the branch that a person has checked out: the one time that Whetstone touches their files.
//!
//! A journal is written before the first file and removed after the record, so the next landing can
//! finish one that was cut short.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Digest, Error, Result, State, files, text};
use whetstone_repo::{Commit, FileChange, Git, Object, Repository, index_info};

use crate::model::history::History;
use crate::model::ids::TaskId;
use crate::model::records::Landed;

pub struct UserCheckout {
    top: PathBuf,
    git: Git,
    repository: Repository,
    journal: PathBuf,
    pub branch: Option<String>,
}

/// A landing that has begun.
#[derive(Serialize, Deserialize)]
struct Journal {
    task: TaskId,
    from: Commit,
    landed: Landed,
    /// The ids of the task's own versions of files, which may be overwritten.
    own_versions: Vec<String>,
    /// The paths that held later work when it began, which stay as they are.
    later_work: Vec<String>,
}

/// A path that the merge changes.
struct Incoming {
    change: FileChange,
    /// What is on the disk, unless that is as `HEAD` has it.
    edited: Option<Option<Object>>,
}

impl UserCheckout {
    pub fn at(dir: &Path, state: &State) -> Result<Self> {
        let top = top_of(dir).to_owned();
        let name = Digest::of(top.as_os_str().as_bytes());
        let journal = state.dir().join("landing").join(format!("{}.json", &name.hex()[..32]));
        let (git, repository) = (Git::at(&top), Repository::open(&top)?);
        Ok(Self { branch: git.branch()?, top, git, repository, journal })
    }

    pub fn head(&self) -> Result<Commit> {
        self.git.head()
    }

    /// Brings the files, the index and `HEAD` from `from` to where the task has `landed`. False,
    /// with nothing changed, if `HEAD` is no longer at `from`.
    pub fn advance(
        &self,
        history: &History,
        from: &Commit,
        landed: &Landed,
        warnings: &mut Vec<String>,
    ) -> Result<bool> {
        if self.head()? != *from || self.git.branch()? != self.branch {
            return Ok(false);
        }
        if self.git.resolve("MERGE_HEAD")?.is_some() {
            return Err(Error::new(
                Code::UncommittedChanges,
                "a git merge is in progress in this checkout. Finish or abort it first.",
            ));
        }
        let incoming = self.incoming(from, &landed.commit)?;
        let own_versions = self.own_versions(history, from, &incoming)?;
        let (stage, undo) = self.plan_staging(history, &incoming, &own_versions)?;
        let is_later_work = |it: &&Incoming| {
            let is_own = |file: &Option<Object>| {
                *file == it.change.new
                    || file.as_ref().is_some_and(|it| own_versions.contains(&it.id))
            };
            it.edited.as_ref().is_some_and(|file| !is_own(file))
        };
        let later_work = incoming
            .iter()
            .filter(is_later_work)
            .map(|it| it.change.path.display().to_string())
            .collect();
        let journal = Journal {
            task: history.task.id.clone(),
            from: from.clone(),
            landed: landed.clone(),
            own_versions,
            later_work,
        };
        files::write_durably(
            &self.journal,
            serde_json::to_vec(&journal).map_err(Error::internal)?,
        )?;

        // Git refuses to merge over a changed file, even one that has the very change, unless the
        // index has it too. So those are staged first.
        self.set_index(from, &stage)?;
        self.git.run(["update-index", "-q", "--ignore-submodules", "--refresh"]).capture()?;
        let merge = ["-m", "-u", "--no-recurse-submodules", from.as_str(), landed.commit.as_str()];
        if let Err(refusal) = self.git.text(["read-tree", "--dry-run"].into_iter().chain(merge)) {
            self.set_index(from, &undo)?;
            self.forget_journal()?;
            return Err(refusal);
        }
        let unfinished = |error: Error| {
            let message = format!(
                "{error}\nThe landing is only half done. Fix that error, then run the same command to finish it."
            );
            Error { message, ..error }
        };
        self.git.text(["read-tree"].into_iter().chain(merge)).map_err(unfinished)?;
        let edited: Vec<_> = incoming.into_iter().filter(|it| it.edited.is_some()).collect();
        self.finish(&journal, &edited, warnings).map_err(unfinished)?;
        Ok(true)
    }

    /// Finishes a landing that was cut short, if there is one, and gives what to record of it.
    pub fn recover(&self, warnings: &mut Vec<String>) -> Result<Option<(TaskId, Landed)>> {
        let Some(bytes) = files::read(&self.journal)? else { return Ok(None) };
        let journal: Journal = serde_json::from_slice(&bytes).map_err(Error::internal)?;
        let (head, to) = (self.head()?, &journal.landed.commit);
        if head == journal.from && self.branch == journal.landed.branch {
            let incoming = self.incoming(&head, to)?;
            let wanted: Vec<_> = incoming
                .iter()
                .map(|it| (it.change.path.as_path(), it.change.new.clone()))
                .collect();
            self.set_index(&head, &wanted)?;
            self.finish(&journal, &incoming, warnings)?;
        } else if self.repository.is_ancestor(to, &head) != Ok(true) {
            let task = journal.task;
            warnings.push(format!("An earlier landing of {task} was interrupted, and HEAD has moved since. Check `git status` for files that it left."));
            return Ok(None);
        }
        Ok(Some((journal.task, journal.landed)))
    }

    pub fn forget_journal(&self) -> Result<()> {
        files::remove(&self.journal)
    }

    /// With the index as it should be, writes those of `paths` that hold nobody's work, and moves `HEAD`.
    fn finish(
        &self,
        journal: &Journal,
        paths: &[Incoming],
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let (mut written, mut kept) = (Vec::new(), Vec::new());
        for Incoming { change, edited } in
            paths.iter().filter(|it| it.edited.as_ref() != Some(&it.change.new))
        {
            let on_disk = edited.as_ref().and_then(Option::as_ref);
            let is_spare = match on_disk {
                _ if journal.later_work.contains(&change.path.display().to_string()) => false,
                Some(file) => {
                    journal.own_versions.contains(&file.id) || self.is_half_written(file, change)?
                }
                None => true,
            };
            match (is_spare, &change.new) {
                (false, _) => kept.push(change.path.display().to_string()),
                (true, Some(_)) => {
                    written.extend([change.path.as_os_str().as_bytes(), b"\0"].concat())
                }
                (true, None) if self.top.join(&change.path).is_dir() => {}
                (true, None) => files::remove(&self.top.join(&change.path))?,
            }
        }
        if !written.is_empty() {
            self.git.bytes(["checkout-index", "--force", "--index", "-z", "--stdin"], &written)?;
        }
        let (from, to) = (journal.from.as_str(), journal.landed.commit.as_str());
        self.git.text(["update-ref", "ORIG_HEAD", from])?;
        self.git.text([
            "update-ref",
            "-m",
            &format!("whetstone: land {}", journal.task),
            "HEAD",
            to,
            from,
        ])?;
        if !kept.is_empty() {
            warnings.push(format!(
                "These files differ from what has landed, and were left as they are: {}. Look at `git diff` \
                 before you commit them, or they may undo it.",
                text::clip(&kept.join(", "), 1_000)
            ));
        }
        Ok(())
    }

    fn is_half_written(&self, on_disk: &Object, change: &FileChange) -> Result<bool> {
        let Some(wanted) = &change.new else { return Ok(false) };
        Ok(self.repository.read_file(wanted)?.starts_with(&self.repository.read_file(on_disk)?))
    }

    fn incoming(&self, head: &Commit, to: &Commit) -> Result<Vec<Incoming>> {
        let on_disk = whetstone_repo::snapshot(&self.top, "Snapshot", None)?.commit;
        let mut edited: HashMap<_, _> = self
            .repository
            .file_changes(head, &on_disk)?
            .into_iter()
            .map(|it| (it.path, it.new))
            .collect();
        let changes = self.repository.file_changes(head, to)?.into_iter();
        Ok(changes.map(|change| Incoming { edited: edited.remove(&change.path), change }).collect())
    }

    /// What the task's attempts had at the paths that differ on the disk. Each is kept under a ref.
    fn own_versions(
        &self,
        history: &History,
        head: &Commit,
        incoming: &[Incoming],
    ) -> Result<Vec<String>> {
        let mut versions = Vec::new();
        let differs =
            |it: &&Incoming| it.edited.as_ref().is_some_and(|file| *file != it.change.new);
        let differing: Vec<_> = incoming.iter().filter(differs).map(|it| &it.change.path).collect();
        for attempt in history.attempts.iter().filter(|_| !differing.is_empty()) {
            let changes =
                self.repository.file_changes(head, &attempt.candidate).unwrap_or_default();
            let own = changes.into_iter().filter(|change| differing.contains(&&change.path));
            versions.extend(own.filter_map(|change| Some(change.new?.id)));
        }
        Ok(versions)
    }

    /// What to put in the index for the files that hold the task's work, and what would undo that.
    /// Refuses if any other work is in the way.
    fn plan_staging<'a>(
        &self,
        history: &History,
        incoming: &'a [Incoming],
        own_versions: &[String],
    ) -> Result<(Entries<'a>, Entries<'a>)> {
        let listed = self
            .git
            .bytes(["diff-index", "--cached", "--raw", "-z", "--no-renames", "HEAD"], &[])?;
        let staged: HashMap<_, _> =
            FileChange::parse_all(&listed)?.into_iter().map(|it| (it.path, it.new)).collect();
        // If the candidate was taken from these files, what they hold besides is later work on top of it.
        let was_taken_here = history.accepted().is_some_and(|(execution, attempt)| {
            let site = execution.site.as_ref().filter(|_| !execution.is_isolated);
            attempt.snapshot && site.is_some_and(|site| top_of(&site.worktree) == self.top)
        });
        let (mut stage, mut undo, mut in_the_way) = (Vec::new(), Vec::new(), Vec::new());
        for Incoming { change, edited } in incoming {
            let path = change.path.as_path();
            let Some(on_disk) = edited else {
                let is_ignored_file = change.old.is_none()
                    && self.top.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
                in_the_way.extend(is_ignored_file.then(|| path.display().to_string()));
                continue;
            };
            let is_tasks = *on_disk == change.new
                || on_disk.as_ref().is_some_and(|it| own_versions.contains(&it.id));
            let index_is_spare =
                staged.get(path).is_none_or(|it| *it == change.new || it == on_disk);
            if index_is_spare && (is_tasks || was_taken_here) {
                stage.push((path, change.new.clone()));
                undo.push((path, staged.get(path).unwrap_or(&change.old).clone()));
            } else {
                in_the_way.push(path.display().to_string());
            }
        }
        if in_the_way.is_empty() {
            return Ok((stage, undo));
        }
        let paths = text::clip(&in_the_way.join(", "), 1_000);
        let message =
            format!("the merge would overwrite your changes to {paths}. Commit them first.");
        Err(Error::new(Code::UncommittedChanges, message))
    }

    fn set_index(&self, like: &Commit, entries: &[(&Path, Option<Object>)]) -> Result<()> {
        self.git
            .bytes(["update-index", "--replace", "-z", "--index-info"], &index_info(like, entries))
            .map(drop)
    }
}

fn top_of(dir: &Path) -> &Path {
    dir.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(dir)
}

/// Paths, each with what the index is to have there.
type Entries<'a> = Vec<(&'a Path, Option<Object>)>;
