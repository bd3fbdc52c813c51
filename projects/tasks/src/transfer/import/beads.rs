//! Beads: one JSON object on each line.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use whetstone_core::{Error, Result};

use super::{Foreign, Outcome, Scalar, markdown, parse_json, priority, with_sections};

/// The types by which Beads coordinates agents. Any other, a project's own included, is work.
const NOT_WORK: [&str; 9] =
    ["message", "event", "agent", "role", "rig", "gate", "slot", "convoy", "merge-request"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Issue {
    #[serde(rename = "_type")]
    record: Option<String>,
    id: Scalar,
    title: Scalar,
    description: Scalar,
    design: Scalar,
    notes: Scalar,
    acceptance_criteria: Scalar,
    status: Scalar,
    priority: Scalar,
    issue_type: Scalar,
    ephemeral: Option<bool>,
    is_template: Option<bool>,
    labels: Option<Vec<String>>,
    dependencies: Option<Vec<Edge>>,
    comments: Option<Vec<Comment>>,
}

#[derive(Deserialize)]
struct Edge {
    depends_on_id: Scalar,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Comment {
    text: Scalar,
}

pub(super) fn recognises(text: &str) -> bool {
    let first = text.trim_start().lines().next().unwrap_or_default();
    let first: serde_json::Value = serde_json::from_str(first).unwrap_or_default();
    first.get("id").is_some() && first.get("title").is_some()
}

pub(super) fn parse(file: &Path, text: &str, outcome: &mut Outcome) -> Result<Vec<Foreign>> {
    let (mut issues, mut places) = (Vec::<Issue>::new(), HashMap::new());
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let issue: Issue = parse_json(file, number, line)?;
        if let Some(kind) = issue.record.as_ref().filter(|kind| *kind != "issue") {
            outcome.skip(format!("line {number} of {}", file.display()), format!("it is a {kind}"));
            continue;
        }
        if issue.id.0.is_empty() {
            return Err(Error::config_invalid(file, number, "the issue has no id."));
        }
        let place = *places.entry(issue.id.0.clone()).or_insert(issues.len());
        match issues.get_mut(place) {
            Some(earlier) => {
                outcome
                    .skip(format!("an earlier line for {}", issue.id.0), "a later one replaces it");
                *earlier = issue;
            }
            None => issues.push(issue),
        }
    }
    let mut tasks = Vec::new();
    for issue in issues {
        match issue.why_no_work() {
            Some(reason) => outcome.skip(issue.id.0, reason),
            None => tasks.push(issue.into_task(outcome)),
        }
    }
    Ok(tasks)
}

impl Issue {
    fn why_no_work(&self) -> Option<String> {
        let kind = &self.issue_type.0;
        if self.status.0 == "tombstone" {
            Some("it is a tombstone: the issue was deleted".into())
        } else if NOT_WORK.contains(&&**kind) {
            Some(format!("its type, {kind}, is not work"))
        } else if self.is_template == Some(true) {
            Some("it is a template".into())
        } else {
            (self.ephemeral == Some(true)).then(|| "it is ephemeral".into())
        }
    }

    fn into_task(self, outcome: &mut Outcome) -> Foreign {
        let mut depends_on = Vec::new();
        for Edge { depends_on_id: Scalar(other), kind } in self.dependencies.unwrap_or_default() {
            match kind.as_deref() {
                None | Some("" | "blocks") => depends_on.push(other),
                Some(kind) => outcome.skip(
                    format!("the {kind} link of {} to {other}", self.id.0),
                    "only a link of type blocks is a dependency",
                ),
            }
        }
        let (criteria, prose) = markdown::criteria(&self.acceptance_criteria.0);
        let comments: Vec<_> = self.comments.into_iter().flatten().map(|it| it.text.0).collect();
        let sections = [
            ("Design", &*self.design.0),
            ("Acceptance Criteria", &prose),
            ("Notes", &self.notes.0),
            ("Comments", &comments.join("\n\n")),
        ];
        Foreign {
            text: with_sections(&self.description.0, &sections),
            id: self.id.0,
            title: self.title.0,
            criteria,
            status: self.status.0,
            depends_on,
            priority: priority(&self.priority.0),
            labels: self.labels.unwrap_or_default(),
        }
    }
}
