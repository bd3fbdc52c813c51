//! The same inputs give the digests that the release gave.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{fixture, json_lines};
use crate::tasks::{Project, text};

on_each_store!(settings_and_gates_keep_their_digests, contracts_keep_their_digests);

fn settings_and_gates_keep_their_digests(project: Project) {
    project.write("bench.sh", "");
    project.commit("Add the benchmark, which freezing protects");
    let mut agent = project.agent("worker");
    for released in json_lines(&fixture("settings.jsonl")) {
        project.write(".whetstone/config.toml", text(&released["settings"]));
        assert_eq!(project.json(["freeze", "--yes"])["digest"], released["digest"], "{released}");
        let claim = agent.ok("task_claim", json!({"task": project.add_check("true")}));
        assert_eq!(claim["execution"]["gate_digest"], released["digest"], "{released}");
    }
}

/// A contract names its task, so a new task's digest is that of the old text with the new id.
fn contracts_keep_their_digests(project: Project) {
    let entries = json_lines(&fixture("export.jsonl"));
    for entry in &entries[1..] {
        let sealed = &entry["contracts"][0];
        let canonical = text(&sealed["canonical"]);
        assert_eq!(digest_of(&canonical), sealed["digest"]);

        let mut fields: Value = serde_json::from_str(&canonical).unwrap();
        let old_id = text(&fields["task"]);
        let given = fields.as_object_mut().unwrap();
        given.retain(|name, _| !["schema", "task", "version"].contains(&name.as_str()));
        let new_id = project.add(fields);
        let expected = digest_of(&canonical.replace(&old_id, &new_id));
        let stored = project.json(["call", "workflow_get", &json!({"task": new_id}).to_string()]);
        assert_eq!(stored["digest"], expected, "{canonical}");
    }
}

fn digest_of(text: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(text)))
}
