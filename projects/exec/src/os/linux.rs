//! Linux: Landlock, and the calls that let a keeper hold a whole process tree.

use std::io;
use std::os::fd::{OwnedFd, RawFd};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, path_beneath_rules,
};
use whetstone_core::{Error, Result};

use crate::sandbox::{Rules, Support};

/// Before this version, any rules at all forbid every rename or link from one folder to another.
const USABLE: ABI = ABI::V2;
/// The first version that governs every way of changing a file's contents.
const FILES: ABI = ABI::V3;
/// The first version that governs TCP.
const NETWORK: ABI = ABI::V4;

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

pub(crate) fn confinement() -> Support {
    Support {
        files: strict().handle_access(AccessFs::from_write(FILES)).is_ok(),
        network: strict().handle_access(AccessNet::from_all(NETWORK)).is_ok(),
    }
}

/// The kernel's form of `rules`, or `None` where it has no Landlock that builds can work under.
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
    // SAFETY: neither call takes a pointer.
    let failed = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
            || libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub(crate) fn adopt_orphans() {
    // SAFETY: the only pointer is to a static string.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
        // Under another name, it survives `pkill -9 whetstone` and still cleans up.
        libc::prctl(libc::PR_SET_NAME, c"keeper".as_ptr(), 0, 0, 0);
    }
}

pub(crate) fn die_with_parent() {
    // SAFETY: the call takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL, 0, 0, 0) };
}

/// Kills this process's children. False if they cannot be listed, or none that is listed can be killed.
pub(crate) fn kill_children() -> bool {
    let mut list = [0_u8; 4096];
    // SAFETY: the path is a static string, and `read` is given the buffer's true length.
    let length = unsafe {
        let fd = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
        let length = libc::read(fd, list.as_mut_ptr().cast(), list.len());
        libc::close(fd);
        length
    };
    let Ok(length) = usize::try_from(length) else { return false };
    let mut progress = length == 0;
    // Each id ends with a space. One that the buffer cut short has none, and waits for next time.
    for word in list[..length].split_inclusive(|byte| *byte == b' ') {
        let id = word.strip_suffix(b" ").and_then(|digits| str::from_utf8(digits).ok());
        if let Some(pid) = id.and_then(|digits| digits.parse().ok()) {
            // SAFETY: the call takes no pointer, and an unreaped child's id cannot be reused.
            progress |= unsafe { libc::kill(pid, libc::SIGKILL) } == 0;
        }
    }
    progress
}

pub(crate) fn close_descriptors_from(first: RawFd) {
    // SAFETY: the caller gives up these descriptors.
    if unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) } != 0 {
        super::close_one_by_one(first);
    }
}

/// How much memory a process holds.
pub fn resident_bytes(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(field.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
