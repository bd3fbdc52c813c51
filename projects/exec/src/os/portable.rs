//! Systems other than Linux: no sandbox, and a tree is held only by its process group.

use std::io;
use std::os::fd::{OwnedFd, RawFd};

use whetstone_core::Result;

use super::rules::{Rules, Support};

pub(crate) fn sandbox_support() -> Support {
    Support { files: false, network: false }
}

pub(crate) fn ruleset(_: &Rules) -> Result<Option<OwnedFd>> {
    Ok(None)
}

pub(crate) fn restrict_self(_: RawFd) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn adopt_orphans() {}

pub(crate) fn die_with_parent() {}

pub(crate) fn kill_children() -> bool {
    false
}

/// How much memory a process holds. This system does not say.
pub fn resident_bytes(_: u32) -> Option<u64> {
    None
}
