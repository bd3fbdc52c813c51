//! Paging, so that an agent's host never has to truncate a reply.

use serde::Serialize;

use crate::error::{Error, Result};

/// The most JSON that a reply's variable part may take. The rest of 24 KB is for its fixed fields.
pub const BUDGET: usize = 22_000;

/// The size of `value` as compact JSON.
pub fn json_size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// How many of `items` fit in `budget` bytes. The first always does, so that paging advances.
pub fn fitting<T: Serialize>(items: &[T], budget: usize) -> usize {
    let mut used = 0;
    let fit = items.iter().take_while(|item| {
        used += json_size(item) + 1;
        used <= budget
    });
    fit.count().max(1).min(items.len())
}

/// One page of a list that is held in memory, and the cursor of the next if there is one.
pub fn of<T: Serialize>(
    mut items: Vec<T>,
    limit: Option<usize>,
    cursor: Option<&str>,
) -> Result<(Vec<T>, Option<String>)> {
    if limit == Some(0) {
        return Err(Error::invalid_arguments("limit: 0 is too small; give 1 or more."));
    }
    let start = cursor.map_or(Ok(0), str::parse::<usize>).map_err(|_| {
        Error::invalid_arguments(
            "cursor: pass the next_cursor of an earlier reply, or leave it out.",
        )
    })?;
    let mut page = items.split_off(start.min(items.len()));
    let taken = fitting(&page, BUDGET).min(limit.unwrap_or(usize::MAX));
    let next = (taken < page.len()).then(|| (start + taken).to_string());
    page.truncate(taken);
    Ok((page, next))
}
