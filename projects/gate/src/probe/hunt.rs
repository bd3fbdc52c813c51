//! Running the tests on one mutant after another, the likeliest first.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use whetstone_core::Fault;
use whetstone_core::settings::{Check, ReportFormat};
use whetstone_ecosystem::code::mutants::{Mutant, fails_to_build};
use whetstone_ecosystem::report::Status;
use whetstone_ecosystem::{code, focus};
use whetstone_repo::Commit;

use super::request::Request;
use crate::evidence::{Failure, Sample, having};
use crate::trial::Trial;

/// A mutant hangs once a check has taken this many times its usual time, and [`GRACE`] more.
const HANGS_AFTER: u32 = 3;
const GRACE: Duration = Duration::from_secs(10);

/// A check that is quicker than this gains nothing from running some of its tests first.
const WORTH_FOCUSING: Duration = Duration::from_secs(2);

/// How many of the tests that a mutant fails are run again.
const CONFIRMED: usize = 10;

/// What became of one mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Caught,
    Survived,
    /// It does not build or load, so the tests had no say.
    DoesNotCount,
}

/// The checks that run tests, each as it went without a fault.
pub struct Hunt<'a, 'w> {
    trial: Trial<'a, 'w>,
    candidate: Commit,
    suites: Vec<Suite>,
}

struct Suite {
    place: usize,
    /// With a timeout that only a mutant which hangs will reach.
    check: Check,
    time: Duration,
    /// The tests whose failure catches a mutant. `None` if the check only has an exit code.
    witnesses: Option<BTreeSet<String>>,
    /// Those that came with the change, or that have caught a mutant of it.
    likely: BTreeSet<String>,
    /// For each focused command, the witnesses that pass under it without a fault.
    focused: BTreeMap<String, BTreeSet<String>>,
}

/// What one run of a suite showed.
enum Sighting {
    Failing(BTreeSet<String>),
    Other(Fate),
}

/// The places of the checks that run tests. If none has a report, their names must tell.
pub fn test_places(checks: &[Check]) -> Vec<usize> {
    let seems_to_test = |check: &Check| {
        let words = format!("{} {}", check.id.as_str(), check.run.as_str());
        check.report != Some(ReportFormat::Findings) && words.contains("test")
    };
    let runs_tests =
        if checks.iter().any(Check::reports_tests) { Check::reports_tests } else { seems_to_test };
    (0..checks.len()).filter(|place| runs_tests(&checks[*place])).collect()
}

impl<'a, 'w> Hunt<'a, 'w> {
    /// Runs the tests without a fault. `None` if none of them passes.
    pub fn begin(mut trial: Trial<'a, 'w>, request: &Request<'_>) -> Result<Option<Self>, Fault> {
        let (checks, mut suites) = (trial.checks(), Vec::new());
        for place in test_places(checks) {
            let sample = trial.run(request.candidate, place, &checks[place])?;
            suites.extend(Suite::of(place, &checks[place], &sample, request));
        }
        Ok((!suites.is_empty()).then(|| Self {
            trial,
            candidate: request.candidate.clone(),
            suites,
        }))
    }

    pub fn tests_time(&self) -> Duration {
        self.suites.iter().map(|suite| suite.time).sum()
    }

    /// `commit` has the fault of `mutant`.
    pub fn fate_of(&mut self, mutant: &Mutant, commit: &Commit) -> Result<Fate, Fault> {
        let Self { trial, candidate, suites } = self;
        suites.sort_by_key(|it| (!Path::new(&mutant.path).starts_with(it.check.folder()), it.time));
        for suite in suites.iter_mut() {
            if suite.catches_at_once(trial, mutant, [candidate, commit])? {
                return Ok(Fate::Caught);
            }
        }
        for suite in suites {
            let fate = suite.run_whole(trial, commit)?;
            if fate != Fate::Survived {
                return Ok(fate);
            }
        }
        Ok(Fate::Survived)
    }
}

