//! What the end-to-end tests share.

pub mod client;
pub mod codex;
pub mod postgres;
pub mod repo;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub use client::Client;
pub use repo::Repo;
use serde_json::Value;

/// How long any one thing may take before its test fails. Only a hang should ever reach it.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The binary under test.
pub fn binary() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_whetstone")).canonicalize().unwrap()
}

/// The source checkout. Under Bazel, a runfile is a symlink into it.
pub fn checkout() -> PathBuf {
    let current = std::env::current_dir().unwrap();
    let manifest = current.ancestors().map(|dir| dir.join("Cargo.toml")).find(|manifest| {
        std::fs::read_to_string(manifest).is_ok_and(|text| text.contains("[workspace]"))
    });
    manifest.unwrap().canonicalize().unwrap().parent().unwrap().to_owned()
}

/// Something that `tools/setup` installs, such as `node24/bin/node`.
pub fn installed(path: &str) -> PathBuf {
    let path = checkout().join("out/tools").join(path);
    assert!(path.exists(), "{} is missing: run tools/setup", path.display());
    path
}

/// Runs a command that must succeed, and gives its standard output, trimmed.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    assert!(status.success(), "{command:?}: {status}\n{stdout}\n{stderr}");
    stdout.trim().to_owned()
}

/// Waits until `probe` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Waits until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Signals a process that the test started, or that one of those started.
pub fn signal(pid: u32, signal: i32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::kill(pid.try_into().unwrap(), signal) };
}

/// Whether a process exists and is no zombie.
pub fn is_running(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// Asserts that `reply` is a failure with `code`, and gives its message.
#[track_caller]
pub fn failure(reply: &Value, code: &str) -> String {
    assert!(reply["ok"] == false && reply["error"]["code"] == code, "expected {code}: {reply}");
    reply["error"]["message"].as_str().unwrap().to_owned()
}
