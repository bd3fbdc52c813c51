//! Finding tasks.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Result, page};

use super::merged_by_hand::{self, Search};
use super::upkeep::upkeep;
use super::waiting;
use crate::db::Db;
use crate::db::lists::{Filter, Position, START};
use crate::model::ids::TaskId;
use crate::model::limits;
use crate::model::phase::State;
use crate::model::records::{Landed, NeedsPerson, Task};
use crate::tasks::Tasks;

/// A list that nobody asked to be long costs its reader little.
const DEFAULT_BYTES: usize = 7_500;

/// What `task_list` takes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// Only this state.
    #[schemars(description = "")]
    pub state: Option<State>,
    /// Only tasks that can (or cannot) be claimed now.
    pub ready: Option<bool>,
    /// Only this label.
    #[schemars(description = "")]
    pub label: Option<String>,
    /// Text in the title, prompt or criteria.
    pub query: Option<String>,
    /// Default 20.
    pub limit: Option<u32>,
    /// A reply's next_cursor.
    pub cursor: Option<String>,
}

/// What `task_list` answers.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    /// By priority, then oldest first.
    pub tasks: Vec<Summary>,
    /// How many match, on all pages.
    pub total: u64,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

/// A task in brief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// Its id.
    pub id: TaskId,
    /// Its title.
    pub title: String,
    /// Its state.
    pub state: State,
    /// The version of its contract.
    pub version: u32,
    /// Whether it can be claimed.
    pub ready: bool,
    /// Lower goes first.
    pub priority: i32,
    /// Its labels.
    pub labels: Vec<String>,
    /// What must be done first.
    pub depends_on: Vec<TaskId>,
    /// Those of them that are not done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(!default)]
    pub blocked_by: Vec<TaskId>,
    /// Why a shift has set it aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_person: Option<NeedsPerson>,
    /// Who holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    /// Why nothing is running, if it is `verifying` and nothing is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stalled: Option<String>,
    /// Where its accepted work is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landed: Option<Landed>,
    /// True if its evidence came from an export.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(!default)]
    pub imported: bool,
}

impl Summary {
    pub(crate) fn of(task: Task, holder: Option<String>) -> Self {
        Self {
            ready: task.is_ready(),
            holder: holder.filter(|_| task.state.is_held()),
            id: task.id,
            title: task.title,
            state: task.state,
            version: task.version,
            priority: task.priority,
            labels: task.labels,
            depends_on: task.depends_on,
            blocked_by: task.blocked_by,
            needs_person: task.needs_person,
            stalled: None,
            landed: task.landed,
            imported: task.imported,
        }
    }
}

/// One page of the tasks that match.
pub fn list(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    let length = limits::page_length(request.limit)?;
    let after = request.cursor.as_deref().map(parse_cursor).transpose()?;
    let budget = if request.limit.is_some() { page::BUDGET } else { DEFAULT_BYTES };
    let filter = Filter {
        state: request.state,
        ready: request.ready,
        label: request.label.as_deref(),
        query: request.query.as_deref(),
    };
    upkeep(tasks, caller)?;
    let read = |db: &Db| {
        let rows = db.page(&filter, after.unwrap_or(START), length + 1)?;
        let (positions, found): (Vec<Position>, Vec<Task>) = rows.into_iter().unzip();
        let summaries = found.into_iter().take(length).map(|task| summarise(tasks, db, task));
        let mut page = summaries.collect::<Result<Vec<_>>>()?;
        page.truncate(page::fitting(&page, budget));
        let last = (page.len() < positions.len()).then(|| positions[page.len() - 1]);
        let next_cursor = last.map(cursor_at);
        Ok(Reply { tasks: page, total: db.total(&filter)?, next_cursor })
    };
    let reply = tasks.read(read)?;
    let unlanded =
        reply.tasks.iter().filter(|it| it.state == State::Accepted && it.landed.is_none());
    let unlanded: Vec<_> = unlanded.map(|it| it.id.clone()).collect();
    if merged_by_hand::notice(tasks, &unlanded, Search::Commits) {
        tasks.read(read)
    } else {
        Ok(reply)
    }
}

/// How many tasks are in each state that has any.
pub fn totals(tasks: &Tasks, caller: &Caller) -> Result<BTreeMap<State, u64>> {
    upkeep(tasks, caller)?;
    let rows = tasks.read(|db| db.totals_by_state())?;
    Ok(rows.into_iter().collect())
}

pub(crate) fn summarise(tasks: &Tasks, db: &Db, task: Task) -> Result<Summary> {
    let execution = if task.state.is_held() { db.execution_of(&task)? } else { None };
    let stalled = waiting::why_stalled(tasks, db, &task)?;
    Ok(Summary { stalled, ..Summary::of(task, execution.map(|it| it.holder)) })
}

pub(crate) fn cursor_at((priority, seq): Position) -> String {
    format!("{priority}.{seq}")
}

pub(crate) fn parse_cursor(cursor: &str) -> Result<Position> {
    let parts = cursor.split_once('.');
    let parsed = parts.and_then(|(priority, seq)| priority.parse().ok().zip(seq.parse().ok()));
    parsed.ok_or_else(limits::bad_cursor)
}
