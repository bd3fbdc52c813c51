//! The small process that stands between Whetstone and each program that it runs.
//!
//! A killed server cannot clean up, and a process group does not hold a child that calls `setsid`.
//! So each program gets a parent of its own, which adopts its orphans, waits until the program
//! exits or the lifeline to Whetstone closes, kills whatever is left and exits as the program did.
//!
//! The keeper is a fork of a threaded process that never calls `exec`. Nothing in this file may
//! allocate, lock or panic.

use std::os::fd::RawFd;
use std::{io, mem, ptr};

use libc::{c_int, pid_t};

use super::CHANNEL_FD;
use crate::os;

/// How long a program has between SIGTERM and SIGKILL. Git uses it to remove its lock files.
const GRACE_MS: u32 = 200;

#[derive(Clone, Copy)]
pub(super) struct Setup {
    pub lifeline: RawFd,
    pub ruleset: Option<RawFd>,
    pub channel: Option<RawFd>,
}

/// Forks. The parent becomes the keeper and never returns; the child returns, ready for `exec`.
pub(super) fn split(setup: Setup) -> io::Result<()> {
    // SAFETY: plain system calls on this process's own descriptors and on local values.
    unsafe {
        // In a session of its own, the keeper survives a signal to Whetstone's process group.
        check(libc::setsid())?;
        os::adopt_orphans();
        libc::sigprocmask(libc::SIG_SETMASK, &all_signals_but(None), ptr::null_mut());
        let program = check(libc::fork())?;
        if program != 0 {
            keep(program, setup.lifeline);
        }
        libc::setpgid(0, 0);
        os::die_with_parent();
        for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_UNBLOCK, &all_signals_but(None), ptr::null_mut());
        if let Some(ruleset) = setup.ruleset {
            os::restrict_self(ruleset)?;
        }
        if let Some(channel) = setup.channel {
            check(libc::dup2(channel, CHANNEL_FD))?;
            check(libc::fcntl(CHANNEL_FD, libc::F_SETFD, 0))?;
        }
    }
    Ok(())
}

fn keep(program: pid_t, lifeline: RawFd) -> ! {
    extern "C" fn wake(_: c_int) {}

    // SAFETY: as in `split`. The descriptors closed are this process's copies.
    unsafe {
        libc::setpgid(program, program);
        libc::dup2(lifeline, 0);
        os::close_descriptors_from(1);
        libc::signal(libc::SIGCHLD, wake as extern "C" fn(c_int) as libc::sighandler_t);

        let mut status = None;
        while reap(program, &mut status) && status.is_none() && !lifeline_closed() {}
        if status.is_none() {
            libc::kill(-program, libc::SIGTERM);
            for _ in 0..GRACE_MS {
                if !reap(program, &mut status) || status.is_some() {
                    break;
                }
                pause_a_millisecond();
            }
        }
        libc::kill(-program, libc::SIGKILL);
        // Each round of kills hands the next generation to the keeper.
        while reap(program, &mut status) && (os::kill_children() || status.is_none()) {
            pause_a_millisecond();
        }
        exit_as(status.unwrap_or(libc::SIGKILL))
    }
}

/// Collects every child that has ended, noting the program's status. True if any is left.
fn reap(program: pid_t, status: &mut Option<c_int>) -> bool {
    loop {
        let mut raw = 0;
        // SAFETY: `raw` is a valid place for the status.
        match unsafe { libc::waitpid(-1, &mut raw, libc::WNOHANG) } {
            -1 => return false,
            0 => return true,
            pid if pid == program => *status = Some(raw),
            _ => {}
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

fn exit_as(status: c_int) -> ! {
    // SAFETY: plain system calls on local values.
    unsafe {
        if libc::WIFSIGNALED(status) {
            let signal = libc::WTERMSIG(status);
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_SETMASK, &all_signals_but(Some(signal)), ptr::null_mut());
            libc::kill(libc::getpid(), signal);
            libc::_exit(128 + signal);
        }
        libc::_exit(libc::WEXITSTATUS(status))
    }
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

fn pause_a_millisecond() {
    // SAFETY: polling no descriptors only sleeps.
    unsafe { libc::poll(ptr::null_mut(), 0, 1) };
}

fn check(result: c_int) -> io::Result<c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
