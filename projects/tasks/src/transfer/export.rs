//! A whole store of tasks as JSON Lines, out and in again.
//!
//! The first line has the format's version and the gates. Each other is a task with all its records.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Context, Error, Result};
use whetstone_gate::SealedGate;
use whetstone_trackers::json::parse as parse_json;

use super::batch::{BATCH, write_batch};
use super::report::{ImportReport, Imported};
use crate::db::Db;
use crate::job;
use crate::model::contract::Sealed;
use crate::model::event::Event;
use crate::model::exam::Exam;
use crate::model::graph;
use crate::model::ids::TaskId;
use crate::model::phase::{Decision, Phase, State};
use crate::model::records::{Attempt, Execution, Origin, Progress, Task};
use crate::operations::inspect::find_log;
use crate::operations::upkeep::upkeep;
use crate::tasks::Tasks;
use crate::{lifecycle, policy};

const FAMILY: &str = "whetstone.export/";
const SCHEMA: &str = "whetstone.export/1";

#[derive(Serialize, Deserialize)]
struct Header {
    schema: String,
    /// How many there are, so that a file that was cut short is noticed.
    tasks: usize,
    gates: Vec<SealedGate>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    task: Task,
    contracts: Vec<Sealed>,
    executions: Vec<Execution>,
    attempts: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    exams: Vec<Exam>,
    events: Vec<Event>,
    /// By their SHA-256.
    logs: BTreeMap<String, String>,
    origin: Option<Origin>,
}

/// Writes every task, as the store stood at one moment, and tells how many there were.
pub fn export(tasks: &Tasks, caller: &Caller, out: &mut dyn Write) -> Result<usize> {
    upkeep(tasks, caller)?;
    tasks.read(|db| {
        let ids = db.task_ids()?;
        let gates = db.sealed_gates()?;
        write_line(out, &Header { schema: SCHEMA.into(), tasks: ids.len(), gates })?;
        for id in &ids {
            write_line(out, &entry(tasks, db, id)?)?;
        }
        out.flush().cannot("write", "the export")?;
        Ok(ids.len())
    })
}

fn entry(tasks: &Tasks, db: &Db, id: &TaskId) -> Result<Entry> {
    let (task, attempts) = (db.task(id)?, db.attempts(id)?);
    let mut logs = BTreeMap::new();
    for ran in attempts.iter().flat_map(|it| &it.evidence).flat_map(|it| &it.command) {
        logs.extend(find_log(tasks, db, ran)?.map(|log| (ran.log_sha256.clone(), log)));
    }
    let contracts = (1..=task.version).map(|version| db.contract(id, version));
    Ok(Entry {
        contracts: contracts.collect::<Result<_>>()?,
        executions: db.executions_of(id)?,
        events: db.events(id, 0, task.events as usize)?,
        exams: db.exams(id)?,
        origin: db.origin(id)?,
        task,
        attempts,
        logs,
    })
}

fn write_line(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value).map_err(Error::internal)?;
    writeln!(out, "{json}").cannot("write", "the export")
}

/// An export that has been read and checked.
/// Its entries take many times the room of their text, so each is parsed again when it is stored.
pub(crate) struct Export {
    file: PathBuf,
    text: String,
    gates: Vec<SealedGate>,
    /// Each task's id, and those that it depends on.
    links: Vec<(TaskId, Vec<TaskId>)>,
}

impl Export {
    pub fn recognises(text: &str) -> bool {
        let first = text.trim_start().lines().next().unwrap_or_default();
        let first: serde_json::Value = serde_json::from_str(first).unwrap_or_default();
        first["schema"].as_str().is_some_and(|schema| schema.starts_with(FAMILY))
    }

    pub fn parse(file: &Path, text: String) -> Result<Self> {
        let mut lines = numbered_lines(&text);
        let (first, header) = lines.next().unwrap_or_default();
        if !header.contains(&format!("\"{SCHEMA}\"")) {
            return Err(Error::config_invalid(file, first, "a newer Whetstone wrote it. Upgrade."));
        }
        let header: Header = parse_json(file, first, header)?;
        for gate in &header.gates {
            gate.open().map_err(|cause| Error::config_invalid(file, first, cause))?;
        }
        let mut links = Vec::new();
        for (number, line) in lines {
            let entry: Entry = parse_json(file, number, line)?;
            entry.check().map_err(|cause| Error::config_invalid(file, number, cause))?;
            links.push((entry.task.id, entry.task.depends_on));
        }
        if links.len() != header.tasks {
            let cause = format!(
                "the file is incomplete: its first line says that it has {} tasks, but it has {}.",
                header.tasks,
                links.len()
            );
            return Err(Error::config_invalid(file, first, cause));
        }
        let needs: BTreeMap<_, _> = links.iter().map(|(id, needs)| (id, needs)).collect();
        let needs_of =
            |id: &&TaskId| Ok(needs.get(id).map(|it| it.iter().collect()).unwrap_or_default());
        if let Some(cycle) = graph::cycles(needs.keys().copied(), needs_of)?.first() {
            return Err(Error::config_invalid(
                file,
                first,
                format!("{} depends on itself.", cycle[0]),
            ));
        }
        if let Some(need) = needs.values().copied().flatten().find(|it| !needs.contains_key(it)) {
            let cause = format!("a task depends on {need}, which is not in the file.");
            return Err(Error::config_invalid(file, first, cause));
        }
        Ok(Self { file: file.to_owned(), text, gates: header.gates, links })
    }

