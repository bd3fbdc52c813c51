use serde_json::{Value, json};

use super::entry::{Entry, Line};
use crate::filter::TaskFilter;

/// One of each kind of line, as release 0.2 wrote them.
const RELEASED: &str = r#"{"event":"took","task":"t-1"}
{"event":"turn_began","subject":"t-1","role":"reviewer","attempt":1,"transcript":"1.txt"}
{"event":"turn_ended","transcript":"1.txt","ending":"it finished","usage":{"input_tokens":1,"output_tokens":2,"cost_usd":0.5},"charged":true}
{"event":"judged","transcript":"1.txt","result":"landed"}
{"event":"reviewed","task":"t-1","attempt":1}
{"event":"kept","run":"r-1","summary":"Batch it","result":"cost 90"}
{"event":"notice","text":"Mind."}
{"event":"ended","reason":"agent_failed","detail":null}"#;

#[test]
fn every_kind_of_line_is_stored_as_it_was_released() {
    for line in RELEASED.lines() {
        let mut stored: Value = serde_json::from_str(line).unwrap();
        stored["at"] = json!("2030-01-01T00:00:00.000Z");
        let read: Line = serde_json::from_str(&stored.to_string()).unwrap();
        assert_eq!(json!(read), stored);
    }
}

#[test]
fn the_first_line_has_the_version() {
    assert_eq!(
        json!(Entry::began("night", "codex", &TaskFilter::default())),
        json!({"event": "began", "version": 1, "branch": "night", "agent": "codex", "named": [], "label": null})
    );
}
