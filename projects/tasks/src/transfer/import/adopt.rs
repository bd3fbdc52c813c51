//! Storing the foreign tasks that a plan has found to be new.

use whetstone_core::{Caller, Result, page, text};

use super::plan::{Plan, Planned};
use super::{BATCH, Foreign, Format, Imported, Outcome, Part, TaskFile, backlog, write_batch};
use crate::contract::{Contract, Criterion};
use crate::db::Db;
use crate::model::limits;
use crate::operations::lifecycle::{self, DEFAULT_PRIORITY, NewTask};
use crate::operations::put::distinct;
use crate::records::{HOLD_LABEL, Origin};
use crate::{State, TaskId, Tasks};

/// A task is stored together with its dependencies, so that it is at no moment wrongly ready.
pub(super) fn adopt(
    tasks: &Tasks,
    caller: &Caller,
    plan: Plan,
    outcome: &mut Outcome,
) -> Result<()> {
    let Plan { tasks: mut planned, mut order } = plan;
    for task in planned.iter_mut().filter(|task| task.foreign.state() != State::Open) {
        task.hold = None;
    }
    for batch in order.chunks(BATCH).filter(|_| !outcome.dry_run) {
        write_batch(tasks, caller, |db| {
            for &place in batch {
                planned[place].id = Some(store(db, &planned, place)?);
            }
            Ok(())
        })?;
    }

    order.sort_unstable();
    for place in order {
        let Planned { foreign, id, hold, .. } = &mut planned[place];
        for label in labels(foreign, hold.is_some()).iter().skip(limits::LABELS) {
            let what = format!("the label {label} of {}", foreign.id);
            outcome.skip(Part::Field, what, "there are too many");
        }
        outcome.imported.push(Imported {
            id: id.take(),
            source: foreign.id.clone(),
            title: title(foreign),
            state: foreign.state(),
            on_hold: hold.take(),
        });
    }
    Ok(())
}

fn store(db: &Db, planned: &[Planned], place: usize) -> Result<TaskId> {
    let Planned { file, foreign, needs, older_needs, hold, .. } = &planned[place];
    let origin = origin(file, foreign);
    // Another import of the same files may be running.
    let mut earlier = db.origins(&origin.name)?.into_iter();
    if let Some((id, ..)) = earlier.find(|(_, title, _)| *title == origin.title) {
        return Ok(id);
    }

    let status = Some(&foreign.status).filter(|it| !it.is_empty()).map(|it| format!(" ({it})"));
    let why_held = hold.as_ref().map(|reason| format!("; on hold, as {reason}"));
    let (status, why_held) = (status.unwrap_or_default(), why_held.unwrap_or_default());
    let remark = format!("imported from {} in {}{status}{why_held}", foreign.id, file.path);
    let new = NewTask {
        writer: None,
        written_on: None,
        state: foreign.state(),
        priority: foreign.priority.unwrap_or(DEFAULT_PRIORITY),
        labels: labels(foreign, hold.is_some()).into_iter().take(limits::LABELS).collect(),
        remark: Some(text::clip(&remark, 1_000)),
    };
    let contract = contract(db.unused_task_id()?, foreign);
    let mut task = lifecycle::create(db, &contract, &contract.seal()?, new)?;
    db.add_origin(&task.id, &origin)?;
    let ids = needs.iter().filter_map(|need| planned[*need].id.as_ref()).chain(older_needs);
    let ids = distinct(ids.cloned());
    if !ids.is_empty() {
        lifecycle::link(db, &mut task, ids)?;
    }
    Ok(task.id)
}

pub(super) fn name(format: Format, id: &str) -> String {
    let name = match format {
        Format::Backlog => format!("backlog:{}", backlog::normal_id(id)),
        Format::Beads => format!("beads:{id}"),
        Format::TaskMaster => format!("taskmaster:{id}"),
        Format::SpecKit => format!("speckit:{id}"),
    };
    within(&name, 300)
}

pub(super) fn origin(file: &TaskFile, task: &Foreign) -> Origin {
    Origin { name: name(file.format, &task.id), title: title(task), file: file.path.clone() }
}

fn title(task: &Foreign) -> String {
    within(
        if task.title.trim().is_empty() { &task.id } else { task.title.trim() },
        limits::TITLE_BYTES,
    )
}

pub(super) fn contract(id: TaskId, task: &Foreign) -> Contract {
    let prose = |text: &String| Criterion { text: text.clone(), ..Criterion::default() };
    let mut criteria: Vec<_> = task.criteria.iter().map(prose).collect();
    Criterion::name_all(&mut criteria);
    let title = title(task);
    let was_cut = title != task.title.trim() && !task.text.contains(task.title.trim());
    let prompt =
        if was_cut { format!("{}\n\n{}", task.title, task.text) } else { task.text.clone() };
    Contract {
        title,
        prompt: Some(prompt.trim().to_owned()).filter(|it| !it.is_empty()),
        criteria,
        ..Contract::blank(id)
    }
}

fn labels(task: &Foreign, is_on_hold: bool) -> Vec<String> {
    let own = task.labels.iter().map(|label| within(label.trim(), limits::NAME_BYTES));
    let hold = is_on_hold.then(|| HOLD_LABEL.to_owned());
    distinct(hold.into_iter().chain(own).filter(|label| !label.is_empty()))
}

/// `text`, cut to `bytes` of JSON and fit for a column.
fn within(text: &str, bytes: usize) -> String {
    let mut text = text.replace('\0', "");
    while page::json_size(&text) > bytes {
        text = text::clip(&text, (text.len() * 7 / 8).min(bytes - 10));
    }
    text
}
