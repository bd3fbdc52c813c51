//! The one comparison: running frozen commands on a candidate, and on its base where that tells more.

use whetstone_core::settings::Check;
use whetstone_core::{Cancel, Code, Error, Result};
use whetstone_repo::{Change, Commit, Repository, Tree};

use crate::{
    CheckEvidence, Checkout, Compared, Comparison, Judge, Side, Unjudged, Verdict, gate_criterion,
    protected,
};

/// How many changed paths a comparison lists.
const LISTED_PATHS: usize = 1_000;
/// What a failure of the gate's `setup` is called among the checks.
const SETUP: &str = "setup";

/// What to compare.
pub struct Plan<'a> {
    /// What the work started from.
    pub base: &'a Commit,
    /// What is being judged.
    pub candidate: &'a Commit,
    /// Commits before the base, since which a change to a protected path counts too.
    pub earlier: &'a [Commit],
    /// A task's own commands, which run before the gate's checks.
    pub own: &'a [Check],
    /// What the comparison is for.
    pub purpose: Purpose,
}

/// What a comparison is for, which says how much is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Every command runs on the candidate, and those that fail there run on the base.
    Verdict,
    /// The same, and a task's own commands run on the base in any case.
    Proof,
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
}

/// Compares a candidate with its base. For a measurement that can go on, it also gives both checkouts.
pub fn compare<'a>(
    judge: &'a Judge,
    plan: &Plan<'_>,
    watcher: Watcher<'_>,
) -> Result<(Comparison, Option<Checkouts<'a>>), Unjudged> {
    check_candidate(judge.repository(), plan.base, plan.candidate)?;
    let mut comparison = list_changes(judge, plan)?;
    let own = plan.own.iter().map(|check| (check.id.as_str().to_owned(), check));
    let of_gate = judge.frozen.gate.checks.iter().map(|check| (gate_criterion(check), check));
    let (criteria, checks): (Vec<_>, Vec<_>) = own.chain(of_gate).unzip();
    let is_measurement = plan.purpose == Purpose::Measurement;
    if checks.is_empty() && !is_measurement {
        return Ok((comparison, None));
    }

    let side = Side::Candidate;
    let candidate = run_checks(judge, plan.candidate, side, &checks, is_measurement, watcher)?;
    for (index, criterion) in criteria.iter().enumerate() {
        let Some(run) = candidate.result(index) else { break };
        let compared = Compared { evidence: run.evidence.clone(), on_base: None };
        comparison.commands.insert(criterion.clone(), compared);
    }
    comparison.checks = candidate.results;

    let base = if !is_measurement {
        add_base_verdicts(judge, plan, &criteria, &checks, &mut comparison, watcher).map(|()| None)
    } else if comparison.checks.iter().all(CheckEvidence::passed) {
        check_alone(judge, plan.base, watcher).map(Some)
    } else {
        Ok(None)
    };
    match base {
        Ok(None) => {}
        Ok(Some((base, failures))) => {
            comparison.base_failures = failures;
            return Ok((comparison, Some(Checkouts { base, candidate: candidate.checkout })));
        }
        Err(error) if error.code == Code::Cancelled => return Err(error.into()),
        Err(error) => comparison.base_fault = Some(error.message),
    }
    Ok((comparison, None))
}

/// Runs the gate on a base, and gives its checkout and what fails on two clean checkouts of it.
/// One failure alone may be chance.
pub fn check_alone<'a>(
    judge: &'a Judge,
    base: &Commit,
    watcher: Watcher<'_>,
) -> Result<(Checkout<'a>, Vec<CheckEvidence>)> {
    let checks: Vec<_> = judge.frozen.gate.checks.iter().collect();
    let first = run_checks(judge, base, Side::Base, &checks, false, watcher)?;
    if first.results.iter().all(CheckEvidence::passed) {
        return Ok((first.checkout, Vec::new()));
    }
    drop(first.checkout);
    let mut second = run_checks(judge, base, Side::Base, &checks, false, watcher)?;
    let failed_first =
        |check: &str| first.results.iter().any(|run| run.check == check && !run.passed());
    second.results.retain(|run| !run.passed() && failed_first(&run.check));
    Ok((second.checkout, second.results))
}