impl Suite {
    fn of(place: usize, check: &Check, sample: &Sample, request: &Request<'_>) -> Option<Self> {
        let result = &sample.evidence.outcome;
        let mut witnesses = sample.report.as_ref().map(|_| having(Some(sample), Status::Passed));
        witnesses.iter_mut().for_each(|it| it.retain(|id| !request.flaky.contains(id)));
        if witnesses.as_ref().map_or(result.failure.is_some(), BTreeSet::is_empty) {
            return None;
        }
        let is_witness = |id: &&String| witnesses.as_ref().is_some_and(|it| it.contains(*id));
        let likely = request.likely.iter().filter(is_witness).cloned().collect();
        let time = Duration::from_millis(result.duration_ms);
        let patience =
            (time * HANGS_AFTER + GRACE).as_secs().try_into().ok().and_then(std::num::NonZero::new);
        let timeout_s = patience.map_or(check.timeout_s, |it| check.timeout_s.min(it));
        let check = Check { timeout_s, ..check.clone() };
        Some(Self { place, check, time, witnesses, likely, focused: BTreeMap::new() })
    }

    /// Whether the likeliest tests fail by themselves. If they do not, that shows nothing.
    fn catches_at_once(
        &mut self,
        trial: &mut Trial<'_, '_>,
        mutant: &Mutant,
        [sound, faulty]: [&Commit; 2],
    ) -> Result<bool, Fault> {
        let Some(check) =
            self.focused_on(&self.likeliest(mutant)).filter(|_| self.time >= WORTH_FOCUSING)
        else {
            return Ok(false);
        };
        let failing = having(Some(&trial.run(faulty, self.place, &check)?), Status::Failed);
        if failing.is_empty() {
            return Ok(false);
        }
        // A test may need others to run before it.
        let command = check.run.as_str();
        if !self.focused.contains_key(command) {
            let passing = having(Some(&trial.run(sound, self.place, &check)?), Status::Passed);
            let witnesses = self.witnesses.iter().flatten().filter(|id| passing.contains(*id));
            self.focused.insert(command.to_owned(), witnesses.cloned().collect());
        }
        Ok(!failing.is_disjoint(&self.focused[command]))
    }

    /// The likely tests, or else those that are named after the function of `mutant`.
    fn likeliest(&self, mutant: &Mutant) -> BTreeSet<String> {
        let plain =
            |text: &str| code::words(text).collect::<String>().replace('_', "").to_lowercase();
        let name = plain(&mutant.function);
        let is_named_so = |id: &&String| name.len() > 3 && plain(id).contains(&name);
        match self.likely.is_empty() {
            true => self.witnesses.iter().flatten().filter(is_named_so).cloned().collect(),
            false => self.likely.clone(),
        }
    }

    fn run_whole(&mut self, trial: &mut Trial<'_, '_>, faulty: &Commit) -> Result<Fate, Fault> {
        let failing = match self.read(&trial.run(faulty, self.place, &self.check)?) {
            Sighting::Failing(tests) => tests,
            Sighting::Other(fate) => return Ok(fate),
        };
        if !failing.is_disjoint(&self.likely) {
            return Ok(Fate::Caught);
        }
        // Any other test may have failed by chance, so it has to fail again.
        let failing: BTreeSet<_> = failing.into_iter().take(CONFIRMED).collect();
        let check = self.focused_on(&failing).unwrap_or_else(|| self.check.clone());
        let catchers =
            &failing - &having(Some(&trial.run(faulty, self.place, &check)?), Status::Passed);
        if catchers.is_empty() {
            self.witnesses.iter_mut().for_each(|all| all.retain(|id| !failing.contains(id)));
            return Ok(Fate::Survived);
        }
        self.likely.extend(catchers);
        Ok(Fate::Caught)
    }

    fn read(&self, sample: &Sample) -> Sighting {
        let result = &sample.evidence.outcome;
        let failing =
            self.witnesses.as_ref().map(|all| all & &having(Some(sample), Status::Failed));
        Sighting::Other(match (&self.witnesses, failing.filter(|it| !it.is_empty())) {
            (_, Some(failing)) => return Sighting::Failing(failing),
            _ if result.is_of_setup() => Fate::DoesNotCount,
            _ if result.failure == Some(Failure::Timeout) => Fate::Caught,
            _ if result.failure.is_none() => Fate::Survived,
            (Some(all), _) if all.is_subset(&having(Some(sample), Status::Passed)) => {
                Fate::Survived
            }
            (None, _) if !fails_to_build(&result.log_tail) => Fate::Caught,
            _ => Fate::DoesNotCount,
        })
    }

    fn focused_on(&self, tests: &BTreeSet<String>) -> Option<Check> {
        let ids: Vec<_> = tests.iter().map(String::as_str).collect();
        let run = focus::on(self.check.run.as_str(), self.check.folder(), &ids)?.try_into().ok()?;
        Some(Check { run, ..self.check.clone() })
    }
}
