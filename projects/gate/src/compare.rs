//! The one comparison: running frozen commands on a candidate, and on its base where that tells more.

mod command;
mod lane;
mod named;
mod swaps;

use std::time::Duration;

use whetstone_core::settings::Check;
use whetstone_core::{Cancel, Code, Error, Fault, Result};
use whetstone_repo::{Commit, FileChange};

use crate::edits::Edits;
use crate::queue::Place;
use crate::tests::tally::Tally;
use crate::{
    CheckEvidence, Checkout, CommandId, Comparison, Failure, Judge, Side, Timing, Verdict,
    protected,
};
use command::{Observed, Sides};
use lane::{Command, Lane};
pub use named::Named;

/// How many changed paths a comparison lists.
const LISTED_PATHS: usize = 1_000;
/// What a failure of the gate's `setup` is called among the checks.
const SETUP: &str = "setup";

/// What to compare.
pub struct Request<'a> {
    /// What the work started from.
    pub base: &'a Commit,
    /// What is being judged.
    pub candidate: &'a Commit,
    /// Commits before the base, since which a change to a protected path counts too.
    pub earlier: &'a [Commit],
    /// A task's own commands, which run before the gate's checks.
    pub own: &'a [Check],
    /// A task's criteria that name tests.
    pub named: &'a [Named<'a>],
}

impl<'a> Request<'a> {
    /// A comparison by the gate's checks alone.
    pub fn new(base: &'a Commit, candidate: &'a Commit) -> Self {
        Self { base, candidate, earlier: &[], own: &[], named: &[] }
    }
}

/// What a comparison is for, which says how much is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    /// Every command runs on the candidate. A task's own, and those that fail, run on the base.
    Proof,
    /// For a merge of work that has been judged. Only what fails runs on the base.
    Merge,
    /// The first failure ends it. If there is none, every check runs on the base too, since the
    /// checks may build what is measured.
    Measurement,
}

/// The side of whoever waits for a comparison.
#[derive(Clone, Copy)]
pub struct Watcher<'a> {
    /// Ends the comparison with the error `cancelled`.
    pub cancel: &'a Cancel,
    /// Takes a note on what is being done now.
    pub progress: &'a dyn Fn(&str),
}

/// The checkouts of a comparison, as its commands left them.
pub struct Checkouts<'a> {
    /// The base's.
    pub base: Checkout<'a>,
    /// The candidate's.
    pub candidate: Checkout<'a>,
    /// The checks that fail on the base and that the candidate repairs.
    pub repaired: Vec<CheckEvidence>,
}

/// How the gate's checks went on a candidate that is to be measured against its base.
pub struct Checked<'a> {
    /// Each check that ran on the candidate, in order, or else the setup that failed.
    pub checks: Vec<CheckEvidence>,
    /// Whether measuring can begin.
    pub readiness: Readiness<'a>,
}

/// Whether a candidate can be measured.
pub enum Readiness<'a> {
    /// No: this check failed on it.
    CheckFailed(CheckEvidence),
    /// No: it changes or removes these tests.
    WeakensTests(Vec<String>),
    /// Yes, in these checkouts.
    Ready(Box<Checkouts<'a>>),
}

/// Compares a candidate with its base.
pub fn compare(
    judge: &Judge,
    request: &Request<'_>,
    watcher: Watcher<'_>,
) -> Result<Comparison, Fault> {
    Ok(run(judge, request, Purpose::Proof, watcher)?.0)
}

/// Compares a merge with the branch that it is to land on. Its size and its edits to tests have
/// been judged already.
pub fn compare_merge(
    judge: &Judge,
    request: &Request<'_>,
    watcher: Watcher<'_>,
) -> Result<Comparison, Fault> {
    Ok(run(judge, request, Purpose::Merge, watcher)?.0)
}

/// Runs the gate's checks on `candidate` up to the first failure. If there is none, runs them on
/// `base` too, since they may build what is measured.
pub fn check_both<'a>(
    judge: &'a Judge,
    base: &Commit,
    candidate: &Commit,
    watcher: Watcher<'_>,
) -> Result<Checked<'a>, Fault> {
    let (comparison, checks, checkouts) =
        run(judge, &Request::new(base, candidate), Purpose::Measurement, watcher)?;
    let weakened = comparison.weakened_tests();
    let readiness = match (checkouts, checks.iter().find(|check| !check.passed())) {
        (Some(checkouts), _) => Readiness::Ready(Box::new(checkouts)),
        (None, Some(failed)) => Readiness::CheckFailed(failed.clone()),
        (None, None) if !weakened.is_empty() => {
            Readiness::WeakensTests(weakened.into_iter().map(String::from).collect())
        }
        (None, None) => {
            return Err(Error::new(Code::IoError, comparison.base_fault.unwrap_or_default()).into());
        }
    };
    Ok(Checked { checks, readiness })
}

