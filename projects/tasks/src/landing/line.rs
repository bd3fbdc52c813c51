//! The order in which candidates are to land on one branch. Nothing here reads or runs anything.
//!
//! Each is judged on the tree that the branch will have once those ahead of it have landed. When one
//! of those turns out not to land, that forecast is wrong, and all behind it are put out of the line.

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use whetstone_repo::Tree;

use crate::model::ids::TaskId;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Line {
    entries: Vec<Entry>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Tells this stay in the line from every other.
    pub seat: String,
    pub task: TaskId,
    /// What the branch is to have after it. `None` if it has failed or cannot be merged. It then
    /// stays only to learn whether those ahead land, since otherwise they may be the cause.
    pub tree: Option<Tree>,
}

/// Where a seat is.
#[derive(Debug, PartialEq, Eq)]
pub enum Standing<'a> {
    /// All that it was merged with has landed.
    Front,
    /// It waits for this one, among others.
    Behind(&'a Entry),
    /// Something that it was merged with will not land.
    Out,
}

impl Line {
    /// Those that are expected to land, the first first.
    pub fn hopefuls(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.tree.is_some())
    }

    pub fn seats(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.seat.clone()).collect()
    }

    /// `entry` has been merged with all the [hopefuls](Self::hopefuls).
    pub fn join(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    pub fn standing(&self, seat: &str) -> Standing<'_> {
        let Some(place) = self.place_of(seat) else { return Standing::Out };
        let ahead = self.entries[..place].iter().rfind(|entry| entry.tree.is_some());
        ahead.map_or(Standing::Front, Standing::Behind)
    }

    /// Says that the tree of `seat` will not land.
    pub fn give_up(&mut self, seat: &str) {
        if let Some(place) = self.place_of(seat)
            && self.entries[place].tree.take().is_some()
        {
            self.entries.truncate(place + 1);
        }
    }

    /// Unless it has [given up](Self::give_up), this says that the branch has its tree.
    pub fn leave(&mut self, seat: &str) {
        self.entries.retain(|entry| entry.seat != seat);
    }

    fn place_of(&self, seat: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.seat == seat)
    }
}
