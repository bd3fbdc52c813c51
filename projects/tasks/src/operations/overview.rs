//! The tasks as a person wants them: what needs them, then what failed and why, then what is done.
//!
//! Agents get [`list`](super::list), whose order suits claiming and which reads one page. This
//! reads every task that might match.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::Display;
use whetstone_core::{Caller, Result};
use whetstone_store::Timestamp;

use super::list::{self, Summary};
use super::merged_by_hand::{self, Search};
use super::undone;
use super::upkeep::upkeep;
use crate::db::Db;
use crate::db::lists::{self, Position, START};
use crate::model::ids::TaskId;
use crate::model::phase::{Phase, State};
use crate::model::records::{HOLD_LABEL, Task};
use crate::model::{limits, outcome};
use crate::tasks::Tasks;

/// Each word of a search costs a pass over the contracts.
const SEARCH_WORDS: usize = 20;

/// Which tasks to show. What is not set rules out none.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Filter {
    /// Only this group.
    pub group: Option<Group>,
    /// Only this state.
    pub state: Option<State>,
    /// Only tasks that can, or cannot, be claimed now.
    pub ready: Option<bool>,
    /// Only this label.
    pub label: Option<String>,
    /// Words that must each be in a task's title, prompt, criteria or labels, or begin its id.
    pub query: Option<String>,
    /// A section's `next_cursor`.
    pub cursor: Option<String>,
}

/// Where a task is shown, in this order. Most groups are a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Group {
    /// It waits for a reviewer.
    Review,
    /// A shift has given it up, and it waits for a person.
    SetAside,
    /// It is open or claimed, and its last attempt failed.
    Failed,
    /// It is accepted, and may have landed.
    Accepted,
    /// Its commands are being run.
    Verifying,
    /// Someone is working on it.
    Claimed,
    /// Nobody holds it.
    Open,
    /// It was imported as done.
    ClosedUnverified,
    /// It is no longer wanted.
    Cancelled,
}

/// The tasks that match.
#[derive(Debug)]
pub struct Overview {
    /// Each group that was asked for and has any tasks.
    pub sections: Vec<Section>,
    /// How many match in each group, whichever was asked for.
    pub totals: BTreeMap<Group, u64>,
}

/// One page of a group.
#[derive(Debug)]
pub struct Section {
    /// The group.
    pub group: Group,
    /// Those in review and those that are open by priority, and the others newest first.
    pub entries: Vec<Entry>,
    /// How many there are on all pages.
    pub total: u64,
    /// Where the next page begins, unless this is the last.
    pub next_cursor: Option<String>,
}

/// A task, with what a person wants to know of it in a list.
#[derive(Debug)]
pub struct Entry {
    /// The task.
    pub task: Summary,
    /// The time of its last event.
    pub changed_at: Timestamp,
    /// Why its last attempt failed.
    pub failure: Option<String>,
    /// What must be done first, and is not.
    pub blockers: Vec<Blocker>,
    position: Position,
}

/// A task that another waits for, or that waits for another.
#[derive(Debug)]
pub struct Blocker {
    /// Its id.
    pub id: TaskId,
    /// Its title.
    pub title: String,
}

struct Found {
    position: Position,
    task: Task,
    failure: Option<String>,
}

/// The tasks that match, with up to `length` of each group.
pub fn overview(
    tasks: &Tasks,
    caller: &Caller,
    filter: &Filter,
    length: usize,
) -> Result<Overview> {
    let after = filter.cursor.as_deref().map(list::parse_cursor).transpose()?;
    upkeep(tasks, caller)?;
    let read = |db: &Db| {
        let mut groups = BTreeMap::<Group, Vec<Found>>::new();
        for found in find(db, filter)? {
            groups.entry(found.group()).or_default().push(found);
        }
        let totals = groups.iter().map(|(group, all)| (*group, all.len() as u64)).collect();
        groups.retain(|group, _| filter.group.is_none_or(|only| only == *group));
        let mut sections = Vec::new();
        for (group, mut all) in groups {
            if !matches!(group, Group::Review | Group::Open) {
                all.sort_by_key(|found| Reverse((found.task.updated_at, found.position.1)));
            }
            let rest = &all[after.map_or(0, |after| index_after(&all, after))..];
            let page = rest.iter().take(length).map(|found| entry(tasks, db, found));
            let entries = page.collect::<Result<Vec<_>>>()?;
            let last = entries.last().filter(|_| entries.len() < rest.len());
            let next_cursor = last.map(|last| list::cursor_at(last.position));
            sections.push(Section { group, entries, total: all.len() as u64, next_cursor });
        }
        Ok(Overview { sections, totals })
    };
    let found = tasks.read(read)?;
    let shown = found.sections.iter().flat_map(|section| &section.entries).map(|entry| &entry.task);
    let unlanded = shown.filter(|task| task.state == State::Accepted && task.landed.is_none());
    let unlanded: Vec<_> = unlanded.map(|task| task.id.clone()).collect();
    let has_news = merged_by_hand::notice(tasks, &unlanded, Search::Commits);
    let mut found = if has_news { tasks.read(read)? } else { found };

    let shown = found.sections.iter().flat_map(|section| &section.entries).map(|entry| &entry.task);
    let undone = undone::among(tasks, shown.filter_map(|it| Some((&it.id, it.landed.as_ref()?))));
    for Entry { task, .. } in found.sections.iter_mut().flat_map(|section| &mut section.entries) {
        task.landed.take_if(|_| undone.contains(&task.id));
    }
    Ok(found)
}

