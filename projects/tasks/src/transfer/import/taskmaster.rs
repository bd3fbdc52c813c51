//! Task Master: one JSON file, with its tasks either at the top or under tags.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use whetstone_core::Result;

use super::{Foreign, Scalar, markdown, parse_json, priority, with_sections};
use crate::State;

/// The tag that a file without tags becomes when Task Master upgrades it.
const DEFAULT_TAG: &str = "master";

#[derive(Deserialize)]
struct List {
    tasks: Vec<Item>,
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
}

/// It goes by the text, so that a file with a mistake in it is still recognised.
pub(super) fn recognises(text: &str) -> bool {
    markdown::pattern(r#""tasks"\s*:\s*\["#).is_match(text) && text.contains("\"title\"")
}

pub(super) fn parse(file: &Path, text: &str) -> Result<Vec<Foreign>> {
    let top: serde_json::Map<String, Value> = parse_json(file, 1, text)?;
    let tags: BTreeMap<String, List> =
        if top.contains_key("tasks") && top["tasks"].get("tasks").is_none() {
            [(DEFAULT_TAG.into(), parse_json(file, 1, text)?)].into()
        } else {
            // Keys that are not tags, such as a version, are left out. A mistake has a line only in the text.
            let is_tag = |(_, value): &(String, Value)| value.get("tasks").is_some();
            let tagged = Value::Object(top.into_iter().filter(is_tag).collect());
            serde_json::from_value(tagged).or_else(|_| parse_json(file, 1, text))?
        };
    let mut tasks = Vec::new();
    for (tag, List { tasks: items }) in &tags {
        for item in items {
            add(tag, item, &mut tasks);
        }
    }
    Ok(tasks)
}

/// Adds a task after its subtasks. It depends on them, and they on whatever it depends on.
fn add(tag: &str, item: &Item, tasks: &mut Vec<Foreign>) {
    let qualified = |id: &str| format!("{tag}/{}", id.trim());
    let subtasks = item.subtasks.as_deref().unwrap_or_default();
    let full = |Scalar(id): &Scalar| match id.contains('.') {
        true => qualified(id),
        false => qualified(&format!("{}.{id}", item.id.0)),
    };
    let mut parent = item.to_task(tag, qualified(&item.id.0));
    parent.depends_on = item.dependencies.iter().flatten().map(|it| qualified(&it.0)).collect();
    for subtask in subtasks {
        let mut task = subtask.to_task(tag, full(&subtask.id));
        // A plain number names a sibling if there is one, and otherwise a task.
        let own = subtask.dependencies.iter().flatten().map(|need| {
            let is_sibling =
                |other: &Item| full(&other.id) == full(need) && other.id.0 != subtask.id.0;
            if subtasks.iter().any(is_sibling) { full(need) } else { qualified(&need.0) }
        });
        task.depends_on =
            own.filter(|need| *need != parent.id).chain(parent.depends_on.clone()).collect();
        task.priority = task.priority.or(parent.priority);
        if task.state() == State::Open && parent.state() == State::Cancelled {
            task.status = parent.status.clone();
        }
        tasks.push(task);
    }
    let wanted =
        tasks[tasks.len() - subtasks.len()..].iter().filter(|it| it.state() != State::Cancelled);
    parent.depends_on.extend(wanted.map(|subtask| subtask.id.clone()));
    tasks.push(parent);
}

impl Item {
    fn to_task(&self, tag: &str, id: String) -> Foreign {
        let mut criteria = match &self.acceptance_criteria {
            Value::Array(items) => {
                items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
            }
            other => Vec::from_iter(other.as_str().map(str::to_owned)),
        };
        criteria.push(self.test_strategy.0.trim().to_owned());
        criteria.retain(|criterion| !criterion.trim().is_empty());
        Foreign {
            id,
            title: self.title.0.clone(),
            text: with_sections(&self.description.0, &[("Details", &self.details.0)]),
            criteria,
            status: self.status.0.clone(),
            depends_on: Vec::new(),
            priority: priority(&self.priority.0),
            labels: Vec::from_iter((tag != DEFAULT_TAG).then(|| tag.to_owned())),
        }
    }
}
