//! Beads: one JSON object on each line.
//!
//! `bd ready` offers an issue that is `open`, is neither pinned nor deferred, and is not blocked.
//! A child is blocked when its parent is. Here a parent also waits for its children.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};
use whetstone_core::{Error, Result};

use crate::json::{self, Scalar};
use crate::markdown;
use crate::skipped::{Part, SkipList};
use crate::task::{ForeignTask, Standing};

/// The types by which Beads coordinates agents. Any other, a project's own included, is work.
const NOT_WORK: [&str; 9] =
    ["message", "event", "agent", "role", "rig", "gate", "slot", "convoy", "merge-request"];

pub const EXPORT_HINT: &str =
    "Beads keeps its issues in a database. Run `bd export -o .beads/issues.jsonl` first.";

#[derive(Default, Deserialize)]
#[serde(default, expecting = "one issue, as an object, on each line")]
struct Record {
    #[serde(rename = "_type")]
    kind: Option<String>,
    id: Scalar,
    title: Scalar,
    description: Scalar,
    design: Scalar,
    notes: Scalar,
    acceptance_criteria: Scalar,
    status: Scalar,
    priority: Scalar,
    issue_type: Scalar,
    labels: Option<Vec<String>>,
    dependencies: Option<Vec<Link>>,
    comments: Option<Vec<Comment>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Link {
    depends_on_id: Scalar,
    #[serde(rename = "type", default)]
    kind: Scalar,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Comment {
    text: Scalar,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// An issue, with the links that bear on whether it is ready.
#[derive(Default)]
struct Issue {
    task: ForeignTask,
    updated_at: Option<Timestamp>,
    why_no_work: Option<String>,
    /// Whether it has been set aside, and its children with it.
    is_paused: bool,
    blockers: Vec<String>,
    parents: Vec<String>,
    /// It waits for the children of these.
    awaited: Vec<String>,
}

pub fn recognises(text: &str) -> bool {
    let first = text.trim_start().lines().next().unwrap_or_default();
    let first: Value = serde_json::from_str(first).unwrap_or_default();
    first.get("id").is_some() && first.get("title").is_some()
}

pub fn parse(file: &Path, text: &str, skipped: &mut SkipList) -> Result<Vec<ForeignTask>> {
    let (mut issues, mut places) = (Vec::<Issue>::new(), HashMap::new());
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let record: Record = json::parse(file, number, line)?;
        if let Some(kind) = record.kind.as_ref().filter(|kind| *kind != "issue") {
            let what = format!("line {number} of {}", file.display());
            skipped.add(Part::Task, what, format!("it is a {kind}"));
            continue;
        }
        if record.id.0.is_empty() {
            return Err(Error::config_invalid(file, number, "the issue has no id."));
        }
        let issue = record.into_issue(skipped);
        let place = *places.entry(issue.task.id.clone()).or_insert(issues.len());
        let Some(earlier) = issues.get_mut(place) else {
            issues.push(issue);
            continue;
        };
        let what = format!("an older record of {}", issue.task.id);
        skipped.add(Part::Task, what, "a newer one replaces it");
        if issue.updated_at.zip(earlier.updated_at).is_none_or(|(this, that)| this >= that) {
            *earlier = issue;
        }
    }

    let family = Family::of(&issues, places);
    let waits: Vec<_> = issues.iter().map(|issue| family.waits_of(issue, skipped)).collect();
    let tasks = issues.into_iter().zip(waits).filter_map(|(issue, Waits { needs, hold })| {
        let Some(reason) = issue.why_no_work else {
            return Some(ForeignTask { depends_on: needs, hold, ..issue.task });
        };
        skipped.add(Part::Task, issue.task.id, reason);
        None
    });
    Ok(tasks.collect())
}

impl Record {
    fn into_issue(self, skipped: &mut SkipList) -> Issue {
        let time = |field| self.rest.get(field)?.as_str()?.parse::<Timestamp>().ok();
        let is_deferred = self.rest.get("defer_until").is_some_and(Value::is_string)
            && time("defer_until").is_none_or(|until| until > Timestamp::now());
        let (is_pinned, why_no_work) = (self.is("pinned"), self.why_no_work());
        let mut issue = Issue { updated_at: time("updated_at"), why_no_work, ..Issue::default() };

        let (criteria, prose) = markdown::criteria(&self.acceptance_criteria.0);
        let mut task = ForeignTask {
            id: self.id.0,
            title: self.title.0,
            text: self.description.0,
            criteria,
            status: self.status.0,
            labels: self.labels.unwrap_or_default(),
            ..ForeignTask::default()
        };
        task.hold_unless_status(&["open"]);
        let holds = [
            (is_deferred, "it is deferred to a later date"),
            (is_pinned, "it is pinned"),
            (self.issue_type.0 == "molecule", "it is a Beads molecule"),
        ];
        holds.iter().filter(|it| it.0).for_each(|(_, reason)| task.hold_for(*reason));
        issue.is_paused = is_deferred || task.has_status("deferred blocked");

        task.set_priority(&self.priority.0, skipped);
        task.add_section("Design", &self.design.0);
        task.add_section("Acceptance Criteria", &prose);
        task.add_section("Notes", &self.notes.0);
        let mut comments = Vec::new();
        for Comment { text, rest } in self.comments.into_iter().flatten() {
            skip_fields("comments", rest, skipped);
            comments.push(text.0);
        }
        task.add_section("Comments", &comments.join("\n\n"));
        let issue_type = Some(self.issue_type.0).filter(|it| it != "task");
        task.keep_fields(
            [("issue_type".into(), issue_type.into())].into_iter().chain(self.rest),
            skipped,
        );

        for Link { depends_on_id: Scalar(other), kind, rest } in
            self.dependencies.into_iter().flatten()
        {
            skip_fields("dependencies", rest, skipped);
            match kind.0.as_str() {
                "" | "blocks" | "conditional-blocks" => issue.blockers.push(other),
                "parent-child" => issue.parents.push(other),
                "waits-for" => issue.awaited.push(other),
                kind => {
                    let what = format!("the {kind} link of {} to {other}", task.id);
                    skipped.add(Part::Link, what, "this type of link does not block a task");
                }
            }
        }
        Issue { task, ..issue }
    }

    fn is(&self, flag: &str) -> bool {
        self.rest.get(flag).is_some_and(|value| *value == true || *value == 1)
    }

    fn why_no_work(&self) -> Option<String> {
        let kind = &self.issue_type.0;
        if self.status.0 == "tombstone" {
            Some("the issue was deleted".into())
        } else if NOT_WORK.contains(&&**kind) {
            Some(format!("it is of type {kind}, which is not a task"))
        } else if self.is("is_template") {
            Some("it is a template".into())
        } else {
            self.is("ephemeral").then(|| "it is ephemeral".into())
        }
    }
}

/// `issue_id` only repeats the issue's own id.
fn skip_fields(list: &str, fields: Map<String, Value>, skipped: &mut SkipList) {
    let names = fields.keys().filter(|name| *name != "issue_id");
    names.for_each(|name| skipped.add_field(format!("{list}.{name}")));
}

impl Issue {
    fn is_unfinished(&self) -> bool {
        self.task.standing() == Standing::Open && !self.task.has_status("tombstone pinned")
    }
}

/// Every issue of a file, with who is whose child.
struct Family<'a> {
    issues: &'a [Issue],
    places: HashMap<String, usize>,
    children: HashMap<&'a str, Vec<&'a Issue>>,
}

struct Waits {
    needs: Vec<String>,
    hold: Option<String>,
}

impl<'a> Family<'a> {
    fn of(issues: &'a [Issue], places: HashMap<String, usize>) -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for issue in issues {
            issue.parents.iter().for_each(|it| children.entry(&**it).or_default().push(issue));
        }
        Self { issues, places, children }
    }

