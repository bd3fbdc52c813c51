//! Step one: choosing the next run from what has been observed. Nothing here runs anything.
//!
//! A new kind of run starts here: add it to [`Kind`], and say in [`next_run`] when it is needed.

use whetstone_ecosystem::focus::is_result_of;
use whetstone_ecosystem::names::function_of;
use whetstone_ecosystem::report::Status;

use super::assess::{self, lists, proof, stalemate, swaps};
use super::focus::{Ids, is_few};
use super::observations::{Observations, Observed};
use super::tally::{Counts, Tally};
use crate::evidence::{Sample, having};
use crate::judge::Side;

/// How often a test that passes on the base is tried on the candidate.
const TRIES: u32 = 2;
/// The same, for one that is known to be flaky.
const FLAKY_TRIES: u32 = 5;

/// One run of one command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// An index into [`Observations::ids`].
    pub command: usize,
    pub kind: Kind,
    /// The tests to run, unless that is all of them.
    pub only: Option<Ids>,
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
    /// The candidate's likeliest failures, before the rest of its tests.
    Preview,
    /// The tests that the candidate broke, again and alone.
    Confirmation,
    /// The same on the base, to show that they still pass there and need no others.
    BaseAlone,
}

/// Where the files of a run come from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sources {
    pub code: Side,
    pub tests: Side,
}

impl Kind {
    pub fn sources(self) -> Sources {
        match self {
            Self::Candidate | Self::Preview | Self::Confirmation => {
                Sources { code: Side::Candidate, tests: Side::Candidate }
            }
            Self::Base | Self::BaseAlone => Sources { code: Side::Base, tests: Side::Base },
            Self::BaseTests => Sources { code: Side::Candidate, tests: Side::Base },
            Self::CandidateTests => Sources { code: Side::Base, tests: Side::Candidate },
        }
    }

    /// Whether it is run on the base as it is.
    pub fn is_of_base(self) -> bool {
        matches!(self, Self::Base | Self::BaseAlone)
    }

    /// Whether it has the code of one side, and the tests of the other.
    pub fn is_swap(self) -> bool {
        matches!(self, Self::BaseTests | Self::CandidateTests)
    }
}

impl Run {
    fn whole(command: usize, kind: Kind) -> Self {
        Self { command, kind, only: None }
    }

    fn of_some(command: usize, kind: Kind, ids: Ids) -> Self {
        Self { command, kind, only: Some(ids) }
    }

    /// Adds the result of this run to `seen`. There is none if its runner cannot be asked for some tests.
    pub fn record(&self, sample: Option<Sample>, seen: &mut Observations) {
        let focus = &mut seen.focus[self.command];
        match self.kind {
            Kind::Preview => (focus.has_previewed, focus.preview) = (true, sample),
            Kind::Confirmation => {
                focus.failed_again = Some(having(sample.as_ref(), Status::Failed))
            }
            Kind::BaseAlone => {
                focus.tried_on_base.extend(self.only.iter().flatten().cloned());
                focus.sound_on_base.extend(having(sample.as_ref(), Status::Passed));
            }
            _ => return sample.into_iter().for_each(|sample| self.count(sample, seen)),
        }
        if let Some(rejection) = focus.rejection().filter(|_| self.command == seen.commands.len()) {
            self.count(rejection, seen);
            seen.commands[self.command].is_partial = true;
        }
    }

    fn count(&self, Sample { evidence, report }: Sample, seen: &mut Observations) {
        let Some(command) = seen.commands.get_mut(self.command) else {
            let mut command = Observed::new(seen.ids[self.command].clone(), evidence.clone());
            command.candidate.add(evidence.outcome, report);
            return seen.commands.push(command);
        };
        let result = evidence.outcome;
        let report = report.filter(|it| command.has_report() || it.findings.is_some());
        match self.kind {
            Kind::Base => {
                if let Some(report) = report.as_ref().filter(|_| command.base.count == 0) {
                    command.base.tally.forget_if_outdated(report);
                }
                command.base.add(result, report);
            }
            Kind::BaseTests => command.base_tests.add(result, report),
            Kind::CandidateTests => command.candidate_tests.add(result, report),
            // A retry that goes wrong in some other way excuses no test.
            _ if !result.is_up_to_its_report() => command.candidate.add(result, None),
            _ => command.candidate.add(result, report),
        }
        command.follow(&seen.moves);
    }
}

/// The run to perform next, or `None` once there is enough to assess.
pub fn next_run(seen: &Observations) -> Option<Run> {
    next_for_verdict(seen).or_else(|| next_swap(seen))
}

/// The runs that will be asked for after `next` if nothing unexpected happens. They can go on beside it.
pub fn likely_later(seen: &Observations, next: &Run) -> Vec<Run> {
    let (mut later, current) = (Vec::new(), next.command);
    if current == seen.commands.len() && seen.unknown_on_base.contains(&seen.ids[current]) {
        later.push(Run::whole(current, Kind::Base));
    }
    if next.kind == Kind::Confirmation {
        later.extend(base_alone(seen, current));
    }
    if seen.can_swap_tests && seen.commands.iter().all(|it| may_pass(seen, it)) {
        let is_runner = |index: &usize| {
            seen.test_runners.contains(&seen.ids[*index])
                && !seen.inherited.contains(&seen.ids[*index])
        };
        for index in (0..seen.ids.len()).filter(is_runner) {
            if seen.commands.get(index).is_none_or(|it| it.base_tests.count == 0) {
                later.push(Run::whole(index, Kind::BaseTests));
            }
            later.extend(candidate_tests(seen, index));
        }
    }
    later.retain(|run| run != next);
    later
}

