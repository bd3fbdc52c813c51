//! Running commands, confined, in a clean checkout.

mod guarded;
mod report_files;
mod reuse;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use whetstone_core::settings::{Check, Globs, Pattern};
use whetstone_core::{Cancel, Code, Digest, Error, Fault, Result, files};
use whetstone_exec::process::{Exit, Run, Stream, Usage};
use whetstone_exec::sandbox::{Jail, Reach};
use whetstone_repo::{Commit, Entry, Mirror};

use crate::log::{self, Capture};
use crate::queue::Place;
use crate::reports::{Reader, Report, Status, Unusable};
use crate::slot::Slot;
use crate::{CommandResult, Evidence, Failure, Judge, Verdict, Watcher};
use guarded::Guarded;
use report_files::ReportFiles;
use reuse::SetupOutput;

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
    /// `$WHETSTONE_BASE`.
    base: Commit,
    guarded: Guarded,
    /// The user's own sources, which commands may not read.
    hidden: Vec<PathBuf>,
    setup: Setup,
}

/// What is to be done about the gate's `setup`.
#[derive(Debug)]
enum Setup {
    Run,
    /// Run it, and keep its output under this key.
    RunAndKeep(Digest),
    /// Its output is there already.
    Skip,
}

/// One run of a check.
pub(crate) struct Sample {
    pub evidence: Evidence,
    /// What its runner reported, if that can be relied on.
    pub report: Option<Report>,
}

/// Takes a command's standard output as it arrives.
type Listener<'a> = &'a mut dyn FnMut(&[u8]);

/// A command that has ended.
struct Ended {
    exit: Exit,
    output: Vec<u8>,
    /// Whether its output has what it must match.
    matched: bool,
    duration: Duration,
    usage: Usage,
}

impl<'a> Checkout<'a> {
    pub(crate) fn new(judge: &'a Judge, slot: Slot, base: &Commit, sealed: bool) -> Self {
        let (mirror, base, (guarded, hidden)) = (slot.mirror(), base.clone(), Default::default());
        Self { judge, mirror, slot, sealed, base, guarded, hidden, setup: Setup::Run }
    }

    /// Makes it a clean checkout of `commit`, in the same place and with the same caches.
    pub fn reset(&mut self, commit: &Commit) -> Result<(), Fault> {
        let (entries, setup) = self.slot.while_busy(|| self.fill(commit))?;
        self.setup = setup;
        self.hidden = self.judge.user_trees()?.sources(&entries);
        self.guarded = Guarded::stamp(&self.judge.frozen.gate, &self.mirror, entries);
        Ok(())
    }

    pub(crate) fn set_base(&mut self, base: &Commit) {
        self.base = base.clone();
    }

    /// With a `cache_key`, what the last `setup` left stays only if it is just as that left it.
    fn fill(&self, commit: &Commit) -> Result<(Vec<Entry>, Setup), Fault> {
        let (judge, gate, record) = (self.judge, &self.judge.frozen.gate, self.slot.setup_record());
        let cache: Vec<&Path> = match reuse::is_keyed(gate) {
            true => reuse::build_folders(gate).collect(),
            false => gate.cache.iter().map(AsRef::as_ref).collect(),
        };
        let fill = |kept: &[PathBuf]| {
            self.mirror.fill(judge.repository(), judge.remote.as_ref(), commit, &cache, kept)
        };
        let output = SetupOutput::load(&record)?.filter(|_| reuse::is_keyed(gate));
        let entries = fill(output.as_ref().map_or(&[], |output| &output.paths))?;
        let Some(key) = reuse::key(gate, &entries, self.dir())? else {
            return Ok((entries, Setup::Run));
        };
        match output {
            Some(output) if output.is_intact(&key, self.dir()) => Ok((entries, Setup::Skip)),
            Some(_) => {
                files::remove(&record)?;
                Ok((fill(&[])?, Setup::RunAndKeep(key)))
            }
            None => Ok((entries, Setup::RunAndKeep(key))),
        }
    }

    /// Its top directory.
    pub fn dir(&self) -> &Path {
        self.mirror.dir()
    }

