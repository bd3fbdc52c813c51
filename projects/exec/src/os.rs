//! The seam behind which everything that only Linux offers sits.
//!
//! All but `ruleset`, `confinement` and `resident_bytes` are called between `fork` and `exec`, and so must not
//! allocate.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

use std::os::fd::RawFd;

fn close_one_by_one(first: RawFd) {
    // SAFETY: the caller gives up these descriptors, and closing one that is not open is harmless.
    unsafe {
        for fd in first..libc::getdtablesize().min(65_536) {
            libc::close(fd);
        }
    }
}
