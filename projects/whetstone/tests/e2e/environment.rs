//! What checks, services and plugins can reach, and what they are given.

mod canaries;
mod denials;
mod services;
mod setup;
mod toolchains;

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::Value;

use crate::support::installed;
use crate::tasks::{Project, text};

/// The two kinds of Linux machine that users have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Machine {
    WithNamespaces,
    /// As an ordinary container is, and Ubuntu 24.04.
    WithoutNamespaces,
}

macro_rules! on_each_machine {
    ($($test:ident),+ $(,)?) => {
        mod with_namespaces {
            $(#[test] fn $test() { super::$test(super::Machine::WithNamespaces) })+
        }
        mod without_namespaces {
            $(#[test] fn $test() { super::$test(super::Machine::WithoutNamespaces) })+
        }
    };
}
pub(crate) use on_each_machine;

impl Machine {
    /// Has `command` run on this kind of machine.
    pub fn host(self, command: &mut Command) -> &mut Command {
        const SYS_PTRACE: libc::c_ulong = 19;
        const SYS_ADMIN: libc::c_ulong = 21;
        if self == Self::WithoutNamespaces {
            refuse(command, libc::SYS_unshare, libc::EPERM);
            let drop_powers = || {
                for power in [SYS_PTRACE, SYS_ADMIN] {
                    // SAFETY: the call takes no pointer. It fails for anyone but root, who has none.
                    unsafe { libc::prctl(libc::PR_CAPBSET_DROP, power, 0, 0, 0) };
                }
                Ok(())
            };
            // SAFETY: the closure makes only system calls.
            unsafe { command.pre_exec(drop_powers) };
        }
        command
    }

    /// The reply of `whetstone check` for the working tree.
    #[track_caller]
    fn check(self, project: &Project) -> Value {
        let mut command = project.whetstone(["check", "--json", "--base", "HEAD"]);
        let output = self.host(&mut command).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no JSON: {output:?}"))
    }
}

/// Makes the system call `number` fail with `errno`, for `command` and all that it starts.
fn refuse(command: &mut Command, number: libc::c_long, errno: i32) {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, number as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | errno as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let install = move || {
        let program = libc::sock_fprog { len: 4, filter: steps.as_mut_ptr() };
        // SAFETY: the kernel only reads the program.
        let result = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program)
        };
        if result == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(install) };
}

/// A project that has the installed `folders` first on its `PATH`.
pub fn project_with(folders: &[&str]) -> Project {
    let mut project = Project::new();
    let folders = folders.iter().map(|folder| format!("{}:", installed(folder).display()));
    project.env.push(("PATH", folders.collect::<String>() + &std::env::var("PATH").unwrap()));
    project
}

fn gate_running(run: &str) -> String {
    format!("[[gate.check]]\nid = \"unit\"\nrun = '''{run}'''\n")
}

/// The evidence for the check `unit`.
#[track_caller]
fn unit(reply: &Value) -> &Value {
    let all = reply["evidence"].as_array().unwrap_or_else(|| panic!("{reply:#}"));
    all.iter().find(|item| item["criterion"] == "gate:unit").unwrap_or_else(|| panic!("{reply:#}"))
}

#[track_caller]
fn output_of(reply: &Value) -> String {
    text(&unit(reply)["log_tail"]).trim().to_owned()
}

#[track_caller]
fn assert_says(reply: &Value, parts: &[&str]) {
    let said = format!("{} {}", unit(reply)["reason"], unit(reply)["hint"]).replace("\\\"", "\"");
    assert!(parts.iter().all(|part| said.contains(part)), "{parts:?}: {reply:#}");
}