fn run<'a>(
    judge: &'a Judge,
    plan: &Request<'_>,
    purpose: Purpose,
    watcher: Watcher<'_>,
) -> Result<(Comparison, Vec<CheckEvidence>, Option<Checkouts<'a>>), Fault> {
    let (repository, gate) = (judge.repository(), &judge.frozen.gate);
    let files = repository.file_changes(plan.base, plan.candidate)?;
    let mut edits = Edits::default();
    if purpose != Purpose::Merge {
        check_size(judge, &files)?;
        edits = Edits::of(repository, gate, plan.base, &files)?;
    }
    let mut comparison = list_changes(judge, plan, &edits)?;

    let place = Place::shared(&judge.state, watcher)?;
    let mut sides = Sides {
        judge,
        plan,
        purpose,
        base: Lane::new(judge, Side::Base, plan.base, watcher),
        candidate: Lane::new(judge, Side::Candidate, plan.base, watcher),
        base_tree: repository.tree(plan.base)?,
        candidate_tree: repository.tree(plan.candidate)?,
        base_fault: None,
    };
    let is_measurement = purpose == Purpose::Measurement;
    if is_measurement && let Some(evidence) = sides.candidate.prepare(plan.candidate)? {
        return Ok((comparison, vec![CheckEvidence { check: SETUP.to_owned(), evidence }], None));
    }
    let mut all = Vec::new();
    for command in Command::all(plan.own, true).chain(Command::all(&gate.checks, false)) {
        all.push(sides.observe(command)?);
        if is_measurement && !have_passed(&all) {
            break;
        }
    }
    comparison.timing = Timing {
        waited_ms: milliseconds(place.waited),
        setup_ms: milliseconds(sides.candidate.setup_time),
        base_ms: milliseconds(sides.base.total_time),
    };
    find_proof(&mut all, &edits);
    let mut with_base_tests = Vec::new();
    if edits.can_swap() && have_passed(&all) {
        with_base_tests = swap_tests(&mut sides, &edits, &mut all, watcher)?;
    }
    // A check that fails may yet be waived. Proof that no swap has tested must not count then.
    let is_proof_tested = !edits.can_swap() || have_passed(&all);
    for named in plan.named {
        let mut compared =
            named::answer(*named, &all, &with_base_tests, edits.adds_inline_tests, &judge.state)?;
        compared.proves &= is_proof_tested;
        comparison.commands.insert(CommandId::Task(named.criterion.to_owned()), compared);
    }

    let can_measure = is_measurement && have_passed(&all);
    let mut checks = Vec::new();
    for Observed { command, mut compared, .. } in all {
        compared.proves &= is_proof_tested;
        let (check, evidence) = (command.check.id.as_str().to_owned(), compared.evidence.clone());
        checks.push(CheckEvidence { check, evidence });
        comparison.commands.insert(command.criterion, compared);
    }
    comparison.base_fault = sides.base_fault.take();
    if !can_measure || comparison.base_fault.is_some() || !comparison.weakened_tests().is_empty() {
        return Ok((comparison, checks, None));
    }
    let checkouts = prepare_measurement(sides, &comparison)?;
    Ok((comparison, checks, Some(checkouts)))
}

/// Runs the gate on a base, and gives its checkout and what no candidate could pass without mending
/// it. Old failing tests are not among that, and one failure alone may be chance.
pub fn check_alone<'a>(
    judge: &'a Judge,
    base: &Commit,
    watcher: Watcher<'_>,
) -> Result<(Checkout<'a>, Vec<CheckEvidence>)> {
    let _place = Place::shared(&judge.state, watcher)?;
    let mut lane = Lane::new(judge, Side::Base, base, watcher);
    let mut failures = steady_failures(judge, &mut lane, base)?;
    failures.retain(|it| it.evidence.outcome.failure != Some(Failure::Tests));
    Ok((lane.into_checkout(), failures))
}

/// A snapshot is refused before it is stored. This catches what an agent has committed itself.
fn check_size(judge: &Judge, files: &[FileChange]) -> Result<(), Fault> {
    let added: Vec<_> = files.iter().filter(|file| file.old.is_none()).collect();
    if added.is_empty() {
        return Ok(());
    }
    let sizes = judge.repository().sizes(added.iter().flat_map(|file| &file.new))?;
    let new: Vec<_> = added.iter().map(|file| file.path.as_path()).zip(sizes).collect();
    whetstone_repo::check_new_files(&judge.frozen.gate, &new)
}

