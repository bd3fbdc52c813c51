//! The comments that Whetstone leaves on the forge.

use whetstone_tasks::TaskId;
use whetstone_tasks::records::{NeedsPerson, Setback};

use crate::quoting::{code, quote};

pub const NOTHING_LEFT: &str =
    "Whetstone has nothing to push: the base branch already has the change that its agent made.";

pub fn question(need: &NeedsPerson) -> String {
    let what = match need.reason {
        Setback::Blocked => "Whetstone's agent cannot go on without an answer. It says:",
        Setback::Attempts => "Whetstone's agent did not get this to pass. The last failure was:",
        Setback::NoProgress => "Whetstone's agent made no progress. The last failure was:",
    };
    format!(
        "{what}\n\n{}\n\nWhen someone with write access comments here, it tries again with that.",
        quote(&need.text)
    )
}

pub fn ci_files(task: &TaskId, paths: &[String]) -> String {
    let paths: Vec<_> = paths.iter().take(10).map(|path| code(path)).collect();
    format!(
        "Whetstone has a change for this that edits the CI: {}. Pushing would run it with this \
         repository's secrets, so a person has to pass it first. Where Whetstone runs, read it with \
         `whetstone tasks show {task} --diff`, and decide with `whetstone tasks review {task}`.",
        paths.join(", ")
    )
}

pub fn no_more_rounds(most: usize, issue: u64) -> String {
    format!(
        "Whetstone has made {most} rounds of changes here, and makes no more. Push to this branch \
         yourself, or take the label off #{issue} and put it back."
    )
}
