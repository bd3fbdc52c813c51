//! What the end-to-end tests share.

pub mod client;
pub mod codex;
pub mod model;
pub mod repo;
pub mod running;
pub mod transcript;

use std::path::PathBuf;

pub use client::Client;
pub use repo::Repo;
use serde_json::Value;
pub use transcript::Transcript;
pub use whetstone_testkit::*;

/// The binary under test: the one just built, unless `WHETSTONE_TEST_BINARY` names another.
pub fn binary() -> PathBuf {
    let named = std::env::var_os("WHETSTONE_TEST_BINARY");
    PathBuf::from(named.unwrap_or(env!("CARGO_BIN_EXE_whetstone").into())).canonicalize().unwrap()
}

/// Asserts that `reply` is a failure with `code`, and gives its message.
#[track_caller]
pub fn failure(reply: &Value, code: &str) -> String {
    assert!(reply["ok"] == false && reply["error"]["code"] == code, "expected {code}: {reply}");
    reply["error"]["message"].as_str().unwrap().to_owned()
}
