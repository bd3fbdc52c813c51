//! Closing every descriptor that a fork has inherited.

use std::os::fd::RawFd;

/// # Safety
///
/// Nothing in this process may use a descriptor from `first` upwards again.
pub(crate) unsafe fn close_descriptors_from(first: RawFd) {
    // SAFETY: the caller gives up these descriptors, and closing one that is not open is harmless.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) == 0 {
            return;
        }
        for fd in first..libc::getdtablesize().min(65_536) {
            libc::close(fd);
        }
    }
}
