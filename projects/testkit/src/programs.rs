//! Finding, running and signalling real programs.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process};

/// The source checkout. Under Bazel, a runfile is a symlink into it.
pub fn checkout() -> PathBuf {
    static CHECKOUT: LazyLock<PathBuf> = LazyLock::new(find_checkout);
    CHECKOUT.clone()
}

fn find_checkout() -> PathBuf {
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

/// Signals a process that the test started, or that one of those started.
pub fn signal(pid: u32, signal: i32) {
    let pid = Pid::from_raw(pid.try_into().unwrap()).unwrap();
    let _ = kill_process(pid, Signal::from_named_raw(signal).unwrap());
}

/// Whether a process exists and is not a zombie.
pub fn is_running(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
