//! Deciding, before anything is stored, which tasks are new and what each waits for.

use std::collections::{HashMap, HashSet};

use whetstone_core::{Result, page, text};

use crate::backlog;
use crate::format::{Format, TaskFile};
use crate::skipped::{Part, SkipList};
use crate::sort;
use crate::task::{ForeignTask, Standing};

const ORIGIN_NAME_BYTES: usize = 300;

/// The place that tasks are imported into.
pub trait Destination {
    /// How it names a task.
    type Id: Clone;

    /// How large a task may be there.
    const LIMITS: Limits;

    /// The tasks that earlier imports stored under this [`Origin::name`].
    fn imported_as(&self, name: &str) -> Result<Vec<(Self::Id, Origin)>>;

    /// Fails, with the reason, if `task` could not be stored.
    fn check(&self, task: &ForeignTask) -> Result<()>;
}

/// How large a task may be. What is larger is cut to fit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of its title, as JSON.
    pub title_bytes: usize,
    /// The size of one label, as JSON.
    pub label_bytes: usize,
    /// The number of tasks that it depends on.
    pub dependencies: usize,
}

/// Where a task came from. A later import recognises the task by this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The tracker and the task's id there, as in `beads:bd-12`.
    pub name: String,
    /// The task's title at the time.
    pub title: String,
    /// The file that held it.
    pub file: String,
}

/// What an import is to store.
pub struct Plan<Id> {
    /// Every task, new or not, in the order of the files.
    pub tasks: Vec<Planned<Id>>,
    /// The indexes of the new tasks. Each comes after all that it depends on.
    pub order: Vec<usize>,
}

/// One task of a [`Plan`].
pub struct Planned<Id> {
    /// The task, cut to the destination's limits.
    pub task: ForeignTask,
    /// Where it came from.
    pub origin: Origin,
    /// Its id at the destination, if it is stored already.
    pub id: Option<Id>,
    /// The indexes in the plan of the tasks that it depends on.
    pub needs: Vec<usize>,
    /// The tasks that it depends on which only an earlier import had.
    pub older_needs: Vec<Id>,
    format: Format,
}

/// Works out how to add the tasks of `files` to `destination`.
pub fn plan<D: Destination>(
    destination: &D,
    files: &[TaskFile],
    skipped: &mut SkipList,
) -> Result<Plan<D::Id>> {
    let mut tasks = distinct_tasks(files, D::LIMITS, skipped);
    recognise_imported(destination, &mut tasks)?;
    let refused = drop_refused(destination, &mut tasks, skipped);
    link(destination, &mut tasks, &refused, skipped)?;
    let mut order = sort::needs_first(tasks.len(), |index| &tasks[index].needs);
    cut_cycles(&mut tasks, &order, skipped);
    order.retain(|index| tasks[*index].id.is_none());
    for Planned { task, .. } in &mut tasks {
        if task.standing() != Standing::Open {
            task.hold = None;
        }
    }
    Ok(Plan { tasks, order })
}

fn distinct_tasks<Id>(
    files: &[TaskFile],
    limits: Limits,
    skipped: &mut SkipList,
) -> Vec<Planned<Id>> {
    let (mut tasks, mut seen) = (Vec::new(), HashSet::new());
    for &TaskFile { format, ref path, tasks: ref in_file } in files {
        for task in in_file.iter().map(|task| cut_to(limits, task)) {
            let name = origin_name(format, &task.id);
            if !seen.insert((name.clone(), task.title.clone())) {
                let what = format!("{} in {path}", task.id);
                skipped.add(Part::Task, what, "an earlier task has the same id and title");
                continue;
            }
            let origin = Origin { name, title: task.title.clone(), file: path.clone() };
            let (needs, older_needs) = Default::default();
            tasks.push(Planned { task, origin, id: None, needs, older_needs, format });
        }
    }
    tasks
}

/// A title that has to be cut is kept whole at the top of the text.
fn cut_to(limits: Limits, task: &ForeignTask) -> ForeignTask {
    let whole = task.title.trim();
    let title = fit(if whole.is_empty() { &task.id } else { whole }, limits.title_bytes);
    let mut text = task.text.clone();
    if title != whole && !text.contains(whole) {
        text = format!("{whole}\n\n{text}");
    }
    let labels = task.labels.iter().map(|label| fit(label.trim(), limits.label_bytes));
    let labels = labels.filter(|label| !label.is_empty()).collect();
    ForeignTask { title, text: text.trim().to_owned(), labels, ..task.clone() }
}

/// `text` cut to `bytes` of JSON, and without the NUL that databases refuse.
fn fit(text: &str, bytes: usize) -> String {
    let mut text = text.replace('\0', "");
    while page::json_size(&text) > bytes {
        text = text::clip(&text, (text.len() * 7 / 8).min(bytes - 10));
    }
    text
}

fn origin_name(format: Format, id: &str) -> String {
    fit(&format.qualify(id), ORIGIN_NAME_BYTES)
}

/// Trackers reuse ids, so the title must match too. The exception is a task that was renamed: it
/// is in the same file as before, and its old title is no longer there.
fn recognise_imported<D: Destination>(destination: &D, tasks: &mut [Planned<D::Id>]) -> Result<()> {
    let key = |origin: &Origin| (origin.name.clone(), origin.title.clone());
    let present: HashSet<_> = tasks.iter().map(|planned| key(&planned.origin)).collect();
    for Planned { origin, id, .. } in tasks {
        let earlier = destination.imported_as(&origin.name)?;
        let unchanged = earlier.iter().find(|(_, old)| old.title == origin.title);
        let renamed =
            earlier.iter().find(|(_, old)| old.file == origin.file && !present.contains(&key(old)));
        *id = unchanged.or(renamed).map(|(id, _)| id.clone());
    }
    Ok(())
}

