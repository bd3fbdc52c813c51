//! Finding tasks.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use whetstone_core::{Caller, Result, page};
use whetstone_store::Json;

use crate::ledger::Ledger;
use crate::records::Task;
use crate::{State, TaskId, Tasks, limits};

/// A list that nobody asked to be long costs its reader little.
const DEFAULT_BYTES: usize = 7_500;

/// What `task_list` takes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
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
#[derive(Debug, Serialize, JsonSchema)]
pub struct Reply {
    /// By priority, then oldest first.
    pub tasks: Vec<Summary>,
    /// How many match, on all pages.
    pub total: u64,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

/// A task in brief.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_by: Vec<TaskId>,
    /// Who holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
}

impl Summary {
    pub(crate) fn of(task: Task, holder: Option<String>) -> Self {
        let ready = task.is_ready();
        let Task { id, title, state, version, priority, labels, depends_on, blocked_by, .. } = task;
        let holder = holder.filter(|_| state.is_held());
        Self { id, title, state, version, ready, priority, labels, depends_on, blocked_by, holder }
    }
}

impl Tasks {
    /// One page of the tasks that match. Only `label` and `query` cost more as tasks are added.
    pub fn list(&self, caller: &Caller, request: Request) -> Result<Reply> {
        let length = limits::page_length(request.limit)?;
        let after = request.cursor.as_deref().map(parse_cursor).transpose()?;
        let budget = if request.limit.is_some() { page::BUDGET } else { DEFAULT_BYTES };
        let filter = Filter::of(&request);
        self.tend(caller)?;
        self.read(|ledger| {
            let rows = filter.rows(ledger, after, length + 1)?;
            let mut tasks = Vec::new();
            for (_, _, Json(task)) in rows.iter().take(length) {
                let execution =
                    if task.state.is_held() { ledger.execution_of(task)? } else { None };
                tasks.push(Summary::of(task.clone(), execution.map(|it| it.holder)));
            }
            tasks.truncate(page::fitting(&tasks, budget));
            let last = (tasks.len() < rows.len()).then(|| &rows[tasks.len() - 1]);
            let next_cursor = last.map(|(priority, seq, _)| format!("{priority}.{seq}"));
            Ok(Reply { tasks, total: filter.total(ledger)?, next_cursor })
        })
    }

    /// How many tasks are in each state that has any.
    pub fn totals(&self, caller: &Caller) -> Result<BTreeMap<State, u64>> {
        self.tend(caller)?;
        let sql = "SELECT state, CAST(sum(total) AS BIGINT) FROM task_counts GROUP BY state";
        let rows: Vec<(State, u64)> = self.store.read(|tx| tx.rows(sql, ()))?;
        Ok(rows.into_iter().filter(|(_, total)| *total > 0).collect())
    }
}

/// A `WHERE` clause with its parameters.
#[derive(Clone)]
struct Filter {
    clause: String,
    params: Vec<Value>,
    /// Whether it names only what the stored totals are kept by.
    is_counted: bool,
}

impl Filter {
    fn of(request: &Request) -> Self {
        let is_counted = request.label.is_none() && request.query.is_none();
        let mut filter = Self { clause: "WHERE 1 = 1".into(), params: Vec::new(), is_counted };
        // Every ready task is open, and naming both could make SQLite pick the wrong index.
        let implied = |state: &State| *state == State::Open && request.ready == Some(true);
        if let Some(state) = request.state.filter(|state| !implied(state)) {
            filter.and("state = ?", json!(state));
        }
        if let Some(ready) = request.ready {
            filter.and("ready = ?", json!(u8::from(ready)));
        }
        if let Some(label) = &request.label {
            filter.and("id IN (SELECT task FROM task_labels WHERE label = ?)", json!(label));
        }
        if let Some(query) = &request.query {
            let literal =
                query.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
            let condition = "EXISTS (SELECT 1 FROM contracts WHERE task = tasks.id
                             AND contracts.version = tasks.version AND words LIKE ? ESCAPE '!')";
            filter.and(condition, json!(format!("%{literal}%")));
        }
        filter
    }

    fn and(&mut self, condition: &str, param: Value) {
        self.params.push(param);
        self.clause += " AND ";
        self.clause += &condition.replace('?', &format!("${}", self.params.len()));
    }

    fn rows(
        &self,
        ledger: &Ledger,
        after: Option<(i64, i64)>,
        length: usize,
    ) -> Result<Vec<(i64, i64, Json<Task>)>> {
        let (priority, seq) = after.unwrap_or((i64::MIN, 0));
        let (clause, used) = (&self.clause, self.params.len());
        let [first, second, third] = [used + 1, used + 2, used + 3];
        let sql = format!(
            "SELECT priority, seq, body FROM tasks {clause} AND (priority, seq) > (${first}, ${second})
             ORDER BY priority, seq LIMIT ${third}"
        );
        ledger
            .tx
            .rows(&sql, [&self.params[..], &[json!(priority), json!(seq), json!(length)]].concat())
    }

    fn total(&self, ledger: &Ledger) -> Result<u64> {
        let source = match self.is_counted {
            true => "CAST(coalesce(sum(total), 0) AS BIGINT) FROM task_counts",
            false => "count(*) FROM tasks",
        };
        Ok(ledger.tx.value(&format!("SELECT {source} {}", self.clause), &self.params)?.unwrap_or(0))
    }
}

fn parse_cursor(cursor: &str) -> Result<(i64, i64)> {
    let parts = cursor.split_once('.');
    let parsed = parts.and_then(|(priority, seq)| priority.parse().ok().zip(seq.parse().ok()));
    parsed.ok_or_else(limits::bad_cursor)
}
