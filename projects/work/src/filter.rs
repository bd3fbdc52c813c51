//! Which tasks a shift is for.

use whetstone_tasks::TaskId;

/// The default covers every task.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskFilter {
    /// If not empty, the only tasks to take, in the order to take them in.
    pub named: Vec<TaskId>,
    pub label: Option<String>,
}

impl TaskFilter {
    pub fn covers(&self, id: &TaskId, labels: &[String]) -> bool {
        (self.named.is_empty() || self.named.contains(id))
            && self.label.as_ref().is_none_or(|label| labels.contains(label))
    }
}