/// Gives the tree of `candidate` if that descends from `base` and differs from it.
pub fn check_candidate(repository: &Repository, base: &Commit, candidate: &Commit) -> Result<Tree> {
    let tree = repository.tree(candidate)?;
    let base_tree = repository.tree(base).map_err(|error| match error.code {
        Code::CommitNotFound => {
            let message = format!(
                "the base {} is no longer in the repository, as happens after an amend or a rebase. \
                 Release the task with task_note, and claim it again from here. Your files stay.",
                base.short()
            );
            Error::new(Code::NotDescendant, message)
        }
        _ => error,
    })?;
    if tree == base_tree {
        return Err(no_change(base));
    }
    if !repository.is_ancestor(base, candidate)? {
        let message = format!(
            "the candidate {} does not descend from the base {}. Rebase onto the base, or release \
             the task and claim it again from here.",
            candidate.short(),
            base.short()
        );
        return Err(Error::new(Code::NotDescendant, message));
    }
    Ok(tree)
}

/// The error for a candidate that is the same as its base.
pub fn no_change(base: &Commit) -> Error {
    let message = format!(
        "nothing differs from the base {}. A report is no evidence, and ignored files do not \
         count. If you work in another worktree, claim again with worktree.",
        base.short()
    );
    Error::new(Code::NoChange, message)
}

fn list_changes(judge: &Judge, plan: &Plan<'_>) -> Result<Comparison> {
    let repository = judge.repository();
    let mut changes = repository.changes(plan.base, plan.candidate)?;
    let mut since_earlier: Vec<Change> = changes.clone();
    for earlier in plan.earlier.iter().filter(|earlier| *earlier != plan.base) {
        if repository.git().resolve(earlier.as_str())?.is_some() {
            since_earlier.extend(repository.changes(earlier, plan.candidate)?);
        }
    }
    let mut protected = protected(&judge.frozen.gate, &since_earlier);
    protected.sort_unstable();
    protected.dedup();
    protected.truncate(LISTED_PATHS);
    let changed_files = changes.len();
    changes.truncate(LISTED_PATHS);
    Ok(Comparison { changes, changed_files, protected, ..Comparison::default() })
}

fn add_base_verdicts(
    judge: &Judge,
    plan: &Plan<'_>,
    criteria: &[String],
    checks: &[&Check],
    comparison: &mut Comparison,
    watcher: Watcher<'_>,
) -> Result<()> {
    let tells_more = |index: &usize| {
        let needs_proof = plan.purpose == Purpose::Proof && *index < plan.own.len();
        needs_proof
            || comparison.commands[&criteria[*index]].evidence.outcome.verdict != Verdict::Pass
    };
    let chosen: Vec<usize> = (0..checks.len()).filter(tells_more).collect();
    if chosen.is_empty() {
        return Ok(());
    }
    let chosen_checks: Vec<_> = chosen.iter().map(|index| checks[*index]).collect();
    let base = run_checks(judge, plan.base, Side::Base, &chosen_checks, false, watcher)?;
    for (place, index) in chosen.into_iter().enumerate() {
        if let Some(compared) = comparison.commands.get_mut(&criteria[index]) {
            compared.on_base = base.result(place).map(|run| run.evidence.outcome.verdict);
        }
    }
    Ok(())
}

/// A clean checkout in which the setup and some checks have been run.
struct Checked<'a> {
    checkout: Checkout<'a>,
    results: Vec<CheckEvidence>,
    setup_failed: bool,
}

impl Checked<'_> {
    /// A failed setup is the result of every check.
    fn result(&self, index: usize) -> Option<&CheckEvidence> {
        self.results.get(if self.setup_failed { 0 } else { index })
    }
}

fn run_checks<'a>(
    judge: &'a Judge,
    commit: &Commit,
    side: Side,
    checks: &[&Check],
    stop_at_failure: bool,
    watcher: Watcher<'_>,
) -> Result<Checked<'a>> {
    let place = if side == Side::Base { ", on the base" } else { "" };
    (watcher.progress)(&format!("preparing a checkout of {}{place}", commit.short()));
    let checkout = judge.checkout(commit, side)?;
    if let Some(evidence) = checkout.set_up(watcher.cancel)? {
        let results = vec![CheckEvidence { check: SETUP.to_owned(), evidence }];
        return Ok(Checked { checkout, results, setup_failed: true });
    }
    let mut results = Vec::new();
    for check in checks {
        (watcher.progress)(&format!("running {}{place}", check.id.as_str()));
        let evidence = checkout.run(&(*check).into(), watcher.cancel)?;
        results.push(CheckEvidence { check: check.id.as_str().to_owned(), evidence });
        if stop_at_failure && !results.iter().all(CheckEvidence::passed) {
            break;
        }
    }
    Ok(Checked { checkout, results, setup_failed: false })
}
