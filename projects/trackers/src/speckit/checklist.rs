//! The tasks of one feature, in the order of its file.

use std::collections::HashMap;
use std::ops::Range;

use crate::task::ForeignTask;

/// The pattern of a task's id, such as `T001` or `T003-MIN`.
pub const ID: &str = r"T-?\d+[a-z]?(?:\.\d+)*(?:-[A-SU-Z][A-Z0-9]*|-T[A-Z]+)*";

pub struct Checklist {
    pub entries: Vec<Entry>,
    places: HashMap<String, usize>,
}

impl Checklist {
    pub fn of(entries: Vec<Entry>) -> Self {
        // Of two tasks with one id, the first is the one that others mean.
        let places = entries.iter().enumerate().rev().map(|(at, it)| (it.task.id.clone(), at));
        Self { places: places.collect(), entries }
    }

    pub fn place_of(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }
}

/// A task, with its place in the list.
pub struct Entry {
    pub task: ForeignTask,
    pub is_parallel: bool,
    /// The headings above it.
    pub section: String,
    pub range: Range<usize>,
}
