//! The landing branch at the start of a shift: making it, and keeping it up with its source.

use std::collections::BTreeMap;
use std::path::PathBuf;

use whetstone_core::{Caller, Code, Error, Result, Workspace, files};
use whetstone_gate::{Judge, Watcher};
use whetstone_repo::{Commit, Git, Repository};
use whetstone_tasks::landing;

use crate::journal;

/// A branch under this prefix is Whetstone's to reset, whoever made it.
pub const OWN_PREFIX: &str = "whetstone/";

/// Refuses what is no branch's name, or is the loop's.
pub fn check_name(repository: &Repository, name: &str) -> Result<()> {
    let is_valid =
        repository.git().ask(["check-ref-format", &format!("refs/heads/{name}")])?.is_some();
    if is_valid && !name.starts_with('-') && name != "HEAD" && name != whetstone_evolve::BRANCH {
        return Ok(());
    }
    Err(Error::invalid_arguments(format!("--onto: tasks cannot land on a branch named {name:?}.")))
}

/// A landing branch in this clone.
pub struct Branch<'a> {
    pub judge: &'a Judge,
    pub workspace: &'a Workspace,
    pub name: &'a str,
}

impl Branch<'_> {
    /// Refuses a name that no task could land on.
    pub fn check(&self) -> Result<()> {
        let name = self.name;
        check_name(self.repository(), name)?;
        if self.repository().is_checked_out(name)? {
            return Err(Error::invalid_arguments(format!(
                "--onto: {name} is checked out, and a shift never changes a checkout. Switch to \
                 another branch there, or choose another with --onto."
            )));
        }
        Git::at(self.workspace.root()).head().map(drop)
    }

    /// Gives the tip that tasks start from. While another shift is at work, the branch keeps its history.
    pub fn prepare(&self, caller: &Caller, is_alone: bool) -> Result<Commit> {
        let _lock = landing::lock(&self.workspace.state()?, self.name)?;
        let (git, here) = (self.repository().git(), Git::at(self.workspace.root()));
        let Some(tip) = git.resolve(&self.reference())? else {
            let head = here.head()?;
            self.remember_source(here.branch()?)?;
            self.move_from(None, &head)?;
            return Ok(head);
        };
        let mut source = self.sources()?.remove(self.name);
        if source.is_none() && self.name.starts_with(OWN_PREFIX) {
            source = here.branch()?;
            self.remember_source(source.clone())?;
        }
        let Some(source) = source else { return Ok(tip) };
        let Some(ahead) = git.resolve(&format!("refs/heads/{source}"))? else { return Ok(tip) };
        if self.repository().is_ancestor(&ahead, &tip)? {
            return Ok(tip);
        }
        let is_merged = || Ok::<_, Error>(!self.repository().would_change(&ahead, &tip)?);
        if self.repository().is_ancestor(&tip, &ahead)? || (is_alone && is_merged()?) {
            self.move_from(Some(&tip), &ahead)?;
            return Ok(ahead);
        }
        let merge = self.merge(caller, &source, [&tip, &ahead])?;
        self.move_from(Some(&tip), &merge)?;
        Ok(merge)
    }

    fn merge(&self, caller: &Caller, source: &str, commits: [&Commit; 2]) -> Result<Commit> {
        let name = self.name;
        let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
        let message = format!("Merge {source} into {name}");
        let merged = landing::judged_merge(self.judge, commits, &message, watcher);
        merged.map_err(|landing::NotLanded { error, .. }| match error.code {
            Code::MergeConflict | Code::MergeFailed => Error::new(
                error.code,
                format!(
                    "cannot merge the new commits of {source} into {name}: {}\nMerge {name} into \
                     {source} yourself, and start the shift again.",
                    error.message
                ),
            ),
            _ => error,
        })
    }

    /// Moves the branch, unless it is no longer at `old`.
    fn move_from(&self, old: Option<&Commit>, new: &Commit) -> Result<()> {
        if self.repository().advance(self.name, old, new, "whetstone: begin a shift")? {
            return Ok(());
        }
        let message = format!("{} was moved while the shift began. Start it again.", self.name);
        Err(Error::new(Code::InvalidState, message))
    }

    fn repository(&self) -> &Repository {
        self.judge.repository()
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// The branch that each landing branch was started from.
    fn sources(&self) -> Result<BTreeMap<String, String>> {
        let bytes = files::read(&self.sources_file()?)?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    fn remember_source(&self, source: Option<String>) -> Result<()> {
        let mut sources = self.sources()?;
        sources.remove(self.name);
        sources.extend(source.map(|source| (self.name.to_owned(), source)));
        files::write_durably(
            &self.sources_file()?,
            serde_json::to_vec(&sources).map_err(Error::internal)?,
        )
    }

    fn sources_file(&self) -> Result<PathBuf> {
        Ok(journal::home(&self.workspace.state()?).join("sources.json"))
    }
}
