//! A clean checkout of one commit, and the ways to run a command in it.
//!
//! `reuse` fills it, `shell` starts a command in the sandbox, and `failure` says whether that passed.

mod failure;
mod guarded;
mod report_files;
mod reuse;
mod shell;

use std::path::{Path, PathBuf};
use std::time::Duration;

use whetstone_core::settings::{Check, Globs};
use whetstone_core::{Cancel, Fault, Result};
use whetstone_ecosystem::reader::{Reader, telling_all};
use whetstone_exec::process::Usage;
use whetstone_exec::sandbox::{Jail, Reach};
use whetstone_repo::{Commit, Mirror};

use crate::evidence::{CommandResult, Evidence, Sample, Verdict};
use crate::judge::{Judge, Side};
use crate::log;
use crate::queue::Place;
use crate::slot::Slot;
use crate::watcher::Watcher;
use guarded::Guarded;
pub(crate) use reuse::Recipe;
use reuse::{Setup, SetupOutput};
pub use shell::Step;
use shell::{Ended, Listener, Output, Shell};

/// A cold build of a large project is the slowest thing that a gate does.
const SETUP_TIMEOUT: Duration = Duration::from_secs(3600);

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
    /// What to do about each setup. With no entry, it is run.
    setup: Vec<Setup>,
}

impl Judge {
    /// A clean checkout of `commit`, in which nothing has run yet.
    pub fn checkout(&self, commit: &Commit, side: Side) -> Result<Checkout<'_>, Fault> {
        Checkout::open(self, commit, side, false)
    }

    /// A checkout whose commands can read the sealed data. No other sandboxed program can read the
    /// checkout or its caches, and what runs in it leaves no log.
    pub fn sealed_checkout(&self, commit: &Commit, side: Side) -> Result<Checkout<'_>, Fault> {
        Checkout::open(self, commit, side, true)
    }
}

impl<'a> Checkout<'a> {
    pub(crate) fn new(judge: &'a Judge, slot: Slot, base: &Commit, sealed: bool) -> Self {
        let (mirror, base, (guarded, hidden)) = (slot.mirror(), base.clone(), Default::default());
        Self { judge, mirror, slot, sealed, base, guarded, hidden, setup: Vec::new() }
    }

    fn open(judge: &'a Judge, commit: &Commit, side: Side, sealed: bool) -> Result<Self, Fault> {
        // Paths end up in binaries and on the stack, so names of unequal length bias a measurement.
        let lane = match side {
            Side::Base => "base",
            Side::Candidate => "cand",
        };
        let slot = Slot::take(&Slot::home(&judge.state, sealed), lane)?;
        let mut checkout = Self::new(judge, slot, commit, sealed);
        checkout.reset(commit)?;
        Ok(checkout)
    }

    /// Makes it a clean checkout of `commit`, in the same place and with the same caches.
    pub fn reset(&mut self, commit: &Commit) -> Result<(), Fault> {
        let (entries, setup) =
            self.slot.while_busy(|| reuse::fill(self.judge, &self.slot, commit))?;
        self.setup = setup;
        self.hidden = self.judge.user_trees()?.sources(&entries);
        self.guarded = Guarded::stamp(&self.judge.frozen.gate, &self.mirror, entries);
        Ok(())
    }

    pub(crate) fn set_base(&mut self, base: &Commit) {
        self.base = base.clone();
    }

    /// Its top directory.
    pub fn dir(&self) -> &Path {
        self.mirror.dir()
    }

    /// Runs the setups of the gate and of its checks. Gives evidence only if one fails.
    pub fn set_up(&self, cancel: &Cancel) -> Result<Option<Evidence>> {
        Ok(self.set_up_each(cancel)?.into_iter().next().map(|(_, evidence)| evidence))
    }