    /// Runs the gate's `setup`, if it has one. Gives evidence only if that fails.
    pub fn set_up(&self, cancel: &Cancel) -> Result<Option<Evidence>> {
        let gate = &self.judge.frozen.gate;
        let Some(setup) = gate.setup.as_ref().filter(|_| !matches!(self.setup, Setup::Skip)) else {
            return Ok(None);
        };
        let step = Step { run: setup.as_str(), timeout: SETUP_TIMEOUT, must_match: None };
        let (mut outcome, ended) = self.execute(&step, cancel, None, &[])?;
        let Some(reason) = &outcome.reason else {
            if let Setup::RunAndKeep(key) = &self.setup {
                SetupOutput::record(&self.slot.setup_record(), key.clone(), gate, &self.mirror)?;
            }
            return Ok(None);
        };
        outcome.reason = Some(format!("the gate's setup failed: {reason}"));
        outcome.verdict = Verdict::Error;
        self.record(outcome, &ended.output).map(Some)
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
        let (outcome, ended) = self.execute(step, cancel, None, &[])?;
        self.record(outcome, &ended.output)
    }

    /// Runs `step` with `env` set, hands its standard output to `reader` and keeps no log.
    pub fn probe(
        &self,
        step: &Step<'_>,
        env: &[(&str, &Path)],
        cancel: &Cancel,
        reader: Listener<'_>,
    ) -> Result<CommandResult> {
        Ok(self.execute(step, cancel, Some(reader), env)?.0)
    }

    /// As [`Self::probe`], but while no check runs, and it tells also what the command used.
    pub fn measure(
        &self,
        step: &Step<'_>,
        env: &[(&str, &Path)],
        cancel: &Cancel,
        reader: Listener<'_>,
    ) -> Result<(CommandResult, Usage)> {
        let _place = Place::alone(&self.judge.state, Watcher { cancel, progress: &|_| {} })?;
        let (outcome, ended) = self.execute(step, cancel, Some(reader), env)?;
        Ok((outcome, ended.usage))
    }

    /// Runs `check`, keeps its log, and reads its report if it has one.
    pub(crate) fn run_check(&self, check: &Check, cancel: &Cancel) -> Result<Sample> {
        let step = Step::from(check);
        let Some(format) = check.report else {
            return Ok(Sample { evidence: self.run(&step, cancel)?, report: None });
        };
        let jail = self.jail()?;
        let files = ReportFiles::clear(jail.tmp(), self.dir(), &check.report_files)?;
        let mut reader = Reader::new(format, self.dir());
        let command = self.command(&format!("exec 2>&1; {}", step.run), &files.folder);
        let ended = self.wait(command, &step, &jail, cancel, &mut |bytes| reader.push(bytes))?;

        let (failure, report) = match (ended.exit, reader.finish(&files.written())) {
            (Exit::Code(code), Ok(report)) => {
                match self.failure_with_report(&step, &ended, code, &report)? {
                    failure @ (None | Some((Failure::Tests | Failure::NoMatch, _))) => {
                        (failure, Some(report))
                    }
                    failure => (failure, None),
                }
            }
            (Exit::Code(code), Err(unusable)) => {
                let (failure, cause) = match unusable {
                    Unusable::Missing(cause) => (Failure::NoReport, cause),
                    Unusable::Bad(cause) => (Failure::BadReport, cause),
                };
                (Some((failure, format!("it exited with {code}, and {cause}"))), None)
            }
            _ => (self.failure(&step, &ended)?, None),
        };
        let mut outcome = self.outcome(&ended, &jail, failure);
        let mut messages = report.iter().flat_map(|report| report.messages.values());
        outcome.hint =
            outcome.hint.or_else(|| messages.find_map(|it| jail.hint(it)).map(str::to_owned));
        Ok(Sample { evidence: self.record(outcome, &ended.output)?, report })
    }

    fn execute(
        &self,
        step: &Step<'_>,
        cancel: &Cancel,
        listener: Option<Listener<'_>>,
        env: &[(&str, &Path)],
    ) -> Result<(CommandResult, Ended)> {
        let jail = self.jail()?;
        let no_files = Globs::default();
        let files = ReportFiles::clear(jail.tmp(), self.dir(), &no_files)?;
        // One pipe keeps the two outputs in their true order.
        let merge = if listener.is_none() { "exec 2>&1; " } else { "" };
        let mut command = self.command(&format!("{merge}{}", step.run), &files.folder);
        command.envs(env.iter().copied());
        let ended = self.wait(command, step, &jail, cancel, listener.unwrap_or(&mut |_| {}))?;
        Ok((self.outcome(&ended, &jail, self.failure(step, &ended)?), ended))
    }

    fn jail(&self) -> Result<Jail> {
        let visible = &self.judge.user_trees()?.tool_folders;
        let reach =
            Reach { sealed: self.sealed, hidden: &self.hidden, visible, ..Reach::of(self.dir()) };
        Jail::new(&self.judge.workspace, &self.judge.frozen.sandbox, reach)
    }

