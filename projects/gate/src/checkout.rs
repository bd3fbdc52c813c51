//! A clean checkout of one commit, and the ways to run a command in it.
//!
//! `reuse` fills it, `shell` starts a command in the sandbox, and `failure` says whether that passed.

mod failure;
mod guarded;
mod home;
mod report_files;
mod reuse;
mod shell;
mod turns;

use std::path::Path;
use std::time::Duration;

use whetstone_core::settings::{Check, Globs};
use whetstone_core::{Cancel, Digest, Fault, Result};
use whetstone_ecosystem::reader::{Reader, telling_all};
use whetstone_exec::process::Usage;
use whetstone_repo::{Commit, Mirror};

use crate::environment::Environment;
use crate::evidence::{CommandResult, Evidence, Failure, Sample, Verdict};
use crate::judge::{Judge, Side};
use crate::log;
use crate::queue::Place;
use crate::services::{ServiceFailure, Services};
use crate::slot::Slot;
use crate::watcher::Watcher;
use guarded::Guarded;
pub(crate) use reuse::Recipe;
use reuse::{Setup, SetupOutput};
pub use shell::Step;
use shell::{Ended, Listener, Mode, Output, Shell, Site};

/// A cold build of a large project is the slowest thing that a gate does.
const SETUP_TIMEOUT: Duration = Duration::from_secs(3600);

/// What a watcher is told when a workspace's `setup` has to run.
pub const SETTING_UP: &str = "running the gate's setup";

/// Exactly one commit, plus the caches. No other job has it while this lives.
///
/// Whatever runs a command gives the error `cancelled` once its `cancel` is set.
#[derive(Debug)]
pub struct Checkout<'a> {
    judge: &'a Judge,
    slot: Slot,
    mirror: Mirror,
    environment: Environment<'a>,
    /// `$WHETSTONE_BASE`.
    base: Commit,
    /// If this is set, it has only these of the commit's files, and no way to the rest.
    inputs: Option<Globs>,
    guarded: Guarded,
    /// What to do about each setup. With no entry, it is run.
    setup: Vec<Setup>,
}

impl Judge {
    /// A clean checkout of `commit`, in which nothing has run yet.
    pub fn checkout(&self, commit: &Commit, side: Side) -> Result<Checkout<'_>, Fault> {
        Checkout::open(self, commit, Some(side), None, false)
    }

    /// A checkout whose commands can read the sealed data. No other sandboxed program can read the
    /// checkout or its caches, and what runs in it leaves no log.
    pub fn sealed_checkout(&self, commit: &Commit, side: Side) -> Result<Checkout<'_>, Fault> {
        Checkout::open(self, commit, Some(side), None, true)
    }
}

impl<'a> Checkout<'a> {
    pub(crate) fn new(judge: &'a Judge, slot: Slot, base: &Commit, sealed: bool) -> Self {
        let environment = Environment::of_slot(judge, &slot, sealed);
        let (mirror, base, guarded) = (slot.mirror(), base.clone(), Guarded::default());
        Self { judge, mirror, slot, environment, base, inputs: None, guarded, setup: Vec::new() }
    }

    /// With no `side`, it is for a trial.
    pub(crate) fn open(
        judge: &'a Judge,
        commit: &Commit,
        side: Option<Side>,
        inputs: Option<&Globs>,
        sealed: bool,
    ) -> Result<Self, Fault> {
        // Paths end up in binaries and on the stack, so names of unequal length bias a measurement.
        let lane = match side {
            Some(Side::Base) => "base",
            Some(Side::Candidate) => "cand",
            None => "trial",
        };
        // Each set of inputs has places of its own, where its setup and its builds stay warm.
        let lane = match inputs {
            Some(inputs) => format!("{}-{lane}", &Digest::of_json(inputs)?.hex()[..12]),
            None => lane.to_owned(),
        };
        let slot = Slot::take(&Slot::home(&judge.state, sealed), &lane)?;
        let mut checkout = Self::new(judge, slot, commit, sealed);
        if let Some(inputs) = inputs {
            checkout.environment = checkout.environment.without_objects();
            checkout.inputs = Some(inputs.clone());
        }
        checkout.reset(commit)?;
        Ok(checkout)
    }

