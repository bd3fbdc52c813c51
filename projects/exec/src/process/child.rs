//! A program that keeps running.

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{ChildStderr, ChildStdout, Command, ExitStatus};
use std::time::Instant;

use rustix::net::{RecvFlags, recv};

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
        command: Command,
        jail: Option<&Jail>,
        channel: Option<OwnedFd>,
    ) -> io::Result<Self> {
        Self::spawn_lingering(command, jail, channel, 0)
    }

    pub(super) fn spawn_lingering(
        mut command: Command,
        jail: Option<&Jail>,
        channel: Option<OwnedFd>,
        linger_ms: u32,
    ) -> io::Result<Self> {
        let (lifeline, keepers_end) = UnixStream::pair()?;
        let channel = channel.as_ref().map(AsRawFd::as_raw_fd);
        let setup = keeper::Setup { lifeline: keepers_end.as_raw_fd(), channel, linger_ms };
        let confinement = jail.and_then(|jail| jail.prepare(&mut command));
        let entry =
            confinement.map(|it| Box::new(it.clone().entry(&command)) as Box<keeper::Entry>);
        let split = move || keeper::split(setup, entry.as_deref());
        let started = Instant::now();
        // SAFETY: `split` makes only async-signal-safe calls, on descriptors that outlive `spawn`.
        let keeper = unsafe { command.pre_exec(split) }.spawn()?;
        let child = Self { keeper, lifeline, started, ended: None };
        if let Some((confinement, jail)) = confinement.zip(jail) {
            confinement.supervise(child.keeper.id(), child.lifeline.as_fd(), jail.referee())?;
        }
        Ok(child)
    }

    /// Whether the program has exited.
    pub fn has_ended(&self) -> bool {
        self.peek_at_lifeline().is_some()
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
        let (status, mut usage) = usage::wait(self.keeper.id(), self.started)?;
        usage.is_outlived = self.peek_at_lifeline() == Some(1);
        Ok(*self.ended.insert((status, usage)))
    }

    /// How many bytes the keeper has sent, or `None` while it is silent and has not closed its end.
    fn peek_at_lifeline(&self) -> Option<usize> {
        let peeked = recv(&self.lifeline, &mut [0], RecvFlags::PEEK | RecvFlags::DONTWAIT);
        peeked.ok().map(|(length, _)| length)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
