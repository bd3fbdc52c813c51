//! The same inputs give the digests that each release gave.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::fixtures::{RELEASES, json_lines};
use crate::tasks::{Project, text};

on_each_store!(settings_and_gates_keep_their_digests);

fn settings_and_gates_keep_their_digests(project: Project) {
    project.write("bench.sh", "");
    project.commit("Add the benchmark, which freezing protects");
    let mut agent = project.agent("worker");
    let all = RELEASES.map(|release| release.fixture("settings.jsonl")).concat();
    // Some settings gave the same line in both releases.
    for released in all.lines().collect::<BTreeSet<_>>() {
        let released: Value = serde_json::from_str(released).unwrap();
        // The releases stored their default and this line alike, and the default keeps the digest.
        let settings = text(&released["settings"]).replace("network = true\npass_env", "pass_env");
        project.write(".whetstone/config.toml", settings);
        assert_eq!(project.json(["freeze", "--yes"])["digest"], released["digest"], "{released}");
        let claim = agent.ok("task_claim", json!({"task": project.add_check("true")}));
        assert_eq!(claim["execution"]["gate_digest"], released["digest"], "{released}");
    }
}

/// A contract names its task, so a new task's digest is that of the old text with the new id.
#[test]
fn contracts_keep_their_digests() {
    let project = Project::new();
    let mut agent = project.agent("planner");
    let exports = RELEASES.map(|release| json_lines(&release.fixture("export.jsonl")));
    for entry in exports.iter().flat_map(|lines| &lines[1..]) {
        let sealed = &entry["contracts"][0];
        let canonical = text(&sealed["canonical"]);
        assert_eq!(digest_of(&canonical), sealed["digest"]);

        let mut fields: Value = serde_json::from_str(&canonical).unwrap();
        let old_id = text(&fields["task"]);
        let given = fields.as_object_mut().unwrap();
        given.retain(|name, _| !["schema", "task", "version"].contains(&name.as_str()));
        let new_id = text(&agent.ok("task_put", json!({"tasks": [fields]}))["tasks"][0]["id"]);
        let expected = digest_of(&canonical.replace(&old_id, &new_id));
        let stored = agent.ok("workflow_get", json!({"task": new_id}));
        assert_eq!(stored["digest"], expected, "{canonical}");
    }
}

fn digest_of(text: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(text)))
}
