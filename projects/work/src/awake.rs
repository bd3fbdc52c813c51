//! Keeping the machine from going to sleep.

use std::process::{Command, Stdio};

use whetstone_exec::process::Child;

/// Each holds the machine awake for as long as it runs.
const PROGRAMS: [(&str, &[&str]); 2] = [
    (
        "systemd-inhibit",
        &["--what=idle:sleep", "--who=Whetstone", "--why=Agents are at work", "sleep", "infinity"],
    ),
    ("caffeinate", &["-i", "-s"]),
];

/// Keeps the machine awake until the result is dropped, if it has a program for that.
pub fn keep_awake() -> Option<Child> {
    PROGRAMS.into_iter().find_map(|(program, args)| {
        let mut command = Command::new(which::which(program).ok()?);
        command.args(args).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Child::spawn(command, None, None).ok()
    })
}
