//! Running the gate's checks ahead of a measurement, and keeping the checkouts that they built.

use whetstone_core::{Code, Error, Fault, Result};
use whetstone_ecosystem::report::{Report, Status};
use whetstone_repo::Commit;

use super::changes::Changes;
use super::lane::{Command, Lane};
use super::memory::{Contents, Memory};
use super::observations::Options;
use super::request::Request;
use super::runner::Runner;
use super::stage::{Stage, lock};
use crate::checkout::Checkout;
use crate::command_id::CommandId;
use crate::comparison::Comparison;
use crate::evidence::{CheckEvidence, Evidence, Failure, NO_TEST_PASSES, Sample};
use crate::judge::{Judge, Side};
use crate::queue::Need;
use crate::watcher::Watcher;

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

/// Both sides, as the gate's checks left them.
pub struct Checkouts<'a> {
    /// The base's checkout.
    pub base: Checkout<'a>,
    /// The candidate's checkout.
    pub candidate: Checkout<'a>,
    /// The checks that fail on the base and that the candidate repairs.
    pub repaired: Vec<CheckEvidence>,
}

/// Runs the gate's checks on `candidate` up to the first failure. If there is none, runs them on
/// `base` too, since they may build what is measured. `judge` is one [for measuring](Judge::for_measuring).
pub fn check_both<'a>(
    judge: &'a Judge,
    base: &Commit,
    candidate: &Commit,
    watcher: Watcher<'_>,
) -> Result<Checked<'a>, Fault> {
    let request = Request::new(base, candidate);
    let stage = Stage::new(judge, &request, Changes::of_candidate(judge, &request)?);
    let need = Need::of(judge)?;
    let mut runner = Runner::new(&stage, &need, watcher)?;
    runner.spares_candidate = true;
    runner.take_place()?;
    let prepared = lock(&stage.candidate).prepare(candidate, watcher);
    if let Some(evidence) = prepared.map_err(|fault| runner.blame(fault))? {
        let failed = setup_failure(evidence);
        return Ok(Checked {
            checks: vec![failed.clone()],
            readiness: Readiness::CheckFailed(failed),
        });
    }
    let comparison =
        runner.compare(Options { stops_at_first_failure: true, ..Options::default() })?;
    let checks = comparison.checks(&judge.frozen.gate);
    let weakened = comparison.weakened_tests();

    let readiness = if let Some(failed) = checks.iter().find(|check| !check.passed()) {
        Readiness::CheckFailed(failed.clone())
    } else if !weakened.is_empty() {
        Readiness::WeakensTests(weakened)
    } else if let Some(cause) = &comparison.base_fault {
        return Err(Fault::Machine(Error::new(Code::IoError, cause)));
    } else {
        let mut repaired = steady_failures(judge, &mut lock(&stage.base), base, watcher)?;
        repaired.retain(|failed| !has_only_old_faults(failed) || fixes_a_test(&comparison, failed));
        let [base, candidate] = [&stage.base, &stage.candidate].map(|it| lock(it).take_checkout());
        Readiness::Ready(Box::new(Checkouts { base, candidate, repaired }))
    };
    Ok(Checked { checks, readiness })
}

/// Runs the gate on a base. Gives its checkout, and the checks that no candidate could pass without
/// repairing them. Old findings, and old failing tests beside passing ones, are not among those: they block nothing.
pub fn check_alone<'a>(
    judge: &'a Judge,
    base: &Commit,
    watcher: Watcher<'_>,
) -> Result<(Checkout<'a>, Vec<CheckEvidence>)> {
    let _place = Need::of(judge)?.wait(watcher)?;
    let mut lane = Lane::new(judge, Side::Base, base);
    let mut failures = steady_failures(judge, &mut lane, base, watcher)?;
    failures.retain(|failed| !has_only_old_faults(failed));
    Ok((lane.take_checkout(), failures))
}

