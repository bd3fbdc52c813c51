//! What the commands in one folder are given: their sandbox, their caches and the gate's variables.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use whetstone_core::Result;
use whetstone_core::settings::Gate;
use whetstone_exec::sandbox::{Caches, Jail, Loopback, Purpose, Reach};

use crate::judge::Judge;
use crate::slot::Slot;

/// The surroundings of a checkout, or of an agent's workspace.
#[derive(Debug)]
pub struct Environment<'a> {
    pub(crate) judge: &'a Judge,
    dir: PathBuf,
    /// `None` gives each program a new one.
    home: Option<PathBuf>,
    caches: Caches,
    /// Whether its commands see sealed data, so that nothing of their output may be kept.
    pub(crate) is_sealed: bool,
    /// Whether they can read the repository's objects, and so every commit.
    sees_objects: bool,
}

impl<'a> Environment<'a> {
    pub(crate) fn of_slot(judge: &'a Judge, slot: &Slot, is_sealed: bool) -> Self {
        let caches = Caches { own: slot.caches(), shared: Some(judge.state.packages_dir()) };
        Self {
            judge,
            dir: slot.tree.clone(),
            home: Some(slot.home_dir()),
            caches,
            is_sealed,
            sees_objects: true,
        }
    }

    /// For an agent in `dir`, whose tools keep their caches in `caches`. No check reads those. An
    /// agent that cannot download gets to read what the gate's `setup` has.
    pub fn of_agent(judge: &'a Judge, dir: &Path, caches: PathBuf, has_network: bool) -> Self {
        let shared = (!has_network).then(|| judge.state.packages_dir());
        let caches = Caches { own: caches, shared };
        Self {
            judge,
            dir: dir.to_owned(),
            home: None,
            caches,
            is_sealed: false,
            sees_objects: true,
        }
    }

    /// The same, for an agent that must see no commit but its own.
    pub fn without_objects(self) -> Self {
        Self { sees_objects: false, ..self }
    }

    /// Where its commands run.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Its tools' caches.
    pub fn caches(&self) -> &Caches {
        &self.caches
    }

    /// The sandbox that `reach` asks for, with the folders that all programs here are given.
    pub fn jail(&self, reach: Reach<'_>) -> Result<Jail> {
        let (judge, user) = (self.judge, self.judge.user_trees()?);
        let submodules = judge.remote.iter().map(|remote| remote.store.clone());
        let objects = user.objects.iter().filter(|_| self.sees_objects);
        let readable = objects.chain(reach.readable).cloned().chain(submodules);
        let reach = Reach {
            home: self.home.as_deref(),
            caches: Some(&self.caches),
            readable: &readable.collect::<Vec<_>>(),
            hidden: &user.tops,
            tool_folders: &user.tool_folders,
            // Setup could leave the data in the caches that all checkouts share.
            sealed: self.is_sealed && reach.purpose != Purpose::Setup,
            ..reach
        };
        Jail::new(&judge.workspace, &judge.frozen.sandbox, reach)
    }

    /// The variables of `gate.env`.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.gate().env.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// `script`, to be run by the shell at the top of the folder.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.arg("-c").arg(script).current_dir(&self.dir);
        command.envs(self.variables()).env("PWD", &self.dir);
        command
    }

    pub(crate) fn gate(&self) -> &'a Gate {
        &self.judge.frozen.gate
    }

    pub(crate) fn new_loopback(&self) -> Result<Arc<Loopback>> {
        Loopback::new(&self.judge.workspace, &self.judge.frozen.sandbox)
    }
}
