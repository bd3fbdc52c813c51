//! Making root less than root. These calls bind only their own thread, and do not allocate.

use std::io;
use std::path::Path;

use rustix::process::{Gid, Uid, geteuid};
use rustix::thread::{self, CapabilitiesSecureBits, CapabilitySet, CapabilitySets};

/// The user and the group `nobody`.
pub const NOBODY: u32 = 65_534;

/// What builds that run as root rely on. Landlock and the warden hold them to their own files.
const HARMLESS: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// Gives up the rest, such as reading other processes' variables and opening raw sockets.
pub fn drop_powers_over_others() -> io::Result<()> {
    let kept = thread::capabilities(None)?.permitted & HARMLESS;
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(thread::set_capabilities(None, sets)?)
}

/// For programs that refuse to run as root. They can still open the files that root could.
pub fn become_nobody() -> io::Result<()> {
    let (user, group) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
    thread::set_capabilities_secure_bits(CapabilitiesSecureBits::NO_SETUID_FIXUP)?;
    thread::set_thread_groups(&[])?;
    thread::set_thread_res_gid(group, group, group)?;
    thread::set_thread_res_uid(user, user, user)?;
    let kept = CapabilitySet::DAC_OVERRIDE;
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: kept };
    thread::set_capabilities(None, sets)?;
    Ok(thread::configure_capability_in_ambient_set(kept, true)?)
}

/// If Whetstone is root and could [`become_nobody`], makes `folder` that user's and says so.
pub(crate) fn give_to_nobody(folder: &Path) -> bool {
    let needed = CapabilitySet::SETPCAP | HARMLESS.difference(CapabilitySet::NET_BIND_SERVICE);
    geteuid().is_root()
        && thread::capabilities(None).is_ok_and(|sets| sets.permitted.contains(needed))
        && std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).is_ok()
}
