//! Turning another tracker's tasks into ours, and storing them.

use whetstone_core::{Caller, Result, text};
use whetstone_trackers::{
    Destination, ForeignTask, Limits, Origin, Part, Plan, Planned, SkipList, Standing,
};

use crate::db::Db;
use crate::lifecycle::{self, DEFAULT_PRIORITY, NewTask};
use crate::model::contract::{Contract, Criterion};
use crate::model::ids::TaskId;
use crate::model::limits;
use crate::model::phase::Phase;
use crate::model::records::{self, HOLD_LABEL};
use crate::operations::put::distinct;
use crate::tasks::Tasks;
use crate::transfer::batch::{BATCH, write_batch};
use crate::transfer::report::Imported;

impl Destination for Db<'_> {
    type Id = TaskId;

    const LIMITS: Limits = Limits {
        title_bytes: limits::TITLE_BYTES,
        label_bytes: limits::NAME_BYTES,
        dependencies: limits::DEPENDENCIES,
    };

    fn imported_as(&self, name: &str) -> Result<Vec<(TaskId, Origin)>> {
        let origin = |(id, title, file)| (id, Origin { name: name.to_owned(), title, file });
        Ok(self.origins(name)?.into_iter().map(origin).collect())
    }

    fn check(&self, task: &ForeignTask) -> Result<()> {
        contract(TaskId::random(), task).seal().map(drop)
    }
}

/// Stores the plan's new tasks, and fills in their ids.
pub fn store_all(tasks: &Tasks, caller: &Caller, plan: &mut Plan<TaskId>) -> Result<()> {
    for batch in plan.order.chunks(BATCH) {
        write_batch(tasks, caller, |db| {
            for &index in batch {
                plan.tasks[index].id = Some(store(db, &plan.tasks, index)?);
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The plan's new tasks, in the order of their files.
pub fn new_tasks(mut plan: Plan<TaskId>, skipped: &mut SkipList) -> Vec<Imported> {
    plan.order.sort_unstable();
    let describe = |index: &usize| {
        let Planned { task, id, .. } = &plan.tasks[*index];
        for label in labels(task).iter().skip(limits::LABELS) {
            let what = format!("the label {label} of {}", task.id);
            skipped.add(Part::Field, what, "the task has too many labels");
        }
        Imported {
            id: id.clone(),
            source: task.id.clone(),
            title: task.title.clone(),
            state: phase(task).state(),
            on_hold: task.hold.clone(),
        }
    };
    plan.order.iter().map(describe).collect()
}

/// A task is stored together with its dependencies, so that it never looks ready too early.
fn store(db: &Db, planned: &[Planned<TaskId>], index: usize) -> Result<TaskId> {
    let Planned { task: foreign, origin, needs, older_needs, .. } = &planned[index];
    // Another import of the same files may be running.
    let mut earlier = db.imported_as(&origin.name)?.into_iter();
    if let Some((id, _)) = earlier.find(|(_, old)| old.title == origin.title) {
        return Ok(id);
    }

    let new = NewTask {
        writer: None,
        written_on: None,
        phase: phase(foreign),
        priority: foreign.priority.unwrap_or(DEFAULT_PRIORITY),
        labels: labels(foreign).into_iter().take(limits::LABELS).collect(),
        remark: Some(remark(foreign, &origin.file)),
    };
    let contract = contract(db.unused_task_id()?, foreign);
    let mut task = lifecycle::create(db, &contract, &contract.seal()?, new)?;
    let Origin { name, title, file } = origin.clone();
    db.add_origin(&task.id, &records::Origin { name, title, file })?;
    let ids = needs.iter().filter_map(|need| planned[*need].id.as_ref()).chain(older_needs);
    let ids = distinct(ids.cloned());
    if !ids.is_empty() {
        lifecycle::link(db, &mut task, ids)?;
    }
    Ok(task.id)
}

fn phase(task: &ForeignTask) -> Phase {
    match task.standing() {
        Standing::Open => Phase::Open,
        Standing::Done => Phase::ImportedAsDone,
        Standing::Cancelled => Phase::Cancelled,
    }
}

fn contract(id: TaskId, task: &ForeignTask) -> Contract {
    let prose = |text: &String| Criterion { text: text.clone(), ..Criterion::default() };
    let mut criteria: Vec<_> = task.criteria.iter().map(prose).collect();
    Criterion::name_all(&mut criteria);
    let prompt = Some(task.text.clone()).filter(|text| !text.is_empty());
    Contract { title: task.title.clone(), prompt, criteria, ..Contract::blank(id) }
}

fn labels(task: &ForeignTask) -> Vec<String> {
    let hold = task.hold.as_ref().map(|_| HOLD_LABEL.to_owned());
    distinct(hold.into_iter().chain(task.labels.iter().cloned()))
}

/// The first line of the task's history.
fn remark(task: &ForeignTask, file: &str) -> String {
    let mut remark = format!("imported from {} in {file}", task.id);
    if !task.status.is_empty() {
        remark += &format!(" ({})", task.status);
    }
    if let Some(reason) = &task.hold {
        remark += &format!("; on hold because {reason}");
    }
    text::clip(&remark, 1_000)
}
