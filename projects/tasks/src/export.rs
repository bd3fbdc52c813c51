//! A whole store of tasks as JSON Lines, out and in again.
//!
//! The first line has the format's version and the gates. Each other is a task with all its records.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Context, Error, Result};

use crate::contract::Sealed;
use crate::gates::SealedGate;
use crate::import::{Outcome, parse_json};
use crate::ledger::Ledger;
use crate::records::{Attempt, Event, Execution, Origin, Progress, Task};
use crate::state::Decision;
use crate::verify::Job;
use crate::{State, TaskId, Tasks, evidence, graph};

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
    events: Vec<Event>,
    /// By their SHA-256.
    logs: BTreeMap<String, String>,
    origin: Option<Origin>,
}

impl Tasks {
    /// Writes every task, as the store stood at one moment, and tells how many there were.
    pub fn export(&self, caller: &Caller, out: &mut dyn Write) -> Result<usize> {
        self.tend(caller)?;
        self.read(|ledger| {
            let ids: Vec<TaskId> = ledger.tx.values("SELECT id FROM tasks ORDER BY seq", ())?;
            let gates = ledger.tx.rows("SELECT digest, body FROM gates ORDER BY digest", ())?;
            write_line(out, &Header { schema: SCHEMA.into(), tasks: ids.len(), gates })?;
            for id in &ids {
                write_line(out, &self.entry(ledger, id)?)?;
            }
            out.flush().cannot("write", "the export")?;
            Ok(ids.len())
        })
    }

    fn entry(&self, ledger: &Ledger, id: &TaskId) -> Result<Entry> {
        let (task, attempts) = (ledger.task(id)?, ledger.attempts(id)?);
        let mut logs = BTreeMap::new();
        for ran in attempts.iter().flat_map(|it| &it.evidence).flat_map(|it| &it.command) {
            logs.extend(self.stored_log(ledger, ran)?.map(|log| (ran.log_sha256.clone(), log)));
        }
        let contracts = (1..=task.version).map(|version| ledger.contract(id, version));
        let origin = "SELECT name, title, file FROM task_origins WHERE task = $1";
        Ok(Entry {
            contracts: contracts.collect::<Result<_>>()?,
            executions: ledger.executions("WHERE task = $1 ORDER BY seq", [id])?,
            events: ledger.events(id, 0, task.events as usize)?,
            origin: ledger.tx.row(origin, [id])?,
            task,
            attempts,
            logs,
        })
    }
}

fn write_line(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value).map_err(Error::internal)?;
    writeln!(out, "{json}").cannot("write", "the export")
}

/// An export that has been read and checked.
pub(crate) struct Export {
    gates: Vec<SealedGate>,
    entries: Vec<Entry>,
}

impl Export {
    pub fn recognises(text: &str) -> bool {
        let first = text.trim_start().lines().next().unwrap_or_default();
        let first: serde_json::Value = serde_json::from_str(first).unwrap_or_default();
        first["schema"].as_str().is_some_and(|schema| schema.starts_with(FAMILY))
    }

    pub fn parse(file: &Path, text: &str) -> Result<Self> {
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let (first, header) = lines.next().unwrap_or_default();
        if !header.contains(&format!("\"{SCHEMA}\"")) {
            return Err(Error::config_invalid(file, first, "a newer Whetstone wrote it. Upgrade."));
        }
        let header: Header = parse_json(file, first, header)?;
        for gate in &header.gates {
            gate.open().map_err(|cause| Error::config_invalid(file, first, cause))?;
        }
        let mut entries = Vec::new();
        for (number, line) in lines {
            let entry: Entry = parse_json(file, number, line)?;
            entry.check().map_err(|cause| Error::config_invalid(file, number, cause))?;
            entries.push(entry);
        }
        if entries.len() != header.tasks {
            let cause = format!("it announces {} tasks, and has {}.", header.tasks, entries.len());
            return Err(Error::config_invalid(file, first, cause));
        }
        let needs: BTreeMap<_, _> =
            entries.iter().map(|it| (&it.task.id, &it.task.depends_on)).collect();
        let needs_of =
            |id: &&TaskId| Ok(needs.get(id).map(|it| it.iter().collect()).unwrap_or_default());
        if let Some(cycle) = graph::cycles(needs.keys().copied(), needs_of)?.first() {
            return Err(Error::config_invalid(
                file,
                first,
                format!("{} depends on itself.", cycle[0]),
            ));
        }
        Ok(Self { gates: header.gates, entries })
    }

    /// Adds the tasks that the store lacks, as they were. A verification that a clone had begun
    /// falls to the clone `here`.
    pub fn restore(&self, ledger: &Ledger, here: &str, outcome: &mut Outcome) -> Result<()> {
        self.gates.iter().try_for_each(|gate| ledger.add_gate(gate))?;
        let mut added = Vec::new();
        for entry in &self.entries {
            if ledger.find_task(&entry.task.id)?.is_some() {
                outcome.existing += 1;
                continue;
            }
            let task = entry.restore(ledger, here)?;
            outcome.add(task.id.as_str(), &task);
            added.push(task);
        }
        for mut task in added.into_iter().filter(|task| !task.depends_on.is_empty()) {
            let needs = task.depends_on.clone();
            ledger.link(&mut task, needs)?;
        }
        Ok(())
    }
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
                && evidence::weigh(&last.evidence) == Decision::Held
        });
        if task.state == State::Accepted && !held {
            return Err(format!("{} is accepted without the evidence for it.", task.id));
        }
        Ok(())
    }

    fn restore(&self, ledger: &Ledger, here: &str) -> Result<Task> {
        let mut task = self.task.clone();
        ledger.save_task(&mut task)?;
        ledger.relabel(&task, &[])?;
        for sealed in &self.contracts {
            ledger.add_contract(&sealed.open()?, sealed)?;
        }
        self.executions.iter().try_for_each(|execution| ledger.save_execution(execution))?;
        self.events.iter().try_for_each(|event| ledger.add_event(&task.id, event))?;
        self.logs.iter().try_for_each(|(sha256, log)| ledger.add_log(sha256, log))?;
        self.origin.iter().try_for_each(|origin| ledger.add_origin(&task.id, origin))?;
        for mut attempt in self.attempts.iter().cloned() {
            if attempt.progress == Progress::Running {
                attempt.repository = attempt.repository.map(|_| here.to_owned());
                Job::start(ledger, &task, &ledger.execution(&attempt.execution)?.1, &attempt)?;
            }
            ledger.save_attempt(&task.id, &attempt)?;
        }
        Ok(task)
    }
}