/// Removes the new tasks that cannot be stored. Returns the ids of the unfinished ones among them.
fn drop_refused<D: Destination>(
    destination: &D,
    tasks: &mut Vec<Planned<D::Id>>,
    skipped: &mut SkipList,
) -> HashSet<String> {
    let mut refused = HashSet::new();
    tasks.retain(|Planned { task, origin, id, .. }| {
        if id.is_some() {
            return true;
        }
        let Err(refusal) = destination.check(task) else { return true };
        skipped.add(Part::Task, format!("{} in {}", task.id, origin.file), refusal.message);
        if !task.is_done() {
            refused.insert(task.id.clone());
        }
        false
    });
    refused
}

/// The task that a dependency names.
enum Target<Id> {
    Planned(usize),
    Older(Id),
    Missing { reason: &'static str },
}

fn link<D: Destination>(
    destination: &D,
    tasks: &mut [Planned<D::Id>],
    refused: &HashSet<String>,
    skipped: &mut SkipList,
) -> Result<()> {
    let mut by_name = HashMap::<_, Vec<usize>>::new();
    for (index, planned) in tasks.iter().enumerate() {
        by_name.entry(planned.origin.name.clone()).or_default().push(index);
    }
    for index in 0..tasks.len() {
        let from @ Planned { task, format, id: None, .. } = &tasks[index] else { continue };
        let (mut needs, mut older_needs, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut has_lost_a_blocker = false;
        for wanted in task.depends_on.iter().filter(|wanted| seen.insert(*wanted)) {
            match resolve(destination, tasks, &by_name, from, wanted)? {
                Target::Planned(need) => needs.push(need),
                Target::Older(id) => older_needs.push(id),
                Target::Missing { reason } => {
                    has_lost_a_blocker |=
                        format.waits_for_missing_tasks() || refused.contains(wanted);
                    skip_dependency(task, wanted, reason, skipped);
                }
            }
        }
        let room = D::LIMITS.dependencies.saturating_sub(older_needs.len());
        if needs.len() > room {
            needs.sort_by_key(|need| tasks[*need].task.is_done());
            for need in needs.drain(room..).map(|need| &tasks[need].task) {
                has_lost_a_blocker |= !need.is_done();
                skip_dependency(task, &need.id, "the task has too many dependencies", skipped);
            }
        }
        let planned = &mut tasks[index];
        (planned.needs, planned.older_needs) = (needs, older_needs);
        if has_lost_a_blocker {
            planned.task.hold_for("one of its dependencies could not be imported");
        }
    }
    Ok(())
}

/// Finds the task that `from` means by `wanted`. It must be in the same file, except in
/// Backlog.md, which has a file for each task.
fn resolve<D: Destination>(
    destination: &D,
    tasks: &[Planned<D::Id>],
    by_name: &HashMap<String, Vec<usize>>,
    from: &Planned<D::Id>,
    wanted: &str,
) -> Result<Target<D::Id>> {
    let missing = |reason| Ok(Target::Missing { reason });
    let named = |id: &str| by_name.get(&origin_name(from.format, id)).into_iter().flatten();
    if from.format != Format::Backlog {
        return match named(wanted).find(|index| tasks[**index].origin.file == from.origin.file) {
            Some(index) => Ok(Target::Planned(*index)),
            None => missing("there is no such task"),
        };
    }
    for spelling in backlog::spellings(wanted, &from.task.id) {
        let (archived, current): (Vec<usize>, Vec<usize>) =
            named(&spelling).partition(|index| tasks[**index].task.is_archived);
        match current[..] {
            [only] => return Ok(Target::Planned(only)),
            [_, _, ..] => return missing("several tasks have that id"),
            [] if !archived.is_empty() => return missing("that task is archived"),
            [] => {}
        }
        if let Some((id, _)) = destination.imported_as(&origin_name(from.format, &spelling))?.pop()
        {
            return Ok(Target::Older(id));
        }
    }
    missing("there is no such task")
}

/// Drops each dependency that points forwards in `order`: only one that closes a cycle does. No
/// tracker offers a task in a cycle, so the task that loses the dependency is put on hold.
fn cut_cycles<Id>(tasks: &mut [Planned<Id>], order: &[usize], skipped: &mut SkipList) {
    let mut is_earlier = vec![false; tasks.len()];
    for &index in order {
        let (kept, cut): (Vec<usize>, Vec<usize>) =
            tasks[index].needs.iter().partition(|need| is_earlier[**need]);
        tasks[index].needs = kept;
        for need in cut {
            let reason = "the tasks would wait for each other";
            skip_dependency(&tasks[index].task, &tasks[need].task.id, reason, skipped);
            if !tasks[need].task.is_done() {
                tasks[index].task.hold_for("its dependencies form a cycle");
            }
        }
        is_earlier[index] = true;
    }
}

fn skip_dependency(task: &ForeignTask, need: &str, reason: &str, skipped: &mut SkipList) {
    skipped.add(Part::Link, format!("the dependency of {} on {need}", task.id), reason);
}