/// The tasks of `ids` with their titles.
pub fn blockers(tasks: &Tasks, ids: &[TaskId]) -> Result<Vec<Blocker>> {
    tasks.read(|db| with_titles(db, ids))
}

/// The open tasks that wait for `id`, however indirectly, with their titles.
pub fn waiting_for(tasks: &Tasks, id: &TaskId) -> Result<Vec<Blocker>> {
    tasks.read(|db| {
        let dependents = db.all_dependents(id)?.into_iter().map(|id| db.task(&id));
        let mut waiting = dependents.collect::<Result<Vec<_>>>()?;
        waiting.retain(|task| task.state == State::Open && !task.blocked_by.is_empty());
        Ok(waiting.into_iter().map(|task| Blocker { id: task.id, title: task.title }).collect())
    })
}

impl Overview {
    /// The first `limit` of its entries, in the order and the form of `task_list`.
    pub fn into_list(self, limit: usize) -> list::Reply {
        let mut entries: Vec<_> = self.sections.into_iter().flat_map(|it| it.entries).collect();
        entries.sort_by_key(|entry| entry.position);
        let total = entries.len();
        entries.truncate(limit);
        let last = entries.last().filter(|_| limit < total);
        list::Reply {
            next_cursor: last.map(|last| list::cursor_at(last.position)),
            tasks: entries.into_iter().map(|entry| entry.task).collect(),
            total: total as u64,
        }
    }
}

impl Entry {
    /// What its group does not say of it.
    pub fn mark(&self) -> Option<&'static str> {
        let task = &self.task;
        match task.state {
            State::Accepted if task.landed.is_some() => Some("landed"),
            State::Accepted if task.imported => Some("imported"),
            State::Accepted => Some("not landed"),
            State::Open if task.labels.iter().any(|label| label == HOLD_LABEL) => Some("on hold"),
            State::Open if !task.blocked_by.is_empty() => Some("blocked"),
            _ => task.stalled.as_ref().map(|_| "stalled"),
        }
    }
}

impl Found {
    fn group(&self) -> Group {
        match self.task.state {
            State::Open if self.task.phase == Phase::SetAside => Group::SetAside,
            State::Open | State::Claimed if self.failure.is_some() => Group::Failed,
            State::Open => Group::Open,
            State::Claimed => Group::Claimed,
            State::Verifying => Group::Verifying,
            State::Review => Group::Review,
            State::Accepted => Group::Accepted,
            State::Cancelled => Group::Cancelled,
            State::ClosedUnverified => Group::ClosedUnverified,
        }
    }
}

/// By priority, then oldest first.
fn find(db: &Db, filter: &Filter) -> Result<Vec<Found>> {
    let Filter { state, ready, ref label, .. } = *filter;
    let candidates = lists::Filter { state, ready, label: label.as_deref(), query: None };
    let mut rows = db.page(&candidates, START, u32::MAX as usize)?;
    let query = filter.query.as_deref().unwrap_or_default().to_lowercase();
    let words: BTreeSet<_> = query.split_whitespace().collect();
    limits::check_count("the words of a search", words.len(), SEARCH_WORDS)?;
    for word in words {
        let with_word: BTreeSet<_> = db.tasks_with_word(word)?.into_iter().collect();
        let in_label = |task: &Task| task.labels.iter().any(|it| it.to_lowercase().contains(word));
        rows.retain(|(_, task)| with_word.contains(&task.id) || in_label(task));
    }
    let with_failure = |(position, task): (Position, Task)| {
        let may_have_failed = task.attempts > 0 && task.state.awaits_work();
        let failure = if may_have_failed { outcome::failure(&db.history(&task)?) } else { None };
        Ok(Found { position, task, failure })
    };
    rows.into_iter().map(with_failure).collect()
}

/// Where the page begins that follows the task at `last`, which may have left the group since.
fn index_after(all: &[Found], last: Position) -> usize {
    let same = all.iter().position(|found| found.position == last).map(|index| index + 1);
    same.or_else(|| all.iter().position(|found| found.position > last)).unwrap_or(all.len())
}

fn entry(tasks: &Tasks, db: &Db, Found { position, task, failure }: &Found) -> Result<Entry> {
    Ok(Entry {
        task: list::summarise(tasks, db, task.clone())?,
        changed_at: task.updated_at,
        failure: failure.clone(),
        blockers: with_titles(db, &task.blocked_by)?,
        position: *position,
    })
}

fn with_titles(db: &Db, ids: &[TaskId]) -> Result<Vec<Blocker>> {
    ids.iter().map(|id| Ok(Blocker { id: id.clone(), title: db.task(id)?.title })).collect()
}
