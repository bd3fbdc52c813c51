//! The seccomp program that chooses which system calls wait for the warden's answer.

use std::fmt;
use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
use libc::{c_long, seccomp_data, sock_filter};

use super::syscalls::{self, OPENS, SIGNALS, WITHHELD, WRITING};
use crate::os::call::FileUse;
use crate::os::rules::{Rules, Scope};

/// The kernel's `AUDIT_ARCH_*` for this machine. Other architectures number their calls otherwise.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
/// So does x32, from here on.
const FIRST_X32_CALL: u32 = 0x4000_0000;

const ALLOW: sock_filter = give(libc::SECCOMP_RET_ALLOW);
const ASK: sock_filter = give(libc::SECCOMP_RET_USER_NOTIF);
const NO_SUCH_CALL: sock_filter = give(libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32);

pub struct Filter {
    program: Vec<sock_filter>,
    /// A `sendmsg` with this in its unused fourth argument does not wait. The one that hands the
    /// warden its descriptor could get no answer.
    pub password: u32,
}

impl Filter {
    pub fn new(rules: &Rules, are_signals_confined: bool) -> Self {
        let program = vec![
            load(offset_of!(seccomp_data, arch)),
            jump(BPF_JEQ, ARCHITECTURE, 1, 0),
            NO_SUCH_CALL,
            load(offset_of!(seccomp_data, nr)),
            jump(BPF_JGE, FIRST_X32_CALL, 0, 1),
            NO_SUCH_CALL,
        ];
        let mut filter = Self { program, password: fastrand::u32(1 << 16..) };
        WITHHELD.into_iter().for_each(|call| filter.on(call, &[NO_SUCH_CALL]));
        filter.ask_about_files(rules);
        filter.ask_about_sockets();
        SIGNALS.into_iter().for_each(|call| filter.on(call, &[ASK]));
        if !are_signals_confined {
            filter.on(libc::SYS_tgkill, &[ASK]);
            filter.on(libc::SYS_pidfd_send_signal, &[NO_SUCH_CALL]);
        }
        filter.program.push(ALLOW);
        filter
    }

    /// Applies it to this thread, and gives the descriptor on which its calls arrive.
    pub fn install(&self) -> io::Result<OwnedFd> {
        let filter = self.program.as_ptr().cast_mut();
        let program = libc::sock_fprog { len: self.program.len() as u16, filter };
        // With the last flag, a signal no longer interrupts a call that the warden has taken up.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
            | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW
            | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: the kernel only reads the program, and what it returns is a new descriptor.
        unsafe {
            match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) {
                -1 => Err(io::Error::last_os_error()),
                listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
            }
        }
    }

    /// Landlock sees to writing, except where a path inside a writable folder is guarded.
    fn ask_about_files(&mut self, rules: &Rules) {
        let is_traced = rules.scope == Scope::Traced;
        let sees_writes = is_traced || !rules.guarded.is_empty();
        for (call, what, ..) in syscalls::file_calls() {
            if sees_writes || *what == FileUse::Alter {
                self.on(*call, &[ASK]);
            }
        }
        if sees_writes {
            self.on(libc::SYS_openat2, &[NO_SUCH_CALL]);
            for &(call, _, flags) in OPENS {
                let otherwise = if is_traced { ASK } else { ALLOW };
                self.on(call, &[argument(flags), jump(BPF_JSET, WRITING, 0, 1), ASK, otherwise]);
            }
        }
    }

    fn ask_about_sockets(&mut self) {
        for call in [libc::SYS_bind, libc::SYS_connect, libc::SYS_sendmmsg] {
            self.on(call, &[ASK]);
        }
        // Only a `sendto` that has an address.
        self.on(libc::SYS_sendto, &[argument(5), jump(BPF_JEQ, 0, 0, 1), ALLOW, ASK]);
        self.on(libc::SYS_sendmsg, &[argument(3), jump(BPF_JEQ, self.password, 0, 1), ALLOW, ASK]);
    }

    /// Runs `steps` for the system call `number`. Every way through them must end in an answer.
    fn on(&mut self, number: c_long, steps: &[sock_filter]) {
        self.program.push(jump(BPF_JEQ, number as u32, 0, steps.len() as u8));
        self.program.extend_from_slice(steps);
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Filter").finish_non_exhaustive()
    }
}

/// A process can have only one warden. A filter binds just its own thread, so a spare one tries.
pub fn is_supported() -> bool {
    let install = || {
        let filter = Filter { program: vec![ALLOW], password: 0 };
        rustix::thread::set_no_new_privs(true).is_ok() && filter.install().is_ok()
    };
    std::thread::spawn(install).join().unwrap_or(false)
}

/// Loads the low half of an argument.
fn argument(index: usize) -> sock_filter {
    load(offset_of!(seccomp_data, args) + 8 * index)
}

fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

/// Compares what was loaded with `value`, and skips as many steps as the outcome says.
fn jump(test: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt: if_true, jf: if_false, k: value }
}

const fn give(answer: u32) -> sock_filter {
    sock_filter { code: BPF_RET as u16, jt: 0, jf: 0, k: answer }
}
