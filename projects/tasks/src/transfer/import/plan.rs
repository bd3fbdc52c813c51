//! Deciding, before anything is stored, which foreign tasks are new and what each waits for.

use std::collections::{HashMap, HashSet};

use whetstone_core::Result;

use super::{Foreign, Format, Outcome, Part, TaskFile, adopt, backlog};
use crate::TaskId;
use crate::db::Db;
use crate::model::{graph, limits};

/// A foreign task, and what is to become of it.
pub(super) struct Planned<'a> {
    pub file: &'a TaskFile,
    pub foreign: &'a Foreign,
    /// Its id here, once it is stored.
    pub id: Option<TaskId>,
    /// The places in the plan of the tasks that it depends on.
    pub needs: Vec<usize>,
    /// Dependencies that only an earlier import had.
    pub older_needs: Vec<TaskId>,
    pub hold: Option<String>,
}

pub(super) struct Plan<'a> {
    /// In the order of their files.
    pub tasks: Vec<Planned<'a>>,
    /// The places of the new ones, each after all that it needs.
    pub order: Vec<usize>,
}

pub(super) fn plan<'a>(db: &Db, files: &'a [TaskFile], outcome: &mut Outcome) -> Result<Plan<'a>> {
    let mut refused = HashSet::new();
    let mut tasks = identify(db, files, &mut refused, outcome)?;
    link(db, &mut tasks, &refused, outcome)?;
    let mut order = graph::needs_first(tasks.len(), |place| &tasks[place].needs);
    cut_cycles(&mut tasks, &order, outcome);
    order.retain(|place| tasks[*place].id.is_none());
    Ok(Plan { tasks, order })
}

/// The tasks that can be stored, with the ids of those that have been. The foreign ids of
/// unfinished tasks that cannot be stored go into `refused`.
fn identify<'a>(
    db: &Db,
    files: &'a [TaskFile],
    refused: &mut HashSet<&'a str>,
    outcome: &mut Outcome,
) -> Result<Vec<Planned<'a>>> {
    let (mut distinct, mut present) = (Vec::new(), HashSet::new());
    for file in files {
        for foreign in &file.tasks {
            let origin = adopt::origin(file, foreign);
            if present.insert((origin.name, origin.title)) {
                distinct.push((file, foreign));
            } else {
                let what = format!("{} in {}", foreign.id, file.path);
                outcome.skip(Part::Task, what, "an earlier task has the same id and title");
            }
        }
    }
    let mut tasks = Vec::with_capacity(distinct.len());
    for (file, foreign) in distinct {
        // Trackers reuse ids, so the id alone does not make two tasks one. A title that has gone
        // from the same file was changed there.
        let origin = adopt::origin(file, foreign);
        let earlier = db.origins(&origin.name)?;
        let same = earlier.iter().find(|(_, title, _)| *title == origin.title).or_else(|| {
            earlier.iter().find(|(_, title, path)| {
                *path == origin.file && !present.contains(&(origin.name.clone(), title.clone()))
            })
        });
        let id = same.map(|(id, ..)| id.clone());
        if id.is_some() {
            outcome.existing += 1;
        } else if let Err(refusal) = adopt::contract(TaskId::random(), foreign).seal() {
            outcome.skip(Part::Task, format!("{} in {}", foreign.id, file.path), refusal.message);
            refused.extend((!foreign.state().is_done()).then_some(foreign.id.as_str()));
            continue;
        }
        let hold = foreign.hold.clone();
        tasks.push(Planned { file, foreign, id, needs: Vec::new(), older_needs: Vec::new(), hold });
    }
    Ok(tasks)
}

