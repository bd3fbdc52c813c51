//! Linux confines a program in three layers, of which only the last needs user namespaces.
//!
//! | layer | file | governs |
//! |---|---|---|
//! | Landlock | `ruleset` | reading and writing files |
//! | seccomp | `filter`, `warden` | files' modes and times, sockets and signals |
//! | a network namespace | `namespace` | whose loopback it has |

mod decode;
mod filter;
mod handover;
mod identity;
mod listeners;
mod namespace;
mod ruleset;
mod syscalls;
mod tracee;
mod tree;
mod warden;

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use whetstone_core::Result;

use super::call::Referee;
use super::rules::{Rules, Scope};
use filter::Filter;
pub(crate) use identity::give_to_nobody;
pub(crate) use listeners::listeners;
pub(crate) use namespace::Namespace;
pub use tree::resident_bytes;
pub(crate) use tree::{adopt_orphans, die_with_parent, kill_children};

/// Whether a [`Referee`] gets to see programs' calls.
pub(crate) const HAS_REFEREE: bool = true;

/// Whether some other program is the warden of this one.
pub(crate) fn is_supervised() -> bool {
    !filter::is_supported()
}

/// Why this machine cannot confine a program, and what would mend that.
pub(crate) fn obstacle() -> Option<&'static str> {
    static OBSTACLE: LazyLock<Option<&str>> = LazyLock::new(|| {
        if !ruleset::is_supported() {
            return Some(
                "it needs Linux 6.2 or later, with `landlock` in the kernel's `lsm=` list. In a \
                 container it also needs Docker 23 or later",
            );
        }
        if is_supervised() {
            return Some(
                "another program supervises Whetstone's system calls, as WSL's mirrored \
                 networking does. Run Whetstone outside it",
            );
        }
        tracee::is_forbidden().then_some("it needs `sysctl kernel.yama.ptrace_scope=1`")
    });
    *OBSTACLE
}

/// [`Rules`] in the kernel's own forms.
#[derive(Debug)]
pub(crate) struct Confinement {
    ruleset: OwnedFd,
    filter: Option<Filter>,
    namespace: Option<Arc<Namespace>>,
    gives_up_root: bool,
}

impl Confinement {
    pub fn new(rules: &Rules, namespace: Option<Arc<Namespace>>) -> Result<Self> {
        let filter = || Filter::new(rules, ruleset::confines_signals());
        Ok(Self {
            ruleset: ruleset::build(rules)?,
            filter: (rules.scope != Scope::Contents).then(filter),
            namespace,
            gives_up_root: rules.gives_up_root,
        })
    }

    /// What the forked child calls last, which does not allocate. It is given the keeper's lifeline.
    pub fn entry(
        self: Arc<Self>,
        _: &Command,
    ) -> impl Fn(BorrowedFd<'_>) -> io::Result<()> + Send + Sync + use<> {
        move |lifeline| {
            match &self.namespace {
                Some(namespace) => namespace.enter()?,
                None if self.gives_up_root => identity::become_nobody()?,
                None => identity::drop_powers_over_others()?,
            }
            ruleset::restrict_self(self.ruleset.as_raw_fd())?;
            let Some(filter) = &self.filter else { return Ok(()) };
            handover::send(lifeline, filter.install()?.as_fd(), filter.password)
        }
    }

    /// Has `referee` answer the calls of the program under `keeper`, until its whole tree has ended.
    pub fn supervise(
        &self,
        keeper: u32,
        lifeline: BorrowedFd<'_>,
        referee: Arc<dyn Referee>,
    ) -> io::Result<()> {
        if self.filter.is_none() {
            return Ok(());
        }
        let (listener, gives_up_root) = (handover::receive(lifeline)?, self.gives_up_root);
        let serve = move || {
            // In a container, root may not look into another user's processes.
            if gives_up_root && let Err(error) = identity::become_nobody() {
                tracing::warn!("cannot supervise a service: {error}");
            }
            warden::serve(&listener, keeper, &*referee);
        };
        std::thread::Builder::new().name("warden".to_owned()).spawn(serve).map(drop)
    }
}
