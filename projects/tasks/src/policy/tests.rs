//! The policy against a model of one task, with no git and no database.

mod criteria;
mod merges;
mod reviews;
mod revisions;
mod stalemates;
mod submissions;
mod waivers;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use whetstone_core::{ActorKind, Digest};
use whetstone_gate::Tests;

use super::*;
use crate::model::contract::Contract;
use crate::model::evidence::Judgement;
use crate::model::history::Version;
use crate::model::phase::{State, Terms, Trigger, step};
use crate::model::records::Writer;

const NOW: &str = "2030-01-01T00:00:00.000Z";

fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn id(number: usize) -> String {
    format!("{number:040x}")
}

fn agent(name: &str) -> Actor {
    Actor { name: name.to_owned(), kind: ActorKind::Thread }
}

fn person() -> Actor {
    Actor { name: "person".to_owned(), kind: ActorKind::Person }
}

fn command(id: &str) -> Value {
    json!({"id": id, "text": "It holds", "run": "check"})
}

fn prose(id: &str) -> Value {
    json!({"id": id, "text": "It reads well"})
}

/// What the gate saw of one command.
fn seen(verdict: &str, on_base: Option<&str>) -> Value {
    let evidence = json!({
        "verdict": verdict, "exit_code": 0, "duration_ms": 1, "confined": true,
        "log_tail": "", "log_path": "log", "log_sha256": "0",
    });
    json!({"evidence": evidence, "on_base": on_base, "proves": false})
}

/// What the gate saw of a command with a report. `lists` has the names in each list of tests.
fn reported(verdict: &str, lists: &[(List, &[&str])]) -> Value {
    let mut tests = Tests::default();
    for (list, names) in lists {
        tests.totals[*list] = names.len();
        tests.lists[*list] = names.iter().map(|name| parse(json!({"name": name}))).collect();
    }
    let mut compared = seen(verdict, Some("pass"));
    compared["tests"] = json!(tests);
    compared["evidence"]["failure"] = json!((verdict == "fail").then_some("tests"));
    compared
}

/// A gate with one check, `unit`, which has a report.
fn gate_with_report() -> Gate {
    parse(json!({"check": [{"id": "unit", "run": "test", "report": "junit"}]}))
}

/// The task's command `c1` fails on the base, and passes on the candidate.
fn proven() -> Comparison {
    let mut comparison = comparison(json!({"c1": seen("pass", Some("fail"))}));
    comparison.commands.values_mut().for_each(|compared| compared.proves = true);
    comparison
}

/// As in `c1 pass, c2 fail, waived`.
fn verdicts(evidence: &[Evidence]) -> String {
    let verdict = |item: &Evidence| {
        let waived = if item.waiver.is_some() { ", waived" } else { "" };
        format!("{} {}{waived}", item.criterion, item.verdict)
    };
    evidence.iter().map(verdict).collect::<Vec<_>>().join(", ")
}

fn comparison(commands: Value) -> Comparison {
    Comparison { changed_files: 1, commands: parse(commands), ..Comparison::default() }
}

/// A task's history, changed as the operations change it.
struct Model {
    history: History,
    gate: Gate,
}

impl Model {
    fn new(author: &Actor, criteria: Value) -> Self {
        let task = parse(json!({
            "id": "t-0", "title": "t", "state": "open", "version": 0, "priority": 2, "labels": [],
            "depends_on": [], "blocked_by": [], "authors": [], "holders": [], "waivers": [],
            "attempts": 0, "events": 0, "created_at": NOW, "updated_at": NOW,
        }));
        let (versions, executions, attempts, events, stalled, notices) = Default::default();
        let (exams, known) = Default::default();
        let history = History {
            task,
            versions,
            executions,
            attempts,
            exams,
            known,
            events,
            stalled,
            notices,
        };
        let mut model = Self { history, gate: Gate::default() };
        model.revise(author, criteria);
        model
    }

    fn state(&self) -> State {
        self.history.task.state
    }

