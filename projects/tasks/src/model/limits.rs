//! How large things may be. Sizes are in bytes of JSON, since that is what replies must fit.

use serde::Serialize;
use whetstone_core::{Error, Result, page};

pub const CONTRACT_BYTES: usize = 1 << 20;
pub const TITLE_BYTES: usize = 1_000;
pub const NAME_BYTES: usize = 100;
/// A note, a report, a reviewer's evidence or the reason for a waiver.
pub const TEXT_BYTES: usize = 64_000;
pub const CRITERIA: usize = 500;
pub const TEST_GLOBS: usize = 100;
pub const LABELS: usize = 20;
pub const DEPENDENCIES: usize = 200;
/// As many tasks as the reply to one `task_put` has room for.
pub const BATCH: usize = 150;

/// Refuses text that is longer than `limit`.
pub fn check_size(field: &str, text: &impl Serialize, limit: usize) -> Result<()> {
    let size = page::json_size(text).saturating_sub(2);
    if size <= limit {
        return Ok(());
    }
    Err(Error::invalid_arguments(format!(
        "{field}: {size} bytes is too long. The limit is {limit}."
    )))
}

/// Refuses text that is blank, or longer than `limit`.
pub fn check_text(field: &str, text: &str, limit: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid_arguments(format!("{field}: give some text.")));
    }
    check_size(field, &text, limit)
}

/// Refuses a list that has more than `limit` items.
pub fn check_count(field: &str, count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::invalid_arguments(format!("{field}: {count} is too many. The limit is {limit}.")))
}

/// The number of rows to read for a page. No reply has room for more than a thousand.
pub fn page_length(limit: Option<u32>) -> Result<usize> {
    match limit {
        Some(0) => Err(Error::invalid_arguments("limit: 0 is too small; give 1 or more.")),
        limit => Ok(limit.unwrap_or(20).min(1_000) as usize),
    }
}

/// The error for a cursor that no reply has given.
pub fn bad_cursor() -> Error {
    Error::invalid_arguments("cursor: give the next_cursor of an earlier reply, or none.")
}