    /// Adds the tasks that the store lacks, as they were and in their order.
    pub fn restore(self, tasks: &Tasks, caller: &Caller, report: &mut ImportReport) -> Result<()> {
        let (here, dry_run) = (&tasks.local()?.id, report.dry_run);
        if !dry_run {
            tasks.write(caller, |db| self.gates.iter().try_for_each(|gate| db.add_gate(gate)))?;
        }
        let mut lines = numbered_lines(&self.text).skip(1);
        for length in self.batch_lengths() {
            let parsed = lines.by_ref().take(length).map(|(at, it)| parse_json(&self.file, at, it));
            let entries: Vec<Entry> = parsed.collect::<Result<_>>()?;
            let added = match dry_run {
                true => tasks.read(|db| lacking(db, &entries))?,
                false => write_batch(tasks, caller, |db| restore_all(db, &entries, here))?,
            };
            report.existing += entries.len() - added.len();
            report.imported.extend(added.into_iter().map(|Entry { task, .. }| Imported {
                id: (!dry_run).then(|| task.id.clone()),
                source: task.id.to_string(),
                title: task.title.clone(),
                state: task.state,
                on_hold: None,
            }));
        }
        Ok(())
    }

    /// A batch goes on until it holds every later task that one of its own depends on.
    fn batch_lengths(&self) -> Vec<usize> {
        let places: BTreeMap<_, _> = self.links.iter().map(|(id, _)| id).zip(0..).collect();
        let (mut lengths, mut start, mut furthest) = (Vec::new(), 0, 0);
        for (place, (_, needs)) in self.links.iter().enumerate() {
            furthest = needs.iter().map(|need| places[need]).fold(furthest, usize::max);
            let length = place + 1 - start;
            if length >= BATCH && furthest <= place || place + 1 == self.links.len() {
                lengths.push(length);
                start = place + 1;
            }
        }
        lengths
    }
}

fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
}

fn lacking<'a>(db: &Db, entries: &'a [Entry]) -> Result<Vec<&'a Entry>> {
    let (mut lacking, mut seen) = (Vec::new(), HashSet::new());
    for entry in entries.iter().filter(|entry| seen.insert(&entry.task.id)) {
        lacking.extend(db.find_task(&entry.task.id)?.is_none().then_some(entry));
    }
    Ok(lacking)
}

/// A verification that a clone had begun falls to the clone `here`.
fn restore_all<'a>(db: &Db, entries: &'a [Entry], here: &str) -> Result<Vec<&'a Entry>> {
    let added = lacking(db, entries)?;
    let tasks = added.iter().map(|entry| entry.restore(db, here)).collect::<Result<Vec<_>>>()?;
    for mut task in tasks.into_iter().filter(|task| !task.depends_on.is_empty()) {
        let needs = task.depends_on.clone();
        lifecycle::link(db, &mut task, needs)?;
    }
    Ok(added)
}

impl Entry {
    fn check(&self) -> Result<(), String> {
        let task = &self.task;
        if !task.id.is_well_formed() {
            return Err(format!("{:?} is not a task's id.", task.id.as_str()));
        }
        let mut versions = Vec::new();
        for sealed in &self.contracts {
            let contract = sealed.open().map_err(|error| error.message)?;
            versions.extend((contract.task == task.id).then_some(contract.version));
        }
        let belongs = |it: &Execution| it.task == task.id && versions.contains(&it.version);
        if task.version == 0
            || !versions.iter().copied().eq(1..=task.version)
            || !self.executions.iter().all(belongs)
        {
            return Err(format!("{} lacks a version of its contract.", task.id));
        }
        let held = self.attempts.last().is_some_and(|last| {
            task.execution.as_ref() == Some(&last.execution)
                && policy::decision_for(&last.evidence) == Decision::Pass
        });
        if task.state == State::Accepted && !held {
            return Err(format!("{} is accepted without the evidence for it.", task.id));
        }
        Ok(())
    }

    /// The file's own word for the phase is not taken. It follows from what [`Self::check`] has checked.
    fn phase(&self) -> Phase {
        let has_passed = |last: &Attempt| policy::decision_for(&last.evidence) == Decision::Pass;
        match self.task.state {
            State::Open if self.task.needs_person.is_some() => Phase::SetAside,
            State::Open => Phase::Open,
            State::Claimed => Phase::Working,
            State::Verifying if self.attempts.last().is_some_and(has_passed) => Phase::Landing,
            State::Verifying => Phase::Judging,
            State::Review => Phase::Review,
            State::Accepted => Phase::Accepted,
            State::Cancelled => Phase::Cancelled,
            State::ClosedUnverified => Phase::ImportedAsDone,
        }
    }

    fn restore(&self, db: &Db, here: &str) -> Result<Task> {
        let mut task = Task { phase: self.phase(), ..self.task.clone() };
        task.imported = self.attempts.last().is_some_and(|last| !last.evidence.is_empty());
        db.add_task(&task)?;
        for sealed in &self.contracts {
            db.add_contract(&sealed.open()?, sealed)?;
        }
        self.executions.iter().try_for_each(|execution| db.save_execution(execution))?;
        self.events.iter().try_for_each(|event| db.add_event(&task.id, event))?;
        self.exams.iter().try_for_each(|exam| db.save_exam(&task.id, exam))?;
        self.logs.iter().try_for_each(|(sha256, log)| db.add_log(sha256, log))?;
        self.origin.iter().try_for_each(|origin| db.add_origin(&task.id, origin))?;
        for mut attempt in self.attempts.iter().cloned() {
            if attempt.progress == Progress::Running {
                attempt.repository = attempt.repository.map(|_| here.to_owned());
                job::start(db, &task, &attempt)?;
            }
            db.save_attempt(&task.id, &attempt)?;
        }
        Ok(task)
    }
}
