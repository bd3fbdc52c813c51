//! The small process that stands between Whetstone and each program that it runs.
//!
//! A killed server cannot clean up, and a process group does not hold a child that calls `setsid`.
//! So each program gets a parent of its own, which adopts its orphans, waits until the program
//! exits or the lifeline to Whetstone closes, kills whatever is left and exits as the program did.
//!
//! The keeper is a fork of a threaded process that never calls `exec`. Nothing in this file may
//! allocate, lock or panic. `libc` is used where `rustix` has no call: for forks and signal masks.

use std::os::fd::{BorrowedFd, RawFd};
use std::time::Duration;
use std::{io, mem, ptr, thread};

use libc::c_int;
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions, WaitStatus};

use crate::os;

/// The descriptor on which a program finds the channel given to [`Child::spawn`](super::Child::spawn).
pub const CHANNEL_FD: RawFd = 3;

/// How long a program has between SIGTERM and SIGKILL. Git uses it to remove its lock files.
const GRACE_MS: u32 = 200;
const MILLISECOND: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub(super) struct Setup {
    pub lifeline: RawFd,
    pub channel: Option<RawFd>,
    /// If above zero, what outlives the program gets this long to end by itself. If it does not,
    /// the keeper says so with a byte on the lifeline.
    pub linger_ms: u32,
}

/// Puts the forked child into a sandbox. It is given the lifeline.
pub(super) type Entry = dyn Fn(BorrowedFd<'_>) -> io::Result<()> + Send + Sync;

/// Forks. The parent becomes the keeper and never returns; the child returns, ready for `exec`.
pub(super) fn split(setup: Setup, entry: Option<&Entry>) -> io::Result<()> {
    // In a session of its own, the keeper survives a signal to Whetstone's process group.
    process::setsid()?;
    os::adopt_orphans();
    change_signal_mask(libc::SIG_SETMASK, all_signals_but(None));
    // SAFETY: both processes go on with async-signal-safe calls only.
    match Pid::from_raw(check(unsafe { libc::fork() })?) {
        Some(program) => keep(program, setup),
        None => prepare_program(setup, entry),
    }
}

fn prepare_program(setup: Setup, entry: Option<&Entry>) -> io::Result<()> {
    let _ = process::setpgid(None, None);
    [libc::SIGTERM, libc::SIGINT, libc::SIGHUP].into_iter().for_each(restore_default_action);
    change_signal_mask(libc::SIG_UNBLOCK, all_signals_but(None));
    if let Some(channel) = setup.channel {
        // SAFETY: nothing in this process will use what was on `CHANNEL_FD`.
        unsafe {
            check(libc::dup2(channel, CHANNEL_FD))?;
            check(libc::fcntl(CHANNEL_FD, libc::F_SETFD, 0))?;
        }
    }
    if let Some(enter) = entry {
        // SAFETY: the lifeline stays open until `exec`.
        enter(unsafe { BorrowedFd::borrow_raw(setup.lifeline) })?;
    }
    // Last, since a change of user would undo it.
    os::die_with_parent();
    Ok(())
}

fn keep(program: Pid, Setup { lifeline, linger_ms, .. }: Setup) -> ! {
    extern "C" fn wake(_: c_int) {}

    let _ = process::setpgid(Some(program), Some(program));
    // SAFETY: the descriptors are this process's own copies, and the handler does nothing.
    unsafe {
        libc::dup2(lifeline, 0);
        os::close_descriptors_from(1);
        libc::signal(libc::SIGCHLD, wake as extern "C" fn(c_int) as libc::sighandler_t);
    }

    let mut status = None;
    while reap(program, &mut status) && status.is_none() && !lifeline_closed() {}
    if status.is_none() {
        let _ = process::kill_process_group(program, Signal::TERM);
        for _ in 0..GRACE_MS {
            if !reap(program, &mut status) || status.is_some() {
                break;
            }
            thread::sleep(MILLISECOND);
        }
    } else if linger_ms > 0 && is_outlived(program, linger_ms) {
        // SAFETY: descriptor 0 is the lifeline.
        let _ = rustix::io::write(unsafe { BorrowedFd::borrow_raw(0) }, &[1]);
    }
    let _ = process::kill_process_group(program, Signal::KILL);
    // Each round of kills hands the next generation to the keeper.
    while reap(program, &mut status) && (os::kill_children() || status.is_none()) {
        thread::sleep(MILLISECOND);
    }
    match status.and_then(WaitStatus::exit_status) {
        Some(code) => exit(code),
        None => die_of(status.and_then(WaitStatus::terminating_signal).unwrap_or(libc::SIGKILL)),
    }
}

/// Whether anything that the ended `program` started is still running after `linger_ms`.
fn is_outlived(program: Pid, linger_ms: u32) -> bool {
    (0..linger_ms).all(|_| {
        let is_left = reap(program, &mut None) || process::test_kill_process_group(program).is_ok();
        if is_left {
            thread::sleep(MILLISECOND);
        }
        is_left
    })
}

/// Collects every child that has ended, noting the program's status. True if any is left.
fn reap(program: Pid, status: &mut Option<WaitStatus>) -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Err(_) => return false,
            Ok(None) => return true,
            Ok(Some((pid, ended))) if pid == program => *status = Some(ended),
            Ok(Some(_)) => {}
        }
    }
}

/// Sleeps until the lifeline closes (true) or a child ends (false).
fn lifeline_closed() -> bool {
    // SAFETY: a zeroed `fd_set` is empty, and descriptor 0 is within its bounds.
    unsafe {
        let mut readable: libc::fd_set = mem::zeroed();
        libc::FD_SET(0, &mut readable);
        let mask = all_signals_but(Some(libc::SIGCHLD));
        libc::pselect(1, &mut readable, ptr::null_mut(), ptr::null_mut(), ptr::null(), &mask) > 0
    }
}

fn die_of(signal: c_int) -> ! {
    let _ = process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    restore_default_action(signal);
    change_signal_mask(libc::SIG_SETMASK, all_signals_but(Some(signal)));
    // SAFETY: the call takes no pointer.
    unsafe { libc::raise(signal) };
    exit(128 + signal)
}

fn exit(code: c_int) -> ! {
    // SAFETY: unlike `exit`, this runs none of the handlers that the fork has inherited.
    unsafe { libc::_exit(code) }
}

fn restore_default_action(signal: c_int) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

fn change_signal_mask(how: c_int, signals: libc::sigset_t) {
    // SAFETY: the set is initialised, and the old mask is not asked for.
    unsafe { libc::sigprocmask(how, &signals, ptr::null_mut()) };
}

fn all_signals_but(signal: Option<c_int>) -> libc::sigset_t {
    // SAFETY: `sigfillset` initialises the set.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigfillset(&mut set);
        if let Some(signal) = signal {
            libc::sigdelset(&mut set, signal);
        }
        set
    }
}

fn check(result: c_int) -> io::Result<c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
