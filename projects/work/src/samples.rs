//! Tasks and turns for unit tests, made without a store or an agent.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use whetstone_core::{Actor, ActorKind, Caller, Code, Error, Result};
use whetstone_tasks::history::History;
use whetstone_tasks::{TaskId, list};

use crate::agent::turn::{Ending, TurnResult};
use crate::queue::Records;
use crate::usage::Usage;

const TIME: &str = "2030-01-01T00:00:00.000Z";
/// The claim that [`Sample::submitted`] makes.
pub const CLAIM: &str = "x-1";

/// One task, as the JSON of its history.
#[derive(Clone)]
pub struct Sample(Value);

/// A queue's tasks, in the order in which it lists them.
pub struct Shelf(pub Vec<Sample>);

#[track_caller]
pub fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

pub fn turn(ending: Ending, last_words: &str) -> TurnResult {
    TurnResult { ending, last_words: last_words.into(), usage: Usage::default() }
}

pub fn caller() -> Caller {
    Caller::new(Actor { name: "tester".into(), kind: ActorKind::Process })
}

/// The evidence of a command that passed or failed.
pub fn ran(criterion: &str, verdict: &str, log: &str) -> Value {
    let (code, reason) = if verdict == "pass" { (0, None) } else { (1, Some("it exited with 1")) };
    json!({
        "criterion": criterion, "verdict": verdict, "run": "make", "exit_code": code, "reason": reason,
        "duration_ms": 1, "confined": true, "log_tail": log, "log_path": "log", "log_sha256": "",
    })
}

pub fn pending(criterion: &str) -> Value {
    json!({"criterion": criterion, "verdict": "pending"})
}

pub fn reviewed(criterion: &str, verdict: &str, words: &str) -> Value {
    json!({
        "criterion": criterion, "verdict": verdict, "evidence": words,
        "reviewer": "critic", "independence": "process",
    })
}

pub fn waived(mut evidence: Value) -> Value {
    let criterion = &evidence["criterion"];
    let waiver =
        json!({"criterion": criterion, "version": 1, "reason": "", "by": "me", "at": TIME});
    evidence["waiver"] = waiver;
    evidence
}

impl Sample {
    /// An open task whose title is its id, and whose one criterion is a command.
    pub fn open(id: &str) -> Self {
        let criteria = json!([{"id": "c1", "text": "It builds.", "run": "make all"}]);
        let contract = json!({
            "schema": "whetstone.contract/1", "task": id, "version": 1, "title": id, "criteria": criteria,
        });
        Self(json!({
            "task": {
                "id": id, "title": id, "state": "open", "version": 1, "priority": 2, "labels": [],
                "depends_on": [], "blocked_by": [], "authors": [], "holders": [], "waivers": [],
                "attempts": 0, "events": 0, "created_at": TIME, "updated_at": TIME,
            },
            "versions": [{"contract": contract, "digest": format!("sha256:{}", "0".repeat(64))}],
            "executions": [], "attempts": [], "events": [],
        }))
    }

    /// Sets a field of the task.
    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.0["task"][field] = value;
        self
    }

    pub fn with_contract(mut self, field: &str, value: Value) -> Self {
        self.0["versions"][0]["contract"][field] = value;
        self
    }

    /// Sets a field of its latest attempt.
    pub fn with_attempt(mut self, field: &str, value: Value) -> Self {
        self.0["attempts"].as_array_mut().unwrap().last_mut().unwrap()[field] = value;
        self
    }

    pub fn with_event(mut self, kind: &str, text: &str) -> Self {
        let event = json!({"number": 1, "at": TIME, "kind": kind, "version": 1, "text": text});
        self.0["events"].as_array_mut().unwrap().push(event);
        self
    }

    pub fn set_aside(self, reason: &str, text: &str) -> Self {
        let need = json!({"reason": reason, "text": text});
        self.with("phase", json!("set_aside")).with("needs_person", need)
    }

    pub fn landed(self) -> Self {
        self.with("landed", json!({"branch": "night", "commit": "c".repeat(40), "verified": true}))
    }

    /// Adds an attempt of a tree of its own, which has left the task in `state`.
    pub fn submitted(mut self, state: &str, evidence: &[Value]) -> Self {
        self.0["executions"] = json!([{
            "id": CLAIM, "task": self.0["task"]["id"], "version": 1, "base": "b".repeat(40),
            "holder": "shift-1", "held_by": [], "lease_s": 60, "claimed_at": TIME,
        }]);
        let attempts = self.0["attempts"].as_array_mut().unwrap();
        let number = attempts.len() + 1;
        attempts.push(json!({
            "number": number, "execution": CLAIM, "candidate": format!("{number:040}"),
            "tree": format!("{number:f<40}"), "snapshot": true, "report": "Trust me.",
            "submitted_by": "shift-1", "submitted_at": TIME, "progress": "finished",
            "changes": [], "changed_files": 0, "evidence": evidence,
        }));
        let phase = match state {
            "claimed" => "working",
            "verifying" => "judging",
            same => same,
        };
        self.with("attempts", json!(number))
            .with("execution", json!(CLAIM))
            .with("state", json!(state))
            .with("phase", json!(phase))
    }

    pub fn history(&self) -> History {
        parse(self.0.clone())
    }
}

impl Records for Shelf {
    fn list(&self, _: &Caller, request: list::Request) -> Result<list::Reply> {
        let summary = |sample: &Sample| -> list::Summary {
            parse(
                sample.clone().with("ready", json!(sample.history().task.is_ready())).0["task"]
                    .take(),
            )
        };
        let mut tasks: Vec<_> = self.0.iter().map(summary).collect();
        tasks.retain(|task| request.state.is_none_or(|state| task.state == state));
        tasks.retain(|task| request.ready.is_none_or(|ready| task.ready == ready));
        Ok(list::Reply { total: tasks.len() as u64, tasks, next_cursor: None })
    }

    fn history(&self, _: &Caller, id: &TaskId) -> Result<History> {
        let found = self.0.iter().map(Sample::history).find(|history| history.task.id == *id);
        found.ok_or_else(|| Error::new(Code::NotFound, "there is no such task."))
    }

    fn not_landed(&self) -> Result<Vec<TaskId>> {
        let tasks = self.0.iter().map(|sample| sample.history().task);
        Ok(tasks.filter(|it| it.state.is_done() && it.landed.is_none()).map(|it| it.id).collect())
    }
}
