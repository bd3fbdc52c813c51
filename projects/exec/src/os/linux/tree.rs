//! The calls that let a keeper hold a whole process tree. All but the last are made between `fork`
//! and `exec`, and so must not allocate.

use rustix::fs::{self, Mode, OFlags};
use rustix::process::{self, Pid, Signal};
use rustix::thread;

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
