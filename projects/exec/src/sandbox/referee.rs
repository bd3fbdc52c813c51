//! Answering the calls that the system leaves to Whetstone, and noting what was refused.

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use libc::{EACCES, ECONNREFUSED, ENETUNREACH, ENOENT, EPERM};
use rustix::net::{AddressFamily, SocketType};

use super::denial::Denial;
use super::loopback::Loopback;
use super::reach::Purpose;
use crate::os::{self, Address, Answer, Call, FileUse, Rules, is_within};

const DNS_PORT: u16 = 53;
/// How many of the latest denials are remembered.
const NOTES: usize = 200;

#[derive(Debug)]
pub(super) struct Referee {
    pub rules: Rules,
    loopback: Arc<Loopback>,
    pub purpose: Purpose,
    notes: Mutex<Vec<Denial>>,
}

impl os::Referee for Referee {
    fn answer(&self, call: Call, is_waiting: &dyn Fn() -> bool) -> Answer {
        match call {
            Call::Files(what, paths) => {
                first_refusal(paths.into_iter().map(|path| self.use_file(what, path)))
            }
            Call::Bind(address) => self.bind(address, is_waiting),
            Call::Connect { to, is_tcp } => self.connect(to, is_tcp),
            Call::Send(to) => first_refusal(to.into_iter().map(|it| self.connect(it, false))),
            Call::SignalStranger => Answer::Refuse(EPERM),
        }
    }
}

impl Referee {
    pub fn new(rules: Rules, loopback: Arc<Loopback>, purpose: Purpose) -> Self {
        Self { rules, loopback, purpose, notes: Mutex::default() }
    }

    /// What it has refused, oldest first.
    pub fn notes(&self) -> Vec<Denial> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Landlock refuses reads and writes by itself, so those are only noted.
    fn use_file(&self, what: FileUse, path: PathBuf) -> Answer {
        let rules = &self.rules;
        if what != FileUse::Read && self.is_guarded(what, &path) {
            return self.refuse(Denial::Guarded(path), EACCES);
        }
        match what {
            FileUse::Read if !rules.can_read(&path) && path.is_file() => {
                self.note(Denial::Read(path));
            }
            FileUse::Write | FileUse::Replace if !rules.can_write(&path) && !path.is_dir() => {
                self.note(Denial::Write(path));
            }
            // The devices are writable, but not the program's own.
            FileUse::Alter
                if !rules.can_write(&path) || path.parent() == Some(Path::new("/dev")) =>
            {
                let exists = path.symlink_metadata().is_ok();
                return if exists {
                    self.refuse(Denial::Write(path), EPERM)
                } else {
                    Answer::Refuse(ENOENT)
                };
            }
            _ => {}
        }
        Answer::Proceed
    }

    fn is_guarded(&self, what: FileUse, path: &Path) -> bool {
        let holds_one = || self.rules.guarded.iter().any(|guarded| guarded.starts_with(path));
        is_within(path, &self.rules.guarded) || (what == FileUse::Replace && holds_one())
    }

    fn bind(&self, address: Address, is_waiting: &dyn Fn() -> bool) -> Answer {
        match address {
            Address::Ip(ip) if ip.port() == 0 => {}
            Address::Ip(_) if !self.is_in_namespace() => {
                if self.purpose == Purpose::Check {
                    let _ = self.loopback.listen_on_machine(is_waiting);
                }
            }
            _ => self.loopback.note_bound(address),
        }
        Answer::Proceed
    }

    fn connect(&self, to: Address, is_tcp: bool) -> Answer {
        match to {
            Address::Kernel => Answer::Proceed,
            Address::Ip(ip) if is_local(ip) => self.connect_locally(ip, is_tcp),
            Address::Ip(_) if self.rules.has_network => Answer::Proceed,
            Address::Ip(_) => self.refuse(Denial::Network, ENETUNREACH),
            Address::Path(_) | Address::Abstract(_) if self.loopback.has_bound(&to) => {
                Answer::Proceed
            }
            Address::Path(path) if is_within(&path, &self.rules.sockets) => Answer::Proceed,
            Address::Path(path) if path.exists() => self.refuse(Denial::Socket(path), EACCES),
            Address::Path(_) => Answer::Refuse(ENOENT),
            Address::Abstract(_) => Answer::Refuse(ECONNREFUSED),
            Address::Other => Answer::Refuse(EACCES),
        }
    }

    /// A connection crosses between the machine's loopback and the private one by getting a socket
    /// that was made on the other side.
    fn connect_locally(&self, to: SocketAddr, is_tcp: bool) -> Answer {
        let (port, is_own) = (to.port(), self.loopback.has_bound(&Address::Ip(to)));
        if port == DNS_PORT && !self.rules.has_network && !is_own {
            return self.refuse(Denial::Network, ENETUNREACH);
        }
        let family = if to.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let is_granted = self.rules.ports.contains(&port);
        match self.loopback.namespace() {
            _ if !is_tcp => Answer::Proceed,
            Some(inside) if self.rules.has_network && is_own => with_socket(inside.socket(family)),
            Some(_) if self.rules.has_network || is_own => Answer::Proceed,
            Some(_) if is_granted => with_socket(machines_socket(family)),
            Some(_) => {
                if self.loopback.has_stranger_on(port) {
                    self.note(Denial::Port(port));
                }
                Answer::Proceed
            }
            // A service's `ready` must not take the machine's own database for that service.
            None if is_granted || (self.rules.has_network && self.purpose != Purpose::Service) => {
                Answer::Proceed
            }
            None if self.loopback.has_stranger_on(port) => {
                self.refuse(Denial::Port(port), ECONNREFUSED)
            }
            None => Answer::Proceed,
        }
    }

    fn is_in_namespace(&self) -> bool {
        self.loopback.is_private() && !self.rules.has_network
    }

    fn refuse(&self, denial: Denial, errno: i32) -> Answer {
        self.note(denial);
        Answer::Refuse(errno)
    }

    fn note(&self, denial: Denial) {
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        notes.retain(|noted| *noted != denial);
        if notes.len() == NOTES {
            notes.remove(0);
        }
        notes.push(denial);
    }
}

fn first_refusal(mut answers: impl Iterator<Item = Answer>) -> Answer {
    answers.find(|answer| matches!(answer, Answer::Refuse(_))).unwrap_or(Answer::Proceed)
}

fn is_local(address: SocketAddr) -> bool {
    let ip = address.ip().to_canonical();
    ip.is_loopback() || ip.is_unspecified()
}

fn with_socket(socket: io::Result<OwnedFd>) -> Answer {
    socket.map_or(Answer::Refuse(ECONNREFUSED), Answer::ProceedWith)
}

fn machines_socket(family: AddressFamily) -> io::Result<OwnedFd> {
    let socket = rustix::net::socket(family, SocketType::STREAM, None)?;
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
    Ok(socket)
}
