//! Task Master: one JSON file, with its tasks either at the top or under tags.
//!
//! It offers a task that is pending or in progress, and whose dependencies are all there and done.
//! Subtasks are offered only as a part of such a task.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use whetstone_core::Result;
use whetstone_core::text::line_at;

use crate::json::{self, Scalar};
use crate::markdown;
use crate::skipped::SkipList;
use crate::task::{ForeignTask, Standing};

/// The tag that a file without tags becomes when Task Master upgrades it.
const DEFAULT_TAG: &str = "master";

#[derive(Deserialize)]
struct List {
    tasks: Vec<Item>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Item {
    id: Scalar,
    title: Scalar,
    description: Scalar,
    details: Scalar,
    test_strategy: Scalar,
    acceptance_criteria: Value,
    status: Scalar,
    priority: Scalar,
    dependencies: Option<Vec<Scalar>>,
    subtasks: Option<Vec<Item>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// It goes by the text, so that a file with a mistake in it is still recognised.
pub fn recognises(text: &str) -> bool {
    markdown::pattern(r#""tasks"\s*:\s*\["#).is_match(text) && text.contains("\"title\"")
}

pub fn parse(file: &Path, text: &str, skipped: &mut SkipList) -> Result<Vec<ForeignTask>> {
    let top: BTreeMap<String, &RawValue> = json::parse(file, 1, text)?;
    let is_tag = |value: &RawValue| {
        let keys = serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get());
        keys.is_ok_and(|keys| keys.contains_key("tasks"))
    };
    let mut tags = Vec::new();
    if top.get("tasks").is_some_and(|tasks| !is_tag(tasks)) {
        tags.push((DEFAULT_TAG.to_owned(), json::parse(file, 1, text)?));
    } else {
        for (key, value) in top {
            if !is_tag(value) {
                skipped.add_field(key);
                continue;
            }
            let start = value.get().as_ptr().addr() - text.as_ptr().addr();
            let list = json::parse_under(&key, file, line_at(text, start), value.get())?;
            tags.push((key, list));
        }
    }
    let mut tasks = Vec::new();
    for (tag, List { tasks: items, rest }) in tags {
        let has_content = |value: &Value| value.as_object().is_none_or(|it| !it.is_empty());
        rest.into_iter().filter(|it| has_content(&it.1)).for_each(|it| skipped.add_field(it.0));
        for item in items {
            add(&tag, item, None, &mut tasks, skipped);
        }
    }
    Ok(tasks)
}

/// A subtask's task, and the ids of all its subtasks.
struct Parent<'a> {
    task: &'a ForeignTask,
    subtasks: &'a [String],
}

/// Adds a task after its subtasks. It depends on them, and they on whatever it depends on.
fn add(
    tag: &str,
    mut item: Item,
    parent: Option<&Parent>,
    tasks: &mut Vec<ForeignTask>,
    skipped: &mut SkipList,
) {
    let (subtasks, needs) = (item.subtasks.take().unwrap_or_default(), item.dependencies.take());
    let id = full_id(tag, parent.map(|it| it.task), &item.id);
    let mut task = item.into_task(tag, id, skipped);
    for need in needs.iter().flatten() {
        // A plain number names a sibling if there is one, and otherwise a task.
        let sibling = full_id(tag, parent.map(|it| it.task), need);
        let is_sibling =
            parent.is_some_and(|it| it.subtasks.contains(&sibling) && sibling != task.id);
        task.depends_on.push(if is_sibling { sibling } else { full_id(tag, None, need) });
    }
    if let Some(Parent { task: parent, .. }) = parent {
        task.depends_on.retain(|need| *need != parent.id);
        task.depends_on.extend_from_slice(&parent.depends_on);
        task.priority = task.priority.or(parent.priority);
        if parent.standing() == Standing::Cancelled && task.standing() == Standing::Open {
            task.ended = Some(Standing::Cancelled);
        } else if parent.hold.is_some() {
            task.hold_for("its parent task is neither pending nor in progress");
        }
    }

    let ids: Vec<_> = subtasks.iter().map(|it| full_id(tag, Some(&task), &it.id)).collect();
    let mut wanted = Vec::new();
    for subtask in subtasks {
        add(tag, subtask, Some(&Parent { task: &task, subtasks: &ids }), tasks, skipped);
        let added = tasks.last().filter(|it| it.standing() != Standing::Cancelled);
        wanted.extend(added.map(|it| it.id.clone()));
    }
    task.depends_on.extend(wanted);
    tasks.push(task);
}

/// `tag/5` for a task, and `tag/5.2` for a subtask, whose id may be typed with or without the 5.
fn full_id(tag: &str, parent: Option<&ForeignTask>, Scalar(id): &Scalar) -> String {
    match parent {
        Some(parent) if !id.contains('.') => format!("{}.{}", parent.id, id.trim()),
        _ => format!("{tag}/{}", id.trim()),
    }
}

impl Item {
    fn into_task(self, tag: &str, id: String, skipped: &mut SkipList) -> ForeignTask {
        let listed = match self.acceptance_criteria {
            Value::Array(items) => items,
            other => vec![other],
        };
        let as_text = |it: Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
        let mut criteria: Vec<_> =
            listed.into_iter().filter(|it| !it.is_null()).map(as_text).collect();
        criteria.push(self.test_strategy.0.trim().to_owned());
        criteria.retain(|criterion| !criterion.trim().is_empty());
        let mut task = ForeignTask {
            id,
            title: self.title.0,
            text: self.description.0,
            criteria,
            status: self.status.0,
            labels: Vec::from_iter((tag != DEFAULT_TAG).then(|| tag.to_owned())),
            ..ForeignTask::default()
        };
        task.hold_unless_status(&["pending", "inprogress"]);
        task.set_priority(&self.priority.0, skipped);
        task.add_section("Details", &self.details.0);
        task.keep_fields(self.rest, skipped);
        task
    }
}