    fn command(&self, script: &str, reports: &Path) -> Command {
        let mut command = Command::new("sh");
        command.arg("-c").arg(script).current_dir(self.dir()).env("PWD", self.dir());
        command.env("WHETSTONE_BASE", self.base.as_str()).env("WHETSTONE_REPORTS", reports);
        command
    }

    fn wait(
        &self,
        command: Command,
        step: &Step<'_>,
        jail: &Jail,
        cancel: &Cancel,
        listener: Listener<'_>,
    ) -> Result<Ended> {
        let started = Instant::now();
        let is_wanted = || started.elapsed() < step.timeout && !cancel.is_cancelled();
        let mut capture = Capture::new(step.must_match, &is_wanted);
        let run = Run::new(command).jail(jail).timeout(step.timeout).cancel(cancel);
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
        let exit = match matched {
            Some(_) => exit,
            None if cancel.is_cancelled() => Exit::Cancelled,
            None => Exit::TimedOut,
        };
        Ok(Ended {
            exit,
            output: capture.into_log(),
            matched: matched == Some(true),
            duration,
            usage,
        })
    }

    fn outcome(
        &self,
        ended: &Ended,
        jail: &Jail,
        failure: Option<(Failure, String)>,
    ) -> CommandResult {
        let log_tail = if self.sealed { String::new() } else { log::tail(&ended.output) };
        let mut outcome = CommandResult {
            exit_code: if let Exit::Code(code) = ended.exit { Some(code) } else { None },
            duration_ms: ended.duration.as_millis().try_into().unwrap_or(u64::MAX),
            confined: jail.confined(),
            hint: jail.hint(&log_tail).map(str::to_owned),
            log_tail,
            ..CommandResult::default()
        };
        outcome.set_failure(failure);
        outcome
    }

    fn failure(&self, step: &Step<'_>, ended: &Ended) -> Result<Option<(Failure, String)>> {
        Ok(match ended.exit {
            Exit::Cancelled => return Err(Error::new(Code::Cancelled, "the job was cancelled.")),
            Exit::TimedOut => {
                Some((Failure::Timeout, format!("it was ended after {} s", step.timeout.as_secs())))
            }
            Exit::Signal(signal) => Some((Failure::Exit, format!("signal {signal} ended it"))),
            Exit::Code(0) => self.tampering()?.or_else(|| mismatch(step, ended)),
            Exit::Code(code) => Some((Failure::Exit, format!("it exited with {code}"))),
        })
    }

    /// With a report, the exit code only has to agree with it.
    fn failure_with_report(
        &self,
        step: &Step<'_>,
        ended: &Ended,
        code: i32,
        report: &Report,
    ) -> Result<Option<(Failure, String)>> {
        let failed = report.tests.values().filter(|status| **status == Status::Failed).count();
        if failed == 0 && code != 0 {
            let reason = format!("it exited with {code}, and its report has no failure");
            return Ok(Some((Failure::BadReport, reason)));
        }
        let of_tests =
            (failed > 0).then(|| (Failure::Tests, format!("{failed} of its tests failed")));
        Ok(self.tampering()?.or_else(|| mismatch(step, ended)).or(of_tests))
    }

    fn tampering(&self) -> Result<Option<(Failure, String)>> {
        let (gate, repository) = (&self.judge.frozen.gate, self.judge.repository());
        let reason = match self.guarded.rewritten(&self.mirror)? {
            Some(path) => Some(format!("the protected file {} changed as it ran", path.display())),
            None => guarded::planted(gate, repository, &self.base, &self.mirror)?.map(|path| {
                format!("the file {} appeared under a protected path as it ran", path.display())
            }),
        };
        Ok(reason.map(|reason| (Failure::ProtectedPath, reason)))
    }

    fn record(&self, outcome: CommandResult, output: &[u8]) -> Result<Evidence> {
        let kept = if self.sealed { &[] } else { output };
        let (log_path, log_sha256) = log::store(&self.judge.state, kept)?;
        Ok(Evidence { outcome, log_path, log_sha256 })
    }
}

fn mismatch(step: &Step<'_>, ended: &Ended) -> Option<(Failure, String)> {
    let pattern = step.must_match.filter(|_| !ended.matched)?.as_str();
    Some((Failure::NoMatch, format!("its output does not match `{pattern}`")))
}