    fn waits_of(&self, issue: &'a Issue, skipped: &mut SkipList) -> Waits {
        let id = &issue.task.id;
        let is_task = |other: &str| self.get(other).is_some_and(|it| it.why_no_work.is_none());
        for other in issue.parents.iter().chain(&issue.awaited).filter(|other| !is_task(other)) {
            skipped.add(
                Part::Link,
                format!("the link of {id} to {other}"),
                "there is no such task",
            );
        }
        let mut hold = issue.task.hold.clone();
        let mut needs: Vec<_> = self.blockers_of(issue).chain(self.children_of(id)).collect();
        for ancestor in self.unfinished_ancestors(issue) {
            if ancestor.is_paused {
                hold.get_or_insert_with(|| "a parent issue is blocked or deferred".to_owned());
            }
            let is_unfinished = |other: &&str| self.get(other).is_some_and(Issue::is_unfinished);
            needs.extend(self.blockers_of(ancestor).filter(is_unfinished));
        }
        needs.retain(|need| {
            let Some(other) = self.get(need) else { return true };
            if other.why_no_work.is_some() && other.is_unfinished() {
                hold.get_or_insert_with(|| {
                    "it waits for an issue that is not a task, such as a gate".to_owned()
                });
            }
            let is_pinned = other.task.has_status("pinned");
            if is_pinned {
                let what = format!("the dependency of {id} on {need}");
                skipped.add(Part::Link, what, "pinned issues do not block a task");
            }
            !is_pinned
        });
        Waits { needs: needs.into_iter().map(str::to_owned).collect(), hold }
    }

    fn get(&self, id: &str) -> Option<&'a Issue> {
        self.places.get(id).map(|place| &self.issues[*place])
    }

    fn children_of(&self, id: &str) -> impl Iterator<Item = &'a str> {
        self.children.get(id).into_iter().flatten().map(|child| &*child.task.id)
    }

    fn blockers_of(&self, issue: &'a Issue) -> impl Iterator<Item = &'a str> {
        let awaited = issue.awaited.iter().flat_map(|parent| self.children_of(parent));
        issue.blockers.iter().map(String::as_str).chain(awaited.filter(|it| *it != issue.task.id))
    }

    fn unfinished_ancestors(&self, issue: &'a Issue) -> Vec<&'a Issue> {
        let (mut found, mut seen) = (Vec::new(), HashSet::from([&issue.task.id]));
        let mut next = Vec::from_iter(issue.is_unfinished().then_some(issue));
        while let Some(child) = next.pop() {
            for parent in child.parents.iter().filter_map(|id| self.get(id)) {
                if parent.is_unfinished() && seen.insert(&parent.task.id) {
                    found.push(parent);
                    next.push(parent);
                }
            }
        }
        found
    }
}