    fn enter(&mut self, phase: Phase) {
        (self.history.task.phase, self.history.task.state) = (phase, phase.state());
    }

    fn revise(&mut self, author: &Actor, criteria: Value) {
        self.release();
        let task = &mut self.history.task;
        task.version += 1;
        task.authors.push(author.name.clone());
        task.writers.push(Writer { version: task.version, actor: author.clone() });
        let contract = parse(json!({
            "schema": "", "task": "t-0", "version": task.version, "title": "t", "criteria": criteria,
        }));
        self.history.versions.push(Version { contract, digest: Digest::of("") });
    }

    fn claim(&mut self, holder: &Actor) {
        let History { task, executions, .. } = &mut self.history;
        let number = executions.len();
        executions.push(parse(json!({
            "id": format!("x-{number}"), "task": "t-0", "version": task.version, "base": id(1000 + number),
            "holder": holder.name, "held_by": [holder.name], "lease_s": 1, "claimed_at": NOW,
        })));
        task.execution = Some(executions[number].id.clone());
        task.holders.push(holder.name.clone());
        self.enter(Phase::Working);
    }

    fn release(&mut self) {
        self.history.task.execution = None;
        self.enter(Phase::Open);
    }

    fn start(&mut self, tree: usize) {
        self.enter(Phase::Judging);
        let History { task, attempts, .. } = &mut self.history;
        attempts.push(parse(json!({
            "number": attempts.len() + 1, "execution": task.execution, "candidate": id(tree),
            "tree": id(tree), "snapshot": true, "submitted_by": "", "submitted_at": NOW,
            "progress": "running", "changes": [], "changed_files": 0, "evidence": [],
        })));
    }

    fn submit(&mut self, tree: usize, comparison: &Comparison) -> Result<String> {
        self.start(tree);
        self.finish(comparison)
    }

    fn finish(&mut self, comparison: &Comparison) -> Result<String> {
        self.attempt().progress = Progress::Finished;
        self.learn(News::Compared { comparison, gate: &self.gate.clone() })
    }

    fn review(&mut self, reviewer: &Actor, criterion: &str, verdict: Judgement) -> Result<String> {
        let findings = &[Finding { criterion: criterion.into(), verdict, evidence: "seen".into() }];
        self.learn(News::Reviewed { reviewer, findings })
    }

    fn waive(&mut self, actor: &Actor, criterion: &str) -> Result<String> {
        let waiver =
            waiver(&self.history, &self.gate, actor, &criterion.into(), "why", parse(json!(NOW)))?;
        self.history.task.waivers.push(waiver);
        self.learn(News::Waived)
    }

    /// Stores a ruling, and gives it as in `review: c1 pass, c2 pending`.
    fn learn(&mut self, news: News<'_>) -> Result<String> {
        let Ruling { evidence, decision } = decide(&self.history, news)?;
        let terms = Terms { lands: self.execution().lands, has_holder_left: false };
        self.enter(step(self.history.task.phase, Trigger::Decide(decision), terms).unwrap().0);
        let ruling = format!("{}: {}", self.state(), verdicts(&evidence));
        self.attempt().evidence = evidence;
        Ok(ruling)
    }

    fn attempt(&mut self) -> &mut Attempt {
        self.history.attempts.last_mut().unwrap()
    }

    fn execution(&mut self) -> &mut Execution {
        self.history.executions.last_mut().unwrap()
    }

    fn contract(&mut self) -> &mut Contract {
        &mut self.history.versions.last_mut().unwrap().contract
    }

    /// What the latest attempt asks a reviewer about `criterion`.
    fn question(&mut self, criterion: &str) -> String {
        let item = self.attempt().evidence.iter().find(|item| item.criterion == criterion.into());
        item.unwrap().text.clone().unwrap_or_default()
    }
}

fn claimed(author: &Actor, criteria: Value) -> Model {
    let mut model = Model::new(author, criteria);
    model.claim(&agent("a"));
    model
}

fn code<T: std::fmt::Debug>(outcome: Result<T>) -> Code {
    outcome.unwrap_err().code
}
