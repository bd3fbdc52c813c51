//! macOS confines a program with Seatbelt. It has no namespaces, and a process tree is held only by
//! its process group.

use std::collections::BTreeSet;
use std::ffi::{CString, OsStr, c_char};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::{io, ptr};

use rustix::net::AddressFamily;
use whetstone_core::Result;

use super::call::Referee;
use super::rules::Rules;
use super::seatbelt;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Whether a [`Referee`] gets to see programs' calls.
pub(crate) const HAS_REFEREE: bool = false;

/// Whether this program is in a sandbox already, in which it cannot start another.
pub(crate) fn is_supervised() -> bool {
    let mut trial = Command::new(SANDBOX_EXEC);
    let trial =
        trial.args(["-p", "(version 1) (allow default) (deny lsopen)", "/usr/bin/true"]).output();
    trial.is_ok_and(|output| !output.status.success())
}

/// Why this machine cannot confine a program, and what would mend that.
pub(crate) fn obstacle() -> Option<&'static str> {
    (!Path::new(SANDBOX_EXEC).exists()).then_some("it needs /usr/bin/sandbox-exec, a part of macOS")
}

/// [`Rules`] as a profile for Seatbelt.
#[derive(Debug)]
pub(crate) struct Confinement {
    profile: String,
}

impl Confinement {
    pub fn new(rules: &Rules, _: Option<Arc<Namespace>>) -> Result<Self> {
        Ok(Self { profile: seatbelt::profile(rules) })
    }

    /// What the forked child calls last. It starts `command` through `sandbox-exec`, and so returns
    /// only if that fails. `command` must have all its variables set.
    pub fn entry(
        self: Arc<Self>,
        command: &Command,
    ) -> impl Fn(BorrowedFd<'_>) -> io::Result<()> + Send + Sync + use<> {
        let wrapper = [SANDBOX_EXEC, "-p", &self.profile, "--"].map(OsStr::new);
        let words = wrapper.into_iter().chain([command.get_program()]).chain(command.get_args());
        let words = CStrings::new(words.map(|word| word.as_bytes().to_owned()));
        let variables =
            CStrings::new(command.get_envs().filter_map(|(name, value)| {
                Some([name.as_bytes(), b"=", value?.as_bytes()].concat())
            }));
        move |_| {
            // SAFETY: both lists end in a null pointer, and their strings live as long as they do.
            unsafe { libc::execve(*words.as_ptr(), words.as_ptr(), variables.as_ptr()) };
            Err(io::Error::last_os_error())
        }
    }

    pub fn supervise(&self, _: u32, _: BorrowedFd<'_>, _: Arc<dyn Referee>) -> io::Result<()> {
        Ok(())
    }
}

/// A list of strings as `execve` takes it.
struct CStrings {
    /// As numbers, so that the list can be sent between threads.
    pointers: Vec<usize>,
    _strings: Vec<CString>,
}

impl CStrings {
    /// `Command` refuses to start with a NUL in any of them, so none is lost here.
    fn new(strings: impl Iterator<Item = Vec<u8>>) -> Self {
        let strings: Vec<_> = strings.filter_map(|bytes| CString::new(bytes).ok()).collect();
        let pointers = strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]);
        Self {
            pointers: pointers.map(<*const c_char>::expose_provenance).collect(),
            _strings: strings,
        }
    }

    fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr().cast()
    }
}

/// There is none on this system.
#[derive(Debug)]
pub(crate) enum Namespace {}

impl Namespace {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn socket(&self, _: AddressFamily) -> io::Result<OwnedFd> {
        match *self {}
    }
}

pub(crate) fn listeners() -> BTreeSet<(u16, u64)> {
    BTreeSet::new()
}

pub(crate) fn give_to_nobody(_: &Path) -> bool {
    false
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
