//! Running one shell command in the sandbox, and capturing what it prints.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use whetstone_core::settings::{Check, Globs, Pattern};
use whetstone_core::{Cancel, Code, Error, Result};
use whetstone_ecosystem::shell;
use whetstone_exec::process::{Exit, Run, Stream, Usage};
use whetstone_exec::sandbox::Jail;
use whetstone_repo::Commit;

use super::report_files::ReportFiles;
use crate::evidence::{CommandResult, Failure};
use crate::log::{self, Capture};
use crate::slot::Slot;

/// One command, and what it must do to pass besides exiting with 0.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// Run by `sh -c`.
    pub run: &'a str,
    /// The folder of the checkout that it runs in.
    pub dir: &'a Path,
    /// How long it may take.
    pub timeout: Duration,
    /// Must be found in its output.
    pub must_match: Option<&'a Pattern>,
}

impl<'a> Step<'a> {
    /// One at the top of the checkout, which only has to exit with 0.
    pub fn new(run: &'a str, timeout: Duration) -> Self {
        Self { run, dir: Path::new(""), timeout, must_match: None }
    }
}

impl<'a> From<&'a Check> for Step<'a> {
    fn from(check: &'a Check) -> Self {
        Self {
            run: check.run.as_str(),
            dir: check.folder(),
            timeout: Duration::from_secs(check.timeout_s.get().into()),
            must_match: check.must_match.as_ref(),
        }
    }
}

/// Takes a command's output as it arrives.
pub type Listener<'a> = &'a mut dyn FnMut(&[u8]);

/// What a listener gets.
pub enum Output<'a> {
    /// Both streams. They share one pipe, which keeps them in their true order.
    Merged(Listener<'a>),
    /// Standard output alone.
    Stdout(Listener<'a>),
}

/// A command that has ended.
pub struct Ended {
    /// Never `Cancelled`, which is an error.
    pub exit: Exit,
    pub log: Vec<u8>,
    /// Whether its output has what it must match.
    pub matched: bool,
    pub duration: Duration,
    pub usage: Usage,
}

/// A sandbox around a checkout, for one command.
pub struct Shell<'a> {
    pub reports: ReportFiles<'a>,
    jail: Jail,
    slot: &'a Slot,
    base: &'a Commit,
    /// Whether the command sees sealed data, so that nothing of its output may be kept.
    sealed: bool,
}

impl<'a> Shell<'a> {
    pub fn new(
        jail: Jail,
        slot: &'a Slot,
        base: &'a Commit,
        report_files: &'a Globs,
        sealed: bool,
    ) -> Result<Self> {
        let reports = ReportFiles::clear(jail.tmp(), &slot.tree, report_files)?;
        Ok(Self { reports, jail, slot, base, sealed })
    }

    pub fn run(
        &self,
        step: &Step<'_>,
        env: &[(&str, &Path)],
        cancel: &Cancel,
        output: Output<'_>,
    ) -> Result<Ended> {
        // The shell goes there itself, so that a folder which is missing fails the command.
        let script = match step.dir.to_string_lossy().as_ref() {
            "" => step.run.to_owned(),
            dir => format!("cd ./{} || exit; {}", shell::quote(dir), step.run),
        };
        let (script, listener) = match output {
            Output::Merged(listener) => (format!("exec 2>&1; {script}"), listener),
            Output::Stdout(listener) => (script, listener),
        };
        let mut command = Command::new("sh");
        command.arg("-c").arg(script).current_dir(&self.slot.tree).env("PWD", &self.slot.tree);
        // Without this, Vitest and others write a snapshot that is missing, and pass.
        command.env("CI", "true");
        command.env("WHETSTONE_BASE", self.base.as_str());
        command.env("WHETSTONE_REPORTS", &self.reports.folder).envs(env.iter().copied());

        let started = Instant::now();
        let is_wanted = || started.elapsed() < step.timeout && !cancel.is_cancelled();
        let mut capture = Capture::new(step.must_match, &is_wanted);
        let run = Run::new(command).jail(&self.jail).timeout(step.timeout).cancel(cancel);
        let (exit, usage) = self.slot.while_busy(|| {
            run.measure(|stream, bytes| {
                capture.push(bytes);
                if stream == Stream::Stdout {
                    listener(bytes);
                }
            })
        })?;
        let duration = started.elapsed();

        // The search for `must_match` is a part of the command, and ends as that would.
        let matched = if matches!(exit, Exit::Code(_)) { capture.matches() } else { Some(false) };
        if matches!(exit, Exit::Cancelled) || (matched.is_none() && cancel.is_cancelled()) {
            return Err(Error::new(Code::Cancelled, "the job was cancelled."));
        }
        Ok(Ended {
            exit: if matched.is_some() { exit } else { Exit::TimedOut },
            log: if self.sealed { Vec::new() } else { capture.into_log() },
            matched: matched == Some(true),
            duration,
            usage,
        })
    }

    pub fn result(&self, ended: &Ended, failure: Option<(Failure, String)>) -> CommandResult {
        let log_tail = log::tail(&ended.log);
        let mut result = CommandResult {
            exit_code: if let Exit::Code(code) = ended.exit { Some(code) } else { None },
            duration_ms: ended.duration.as_millis().try_into().unwrap_or(u64::MAX),
            confined: self.jail.confined(),
            hint: self.hint(&log_tail),
            log_tail,
            ..CommandResult::default()
        };
        result.set_failure(failure);
        result
    }

    /// The setting to change, if `output` looks as if the sandbox was in the way.
    pub fn hint(&self, output: &str) -> Option<String> {
        self.jail.hint(output).map(str::to_owned)
    }
}