/// What each check gave when [`check_alone`] last ran it on `commit`: its id, and a few words.
pub fn last_results(judge: &Judge, commit: &Commit) -> Result<Vec<(String, String)>> {
    let (tree, mut results) = (Contents(judge.repository().tree(commit)?.to_string()), Vec::new());
    for check in &judge.frozen.gate.checks {
        let summary = Memory::of(judge, check, commit)?.recall_summary(&tree)?;
        results.extend(summary.map(|summary| (check.id.as_str().to_owned(), summary)));
    }
    Ok(results)
}

fn summary(Sample { evidence, report }: &Sample) -> String {
    let outcome = &evidence.outcome;
    let result = match report {
        Some(Report { findings: Some(findings), .. }) => match findings.len() {
            0 => "no findings".to_owned(),
            count => format!("old findings, which block nothing: {count}"),
        },
        Some(Report { tests, .. }) => {
            let count = |status| tests.values().filter(|it| **it == status).count();
            let [passed, failed, skipped] =
                [Status::Passed, Status::Failed, Status::Skipped].map(count);
            format!("{passed} passed, {failed} failed, {skipped} skipped")
        }
        None => outcome.reason.clone().unwrap_or_else(|| "passed".to_owned()),
    };
    format!("{result} ({:.1} s)", outcome.duration_ms as f64 / 1000.0)
}

/// What fails on two clean checkouts of `commit`, since one failure may be chance. For failing
/// tests once is enough, as the comparison retries those itself.
fn steady_failures(
    judge: &Judge,
    lane: &mut Lane<'_>,
    commit: &Commit,
    watcher: Watcher<'_>,
) -> Result<Vec<CheckEvidence>> {
    let first = failures(judge, lane, commit, watcher)?;
    if first.iter().all(has_only_old_faults) {
        return Ok(first);
    }
    let mut second = failures(judge, lane, commit, watcher)?;
    second.retain(|again| first.iter().any(|once| once.check == again.check));
    Ok(second)
}

fn failures(
    judge: &Judge,
    lane: &mut Lane<'_>,
    commit: &Commit,
    watcher: Watcher<'_>,
) -> Result<Vec<CheckEvidence>> {
    if let Some(evidence) = lane.prepare(commit, watcher)? {
        return Ok(vec![setup_failure(evidence)]);
    }
    let (tree, mut results) = (Contents(judge.repository().tree(commit)?.to_string()), Vec::new());
    for command in Command::all(&judge.frozen.gate.checks, CommandId::Gate) {
        let check = command.check.id.as_str().to_owned();
        let sample = lane.run(commit, &command, watcher)?;
        Memory::of(judge, command.check, commit)?.keep_summary(&tree, &summary(&sample))?;
        results.push(CheckEvidence { check, evidence: judged_alone(sample) });
    }
    lane.give_way();
    results.retain(|result| !result.passed());
    Ok(results)
}

/// Failing tests are more than old failures if no test passes, or if they may hide new ones.
fn judged_alone(Sample { mut evidence, report }: Sample) -> Evidence {
    let Some(report) =
        report.filter(|it| it.findings.is_none() && evidence.outcome.is_up_to_its_report())
    else {
        return evidence;
    };
    let has_pass = report.tests.values().any(|status| *status == Status::Passed);
    if !report.denials.is_empty() {
        evidence.outcome.set_denied(&Vec::from_iter(&report.denials));
    } else if let Some(why) = if has_pass { report.blind_spot } else { Some(NO_TEST_PASSES) } {
        evidence.outcome.set_failure(Some((Failure::BadReport, why.to_owned())));
    }
    evidence
}

fn setup_failure(evidence: Evidence) -> CheckEvidence {
    CheckEvidence { check: CheckEvidence::SETUP.to_owned(), evidence }
}

fn has_only_old_faults(failed: &CheckEvidence) -> bool {
    matches!(failed.evidence.outcome.failure, Some(Failure::Tests | Failure::Findings))
}

fn fixes_a_test(comparison: &Comparison, failed: &CheckEvidence) -> bool {
    let compared = comparison.commands.get(&CommandId::Gate(failed.check.clone()));
    compared.and_then(|it| it.tests.as_ref()).is_some_and(|tests| tests.totals.fixed > 0)
}
