//! Where agents' workspaces wait for their next task, with their setup and their builds warm.

use std::fs;
use std::path::{Path, PathBuf};

use whetstone_core::Result;

use crate::workspace::AgentWorkspace;

/// No more are ever made than were in use at once, so this only bounds the disk that they take.
const ROOM_FOR_SHIFTS: usize = 64;

/// A folder of workspaces that hold nobody's work. The caller keeps two processes from using it at once.
pub struct Parking {
    /// On the file system of the workspaces, since parking is a rename.
    pub trees: PathBuf,
    /// Holds what Whetstone notes about each.
    pub records: PathBuf,
    /// How many are kept.
    pub room: usize,
}

impl Parking {
    /// For the workspaces of shifts, which lie in `folder` under the names that they are parked by.
    pub fn for_shifts(folder: &Path, records: PathBuf) -> Self {
        Self { trees: folder.join("parked"), records, room: ROOM_FOR_SHIFTS }
    }

    /// A name that no workspace has had.
    pub fn new_name() -> String {
        format!("job-{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
    }

    /// Keeps `workspace` as `name`, or deletes its files if there is no room. Its work has been saved.
    pub fn put(&self, workspace: &AgentWorkspace, name: &str) -> Result<()> {
        workspace.disown()?;
        if self.names().len() >= self.room || !workspace.park(&self.place(name))? {
            workspace.remove()?;
        }
        Ok(())
    }

    /// The name of one that waits here.
    pub fn next(&self) -> Option<String> {
        self.names().pop()
    }

    /// Moves the one called `name` to the place of `workspace`. Its setup holds only if that is the
    /// path which it had before, since tools write their own path into what they install.
    pub fn take(&self, name: &str, workspace: &AgentWorkspace) -> Result<()> {
        workspace.take_over(&self.place(name))
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.records).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().display().to_string()).collect()
    }

    fn place(&self, name: &str) -> AgentWorkspace {
        AgentWorkspace::new(self.trees.join(name), self.records.join(name))
    }
}
