//! Running a program to its end.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use whetstone_core::{Cancel, Context, Result};

use super::child::Child;
use super::usage::Usage;
use crate::sandbox::Jail;

/// How often a silent program's deadline and cancellation are checked.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
    /// It ran out of time and was ended.
    TimedOut,
    /// It was no longer wanted and was ended.
    Cancelled,
}

impl Exit {
    /// Whether it exited with 0 of its own accord.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

/// Which of a program's outputs some bytes came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// All that a program printed, and how it ended.
#[derive(Debug)]
pub struct Output {
    /// How it ended.
    pub exit: Exit,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
}

/// A program about to be run. When it has ended, so has everything that it started.
#[must_use]
pub struct Run<'a> {
    command: Command,
    input: &'a [u8],
    timeout: Option<Duration>,
    cancel: Option<&'a Cancel>,
    jail: Option<&'a Jail>,
    own_jail: Result<Option<Jail>>,
    linger_ms: u32,
}

impl<'a> Run<'a> {
    /// Runs `command` with no sandbox, no input and no time limit.
    pub fn new(command: Command) -> Self {
        let (input, timeout, cancel, jail, linger_ms) = Default::default();
        Self { command, input, timeout, cancel, jail, own_jail: Ok(None), linger_ms }
    }

    /// Gives it `input` on standard input.
    pub fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    /// Ends it after `timeout`.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Ends it when `cancel` is set.
    pub fn cancel(self, cancel: &'a Cancel) -> Self {
        Self { cancel: Some(cancel), ..self }
    }

    /// Gives what outlives the program `milliseconds` to end, and tells in [`Usage`] if it has not.
    pub fn linger(self, milliseconds: u32) -> Self {
        Self { linger_ms: milliseconds, ..self }
    }

    /// Runs it in a sandbox.
    pub fn jail(self, jail: &'a Jail) -> Self {
        Self { jail: Some(jail), ..self }
    }

    /// As [`Self::jail`], but the run owns the sandbox. If `jail` is an error, the run gives that.
    pub fn own_jail(self, jail: Result<Option<Jail>>) -> Self {
        Self { own_jail: jail, ..self }
    }

    /// Runs it and keeps all its output. For a program that may print without end, use `stream`.
    pub fn capture(self) -> Result<Output> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let exit = self.stream(|stream, bytes| match stream {
            Stream::Stdout => stdout.extend_from_slice(bytes),
            Stream::Stderr => stderr.extend_from_slice(bytes),
        })?;
        Ok(Output { exit, stdout, stderr })
    }

    /// Runs it and hands over its output as that arrives.
    pub fn stream(self, sink: impl FnMut(Stream, &[u8])) -> Result<Exit> {
        Ok(self.measure(sink)?.0)
    }

    /// As [`Self::stream`], and tells also what the program used.
    pub fn measure(mut self, sink: impl FnMut(Stream, &[u8])) -> Result<(Exit, Usage)> {
        let program = self.command.get_program().to_owned();
        let _span = tracing::debug_span!("child", program = %program.display()).entered();
        self.command.stdin(if self.input.is_empty() { Stdio::null() } else { Stdio::piped() });
        self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let interrupted = || {
            if self.cancel.is_some_and(Cancel::is_cancelled) {
                return Some(Exit::Cancelled);
            }
            deadline.filter(|deadline| Instant::now() >= *deadline).map(|_| Exit::TimedOut)
        };
        let own_jail = self.own_jail?;
        let jail = self.jail.or(own_jail.as_ref());
        let mut child = Child::spawn_lingering(self.command, jail, None, self.linger_ms)
            .cannot("run", &program)?;
        std::thread::scope(|scope| {
            if let Some(mut stdin) = child.keeper.stdin.take() {
                // A program is free not to read its input.
                scope.spawn(move || drop(stdin.write_all(self.input)));
            }
            let (exit, usage) = follow(child, interrupted, sink).cannot("wait for", &program)?;
            tracing::debug!(?exit);
            Ok((exit, usage))
        })
    }
}

fn follow(
    mut child: Child,
    interrupted: impl Fn() -> Option<Exit>,
    mut sink: impl FnMut(Stream, &[u8]),
) -> io::Result<(Exit, Usage)> {
    let (stdout, stderr) = child.take_output();
    let pipes =
        [(Stream::Stdout, stdout.map(OwnedFd::from)), (Stream::Stderr, stderr.map(OwnedFd::from))];
    let mut pipes = pipes.map(|(stream, pipe)| (stream, pipe.map(File::from)));
    let mut buffer = vec![0; 64 * 1024];
    let mut interruption = None;
    loop {
        if interruption.is_none() {
            interruption = interrupted();
            if interruption.is_some() {
                child.end()?;
            }
        }
        // The lifeline is polled first, so once it shows the end, the pipes show all the output.
        let [out, err] = pipes.each_ref().map(|(_, pipe)| pipe.as_ref().map(File::as_fd));
        let [ended, out, err] = readable([Some(child.lifeline.as_fd()), out, err])?;
        if ended && !out && !err {
            break;
        }
        for ((stream, pipe), ready) in pipes.iter_mut().zip([out, err]) {
            let Some(file) = pipe.as_mut().filter(|_| ready) else { continue };
            match file.read(&mut buffer)? {
                0 => *pipe = None,
                length => sink(*stream, &buffer[..length]),
            }
        }
    }
    let (status, usage) = child.end_with_usage()?;
    let signal = || Exit::Signal(status.signal().unwrap_or_default());
    Ok((interruption.unwrap_or_else(|| status.code().map_or_else(signal, Exit::Code)), usage))
}

/// Waits up to one tick, and tells which of `fds` can be read.
fn readable(fds: [Option<BorrowedFd>; 3]) -> io::Result<[bool; 3]> {
    let mut polled: Vec<_> =
        fds.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
    let mut ready = polled.iter().map(|entry| !entry.revents().is_empty());
    Ok(fds.map(|fd| fd.is_some() && ready.next() == Some(true)))
}
