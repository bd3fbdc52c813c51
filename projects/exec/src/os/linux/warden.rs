//! Taking the system calls that the filter holds back, and giving the referee's answers.

use std::os::fd::{AsRawFd, OwnedFd};
use std::{io, mem};

use libc::{seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use rustix::event::{PollFd, PollFlags, poll};

use super::decode::decode;
use super::tracee::Tracee;
use crate::os::call::{Answer, Referee};

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: the two sides take turns on one core, which is quicker.
const TAKE_TURNS: u64 = 1;

/// Returns once no program under `keeper` is left.
pub fn serve(listener: &OwnedFd, keeper: u32, referee: &dyn Referee) {
    // SAFETY: this request takes a number. Linux before 6.6 refuses it, which does no harm.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, TAKE_TURNS) };
    while wait_for_a_call(listener) {
        // SAFETY: the structure holds only integers, and the kernel wants it zeroed.
        let mut call: seccomp_notif = unsafe { mem::zeroed() };
        // Each request fails if the caller has been killed meanwhile.
        if request(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).is_err() {
            continue;
        }
        let mut reply = seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        match decide(listener, &call, keeper, referee) {
            Ok(()) => reply.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Err(error) => reply.error = -error.raw_os_error().unwrap_or(libc::EACCES),
        }
        let _ = request(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply);
    }
}

fn wait_for_a_call(listener: &OwnedFd) -> bool {
    let mut polled = [PollFd::new(listener, PollFlags::IN)];
    rustix::io::retry_on_intr(|| poll(&mut polled, None)).is_ok()
        && !polled[0].revents().contains(PollFlags::HUP)
}

/// A call that cannot be understood is refused.
fn decide(
    listener: &OwnedFd,
    call: &seccomp_notif,
    keeper: u32,
    referee: &dyn Referee,
) -> io::Result<()> {
    let tracee = Tracee::new(call.pid);
    let Some(decoded) = decode(&tracee, &call.data, keeper)? else { return Ok(()) };
    let is_waiting =
        || request(listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { call.id }).is_ok();
    match referee.answer(decoded, &is_waiting) {
        Answer::Proceed => Ok(()),
        Answer::ProceedWith(socket) => replace_socket(listener, call, &tracee, &socket),
        Answer::Refuse(errno) => Err(io::Error::from_raw_os_error(errno)),
    }
}

/// Puts `socket` on the descriptor that is the call's first argument.
fn replace_socket(
    listener: &OwnedFd,
    call: &seccomp_notif,
    tracee: &Tracee,
    socket: &OwnedFd,
) -> io::Result<()> {
    let descriptor = call.data.args[0] as i32;
    let flags = tracee.flags_of(descriptor).unwrap_or_default();
    rustix::io::ioctl_fionbio(socket, flags & libc::O_NONBLOCK != 0)?;
    // The old socket's options cannot be read, and this is the one whose loss a client would feel.
    rustix::net::sockopt::set_tcp_nodelay(socket, true)?;
    let mut replacement = seccomp_notif_addfd {
        id: call.id,
        flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
        srcfd: socket.as_raw_fd() as u32,
        newfd: descriptor as u32,
        newfd_flags: (flags & libc::O_CLOEXEC) as u32,
    };
    request(listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut replacement)
}

fn request<T>(listener: &OwnedFd, number: libc::Ioctl, value: &mut T) -> io::Result<()> {
    loop {
        // SAFETY: each caller in this file passes the type that its request takes.
        if unsafe { libc::ioctl(listener.as_raw_fd(), number, std::ptr::from_mut(value)) } != -1 {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}
