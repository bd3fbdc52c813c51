//! Reading one task: its contract, its execution, its evidence and its events.

mod compact;
mod reply;

use schemars::JsonSchema;
use serde::Deserialize;
use whetstone_core::{Caller, Code, Error, Result, page, text};
use whetstone_gate::{List, log};

use super::upkeep::upkeep;
use super::{inspect, isolate, list, waiting};
use crate::db::Db;
use crate::model::evidence::Evidence;
use crate::model::ids::TaskId;
use crate::model::phase::State;
use crate::model::{fit, limits};
use crate::tasks::Tasks;
pub use reply::{ExecutionView, LogPage, Reply, Text};

/// The room for a page of events. It is the same in both views, and so are the pages.
const EVENT_BYTES: usize = 8_000;

/// The room for the diff since a refusal.
const DIFF_BYTES: usize = 4_000;
/// The room for a page of tests.
const TEST_BYTES: usize = 12_000;

/// What `workflow_get` takes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// Its id.
    pub task: TaskId,
    /// An earlier version of the contract.
    pub version: Option<u32>,
    /// An earlier attempt's evidence.
    pub attempt: Option<u32>,
    /// Include the prompt and instructions.
    #[serde(default)]
    pub detail: bool,
    /// Events on a page. Default 20.
    pub limit: Option<u32>,
    /// A reply's next_cursor.
    pub cursor: Option<String>,
    /// Seconds to wait while verifying. Default 0.
    #[serde(default)]
    pub wait_s: u64,
    /// A criterion: page through its log instead of events.
    pub log: Option<String>,
    /// The same, for its lists of tests.
    pub tests: Option<String>,
}

impl Request {
    /// Asks for the compact view of `task` as it is now.
    pub fn of(task: TaskId) -> Self {
        let (version, attempt, detail, limit, cursor, wait_s, log, tests) = Default::default();
        Self { task, version, attempt, detail, limit, cursor, wait_s, log, tests }
    }
}

/// One task, compact unless `detail` is asked for. Nothing that is stored depends on the view.
pub fn workflow(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    upkeep(tasks, caller)?;
    if request.wait_s > 0 || caller.patient {
        waiting::wait(tasks, caller, &request.task, request.wait_s)?;
    }
    let mut reply = tasks.read(|db| whole(tasks, db, &request))?;
    let task = &reply.task;
    if task.state == State::Accepted && task.landed.is_none() {
        isolate::tidy(tasks);
        inspect::notice_merge(tasks, &task.id)?;
        reply = tasks.read(|db| whole(tasks, db, &request))?;
    } else if task.state == State::Review && !reply.refusals.is_empty() {
        let history = tasks.history(&request.task)?;
        reply.diff_since_refusal = inspect::diff_since_refusal(tasks, &history, DIFF_BYTES);
    }
    if let Some(criterion) = &request.tests {
        page_tests(&mut reply, criterion, request.cursor.as_deref())?;
    } else if let Some(criterion) = request.log {
        let log = inspect::log_of(tasks, &reply.evidence, &criterion)?;
        let log::Page { text, next_cursor } = log::page(&log, request.cursor.as_deref())?;
        reply.evidence.retain(|item| item.criterion.to_string() == criterion);
        (reply.log, reply.next_cursor) = (Some(LogPage { criterion, text }), next_cursor);
    }
    if !request.detail {
        compact::compact(&mut reply);
    }
    Ok(reply)
}

/// Leaves of the evidence only `criterion`, and of each of its lists only one page.
fn page_tests(reply: &mut Reply, criterion: &str, cursor: Option<&str>) -> Result<()> {
    let start: usize = cursor.map_or(Ok(0), str::parse).map_err(|_| limits::bad_cursor())?;
    let tests_of = |item: &Evidence| item.command.as_ref().and_then(|ran| ran.tests.clone());
    let with_tests = reply.evidence.iter().filter(|item| tests_of(item).is_some());
    let Some(whole) = with_tests.clone().find(|item| item.criterion.to_string() == criterion)
    else {
        let known: Vec<_> = with_tests.map(|item| item.criterion.to_string()).collect();
        let nearest = text::nearest(criterion, known.iter().map(String::as_str));
        let message = format!("{:?} has no report of tests. {nearest}", text::clip(criterion, 100));
        return Err(Error::new(Code::NotFound, message));
    };
    let longest = tests_of(whole)
        .map_or(0, |tests| List::ALL.iter().map(|it| tests.lists[*it].len()).max().unwrap_or(0));
    let mut length = 256;
    let page = loop {
        let mut page = whole.clone();
        fit::keep_tests(&mut page, start..start.saturating_add(length));
        if length == 1 || page::json_size(&page) <= TEST_BYTES {
            break page;
        }
        length /= 2;
    };
    let next = start.saturating_add(length);
    (reply.evidence, reply.next_cursor) = (vec![page], (next < longest).then(|| next.to_string()));
    Ok(())
}

pub(crate) fn whole(tasks: &Tasks, db: &Db, request: &Request) -> Result<Reply> {
    let task = db.task(&request.task)?;
    let (execution, attempt) = match request.attempt {
        Some(number) => {
            let attempt = db.attempt(&task.id, number)?;
            (Some(db.execution(&attempt.execution)?.1), Some(attempt))
        }
        None => {
            let version = request.version.unwrap_or(task.version);
            let execution = db.latest_execution(&task.id, version)?;
            let attempt = execution.as_ref().map(|it| db.latest_attempt(it)).transpose()?;
            (execution, attempt.flatten())
        }
    };
    let version = execution.as_ref().map(|execution| execution.version);
    if request.version.zip(version).is_some_and(|(asked, found)| asked != found) {
        return Err(Error::invalid_arguments("version: that attempt is of another version."));
    }
    let sealed = db.contract(&task.id, version.or(request.version).unwrap_or(task.version))?;

    let (mut events, mut next_cursor) = (Vec::new(), None);
    if request.log.is_none() && request.tests.is_none() {
        let after = request.cursor.as_deref().map_or(Ok(0), str::parse);
        let after = after.map_err(|_| limits::bad_cursor())?;
        events = db.events(&task.id, after, limits::page_length(request.limit)?)?;
        events.truncate(page::fitting(&events, EVENT_BYTES));
        let last = events.last().map(|event| event.number);
        next_cursor = last.filter(|last| *last < task.events).map(|last| last.to_string());
    }
    Ok(Reply {
        task: list::summarise(tasks, db, task.clone())?,
        contract: compact::spelt_out(sealed.open()?),
        digest: sealed.digest,
        execution: execution.map(|execution| ExecutionView::of(execution, attempt.as_ref())),
        refusals: if task.attempts > 0 { db.history(&task)?.refusals() } else { Vec::new() },
        diff_since_refusal: None,
        merge_evidence: attempt.iter().flat_map(|it| it.merge_evidence.clone()).collect(),
        evidence: attempt.map(|attempt| attempt.evidence).unwrap_or_default(),
        events,
        log: None,
        next_cursor,
        truncated: Vec::new(),
    })
}
