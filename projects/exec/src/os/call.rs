//! The system calls that Linux has no rules for, and so leaves Whetstone to answer.

use std::fmt::Debug;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

/// What a program in the sandbox is about to do.
#[derive(Debug, PartialEq)]
pub(crate) enum Call {
    Files(FileUse, Vec<PathBuf>),
    Bind(Address),
    Connect {
        to: Address,
        is_tcp: bool,
    },
    /// Sends datagrams.
    Send(Vec<Address>),
    /// Signals a process that is not in the sandbox.
    SignalStranger,
}

/// What is done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileUse {
    Read,
    /// Creating it, or opening it to write.
    Write,
    /// Changing its mode, owner, times or attributes.
    Alter,
    /// Removing, renaming or linking it, and with it all that it holds.
    Replace,
}

/// The address of a socket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Ip(SocketAddr),
    Path(PathBuf),
    /// A Unix socket that has a name, but no file.
    Abstract(Vec<u8>),
    /// The kernel's own, or none.
    Kernel,
    Other,
}

/// What becomes of a call.
#[derive(Debug)]
pub(crate) enum Answer {
    Proceed,
    /// It proceeds, but with this socket in place of the program's own.
    ProceedWith(OwnedFd),
    /// It fails with this `errno`.
    Refuse(i32),
}

/// Answers the calls of one sandbox.
pub(crate) trait Referee: Debug + Send + Sync {
    /// An answer that takes long can ask whether the program `is_waiting` for it still.
    fn answer(&self, call: Call, is_waiting: &dyn Fn() -> bool) -> Answer;
}
