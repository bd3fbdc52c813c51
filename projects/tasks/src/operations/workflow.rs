//! Reading one task: its contract, its execution, its evidence and its events.

mod compact;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Digest, Error, Result, page, text};
use whetstone_gate::{List, log};
use whetstone_repo::{Commit, Diff};
use whetstone_store::Timestamp;

use crate::contract::Contract;
use crate::db::Db;
use crate::evidence::{self, Evidence};
use crate::history::Refusal;
use crate::model::limits;
use crate::operations::list::{self, Summary};
use crate::operations::upkeep::upkeep;
use crate::operations::{inspect, isolate, submit, verify};
use crate::records::{Attempt, Event, EventKind, Execution, Problem};
use crate::{ExecutionId, State, TaskId, Tasks};
pub use compact::Text;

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

/// What `workflow_get` answers.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Reply {
    /// The task as it is now.
    pub task: Summary,
    /// The version that was asked for.
    pub contract: Contract<Text>,
    /// Covers the whole contract, whatever this reply leaves out.
    pub digest: Digest,
    /// The latest execution of that version.
    pub execution: Option<ExecutionView>,
    /// For that execution's candidate.
    pub evidence: Vec<Evidence>,
    /// Every refusal by a reviewer, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<Refusal>,
    /// For a reviewer: what has changed since the last of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff_since_refusal: Option<Diff>,
    /// How the commands went on the candidate's merge, if that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub merge_evidence: Vec<Evidence>,
    /// Oldest first.
    pub events: Vec<Event>,
    /// A page of the log that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogPage>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
    /// The parts that were cut to fit the reply. `detail` gives them whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub truncated: Vec<&'static str>,
}

/// A part of a command's log.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LogPage {
    /// The criterion whose command wrote it.
    pub criterion: String,
    /// The text.
    pub text: String,
}

/// One claim of a task, with one of its attempts.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ExecutionView {
    /// What `task_note`, `task_submit` and `task_review` take.
    pub id: ExecutionId,
    /// The commit that the work starts from, or once it is verified, what it was judged against.
    pub base: Commit,
    /// The branch that the work is meant for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The paths that were uncommitted at the claim.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<String>,
    /// The branch that candidates are put on.
    pub branch: String,
    /// Null unless the task is `claimed`.
    pub lease_expires_at: Option<Timestamp>,
    /// Who holds or held it.
    pub holder: String,
    /// Where the work is done.
    pub worktree: Option<PathBuf>,
    /// The frozen settings that judge it. Null if none were frozen at the claim.
    pub gate_digest: Option<Digest>,
    /// What ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<EventKind>,
    /// The attempt's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// The commit that was submitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Commit>,
    /// What the submitter says was done. It is no evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    /// What kept the candidate from being verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

impl ExecutionView {
    pub(crate) fn of(execution: Execution, attempt: Option<&Attempt>) -> Self {
        Self {
            base: attempt.map_or(&execution.base, |attempt| attempt.base(&execution)).clone(),
            id: execution.id,
            target: execution.target,
            carried: execution.carried,
            branch: execution.task.branch(),
            lease_expires_at: execution.lease_expires_at,
            holder: execution.holder,
            worktree: execution.site.map(|site| site.worktree),
            gate_digest: execution.gate_digest,
            ended: execution.ended,
            attempt: attempt.map(|attempt| attempt.number),
            candidate: attempt.map(|attempt| attempt.candidate.clone()),
            report: attempt.and_then(|attempt| attempt.report.clone()),
            problem: attempt.and_then(|attempt| attempt.problem.clone()),
        }
    }
}

/// One task, compact unless `detail` is asked for. Nothing that is stored depends on the view.
pub fn workflow(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    upkeep(tasks, caller)?;
    if request.wait_s > 0 || caller.patient {
        verify::wait(tasks, caller, &request.task, request.wait_s)?;
    }
    let mut reply = tasks.read(|db| whole(tasks, db, &request))?;
    let task = &reply.task;
    if task.state == State::Accepted && task.landed.is_none() {
        isolate::tidy(tasks);
        inspect::notice_merge(tasks, &task.id)?;
        reply = tasks.read(|db| whole(tasks, db, &request))?;
    } else if task.state == State::Review && !reply.refusals.is_empty() {
        let history = tasks.read(|db| db.history(&db.task(&request.task)?))?;
        reply.diff_since_refusal = inspect::diff_since_refusal(tasks, &history, DIFF_BYTES);
    } else if request.wait_s > 0 {
        submit::after_failed_merge(tasks, caller, &request.task)?;
    }
    if let Some(criterion) = &request.tests {
        page_tests(&mut reply, criterion, request.cursor.as_deref())?;
    } else if let Some(criterion) = request.log {
        let log = inspect::log_of(tasks, &reply.evidence, &criterion)?;
        let log::Page { text, next_cursor } = log::page(&log, request.cursor.as_deref())?;
        reply.evidence.retain(|item| item.criterion == criterion);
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
    let Some(whole) = with_tests.clone().find(|item| item.criterion == criterion) else {
        let nearest = text::nearest(criterion, with_tests.map(|item| &*item.criterion));
        let message = format!("{:?} has no report of tests. {nearest}", text::clip(criterion, 100));
        return Err(Error::new(Code::NotFound, message));
    };
    let longest = tests_of(whole)
        .map_or(0, |tests| List::ALL.iter().map(|it| tests.lists[*it].len()).max().unwrap_or(0));
    let mut length = 256;
    let page = loop {
        let mut page = whole.clone();
        evidence::keep_tests(&mut page, start..start.saturating_add(length));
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
