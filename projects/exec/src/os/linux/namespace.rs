//! A network that has only a loopback, in a user namespace of its own.
//!
//! A process with threads can neither make nor enter one, so short-lived forks do. What runs in
//! those must not allocate.

use std::ffi::CStr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::{io, mem};

use rustix::fs::{self, Mode, OFlags};
use rustix::net::{self, AddressFamily, SocketType};
use rustix::process::{self, Pid, WaitOptions};
use rustix::thread::{self, LinkNameSpaceType, UnshareFlags};

use super::handover;
use super::identity::NOBODY;

/// It lasts as long as this does, or any program in it.
#[derive(Debug)]
pub(crate) struct Namespace {
    user: OwnedFd,
    network: OwnedFd,
}

impl Namespace {
    /// `None` where user namespaces are refused, as on Ubuntu 24.04 and in most containers.
    pub fn new() -> Option<Self> {
        // Root has no powers in there, and programs such as PostgreSQL would refuse its name.
        let map = |id: u32| format!("{} {id} 1", if id == 0 { NOBODY } else { id });
        let (users, groups) = (map(process::geteuid().as_raw()), map(process::getegid().as_raw()));
        let made = from_a_fork(|| {
            // SAFETY: the fork has one thread, which keeps its descriptors.
            unsafe { thread::unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNET) }?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &users)?;
            write(c"/proc/self/gid_map", &groups)?;
            bring_up_loopback()?;
            let open = |path| fs::open(path, OFlags::RDONLY, Mode::empty());
            Ok([open(c"/proc/self/ns/user")?, open(c"/proc/self/ns/net")?])
        });
        made.ok().map(|[user, network]| Self { user, network })
    }

    /// A TCP socket in this network, for a program outside it.
    pub fn socket(&self, family: AddressFamily) -> io::Result<OwnedFd> {
        let [socket] = from_a_fork(|| {
            self.enter()?;
            Ok([net::socket(family, SocketType::STREAM, None)?])
        })?;
        Ok(socket)
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        thread::move_into_link_name_space(self.user.as_fd(), Some(LinkNameSpaceType::User))?;
        thread::move_into_link_name_space(self.network.as_fd(), Some(LinkNameSpaceType::Network))?;
        Ok(())
    }
}

/// Runs `open` in a fork, and gives the descriptors that it opened.
fn from_a_fork<const N: usize>(
    open: impl Fn() -> io::Result<[OwnedFd; N]>,
) -> io::Result<[OwnedFd; N]> {
    let (ours, theirs) = UnixStream::pair()?;
    let send = |opened: &OwnedFd| handover::send(theirs.as_fd(), opened.as_fd(), 0);
    // SAFETY: the child makes only system calls, and leaves without running any handler.
    let child = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {
            let _ = open().and_then(|opened| opened.iter().try_for_each(send));
            // SAFETY: as above.
            unsafe { libc::_exit(0) }
        }
        child => Pid::from_raw(child),
    };
    rustix::io::retry_on_intr(|| process::waitpid(child, WaitOptions::empty()))?;
    let received =
        (0..N).map(|_| handover::receive(ours.as_fd())).collect::<Result<Vec<_>, _>>()?;
    received.try_into().map_err(|_| io::ErrorKind::UnexpectedEof.into())
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(fs::open(path, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
    Ok(())
}

fn bring_up_loopback() -> io::Result<()> {
    let socket = net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    set_flags(socket.as_fd(), b"lo", libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING)
}

fn set_flags(socket: BorrowedFd<'_>, interface: &[u8], flags: i32) -> io::Result<()> {
    // SAFETY: zero is valid for `ifreq`, which is what this request takes.
    let result = unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name.iter_mut().zip(interface).for_each(|(to, from)| *to = *from as _);
        request.ifr_ifru.ifru_flags = flags as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