fn list_changes(judge: &Judge, plan: &Request<'_>, edits: &Edits) -> Result<Comparison> {
    let (repository, gate) = (judge.repository(), &judge.frozen.gate);
    let mut changes = repository.changes(plan.base, plan.candidate)?;
    let mut protected_paths = protected(gate, &changes);
    for earlier in plan.earlier.iter().filter(|earlier| *earlier != plan.base) {
        if repository.git().resolve(earlier.as_str())?.is_some() {
            protected_paths.extend(protected(gate, &repository.changes(earlier, plan.candidate)?));
        }
    }
    protected_paths.sort_unstable();
    protected_paths.dedup();
    protected_paths.truncate(LISTED_PATHS);
    let changed_files = changes.len();
    changes.truncate(LISTED_PATHS);
    let altered_tests = edits.altered.iter().take(LISTED_PATHS).cloned().collect();
    Ok(Comparison {
        changes,
        changed_files,
        protected: protected_paths,
        altered_tests,
        ..Comparison::default()
    })
}

fn have_passed(all: &[Observed<'_>]) -> bool {
    all.iter().all(|observed| observed.compared.passed())
}

/// Marks the task's own commands that fail on the base and pass on the candidate.
fn find_proof(all: &mut [Observed<'_>], edits: &Edits) {
    for Observed { command, compared, base_outcome, .. } in all {
        // A command that exits with 0 and yet fails has found no test to run. If the candidate has
        // written one where it cannot be swapped out, that is all that has changed.
        let found_no_test = base_outcome.as_ref().is_some_and(|it| it.exit_code == Some(0));
        compared.proves = command.is_own
            && compared.passed()
            && compared.on_base == Some(Verdict::Fail)
            && !(found_no_test && edits.adds_inline_tests);
    }
}

/// Runs both swaps, and gives each command's tests as the base has them on the candidate's code.
fn swap_tests<'w>(
    sides: &mut Sides<'_, 'w>,
    edits: &Edits,
    all: &mut [Observed<'_>],
    watcher: Watcher<'w>,
) -> Result<Vec<Tally>, Fault> {
    let (repository, plan) = (sides.judge.repository(), sides.plan);
    // What is measured next must stay as the checks built it.
    let mut spare = Lane::new(sides.judge, Side::Candidate, plan.base, watcher);
    let lane =
        if sides.purpose == Purpose::Measurement { &mut spare } else { &mut sides.candidate };
    let swapped = edits.base_tests_on(repository, plan.candidate)?;
    let tallies = all.iter_mut().map(|observed| swaps::with_base_tests(lane, &swapped, observed));
    let tallies = tallies.collect::<Result<_, _>>()?;
    let swapped = edits.candidate_tests_on(repository, plan.base)?;
    for observed in all {
        swaps::with_candidate_tests(lane, &swapped, observed)?;
    }
    Ok(tallies)
}

/// Runs every check on the base, for what it builds, and notes those that the candidate repairs.
fn prepare_measurement<'a>(
    mut sides: Sides<'a, '_>,
    comparison: &Comparison,
) -> Result<Checkouts<'a>> {
    let mut repaired = steady_failures(sides.judge, &mut sides.base, sides.plan.base)?;
    let commands = &comparison.commands;
    repaired.retain(|CheckEvidence { check, evidence }| {
        let tests = commands.get(&CommandId::Gate(check.clone())).and_then(|it| it.tests.as_ref());
        evidence.outcome.failure != Some(Failure::Tests)
            || tests.is_some_and(|it| it.totals.fixed > 0)
    });
    Ok(Checkouts {
        base: sides.base.into_checkout(),
        candidate: sides.candidate.into_checkout(),
        repaired,
    })
}

/// What fails on two clean checkouts of `commit`. For failing tests one is enough, as they have
/// samples of their own.
fn steady_failures(
    judge: &Judge,
    lane: &mut Lane<'_, '_>,
    commit: &Commit,
) -> Result<Vec<CheckEvidence>> {
    let mut failures = || -> Result<Vec<CheckEvidence>> {
        if let Some(evidence) = lane.prepare(commit)? {
            return Ok(vec![CheckEvidence { check: SETUP.to_owned(), evidence }]);
        }
        let mut results = Vec::new();
        for command in Command::all(&judge.frozen.gate.checks, false) {
            let check = command.check.id.as_str().to_owned();
            results.push(CheckEvidence { check, evidence: lane.run(commit, &command)?.evidence });
        }
        results.retain(|result| !result.passed());
        Ok(results)
    };
    let first = failures()?;
    if first.iter().all(|it| it.evidence.outcome.failure == Some(Failure::Tests)) {
        return Ok(first);
    }
    let mut second = failures()?;
    second.retain(|again| first.iter().any(|once| once.check == again.check));
    Ok(second)
}

fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}
