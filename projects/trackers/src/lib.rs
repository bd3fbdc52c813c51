//! Reads the tasks of other trackers: Backlog.md, Beads, Task Master and spec-kit.
//!
//! An import has two steps, and neither writes anything:
//!
//! 1. [`read`] finds the task files under a path. Each tracker's module turns its files into
//!    [`ForeignTask`]s.
//! 2. [`plan`] works out which of them are new to a [`Destination`], and what each waits for.
//!
//! A task should be ready after an import only if its own tracker would offer it. When no
//! dependency explains why it would not, the task is put on hold. Whatever is left out goes into a
//! [`SkipList`], with the reason.

pub mod json;

mod backlog;
mod beads;
mod format;
mod front_matter;
mod markdown;
mod plan;
mod skipped;
mod sort;
mod sources;
mod speckit;
mod task;
mod taskmaster;

pub use format::TaskFile;
pub use plan::{Destination, Limits, Origin, Plan, Planned, plan};
pub use skipped::{Part, SkipList, Skipped};
pub use sources::{Found, read};
pub use task::{ForeignTask, Standing};
