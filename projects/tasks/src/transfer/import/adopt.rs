//! Storing foreign tasks once, and turning their dependencies into ours.

use std::collections::{HashMap, HashSet};

use whetstone_core::{Result, page, text};

use super::{Foreign, Format, Outcome, TaskFile, backlog};
use crate::TaskId;
use crate::contract::{Contract, Criterion};
use crate::db::Db;
use crate::model::{graph, limits};
use crate::operations::lifecycle::{self, DEFAULT_PRIORITY, NewTask};
use crate::operations::put::distinct;
use crate::records::{Origin, Task};

/// A foreign task and the task that it is here.
struct Adopted<'a> {
    file: &'a TaskFile,
    foreign: &'a Foreign,
    id: TaskId,
    /// Unless an earlier import added it.
    new: Option<Task>,
}

pub(super) fn adopt(db: &Db, files: &[TaskFile], outcome: &mut Outcome) -> Result<()> {
    let all = || files.iter().flat_map(|file| file.tasks.iter().map(move |task| (file, task)));
    let present: HashSet<_> =
        all().map(|(file, task)| origin(file, task)).map(|it| (it.name, it.title)).collect();
    let (mut adopted, mut seen) = (Vec::new(), HashSet::new());
    for (file, foreign) in all() {
        let (origin, what) = (origin(file, foreign), format!("{} in {}", foreign.id, file.path));
        if !seen.insert((origin.name.clone(), origin.title.clone())) {
            outcome.skip(what, "an earlier task has the same id and title");
            continue;
        }
        // Trackers reuse ids, so the id alone does not make two tasks one. A title that has gone
        // from the same file was changed there.
        let earlier = db.origins(&origin.name)?;
        let same = earlier.iter().find(|(_, title, _)| *title == origin.title).or_else(|| {
            earlier.iter().find(|(_, title, path)| {
                *path == origin.file && !present.contains(&(origin.name.clone(), title.clone()))
            })
        });
        if let Some((id, ..)) = same {
            outcome.existing += 1;
            adopted.push(Adopted { file, foreign, id: id.clone(), new: None });
            continue;
        }
        let contract = contract(db.unused_task_id()?, foreign);
        match contract.seal() {
            Ok(sealed) => {
                let task = lifecycle::create(
                    db,
                    &contract,
                    &sealed,
                    particulars(foreign, &what, outcome),
                )?;
                db.add_origin(&task.id, &origin)?;
                outcome.add(&foreign.id, &task);
                adopted.push(Adopted { file, foreign, id: task.id.clone(), new: Some(task) });
            }
            Err(refusal) => outcome.skip(what, refusal.message),
        }
    }
    link(db, adopted, outcome)
}

fn link(db: &Db, adopted: Vec<Adopted>, outcome: &mut Outcome) -> Result<()> {
    let mut by_name: HashMap<_, Vec<&Adopted>> = HashMap::new();
    for task in &adopted {
        by_name.entry(name(task.file.format, &task.foreign.id)).or_default().push(task);
    }
    let mut needs: HashMap<&TaskId, Vec<TaskId>> = HashMap::new();
    for task in adopted.iter().filter(|task| task.new.is_some()) {
        let mut found = Vec::new();
        for wanted in distinct(&task.foreign.depends_on) {
            let what = format!("the dependency of {} on {wanted}", task.foreign.id);
            match resolve(db, &by_name, task, wanted)? {
                Some(_) if found.len() == limits::DEPENDENCIES => {
                    outcome.skip(what, "there are too many")
                }
                Some(id) => found.push(id),
                None => outcome.skip(what, "there is no such task"),
            }
        }
        needs.insert(&task.id, distinct(found));
    }

    let source: HashMap<_, _> = adopted.iter().map(|task| (&task.id, &task.foreign.id)).collect();
    let roots = adopted.iter().map(|task| task.id.clone());
    for cycle in graph::cycles(roots, |id| Ok(needs.get(id).cloned().unwrap_or_default()))? {
        let (first, last) = (&cycle[0], &cycle[cycle.len() - 1]);
        needs.get_mut(last).into_iter().for_each(|needs| needs.retain(|need| need != first));
        let what = format!("the dependency of {} on {}", source[last], source[first]);
        outcome.skip(what, "it would close a cycle");
    }
    for mut task in adopted.iter().filter_map(|task| task.new.clone()) {
        if let Some(needs) = needs.remove(&task.id).filter(|needs| !needs.is_empty()) {
            lifecycle::link(db, &mut task, needs)?;
        }
    }
    Ok(())
}

