//! The time and memory that a program used. `rustix` has no `wait4`, so this uses `libc`.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use std::{io, mem};

/// macOS counts `ru_maxrss` in bytes, and other systems in KiB.
const MAXRSS_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };

/// What a program and all its descendants used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// From its start to its end.
    pub wall: Duration,
    /// On all cores, in the programs and in the kernel.
    pub cpu: Duration,
    /// The most memory that any one of the processes held. Each program begins as a fork of
    /// Whetstone, so this is never less than Whetstone's own heap.
    pub peak_bytes: u64,
    /// Whether it left a process running. Only a run that [lingers](super::Run::linger) can tell.
    pub is_outlived: bool,
}

/// Waits for a child of this process that nobody has waited for yet.
pub(super) fn wait(pid: u32, started: Instant) -> io::Result<(ExitStatus, Usage)> {
    // SAFETY: `rusage` holds only integers, for which zero is valid.
    let (mut status, mut used) = (0, unsafe { mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are to local values of the types that the call expects.
    while unsafe { libc::wait4(pid.cast_signed(), &mut status, 0, &mut used) } == -1 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    let usage = Usage {
        wall: started.elapsed(),
        cpu: duration(used.ru_utime) + duration(used.ru_stime),
        peak_bytes: used.ru_maxrss as u64 * MAXRSS_UNIT,
        is_outlived: false,
    };
    Ok((ExitStatus::from_raw(status), usage))
}