    /// Makes it a clean checkout of `commit`, in the same place and with the same caches.
    pub fn reset(&mut self, commit: &Commit) -> Result<(), Fault> {
        let (repository, recipes) = (self.judge.repository(), self.recipes());
        let commit = &match &self.inputs {
            Some(inputs) => repository.commit_part(&repository.listing(commit)?.part(inputs))?,
            None => commit.clone(),
        };
        let (entries, setup) =
            self.slot.while_busy(|| reuse::fill(self.judge, &self.slot, commit, &recipes))?;
        if self.inputs.is_some() {
            self.mirror.cut_off(repository, commit)?;
        }
        self.setup = setup;
        self.guarded = Guarded::stamp(&self.judge.frozen.gate, &self.mirror, entries);
        Ok(())
    }

    pub(crate) fn inputs(&self) -> Option<&Globs> {
        self.inputs.as_ref()
    }

    /// Whether [`Self::set_up`] has anything to run.
    pub(crate) fn needs_setup(&self) -> bool {
        self.setup.iter().any(|plan| !matches!(plan, Setup::Skip))
    }

    fn recipes(&self) -> Vec<Recipe<'a>> {
        Recipe::needed_for(&self.judge.frozen.gate, self.inputs())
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
        for (place, recipe) in self.recipes().into_iter().enumerate() {
            let is_moot = |check| failures.iter().any(|(failed, _)| failed.serves(check));
            if !recipe.owner.is_some_and(is_moot) {
                let failure = self.follow(&recipe, place, cancel)?;
                failures.extend(failure.map(|evidence| (recipe, evidence)));
            }
        }
        if self.needs_setup() {
            home::record(&self.slot)?;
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
        let (mut result, ended) = self.execute(Mode::Setup, &step, cancel)?;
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
        self.keep_log(result, &ended.log).map(Some)
    }

    /// Starts the gate's services for one run of the checks. Gives evidence if one fails.
    pub(crate) fn start_services(&self, cancel: &Cancel) -> Result<Result<Services, Evidence>> {
        match Services::start(&self.environment, cancel)? {
            Ok(services) => Ok(Ok(services)),
            Err(failure) => {
                let (result, log) = self.result_of(failure);
                self.keep_log(result, &log).map(Err)
            }
        }
    }

    /// Runs the setup and the checks only for what they build. If that fails, so will what needs it.
    pub fn build(&self, cancel: &Cancel) -> Result<()> {
        self.set_up(cancel)?;
        let Ok(services) = Services::start(&self.environment, cancel)? else { return Ok(()) };
        let mut checks = self.judge.frozen.gate.checks.iter();
        checks.try_for_each(|check| self.run_to_build(check, &services, cancel))
    }

    /// Runs `step` beside services of its own, and keeps its log.
    pub fn run(&self, step: &Step<'_>, cancel: &Cancel) -> Result<Evidence> {
        let (result, log) = self.run_alone(step, cancel)?;
        self.keep_log(result, &log)
    }

    /// The same, but it keeps no log.
    pub fn probe(&self, step: &Step<'_>, cancel: &Cancel) -> Result<CommandResult> {
        Ok(self.run_alone(step, cancel)?.0)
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
        let services = match Services::start(&self.environment, cancel)? {
            Ok(services) => services,
            Err(failure) => return Ok((self.result_of(failure).0, Usage::default())),
        };
        let no_report_files = Globs::default();
        let shell = self.shell(Mode::Check(&services), step, &no_report_files)?;
        let ended = shell.run(step, env, cancel, Output::Stdout(reader))?;
        let failure = failure::without_report(step, &ended, || self.tampering())?;
        Ok((shell.result(&ended, failure), ended.usage))
    }

    /// Runs `check` only for what it builds.
    pub(crate) fn run_to_build(
        &self,
        check: &Check,
        services: &Services,
        cancel: &Cancel,
    ) -> Result<()> {
        self.execute(Mode::Check(services), &check.into(), cancel).map(drop)
    }

