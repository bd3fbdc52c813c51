//! The loopback that a run of the checks shares with its services.
//!
//! With user namespaces it is their own. Without, it is the machine's, and those who listen on it
//! take turns, so that two jobs can both use one fixed port.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use whetstone_core::files::Lock;
use whetstone_core::settings::{Network, Sandbox};
use whetstone_core::{Result, Workspace};

use crate::os::{self, Address, Namespace};

const PAUSE: Duration = Duration::from_millis(20);

/// The default is the machine's, for programs that do not take turns.
#[derive(Debug, Default)]
pub struct Loopback {
    namespace: Option<Arc<Namespace>>,
    /// Whether Whetstone sees what programs do with it.
    is_watched: bool,
    turn_file: Option<PathBuf>,
    turn: Mutex<Option<Lock>>,
    has_listened_on_machine: AtomicBool,
    /// The Unix sockets that its programs have bound, and their ports if it is private.
    bound: Mutex<Vec<Address>>,
    /// The machine's own servers, each as its port and its socket's inode.
    strangers: OnceLock<BTreeSet<(u16, u64)>>,
}

impl Loopback {
    /// A new one, which is private if the system and the `settings` allow.
    pub fn new(workspace: &Workspace, settings: &Sandbox) -> Result<Arc<Self>> {
        let may_be_private = settings.confine && settings.network != Network::Open;
        let loopback = Self {
            namespace: may_be_private.then(Namespace::new).flatten().map(Arc::new),
            is_watched: settings.confine && os::HAS_REFEREE,
            turn_file: Some(workspace.state_home()?.join("loopback.lock")),
            ..Self::default()
        };
        if !loopback.is_private() {
            // Later, its own programs could not be told from the machine's.
            loopback.strangers.get_or_init(os::listeners);
        }
        Ok(Arc::new(loopback))
    }

    /// Whether no other job has it.
    pub fn is_private(&self) -> bool {
        self.namespace.is_some()
    }

    /// Whether its programs are kept from the machine's own servers.
    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// Whether any of its programs may have listened on a fixed port of the machine.
    pub fn may_have_listened(&self) -> bool {
        !self.is_watched || self.has_listened_on_machine.load(Ordering::Relaxed)
    }

    /// Waits until no other job listens on the machine's loopback, and keeps them from it until
    /// [`Self::end_turn`] or the drop. False if it stopped waiting, because `goes_on` said to.
    pub fn take_turn(&self, mut goes_on: impl FnMut() -> bool) -> Result<bool> {
        let Some(file) = &self.turn_file else { return Ok(true) };
        let mut turn = lock(&self.turn);
        while turn.is_none() {
            *turn = Lock::try_acquire(file)?;
            if turn.is_none() {
                if !goes_on() {
                    return Ok(false);
                }
                std::thread::sleep(PAUSE);
            }
        }
        Ok(true)
    }

    /// Lets other jobs listen.
    pub fn end_turn(&self) {
        *lock(&self.turn) = None;
    }

    /// As [`Self::take_turn`], for a program that is about to listen.
    pub(super) fn listen_on_machine(&self, goes_on: impl FnMut() -> bool) -> Result<bool> {
        self.has_listened_on_machine.store(true, Ordering::Relaxed);
        self.take_turn(goes_on)
    }

    pub(super) fn namespace(&self) -> Option<Arc<Namespace>> {
        self.namespace.clone()
    }

    pub(super) fn note_bound(&self, address: Address) {
        let mut bound = lock(&self.bound);
        if !bound.contains(&address) {
            bound.push(address);
        }
    }

    pub(super) fn has_bound(&self, address: &Address) -> bool {
        lock(&self.bound).iter().any(|bound| match (bound, address) {
            (Address::Ip(bound), Address::Ip(address)) => bound.port() == address.port(),
            _ => bound == address,
        })
    }

    /// Whether one of the machine's own servers listens on `port`.
    pub(super) fn has_stranger_on(&self, port: u16) -> bool {
        let strangers = self.strangers.get_or_init(os::listeners);
        let mut there = strangers.iter().filter(|(its_port, _)| *its_port == port).peekable();
        there.peek().is_some() && {
            let now = os::listeners();
            there.any(|stranger| now.contains(stranger))
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
