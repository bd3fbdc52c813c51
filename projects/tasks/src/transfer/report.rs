//! What an import did, and all that it left out.

use serde::Serialize;
use whetstone_trackers::Skipped;

use crate::model::ids::TaskId;
use crate::model::phase::State;

/// What an import did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ImportReport {
    /// Whether nothing was stored.
    pub dry_run: bool,
    /// The tasks that were new.
    pub imported: Vec<Imported>,
    /// How many had been imported before.
    pub existing: usize,
    /// All that was left out, grouped by kind.
    pub skipped: Vec<Skipped>,
}

/// A task that an import added.
#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    /// Its id here, unless this was a dry run.
    pub id: Option<TaskId>,
    /// Its id where it came from.
    pub source: String,
    /// Its title.
    pub title: String,
    /// Its state.
    pub state: State,
    /// Why it was put on hold, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_hold: Option<String>,
}