    /// Runs `check`, keeps its log, and reads its report if it has one.
    pub(crate) fn run_check(
        &self,
        check: &Check,
        services: &Services,
        cancel: &Cancel,
    ) -> Result<(Sample, Usage)> {
        let step = Step::from(check);
        let Some(format) = check.report else {
            let no_report_files = Globs::default();
            let shell = self.shell(Mode::Check(services), &step, &no_report_files)?;
            let ended = shell.run(&step, &[], cancel, Output::Merged(&mut |_| {}))?;
            let failure = failure::without_report(&step, &ended, || self.tampering())?;
            let mut result = shell.result(&ended, failure);
            if result.failure.is_some() && result.hint.is_none() {
                result.hint = shell.denials(&step, &[&result.log_tail], cancel)?.pop().flatten();
            }
            let evidence = self.keep_log(result, &ended.log)?;
            return Ok((Sample { evidence, report: None }, ended.usage));
        };
        let report_files = check.report_files.also_from(check.folder());
        let shell = self.shell(Mode::Check(services), &step, &report_files)?;
        let mut reader = Reader::new(format, step.run, self.dir(), check.folder());
        let step = Step { run: &telling_all(step.run), ..step };
        let ended =
            shell.run(&step, &[], cancel, Output::Merged(&mut |bytes| reader.push(bytes)))?;
        let report = reader.finish(&shell.reports.written());
        let (failure, mut report) =
            failure::with_report(&step, &ended, report, || self.tampering())?;

        let mut result = shell.result(&ended, failure);
        if let Some(report) = &mut report {
            let denials =
                shell.denials(&step, &Vec::from_iter(report.messages.values()), cancel)?;
            let by_test = report.messages.keys().cloned().zip(denials);
            report.denials = by_test.filter_map(|(test, denial)| Some((test, denial?))).collect();
            result.hint = report.denials.values().next().cloned().or(result.hint);
        }
        Ok((Sample { evidence: self.keep_log(result, &ended.log)?, report }, ended.usage))
    }

    fn run_alone(&self, step: &Step<'_>, cancel: &Cancel) -> Result<(CommandResult, Vec<u8>)> {
        match Services::start(&self.environment, cancel)? {
            Ok(services) => {
                let (result, ended) = self.execute(Mode::Check(&services), step, cancel)?;
                Ok((result, ended.log))
            }
            Err(failure) => Ok(self.result_of(failure)),
        }
    }

    fn execute(
        &self,
        mode: Mode<'_>,
        step: &Step<'_>,
        cancel: &Cancel,
    ) -> Result<(CommandResult, Ended)> {
        let no_report_files = Globs::default();
        let shell = self.shell(mode, step, &no_report_files)?;
        let ended = shell.run(step, &[], cancel, Output::Merged(&mut |_| {}))?;
        let failure = failure::without_report(step, &ended, || self.tampering())?;
        Ok((shell.result(&ended, failure), ended))
    }

    fn shell<'s>(
        &'s self,
        mode: Mode<'s>,
        step: &Step<'_>,
        report_files: &'s Globs,
    ) -> Result<Shell<'s>> {
        let site = Site { environment: &self.environment, slot: &self.slot, base: &self.base };
        Shell::new(site, mode, step, report_files)
    }

    fn result_of(&self, failure: ServiceFailure) -> (CommandResult, Vec<u8>) {
        let ServiceFailure { reason, mut log, mut hint } = failure;
        if self.environment.is_sealed {
            (log, hint) = Default::default();
        }
        let confined = self.judge.frozen.sandbox.confine;
        let mut result =
            CommandResult { confined, hint, log_tail: log::tail(&log), ..Default::default() };
        result.set_failure(Some((Failure::Service, reason)));
        (result, log)
    }

    fn tampering(&self) -> Result<Option<String>> {
        self.guarded.tampering(self.judge, &self.base, &self.mirror)
    }

    fn keep_log(&self, outcome: CommandResult, output: &[u8]) -> Result<Evidence> {
        let (log_path, log_sha256) = log::store(&self.judge.state, output)?;
        Ok(Evidence { outcome, log_path, log_sha256 })
    }
}
