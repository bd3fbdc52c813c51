//! Running commands, confined, in a clean checkout.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use whetstone_core::settings::{Check, Pattern};
use whetstone_core::{Cancel, Code, Error, Result};
use whetstone_exec::process::{Exit, Run, Stream, Usage};
use whetstone_exec::sandbox::{Jail, Reach};
use whetstone_repo::{Commit, Mirror};

use crate::log::{self, Capture};
use crate::protected::is_protected;
use crate::slot::Slot;
use crate::{Evidence, Failure, Judge, Outcome, Verdict};

/// A cold build of a large project is the slowest thing that a gate does.
const SETUP_TIMEOUT: Duration = Duration::from_secs(3600);

/// One command, and what it must do to pass besides exiting with 0.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// Run by `sh -c` at the top of the checkout.
    pub run: &'a str,
    /// How long it may take.
    pub timeout: Duration,
    /// Must be found in its output.
    pub must_match: Option<&'a Pattern>,
}

impl<'a> From<&'a Check> for Step<'a> {
    fn from(check: &'a Check) -> Self {
        Self {
            run: check.run.as_str(),
            timeout: Duration::from_secs(check.timeout_s.get().into()),
            must_match: check.must_match.as_ref(),
        }
    }
}

/// Exactly one commit, plus the caches. No other job has it while this lives.
///
/// Whatever runs a command gives the error `cancelled` once its `cancel` is set.
#[derive(Debug)]
pub struct Checkout<'a> {
    judge: &'a Judge,
    slot: Slot,
    mirror: Mirror,
    sealed: bool,
    protected: Vec<(PathBuf, Option<Stamp>)>,
}

/// Takes a command's standard output as it arrives.
type Reader<'a> = &'a mut dyn FnMut(&[u8]);

/// A file's inode and time of change, which no program can set back.
type Stamp = (u64, i64, i64);

impl<'a> Checkout<'a> {
    pub(crate) fn new(judge: &'a Judge, slot: Slot, sealed: bool) -> Self {
        Self { judge, mirror: slot.mirror(), slot, sealed, protected: Vec::new() }
    }

    /// Makes it a clean checkout of `commit`, in the same place and with the same caches.
    pub fn reset(&mut self, commit: &Commit) -> Result<()> {
        let files = self.slot.while_busy(|| self.judge.fill(&self.mirror, commit))?;
        let protected =
            files.into_iter().filter(|path| is_protected(&self.judge.frozen.gate, path));
        let stamped = protected.map(|path| (path.clone(), stamp(&self.mirror.dir().join(path))));
        self.protected = stamped.collect();
        Ok(())
    }

    /// Its top directory.
    pub fn dir(&self) -> &Path {
        self.mirror.dir()
    }

    /// Runs the gate's `setup`, if it has one. Gives evidence only if that fails.
    pub fn set_up(&self, cancel: &Cancel) -> Result<Option<Evidence>> {
        let Some(setup) = &self.judge.frozen.gate.setup else { return Ok(None) };
        let step = Step { run: setup.as_str(), timeout: SETUP_TIMEOUT, must_match: None };
        let (mut outcome, output, _) = self.execute(&step, cancel, None, &[])?;
        let Some(reason) = &outcome.reason else { return Ok(None) };
        outcome.reason = Some(format!("the gate's setup failed: {reason}"));
        outcome.verdict = Verdict::Error;
        self.record(outcome, &output).map(Some)
    }

    /// Runs the setup and the checks only for what they build. If that fails, so will what needs it.
    pub fn build(&self, cancel: &Cancel) -> Result<()> {
        self.set_up(cancel)?;
        for check in &self.judge.frozen.gate.checks {
            self.probe(&check.into(), &[], cancel, &mut |_| {})?;
        }
        Ok(())
    }

    /// Runs `step` and keeps its log.
    pub fn run(&self, step: &Step<'_>, cancel: &Cancel) -> Result<Evidence> {
        let (outcome, output, _) = self.execute(step, cancel, None, &[])?;
        self.record(outcome, &output)
    }

    /// Runs `step` with `env` set, hands its standard output to `reader` and keeps no log.
    pub fn probe(
        &self,
        step: &Step<'_>,
        env: &[(&str, &Path)],
        cancel: &Cancel,
        reader: Reader<'_>,
    ) -> Result<Outcome> {
        Ok(self.measure(step, env, cancel, reader)?.0)
    }

