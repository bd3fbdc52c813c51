//! The stored form of a journal. Every later version of Whetstone must be able to read it.
//!
//! No type here is part of a reply. Where an entry holds a type that replies use too, a private
//! twin below fixes how it is stored, so a change to the reply cannot change the record unnoticed.

use serde::{Deserialize, Serialize};
use whetstone_store::Timestamp;
use whetstone_tasks::TaskId;

use crate::agent::turn::Role;
use crate::filter::TaskFilter;
use crate::stop::StopReason;
use crate::usage::Usage;

/// Raise this when an entry changes its meaning. A new kind of entry needs no new version, because
/// readers skip the lines that they do not know.
pub const VERSION: u32 = 1;

/// One line of a journal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Line {
    pub at: Timestamp,
    #[serde(flatten)]
    pub entry: Entry,
}

/// Something that happened in a shift.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Entry {
    Began {
        /// Release 0.2 wrote version 1 without saying so.
        version: Option<u32>,
        branch: String,
        agent: String,
        named: Vec<TaskId>,
        label: Option<String>,
    },
    Took {
        task: TaskId,
    },
    /// `transcript` names a file in the shift's folder. Later entries refer to the turn by it.
    TurnBegan {
        subject: String,
        #[serde(with = "StoredRole")]
        role: Role,
        attempt: u32,
        transcript: String,
    },
    /// A turn that is not `charged`, such as one that hit a rate limit, is not an attempt.
    TurnEnded {
        transcript: String,
        ending: String,
        #[serde(with = "StoredUsage")]
        usage: Usage,
        charged: bool,
    },
    /// What came of the turn's work.
    Judged {
        transcript: String,
        result: String,
    },
    /// The reviewer has had its turn with an attempt, or there was nothing for it to decide.
    Reviewed {
        task: TaskId,
        attempt: u32,
    },
    /// The loop has kept a run.
    Kept {
        run: String,
        summary: String,
        result: String,
    },
    /// Something that the report must say.
    Notice {
        text: String,
    },
    Ended {
        #[serde(with = "StoredReason")]
        reason: StopReason,
        detail: Option<String>,
    },
}

impl Entry {
    pub fn began(branch: &str, agent: &str, filter: &TaskFilter) -> Self {
        let TaskFilter { named, label } = filter.clone();
        let (branch, agent) = (branch.to_owned(), agent.to_owned());
        Self::Began { version: Some(VERSION), branch, agent, named, label }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Role", rename_all = "snake_case")]
enum StoredRole {
    Worker,
    Reviewer,
    Examiner,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Usage")]
struct StoredUsage {
    input_tokens: u64,
    output_tokens: u64,
    cost_usd: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StopReason", rename_all = "snake_case")]
enum StoredReason {
    Done,
    Time,
    Budget,
    Waiting,
    AgentFailed,
    GateFailed,
    Interrupted,
}
