//! The trackers that can be read, and the tasks of one file.

use crate::backlog;
use crate::task::ForeignTask;

/// The tasks of one file.
pub struct TaskFile {
    pub(crate) format: Format,
    /// Relative to the workspace, if the file is in it.
    pub(crate) path: String,
    pub(crate) tasks: Vec<ForeignTask>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Backlog,
    Beads,
    TaskMaster,
    SpecKit,
}

impl Format {
    /// `id` with the tracker's name in front. These names are stored, so they must not change.
    pub fn qualify(self, id: &str) -> String {
        match self {
            Self::Backlog => format!("backlog:{}", backlog::normal_id(id)),
            Self::Beads => format!("beads:{id}"),
            Self::TaskMaster => format!("taskmaster:{id}"),
            Self::SpecKit => format!("speckit:{id}"),
        }
    }

    /// Whether the tracker holds back a task that depends on one that does not exist.
    pub fn waits_for_missing_tasks(self) -> bool {
        match self {
            Self::Backlog | Self::TaskMaster => true,
            Self::Beads | Self::SpecKit => false,
        }
    }
}
