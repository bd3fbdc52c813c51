//! Landlock.

use std::io;
use std::os::fd::{OwnedFd, RawFd};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, path_beneath_rules,
};
use whetstone_core::{Error, Result};

use crate::os::rules::{Rules, Scope};

/// The first version that governs every way of changing a file's contents.
const FILES: ABI = ABI::V3;

pub fn is_supported() -> bool {
    strict().handle_access(AccessFs::from_write(FILES)).is_ok()
}

/// Since Linux 6.12.
pub fn confines_signals() -> bool {
    strict().scope(landlock::Scope::Signal).is_ok()
}

/// Folders can always be listed, since many tools look through all those above their own.
pub fn build(rules: &Rules) -> Result<OwnedFd> {
    let build = || -> Result<Option<OwnedFd>, RulesetError> {
        let writing = AccessFs::from_write(FILES);
        let mut ruleset = Ruleset::default().handle_access(writing | AccessFs::ReadFile)?;
        if rules.scope != Scope::Contents {
            ruleset = ruleset.scope(landlock::Scope::from_all(ABI::V6))?;
        }
        // Root could otherwise make itself a device for the whole disk.
        let granted = writing & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let ruleset = ruleset.create()?.add_rules(path_beneath_rules(&rules.writable, granted))?;
        Ok(ruleset
            .add_rules(path_beneath_rules(rules.readable_parts(), AccessFs::ReadFile))?
            .into())
    };
    let built = build().map_err(|cause| Error::internal(format!("Landlock: {cause}")))?;
    built.ok_or_else(|| Error::internal("Landlock made no ruleset"))
}

pub fn restrict_self(ruleset: RawFd) -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: the call takes no pointer.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}