/// What a dependency's name stands for.
enum Target {
    Planned(usize),
    Older(TaskId),
    /// With the reason.
    Nothing(&'static str),
}

fn link(
    db: &Db,
    tasks: &mut [Planned],
    refused: &HashSet<&str>,
    outcome: &mut Outcome,
) -> Result<()> {
    let mut by_name = HashMap::<_, Vec<usize>>::new();
    for (place, task) in tasks.iter().enumerate() {
        by_name.entry(adopt::name(task.file.format, &task.foreign.id)).or_default().push(place);
    }
    for place in 0..tasks.len() {
        let Planned { file, foreign, id: None, .. } = tasks[place] else { continue };
        let (mut needs, mut older_needs, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut has_lost_a_blocker = false;
        for wanted in foreign.depends_on.iter().filter(|wanted| seen.insert(*wanted)) {
            match resolve(db, tasks, &by_name, place, wanted)? {
                Target::Planned(need) => needs.push(need),
                Target::Older(id) => older_needs.push(id),
                Target::Nothing(reason) => {
                    // Beads passes over a blocker that is not there, and spec-kit has its order.
                    has_lost_a_blocker |=
                        matches!(file.format, Format::Backlog | Format::TaskMaster)
                            || refused.contains(wanted.as_str());
                    skip_dependency(foreign, wanted, reason, outcome);
                }
            }
        }
        let room = limits::DEPENDENCIES.saturating_sub(older_needs.len());
        if needs.len() > room {
            needs.sort_by_key(|need| tasks[*need].foreign.state().is_done());
            for need in needs.drain(room..).map(|need| tasks[need].foreign) {
                has_lost_a_blocker |= !need.state().is_done();
                skip_dependency(foreign, &need.id, "there are too many", outcome);
            }
        }
        let task = &mut tasks[place];
        (task.needs, task.older_needs) = (needs, older_needs);
        if has_lost_a_blocker {
            task.hold.get_or_insert_with(|| "one of its dependencies was left out".to_owned());
        }
    }
    Ok(())
}

/// The task that the one at `from` means by `wanted`: in its own file, or for Backlog.md, which
/// has a file for each task, anywhere.
fn resolve(
    db: &Db,
    tasks: &[Planned],
    by_name: &HashMap<String, Vec<usize>>,
    from: usize,
    wanted: &str,
) -> Result<Target> {
    const MISSING: Target = Target::Nothing("there is no such task");
    let Planned { file, foreign, .. } = tasks[from];
    let named =
        |id: &str| by_name.get(&adopt::name(file.format, id)).into_iter().flatten().copied();
    if file.format != Format::Backlog {
        let mut in_file = named(wanted).filter(|place| tasks[*place].file.path == file.path);
        return Ok(in_file.next().map_or(MISSING, Target::Planned));
    }
    for spelling in backlog::spellings(wanted, &foreign.id) {
        let (archived, current): (Vec<_>, Vec<_>) =
            named(&spelling).partition(|place| tasks[*place].foreign.is_archived);
        match current[..] {
            [only] => return Ok(Target::Planned(only)),
            [_, _, ..] => return Ok(Target::Nothing("several tasks have that id")),
            [] if !archived.is_empty() => return Ok(Target::Nothing("that task is archived")),
            [] => {}
        }
        if let Some((id, ..)) = db.origins(&adopt::name(file.format, &spelling))?.pop() {
            return Ok(Target::Older(id));
        }
    }
    Ok(MISSING)
}

/// In `order`, only a dependency that closes a cycle points forwards. Its tracker would never offer
/// a task in a cycle, so the one that loses the dependency is put on hold.
fn cut_cycles(tasks: &mut [Planned], order: &[usize], outcome: &mut Outcome) {
    let mut is_behind = vec![false; tasks.len()];
    for &place in order {
        let (kept, cut): (Vec<_>, Vec<_>) =
            tasks[place].needs.iter().partition(|it| is_behind[**it]);
        tasks[place].needs = kept;
        for need in cut {
            let need = tasks[need].foreign;
            skip_dependency(tasks[place].foreign, &need.id, "it would close a cycle", outcome);
            if !need.state().is_done() {
                tasks[place].hold.get_or_insert_with(|| "its dependencies form a cycle".to_owned());
            }
        }
        is_behind[place] = true;
    }
}

fn skip_dependency(task: &Foreign, need: &str, reason: &str, outcome: &mut Outcome) {
    outcome.skip(Part::Link, format!("the dependency of {} on {need}", task.id), reason);
}
