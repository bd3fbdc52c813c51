//! Which state of a task its page shows.

use whetstone_tasks::history::{History, Version};
use whetstone_tasks::records::{Attempt, Execution};

use crate::address::{Address, TaskPage};
use crate::visit::Visit;

/// A task at one version of its contract, with a candidate that was judged against that version.
pub struct View<'a> {
    pub visit: &'a Visit,
    pub history: &'a History,
    pub version: &'a Version,
    pub submitted: Option<(&'a Execution, &'a Attempt)>,
}

impl View<'_> {
    pub fn is_present(&self) -> bool {
        let task = &self.history.task;
        self.version.contract.version == task.version
            && self.submitted.is_none_or(|(_, attempt)| attempt.number == task.attempts)
    }

    pub fn address(&self, version: Option<u32>, attempt: Option<u32>) -> String {
        TaskPage { id: self.history.task.id.clone(), version, attempt }.href()
    }
}
