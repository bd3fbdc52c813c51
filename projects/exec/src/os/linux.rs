//! Linux: Landlock, and the calls that let a keeper hold a whole process tree.

use std::io;
use std::os::fd::{OwnedFd, RawFd};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, path_beneath_rules,
};
use rustix::fs::{self, Mode, OFlags};
use rustix::process::{self, Pid, Signal};
use rustix::thread;
use whetstone_core::{Error, Result};

use super::rules::{Rules, Support};

/// Before this version, any rules at all forbid every rename or link from one folder to another.
const USABLE: ABI = ABI::V2;
/// The first version that governs every way of changing a file's contents.
const FILES: ABI = ABI::V3;
/// The first version that governs TCP.
const NETWORK: ABI = ABI::V4;

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

pub(crate) fn sandbox_support() -> Support {
    Support {
        files: strict().handle_access(AccessFs::from_write(FILES)).is_ok(),
        network: strict().handle_access(AccessNet::from_all(NETWORK)).is_ok(),
    }
}

/// The kernel's form of `rules`, or `None` if its Landlock is missing or too old to run builds.
pub(crate) fn ruleset(rules: &Rules) -> Result<Option<OwnedFd>> {
    if strict().handle_access(AccessFs::from_write(USABLE)).is_err() {
        return Ok(None);
    }
    let build = || -> Result<_, RulesetError> {
        let mut ruleset = Ruleset::default().handle_access(AccessFs::from_write(FILES))?;
        if rules.readable.is_some() {
            ruleset = ruleset.handle_access(AccessFs::ReadFile)?;
        }
        if !rules.network {
            ruleset = ruleset.handle_access(AccessNet::from_all(NETWORK))?;
        }
        ruleset
            .create()?
            .add_rules(path_beneath_rules(&rules.writable, AccessFs::from_write(FILES)))?
            .add_rules(path_beneath_rules(rules.readable.iter().flatten(), AccessFs::ReadFile))
    };
    build().map(Into::into).map_err(|cause| Error::internal(format!("Landlock: {cause}")))
}

pub(crate) fn restrict_self(ruleset: RawFd) -> io::Result<()> {
    thread::set_no_new_privs(true)?;
    // SAFETY: the call takes no pointer.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub(crate) fn adopt_orphans() {
    let _ = process::set_child_subreaper(Some(process::getpid()));
    // Under another name, it survives `pkill -9 whetstone` and still cleans up.
    let _ = thread::set_name(c"keeper");
}

pub(crate) fn die_with_parent() {
    let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
}

/// Kills this process's children. False if they cannot be listed, or if none of them can be killed.
pub(crate) fn kill_children() -> bool {
    let mut list = [0_u8; 4096];
    let file = fs::open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty());
    let Ok(length) = file.and_then(|file| rustix::io::read(file, &mut list)) else { return false };
    let mut progress = length == 0;
    // Each id ends with a space. One that the buffer cut short has none, and waits for next time.
    for word in list[..length].split_inclusive(|byte| *byte == b' ') {
        let id = word.strip_suffix(b" ").and_then(|digits| str::from_utf8(digits).ok());
        if let Some(child) = id.and_then(|digits| Pid::from_raw(digits.parse().ok()?)) {
            progress |= process::kill_process(child, Signal::KILL).is_ok();
        }
    }
    progress
}

/// How much memory a process holds.
pub fn resident_bytes(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(field.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