/// The task that `task` means by `wanted`: in its own file, or for Backlog.md, which has a file
/// for each task, anywhere.
fn resolve(
    db: &Db,
    by_name: &HashMap<String, Vec<&Adopted>>,
    task: &Adopted,
    wanted: &str,
) -> Result<Option<TaskId>> {
    let format = task.file.format;
    let named = |id: &str| by_name.get(&name(format, id)).into_iter().flatten();
    if format != Format::Backlog {
        return Ok(named(wanted).find(|it| it.file.path == task.file.path).map(|it| it.id.clone()));
    }
    for spelling in backlog::spellings(wanted, &task.foreign.id) {
        // An archived task's id is given out again, and then means the newer task.
        if let Some(found) = named(&spelling).min_by_key(|it| it.file.path.contains("archive/")) {
            return Ok(Some(found.id.clone()));
        }
        if let Some((id, ..)) = db.origins(&name(format, &spelling))?.pop() {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

fn name(format: Format, id: &str) -> String {
    let name = match format {
        Format::Backlog => format!("backlog:{}", backlog::normal_id(id)),
        Format::Beads => format!("beads:{id}"),
        Format::TaskMaster => format!("taskmaster:{id}"),
        Format::SpecKit => format!("speckit:{id}"),
    };
    within(&name, 300)
}

fn origin(file: &TaskFile, task: &Foreign) -> Origin {
    Origin { name: name(file.format, &task.id), title: title(task), file: file.path.clone() }
}

fn title(task: &Foreign) -> String {
    within(
        if task.title.trim().is_empty() { &task.id } else { task.title.trim() },
        limits::TITLE_BYTES,
    )
}

fn contract(id: TaskId, task: &Foreign) -> Contract {
    let prose = |text: &String| Criterion { text: text.clone(), ..Criterion::default() };
    let mut criteria: Vec<_> = task.criteria.iter().map(prose).collect();
    Criterion::name_all(&mut criteria);
    let title = title(task);
    let was_cut = title != task.title.trim() && !task.text.contains(task.title.trim());
    let prompt =
        if was_cut { format!("{}\n\n{}", task.title, task.text) } else { task.text.clone() };
    Contract {
        title,
        prompt: Some(prompt).filter(|it| !it.is_empty()),
        criteria,
        ..Contract::blank(id)
    }
}

fn particulars(task: &Foreign, what: &str, outcome: &mut Outcome) -> NewTask {
    let labels = task.labels.iter().map(|label| within(label.trim(), limits::NAME_BYTES));
    let mut labels = distinct(labels.filter(|label| !label.is_empty()));
    for label in labels.drain(limits::LABELS.min(labels.len())..) {
        outcome.skip(format!("the label {label} of {}", task.id), "there are too many");
    }
    if task.known_state().is_none() {
        outcome.skip(
            format!("the status {:?} of {}", task.status, task.id),
            "it is unknown, so the task is open",
        );
    }
    let status = if task.status.is_empty() { String::new() } else { format!(" ({})", task.status) };
    let remark = Some(text::clip(&format!("imported from {what}{status}"), 1_000));
    NewTask {
        state: task.state(),
        priority: task.priority.unwrap_or(DEFAULT_PRIORITY),
        labels,
        remark,
    }
}

/// `text`, cut to `bytes` of JSON and fit for a column.
fn within(text: &str, bytes: usize) -> String {
    let mut text = text.replace('\0', "");
    while page::json_size(&text) > bytes {
        text = text::clip(&text, (text.len() * 7 / 8).min(bytes - 10));
    }
    text
}