    /// The same, but gives each setup that fails.
    pub(crate) fn set_up_each(&self, cancel: &Cancel) -> Result<Vec<(Recipe<'a>, Evidence)>> {
        let mut failures = Vec::<(Recipe<'_>, _)>::new();
        for (place, recipe) in Recipe::all(&self.judge.frozen.gate).into_iter().enumerate() {
            let is_moot = |check| failures.iter().any(|(failed, _)| failed.serves(check));
            if !recipe.owner.is_some_and(is_moot) {
                let failure = self.follow(&recipe, place, cancel)?;
                failures.extend(failure.map(|evidence| (recipe, evidence)));
            }
        }
        Ok(failures)
    }

    fn follow(
        &self,
        recipe: &Recipe<'_>,
        place: usize,
        cancel: &Cancel,
    ) -> Result<Option<Evidence>> {
        let (plan, mut others) = (self.setup.get(place).unwrap_or(&Setup::Run), Vec::new());
        match plan {
            Setup::Skip => return Ok(None),
            Setup::RunAndKeep(_) if recipe.owner.is_some() => {
                others = self.mirror.untracked_tops()?
            }
            Setup::RunAndKeep(_) | Setup::Run => {}
        }
        others.retain(|path| !path.starts_with(recipe.dir));
        let step = Step { dir: recipe.dir, ..Step::new(recipe.run.as_str(), SETUP_TIMEOUT) };
        let (mut result, ended) = self.execute(&step, &[], cancel, Output::Merged(&mut |_| {}))?;
        let Some(reason) = &result.reason else {
            if let Setup::RunAndKeep(key) = plan {
                let (file, gate) = (Recipe::record_in(&self.slot, place), &self.judge.frozen.gate);
                SetupOutput::record(&file, key.clone(), gate, &self.mirror, &others)?;
            }
            return Ok(None);
        };
        let whose = recipe.owner.map_or("the gate", |check| check.id.as_str());
        result.reason = Some(format!("{whose}'s setup failed: {reason}"));
        result.verdict = Verdict::Error;
        self.keep_log(result, &ended).map(Some)
    }

    /// Runs the setup and the checks only for what they build. If that fails, so will what needs it.
    pub fn build(&self, cancel: &Cancel) -> Result<()> {
        self.set_up(cancel)?;
        for check in &self.judge.frozen.gate.checks {
            self.probe(&check.into(), cancel)?;
        }
        Ok(())
    }

    /// Runs `step` and keeps its log.
    pub fn run(&self, step: &Step<'_>, cancel: &Cancel) -> Result<Evidence> {
        let (result, ended) = self.execute(step, &[], cancel, Output::Merged(&mut |_| {}))?;
        self.keep_log(result, &ended)
    }

    /// Runs `step` and keeps no log.
    pub fn probe(&self, step: &Step<'_>, cancel: &Cancel) -> Result<CommandResult> {
        Ok(self.execute(step, &[], cancel, Output::Merged(&mut |_| {}))?.0)
    }

    /// Runs `step` with `env` set, while no check runs. Hands its standard output to `reader`, keeps
    /// no log, and tells what the command used.
    pub fn measure(
        &self,
        step: &Step<'_>,
        env: &[(&str, &Path)],
        cancel: &Cancel,
        reader: Listener<'_>,
    ) -> Result<(CommandResult, Usage)> {
        let _place = Place::alone(&self.judge.state, Watcher { cancel, progress: &|_| {} })?;
        let (result, ended) = self.execute(step, env, cancel, Output::Stdout(reader))?;
        Ok((result, ended.usage))
    }

    /// Runs `check`, keeps its log, and reads its report if it has one.
    pub(crate) fn run_check(&self, check: &Check, cancel: &Cancel) -> Result<Sample> {
        let step = Step::from(check);
        let Some(format) = check.report else {
            return Ok(Sample { evidence: self.run(&step, cancel)?, report: None });
        };
        let report_files = check.report_files.also_from(check.folder());
        let shell = self.shell(&report_files)?;
        let mut reader = Reader::new(format, step.run, self.dir(), check.folder());
        let step = Step { run: &telling_all(step.run), ..step };
        let ended =
            shell.run(&step, &[], cancel, Output::Merged(&mut |bytes| reader.push(bytes)))?;
        let report = reader.finish(&shell.reports.written());
        let (failure, report) = failure::with_report(&step, &ended, report, || self.tampering())?;

        let mut result = shell.result(&ended, failure);
        let mut messages = report.iter().flat_map(|report| report.messages.values());
        result.hint = result.hint.or_else(|| messages.find_map(|message| shell.hint(message)));
        Ok(Sample { evidence: self.keep_log(result, &ended)?, report })
    }

    fn execute(
        &self,
        step: &Step<'_>,
        env: &[(&str, &Path)],
        cancel: &Cancel,
        output: Output<'_>,
    ) -> Result<(CommandResult, Ended)> {
        let no_report_files = Globs::default();
        let shell = self.shell(&no_report_files)?;
        let ended = shell.run(step, env, cancel, output)?;
        let failure = failure::without_report(step, &ended, || self.tampering())?;
        Ok((shell.result(&ended, failure), ended))
    }

    fn shell<'s>(&'s self, report_files: &'s Globs) -> Result<Shell<'s>> {
        let visible = &self.judge.user_trees()?.tool_folders;
        let reach =
            Reach { sealed: self.sealed, hidden: &self.hidden, visible, ..Reach::of(self.dir()) };
        let jail = Jail::new(&self.judge.workspace, &self.judge.frozen.sandbox, reach)?;
        Shell::new(jail, &self.slot, &self.base, report_files, self.sealed)
    }

    fn tampering(&self) -> Result<Option<String>> {
        self.guarded.tampering(self.judge, &self.base, &self.mirror)
    }

    fn keep_log(&self, outcome: CommandResult, ended: &Ended) -> Result<Evidence> {
        let (log_path, log_sha256) = log::store(&self.judge.state, &ended.log)?;
        Ok(Evidence { outcome, log_path, log_sha256 })
    }
}
