//! What the review of a change may ask about its base.

use std::collections::BTreeSet;

use whetstone_core::Result;

use crate::commands::Commands;

/// Given some words and some endings, lists the files that have one of the words as a whole, and
/// whose names have one of the endings.
type Search<'a> = &'a dyn Fn(&[&str], &[&str]) -> Result<Vec<String>>;

/// What the files of a change stand among.
pub struct Surroundings<'a> {
    /// What judges the change.
    pub commands: &'a Commands,
    /// Lists the base's files.
    pub files: &'a dyn Fn() -> Result<BTreeSet<String>>,
    /// Reads one of them.
    pub read: &'a dyn Fn(&str) -> Result<Vec<u8>>,
    /// Searches them for words.
    pub files_with: Search<'a>,
    /// Whether the file at a path is among the tests.
    pub is_test: &'a dyn Fn(&str) -> bool,
}
