//! Running one shell command in the sandbox, and capturing what it prints.

use std::path::Path;
use std::time::{Duration, Instant};

use whetstone_core::settings::{Check, Globs, Pattern};
use whetstone_core::{Cancel, Code, Error, Result, text};
use whetstone_ecosystem::shell;
use whetstone_exec::process::{Exit, Run, Stream, Usage};
use whetstone_exec::sandbox::{Jail, Purpose, Reach, mentions_a_refused_file};
use whetstone_repo::Commit;

use super::report_files::ReportFiles;
use super::turns::Turn;
use crate::environment::Environment;
use crate::evidence::{CommandResult, Failure};
use crate::log::{self, Capture};
use crate::services::Services;
use crate::slot::Slot;

/// How long what `setup` has started may outlive it. Some tools tidy up in the background.
const SETUP_LINGER_MS: u32 = 3_000;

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
    /// Whether it may use the network, whatever `sandbox.network` says.
    pub network: bool,
}

impl<'a> Step<'a> {
    /// One at the top of the checkout, which only has to exit with 0.
    pub fn new(run: &'a str, timeout: Duration) -> Self {
        Self { run, dir: Path::new(""), timeout, must_match: None, network: false }
    }
}

impl<'a> From<&'a Check> for Step<'a> {
    fn from(check: &'a Check) -> Self {
        Self {
            run: check.run.as_str(),
            dir: check.folder(),
            timeout: Duration::from_secs(check.timeout_s.get().into()),
            must_match: check.must_match.as_ref(),
            network: check.network,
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

/// What a command is run as.
#[derive(Clone, Copy)]
pub enum Mode<'a> {
    Setup,
    /// A check or a measurement, beside these.
    Check(&'a Services),
    /// The same, noting each file that it is refused.
    Traced(&'a Services),
}

/// The checkout that a command runs in.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub environment: &'a Environment<'a>,
    pub slot: &'a Slot,
    /// `$WHETSTONE_BASE`.
    pub base: &'a Commit,
}

/// A sandbox around a checkout, for one command.
pub struct Shell<'a> {
    pub reports: ReportFiles<'a>,
    jail: Jail,
    site: Site<'a>,
    /// `None` for the setup.
    services: Option<&'a Services>,
    /// Whether it listens on the machine's loopback, and has no turn there yet.
    needs_turn: bool,
}

impl<'a> Shell<'a> {
    pub fn new(
        site: Site<'a>,
        mode: Mode<'a>,
        step: &Step<'_>,
        report_files: &'a Globs,
    ) -> Result<Self> {
        let (purpose, services) = match mode {
            Mode::Setup => (Purpose::Setup, None),
            Mode::Check(services) | Mode::Traced(services) => (Purpose::Check, Some(services)),
        };
        let jail = site.environment.jail(Reach {
            loopback: services.map(Services::loopback),
            network: step.network,
            is_traced: matches!(mode, Mode::Traced(_)),
            ..Reach::of(purpose, &site.slot.tree)
        })?;
        let needs_turn = services.is_some_and(|services| {
            (step.network || !services.loopback().is_private()) && !services.hold_the_machine()
        });
        let reports = ReportFiles::clear(jail.tmp(), &site.slot.tree, report_files)?;
        Ok(Self { reports, jail, site, services, needs_turn })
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
        let Site { environment, slot, base } = self.site;
        let mut command = environment.shell(&script);
        command.env("WHETSTONE_BASE", base.as_str());
        command.env("WHETSTONE_REPORTS", &self.reports.folder).envs(env.iter().copied());
        let wait = |services| Turn::wait(&environment.judge.state, step.run, services, cancel);
        let turn = self.services.filter(|_| self.needs_turn).map(wait).transpose()?;

        let started = Instant::now();
        let is_wanted = || started.elapsed() < step.timeout && !cancel.is_cancelled();
        let mut capture = Capture::new(step.must_match, &is_wanted);
        let run = Run::new(command).jail(&self.jail).timeout(step.timeout).cancel(cancel);
        let run = if self.services.is_none() { run.linger(SETUP_LINGER_MS) } else { run };
        let (exit, usage) = slot.while_busy(|| {
            run.measure(|stream, bytes| {
                capture.push(bytes);
                if stream == Stream::Stdout {
                    listener(bytes);
                }
            })
        })?;
        let duration = started.elapsed();
        turn.map(Turn::finish).transpose()?;

        // The search for `must_match` is a part of the command, and ends as that would.
        let matched = if matches!(exit, Exit::Code(_)) { capture.matches() } else { Some(false) };
        if matches!(exit, Exit::Cancelled) || (matched.is_none() && cancel.is_cancelled()) {
            return Err(Error::new(Code::Cancelled, "the job was cancelled."));
        }
        Ok(Ended {
            exit: if matched.is_some() { exit } else { Exit::TimedOut },
            log: if environment.is_sealed { Vec::new() } else { capture.into_log() },
            matched: matched == Some(true),
            duration,
            usage,
        })
    }

    /// For each of the `failures` of `step`, what the sandbox refused, if that is its cause. Some
    /// programs say only that permission was denied, and then a second run shows to what.
    pub fn denials(
        &self,
        step: &Step<'_>,
        failures: &[&String],
        cancel: &Cancel,
    ) -> Result<Vec<Option<String>>> {
        let mut denials: Vec<_> = failures.iter().map(|text| self.jail.denial(text)).collect();
        let mut unexplained = failures.iter().zip(&mut denials).collect::<Vec<_>>();
        unexplained.retain(|(text, denial)| denial.is_none() && mentions_a_refused_file(text));
        if let Some(services) =
            self.services.filter(|_| self.jail.can_trace() && !unexplained.is_empty())
        {
            let no_report_files = Globs::default();
            let traced = Shell::new(self.site, Mode::Traced(services), step, &no_report_files)?;
            traced.run(step, &[], cancel, Output::Merged(&mut |_| {}))?;
            unexplained.into_iter().for_each(|(text, denial)| *denial = traced.jail.denial(text));
        }
        Ok(denials.into_iter().map(|denial| denial.map(|it| it.to_string())).collect())
    }

    pub fn result(&self, ended: &Ended, failure: Option<(Failure, String)>) -> CommandResult {
        let hint = || {
            let casualty = self.services.and_then(Services::casualty);
            let casualty = casualty.filter(|_| !self.site.environment.is_sealed);
            self.jail.hint(&text::decode(&ended.log)).or(casualty)
        };
        let mut result = CommandResult {
            exit_code: if let Exit::Code(code) = ended.exit { Some(code) } else { None },
            duration_ms: ended.duration.as_millis().try_into().unwrap_or(u64::MAX),
            confined: self.jail.confined(),
            hint: failure.as_ref().and_then(|_| hint()),
            log_tail: log::tail(&ended.log),
            ..CommandResult::default()
        };
        result.set_failure(failure);
        result
    }
}