    /// As [`Self::probe`], and tells also what the command used.
    pub fn measure(
        &self,
        step: &Step<'_>,
        env: &[(&str, &Path)],
        cancel: &Cancel,
        reader: Reader<'_>,
    ) -> Result<(Outcome, Usage)> {
        let (outcome, _, usage) = self.execute(step, cancel, Some(reader), env)?;
        Ok((outcome, usage))
    }

    fn execute(
        &self,
        step: &Step<'_>,
        cancel: &Cancel,
        mut reader: Option<Reader<'_>>,
        env: &[(&str, &Path)],
    ) -> Result<(Outcome, Vec<u8>, Usage)> {
        let reach = Reach { sealed: self.sealed, ..Reach::of(self.dir()) };
        let jail = Jail::new(&self.judge.workspace, &self.judge.frozen.sandbox, reach)?;
        // One pipe keeps the two outputs in their true order.
        let merge = if reader.is_none() { "exec 2>&1; " } else { "" };
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!("{merge}{}", step.run)).current_dir(self.dir());
        command.env("PWD", self.dir()).envs(env.iter().copied());

        let started = Instant::now();
        let is_wanted = || started.elapsed() < step.timeout && !cancel.is_cancelled();
        let mut capture = Capture::new(step.must_match, &is_wanted);
        let run = Run::new(command).jail(&jail).timeout(step.timeout).cancel(cancel);
        let (exit, usage) = self.slot.while_busy(|| {
            run.measure(|stream, bytes| {
                capture.push(bytes);
                if let (Stream::Stdout, Some(reader)) = (stream, &mut reader) {
                    reader(bytes);
                }
            })
        })?;
        let duration = started.elapsed();
        // The search for `must_match` is a part of the command, and ends as that would.
        let (exit, matched) = match if exit.success() { capture.matches() } else { Some(false) } {
            Some(matched) => (exit, matched),
            None if cancel.is_cancelled() => (Exit::Cancelled, false),
            None => (Exit::TimedOut, false),
        };
        let output = capture.into_log();

        let failure = self.failure(step, exit, matched)?;
        let log_tail = if self.sealed { String::new() } else { log::tail(&output) };
        let hint = failure.as_ref().and_then(|_| jail.hint(&log_tail)).map(str::to_owned);
        let (failure, reason) = failure.unzip();
        let outcome = Outcome {
            verdict: failure.map_or(Verdict::Pass, Failure::verdict),
            exit_code: if let Exit::Code(code) = exit { Some(code) } else { None },
            duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
            confined: jail.confined(),
            failure,
            reason,
            hint,
            log_tail,
        };
        Ok((outcome, output, usage))
    }

    fn failure(
        &self,
        step: &Step<'_>,
        exit: Exit,
        matched: bool,
    ) -> Result<Option<(Failure, String)>> {
        let unmatched = step.must_match.filter(|_| !matched).map(Pattern::as_str);
        Ok(match (exit, unmatched) {
            (Exit::Cancelled, _) => {
                return Err(Error::new(Code::Cancelled, "the job was cancelled."));
            }
            (Exit::TimedOut, _) => {
                Some((Failure::Timeout, format!("it was ended after {} s", step.timeout.as_secs())))
            }
            (Exit::Signal(signal), _) => Some((Failure::Exit, format!("signal {signal} ended it"))),
            (Exit::Code(0), Some(pattern)) => {
                Some((Failure::NoMatch, format!("its output does not match `{pattern}`")))
            }
            (Exit::Code(0), None) => self.rewritten()?.map(|path| {
                let reason = format!("the protected file {} changed as it ran", path.display());
                (Failure::ProtectedPath, reason)
            }),
            (Exit::Code(code), _) => Some((Failure::Exit, format!("it exited with {code}"))),
        })
    }

    /// A protected file that a command has changed, as a build script could to weaken a test.
    fn rewritten(&self) -> Result<Option<&Path>> {
        let all = self.protected.iter();
        let mut touched =
            all.filter(|(path, was)| stamp(&self.dir().join(path)) != *was).peekable();
        if touched.peek().is_none() {
            return Ok(None);
        }
        let altered = self.mirror.altered()?;
        Ok(touched.find(|(path, _)| altered.contains(path)).map(|(path, _)| path.as_path()))
    }

    fn record(&self, outcome: Outcome, output: &[u8]) -> Result<Evidence> {
        let kept = if self.sealed { &[] } else { output };
        let (log_path, log_sha256) = log::store(&self.judge.state, kept)?;
        Ok(Evidence { outcome, log_path, log_sha256 })
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    fs::symlink_metadata(path).ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
}
