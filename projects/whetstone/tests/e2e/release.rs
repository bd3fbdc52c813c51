//! What was released keeps working. `fixtures/release/README.md` says what the fixtures hold.

mod digests;
mod installation;
mod interface;
mod stores;

use std::fs;

use serde_json::Value;

use crate::support::checkout;

#[track_caller]
fn fixture(name: &str) -> String {
    let folder = checkout().join("projects/whetstone/tests/e2e/fixtures/release");
    fs::read_to_string(folder.join(name)).unwrap()
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
