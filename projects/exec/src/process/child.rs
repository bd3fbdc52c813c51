//! A program that keeps running.

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{ChildStderr, ChildStdout, Command, ExitStatus};
use std::time::Instant;

use super::keeper;
use super::usage::{self, Usage};
use crate::sandbox::Jail;

/// A running program and all its descendants. Dropping it ends them and waits for that.
///
/// For a program that runs to its end, use [`Run`](super::Run).
#[derive(Debug)]
pub struct Child {
    pub(super) keeper: std::process::Child,
    /// The keeper ends the tree when this closes, and closes its own end when the tree is gone.
    pub(super) lifeline: UnixStream,
    started: Instant,
    ended: Option<(ExitStatus, Usage)>,
}

impl Child {
    /// Starts `command`, in the sandbox `jail` if there is one. The program finds `channel` on
    /// descriptor [`CHANNEL_FD`](super::CHANNEL_FD).
    pub fn spawn(
        mut command: Command,
        jail: Option<&Jail>,
        channel: Option<OwnedFd>,
    ) -> io::Result<Self> {
        let (lifeline, keepers_end) = UnixStream::pair()?;
        let setup = keeper::Setup {
            lifeline: keepers_end.as_raw_fd(),
            ruleset: jail.and_then(|jail| jail.prepare(&mut command)),
            channel: channel.as_ref().map(AsRawFd::as_raw_fd),
        };
        let started = Instant::now();
        // SAFETY: `split` makes only async-signal-safe calls, on descriptors that outlive `spawn`.
        let keeper = unsafe { command.pre_exec(move || keeper::split(setup)) }.spawn()?;
        Ok(Self { keeper, lifeline, started, ended: None })
    }

    /// Takes the pipes from the program's standard output and error, where those were asked for.
    pub fn take_output(&mut self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        (self.keeper.stdout.take(), self.keeper.stderr.take())
    }

    /// Ends the whole tree if it still runs, and tells how the program ended.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        Ok(self.end_with_usage()?.0)
    }

    pub(super) fn end_with_usage(&mut self) -> io::Result<(ExitStatus, Usage)> {
        if let Some(ended) = self.ended {
            return Ok(ended);
        }
        // This fails only where the keeper has gone already.
        let _ = self.lifeline.shutdown(Shutdown::Write);
        Ok(*self.ended.insert(usage::wait(self.keeper.id(), self.started)?))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
