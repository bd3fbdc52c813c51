//! Everything that a release stored is told as the release told it, through every later migration.

use serde_json::{Value, json};

use super::fixtures::{V0_1, V0_2, json_lines, on_fixtures};
use super::installation::Installation;
use crate::support::Repo;
use crate::tasks::{Project, each};

/// How the places end whose words are Whetstone's own, and may change. All other text is data.
const WORDING: [&str; 4] = [".stalled", ".stop_detail", ".needs_you[].text", ".evidence[].text"];

on_fixtures! {
    all_that_was_stored_is_still_told: v0_1_sqlite, v0_1_postgres, v0_2_sqlite, v0_2_postgres;
}

/// Asserts that `now` has all that `released` had. Objects may have gained fields.
#[track_caller]
pub fn assert_keeps(now: &Value, released: &Value, place: &str) {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => {
            for (key, old) in released {
                let place = format!("{place}.{key}");
                let new = now.get(key).unwrap_or_else(|| panic!("{place} has gone"));
                assert_keeps(new, old, &place);
            }
        }
        (Value::Array(now), Value::Array(released)) if now.len() == released.len() => {
            for (new, old) in now.iter().zip(released) {
                assert_keeps(new, old, &format!("{place}[]"));
            }
        }
        (Value::String(new), Value::String(_)) if WORDING.iter().any(|it| place.ends_with(it)) => {
            assert!(!new.is_empty(), "{place} is empty");
        }
        (_, Value::Number(number)) => assert_eq!(now.as_f64(), number.as_f64(), "{place}"),
        _ => assert_eq!(now, released, "{place}"),
    }
}

/// Runs the command of a line of `replies.jsonl`, and compares the replies.
#[track_caller]
fn assert_same_reply(repo: &Repo, recorded: &Value) {
    let words: Vec<String> = serde_json::from_value(recorded["words"].clone()).unwrap();
    let mut reply = repo.json(words.iter().map(String::as_str));
    // As the changelog says, this list has a new order, and a new kind of entry.
    if let Some(Value::Array(needs)) = reply.get_mut("needs_you") {
        needs.retain(|need| need["kind"] != "land");
        needs.sort_by_key(|need| need["kind"] != "review");
    }
    assert_keeps(&reply, &recorded["reply"], &words.join(" "));
}

fn all_that_was_stored_is_still_told(old: Installation) {
    let replies = json_lines(&old.fixture("replies.jsonl"));
    assert!(replies.len() > old.task_count());
    for recorded in &replies {
        assert_same_reply(&old, recorded);
    }
    assert_eq!(old.json(["tasks", "list"])["total"], old.task_count());
    let mut ready = vec!["open", "revised", "lapsed"];
    ready.extend(old.has_task("released").then_some("released"));
    assert_eq!(each(&old.json(["tasks", "list", "--ready"])["tasks"], "title"), json!(ready));

    // The releases stored their default and this line alike, so it has to be frozen again.
    assert!(old.json(["doctor"]).to_string().contains("settings_drift"));
    let settings = old.read(".whetstone/config.toml");
    old.write(".whetstone/config.toml", settings.replace("network = true\npass_env", "pass_env"));
    let doctor = old.json(["doctor"]);
    let codes = each(&doctor["findings"], "code");
    assert_eq!(doctor["ok"], true, "{doctor}");
    assert!(!codes.as_array().unwrap().contains(&json!("settings_drift")), "{doctor}");
}

#[test]
fn the_exports_import() {
    for (release, project, count) in
        [(V0_1, Project::on_postgres(), 14), (V0_2, Project::new(), 24)]
    {
        project.write("tasks.jsonl", release.fixture("export.jsonl"));
        let imported = project.json(["tasks", "import", "tasks.jsonl"]);
        assert_eq!(imported["imported"].as_array().map(Vec::len), Some(count), "{imported}");
        let replies = json_lines(&release.fixture("solo/replies.jsonl"));
        for recorded in replies.iter().filter(|recorded| recorded["words"][0] == "tasks") {
            assert_same_reply(&project, recorded);
        }
    }
}
