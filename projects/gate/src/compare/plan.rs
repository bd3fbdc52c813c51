//! Step one: choosing the next run from what has been observed. Nothing here runs anything.
//!
//! A new kind of run starts here: add it to [`Kind`], and say in [`next_run`] when it is needed.

use whetstone_ecosystem::names::function_of;

use super::assess::{self, lists, proof, stalemate, swaps};
use super::observations::{Observations, Observed};
use super::tally::Counts;
use crate::evidence::Sample;
use crate::judge::Side;

/// How often a test that passes on the base is tried on the candidate.
const TRIES: u32 = 2;
/// The same, for one that is known to be flaky.
const FLAKY_TRIES: u32 = 5;

/// One run of one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// An index into [`Observations::ids`].
    pub command: usize,
    pub kind: Kind,
}

/// What a command is run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The candidate as it is.
    Candidate,
    /// The base as it is, to tell old failures from new ones.
    Base,
    /// The base's tests on the candidate's code, to catch a test that was edited to pass.
    BaseTests,
    /// The candidate's tests on the base's code, to find the tests that show the change.
    CandidateTests,
}

/// Where the files of a run come from.
pub struct Sources {
    pub code: Side,
    pub tests: Side,
}

impl Kind {
    pub fn sources(self) -> Sources {
        match self {
            Self::Candidate => Sources { code: Side::Candidate, tests: Side::Candidate },
            Self::Base => Sources { code: Side::Base, tests: Side::Base },
            Self::BaseTests => Sources { code: Side::Candidate, tests: Side::Base },
            Self::CandidateTests => Sources { code: Side::Base, tests: Side::Candidate },
        }
    }
}

impl Run {
    /// Adds the result of this run to `seen`.
    pub fn record(self, Sample { evidence, report }: Sample, seen: &mut Observations) {
        let Some(command) = seen.commands.get_mut(self.command) else {
            let mut command = Observed::new(seen.ids[self.command].clone(), evidence.clone());
            command.candidate.add(evidence.outcome, report);
            return seen.commands.push(command);
        };
        let result = evidence.outcome;
        let report = report.filter(|it| command.has_report() || it.findings.is_some());
        match self.kind {
            // A retry that goes wrong in some other way excuses no test.
            Kind::Candidate if !result.is_up_to_its_report() => command.candidate.add(result, None),
            Kind::Candidate => command.candidate.add(result, report),
            Kind::Base => {
                if let Some(report) = report.as_ref().filter(|_| command.base.count == 0) {
                    command.base.tally.forget_if_outdated(report);
                }
                command.base.add(result, report);
            }
            Kind::BaseTests => command.base_tests.add(result, report),
            Kind::CandidateTests => command.candidate_tests.add(result, report),
        }
        command.follow(&seen.moves);
    }
}

/// The run to perform next, or `None` once there is enough to assess.
pub fn next_run(seen: &Observations) -> Option<Run> {
    next_for_verdict(seen).or_else(|| next_swap(seen))
}

/// Each command gets all the runs that its verdict needs before the next one starts.
fn next_for_verdict(seen: &Observations) -> Option<Run> {
    let started = seen.commands.len();
    if let Some(last) = seen.commands.last() {
        if needs_base(seen, last) {
            return Some(Run { command: started - 1, kind: Kind::Base });
        }
        if needs_retry(last) {
            return Some(Run { command: started - 1, kind: Kind::Candidate });
        }
        if seen.options.stops_at_first_failure && !assess::passes(seen, last) {
            return None;
        }
    }
    (started < seen.ids.len()).then_some(Run { command: started, kind: Kind::Candidate })
}

/// Tests are swapped only for a candidate that passes everything as it is.
fn next_swap(seen: &Observations) -> Option<Run> {
    if !seen.can_swap_tests || !seen.commands.iter().all(|it| assess::passes(seen, it)) {
        return None;
    }
    let commands = || seen.commands.iter();
    if let Some(command) = commands().position(|it| needs_base_tests(seen, it)) {
        return Some(Run { command, kind: Kind::BaseTests });
    }
    let command = commands().position(|it| it.has_report() && it.candidate_tests.count == 0)?;
    Some(Run { command, kind: Kind::CandidateTests })
}

fn needs_base(seen: &Observations, command: &Observed) -> bool {
    let is_retrying = command.candidate.count > 1;
    if seen.base_fault.is_some() || is_retrying {
        return false;
    }
    if !command.has_report() {
        return needs_base_without_tests(seen, command);
    }
    if command.base.unreported.is_some() {
        return false;
    }
    let base = &command.base.tally;
    let has_old_failure = base.ids(Counts::always_fails).any(|id| !lists::is_flaky(command, id));
    let is_in_doubt = command.is_base_stale && command.base.count == 0;
    match base.runs {
        0 => true,
        runs if has_old_failure && (runs < lists::BASE_RUNS || is_in_doubt) => true,
        _ if command.base.count == 0 && lists::loses_a_pass(command) => true,
        1 => lists::may_have_random_ids(command),
        _ => false,
    }
}

fn needs_base_without_tests(seen: &Observations, command: &Observed) -> bool {
    let (base, is_checker) = (&command.base, command.candidate.findings.is_some());
    let passes = assess::passes(seen, command);
    let Some(result) = &base.unreported else {
        let is_of_interest = seen.options.seeks_proof && (is_checker || !command.id.is_gate());
        return is_of_interest || (!passes && (is_checker || !seen.options.stops_at_first_failure));
    };
    // A change is not blamed on the strength of a result that may be out of date.
    let is_only_remembered = base.count == 0 && (is_checker || result.failure.is_none());
    !passes && (is_only_remembered || stalemate::needs_another_failure(seen, command))
}

/// A retry is of use only while every broken test has a try left.
fn needs_retry(command: &Observed) -> bool {
    let random = lists::random_functions(command);
    let tries = |id: &String| {
        if random.contains_key(&function_of(id)) {
            1
        } else if lists::is_flaky(command, id) {
            FLAKY_TRIES
        } else if command.base.tally.tests.contains_key(id) {
            TRIES
        } else {
            1
        }
    };
    let failing = command.candidate.tally.ids(Counts::always_fails);
    let broken = failing
        .filter(|id| !lists::is_pre_existing(command, id) && !lists::adds_nothing(command, id));
    broken.map(tries).min().is_some_and(|fewest| command.candidate.count < fewest)
}

fn needs_base_tests(seen: &Observations, command: &Observed) -> bool {
    match command.base_tests.count {
        0 => command.has_report() || proof::fails_before_and_passes_after(seen, command),
        // As on the candidate, one failure may be chance.
        1 => command.base_tests.unreported.is_none() && swaps::changed(command).next().is_some(),
        _ => false,
    }
}