fn may_pass(seen: &Observations, command: &Observed) -> bool {
    let awaits_the_base = command.base.tally.runs == 0 && command.base.unreported.is_none();
    assess::passes(seen, command) || (awaits_the_base && !command.is_partial)
}

/// Each command gets all the runs that its verdict needs before the next one starts.
fn next_for_verdict(seen: &Observations) -> Option<Run> {
    let started = seen.commands.len();
    if let Some(last) = seen.commands.last() {
        if let Some(run) = follow_up(seen, started - 1).filter(|_| !last.is_partial) {
            return Some(run);
        }
        if seen.options.stops_at_first_failure && !assess::passes(seen, last) {
            return None;
        }
    }
    let focus = seen.focus.get(started)?;
    if let Some(ids) = focus.to_preview() {
        return Some(Run::of_some(started, Kind::Preview, ids));
    }
    Some(match focus.to_try_on_base(focus.old_failing_suspects()) {
        Some(ids) if seen.base_fault.is_none() => Run::of_some(started, Kind::BaseAlone, ids),
        _ => Run::whole(started, Kind::Candidate),
    })
}

/// What a command needs after its first whole run. Runs of a few tests come first, as they may be enough.
fn follow_up(seen: &Observations, index: usize) -> Option<Run> {
    let (command, focus) = (&seen.commands[index], &seen.focus[index]);
    let is_first_try = command.candidate.count == 1 && seen.base_fault.is_none();
    if is_first_try && focus.failed_again.is_none() && needs_retry(command) {
        let mut broken = lists::lost_passes(command);
        broken.retain(|id| command.candidate.tally.counts(id).failed > 0);
        if is_few(broken.len(), &command.candidate.tally) {
            return Some(Run::of_some(index, Kind::Confirmation, broken));
        }
    }
    if let Some(run) = base_alone(seen, index).filter(|_| is_first_try) {
        return Some(run);
    }
    if needs_base(seen, index) {
        return Some(Run::whole(index, Kind::Base));
    }
    let is_settled = !needs_retry(command) || focus.has_confirmed_a_failure();
    (!is_settled).then(|| Run::whole(index, Kind::Candidate))
}

/// The run that shows whether the passes that the candidate has lost can be had on the base now.
fn base_alone(seen: &Observations, index: usize) -> Option<Run> {
    let (command, focus) = (&seen.commands[index], &seen.focus[index]);
    let lost = lists::lost_passes(command);
    let is_of_use = command.base.count == 0 || needs_retry(command);
    let is_worth_it = is_of_use && is_few(lost.len(), &command.base.tally);
    focus
        .to_try_on_base(lost)
        .filter(|_| is_worth_it)
        .map(|ids| Run::of_some(index, Kind::BaseAlone, ids))
}

/// Tests are swapped only for a candidate that passes everything as it is.
fn next_swap(seen: &Observations) -> Option<Run> {
    if !seen.can_swap_tests || !seen.commands.iter().all(|it| assess::passes(seen, it)) {
        return None;
    }
    let own =
        || seen.commands.iter().enumerate().filter(|(_, it)| !seen.inherited.contains(&it.id));
    if let Some((index, _)) = own().find(|(_, it)| needs_base_tests(seen, it)) {
        return Some(Run::whole(index, Kind::BaseTests));
    }
    own().find_map(|(index, _)| candidate_tests(seen, index))
}

/// The run of the candidate's tests on the base's code, if that is due. A change that only writes
/// tests leaves the others as they are on the base, so those need not run.
fn candidate_tests(seen: &Observations, index: usize) -> Option<Run> {
    let (focus, whole) = (&seen.focus[index], Run::whole(index, Kind::CandidateTests));
    let (passing, base): (Ids, &Tally) = match seen.commands.get(index) {
        Some(command) if !command.has_report() || command.candidate_tests.count > 0 => return None,
        Some(command) => (
            command.candidate.tally.ids(Counts::always_passes).cloned().collect(),
            &command.base.tally,
        ),
        None => (having(focus.preview.as_ref(), Status::Passed), &focus.base),
    };
    let Some(written) = &seen.only_writes else { return Some(whole) };
    let is_written =
        |id: &String| !base.counts(id).has_run() || written.iter().any(|it| is_result_of(id, it));
    let ids: Ids = passing.into_iter().filter(is_written).collect();
    match ids.len() {
        0 => None,
        count if is_few(count, base) => Some(Run::of_some(index, Kind::CandidateTests, ids)),
        _ => Some(whole),
    }
}

fn needs_base(seen: &Observations, index: usize) -> bool {
    let command = &seen.commands[index];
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
    let blames_by_memory = || {
        command.base.count == 0
            && !lists::lost_passes(command).is_subset(&seen.focus[index].sound_on_base)
    };
    match base.runs {
        0 => true,
        runs if has_old_failure && (runs < lists::BASE_RUNS || is_in_doubt) => true,
        _ if blames_by_memory() => true,
        1 => lists::may_have_random_ids(command),
        _ => false,
    }
}

fn needs_base_without_tests(seen: &Observations, command: &Observed) -> bool {
    let (base, is_checker) = (&command.base, command.candidate.findings.is_some());
    let passes = assess::passes(seen, command);
    let Some(result) = &base.unreported else {
        let may_prove = !command.id.is_gate() && !seen.inherited.contains(&command.id);
        let is_of_interest = seen.options.seeks_proof && (is_checker || may_prove);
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
