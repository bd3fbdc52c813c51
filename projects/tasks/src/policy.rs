//! Where acceptance is decided.
//!
//! [`decide`] takes a task's whole history and one piece of news, and gives how each criterion
//! stands and the [`Decision`] that follows. It reads no store, no clock and no repository. No other
//! code lets a task pass, adds a criterion, or says who may review or waive.

use std::path::Path;

use whetstone_core::settings::{Check, Gate, ReportFormat};
use whetstone_core::{Actor, Code, Error, Result, text};
use whetstone_gate::{
    Alteration, CommandId, Compared, Comparison, List, Stalemate, TestGlob, Tests,
};
use whetstone_repo::{Commit, Tree};
use whetstone_store::Timestamp;

use crate::model::contract::{Contract, Criterion};
use crate::model::criterion_id::{Added, CriterionId};
use crate::model::evidence::{Evidence, Finding, Reviewed, Verdict, Waiver};
use crate::model::history::{History, Refusal};
use crate::model::phase::{Decision, Phase};
use crate::model::records::{Attempt, Carried, Execution, Progress};

mod exam;
#[cfg(test)]
mod tests;

/// What a reviewer is asked where nothing else shows that a task is done.
const DOES_THE_TASK: &str = "Check that the change does what the task asks.";

/// What has just been learnt about the candidate in hand.
pub enum News<'a> {
    /// The gate has compared it with its base.
    Compared { comparison: &'a Comparison, gate: &'a Gate },
    /// Someone has given verdicts on criteria that no command decides.
    Reviewed { reviewer: &'a Actor, findings: &'a [Finding] },
    /// A waiver has been given or withdrawn.
    Waived,
    /// It was a draft, and its shift has no more to do to it.
    Finished,
}

/// What the policy makes of a candidate.
#[derive(Debug, PartialEq)]
pub struct Ruling {
    /// How each criterion stands.
    pub evidence: Vec<Evidence>,
    /// What that comes to.
    pub decision: Decision,
}

/// What a change that belongs to no task comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Answer {
    /// It breaks nothing.
    Pass,
    /// A person should look at it.
    Review,
    /// It is at fault.
    Fail,
    /// A check does not pass, and the base gives nothing to compare that with.
    Unjudged,
}

/// Rules on the latest candidate of a task that somebody holds.
pub fn decide(history: &History, news: News<'_>) -> Result<Ruling> {
    if let News::Reviewed { reviewer, .. } = news {
        require_independent(history, reviewer)?;
    }
    let task = &history.task;
    let in_hand = history.in_hand().filter(|_| task.state.is_held());
    let (execution, attempt) = in_hand.ok_or_else(|| task.refusal())?;
    let stays_a_draft = attempt.scrutiny.is_draft && matches!(news, News::Compared { .. });
    let mut evidence = match news {
        News::Compared { comparison, gate } => {
            let own = history.version_of(execution).contract.criteria.iter().cloned();
            let mut evidence = of_criteria(own.chain(Criterion::of_gate(gate)), comparison)?;
            if execution.is_in_shift && can_do_without_idle_checks(gate, comparison) {
                leave_out_idle_checks(&mut evidence, comparison);
            }
            evidence.extend(exam::sat(history, attempt, comparison)?);
            evidence.extend(added_criteria(Some(history), gate, comparison));
            evidence.extend(exam::questions(history, attempt));
            add_earlier_reviews(history, attempt, &mut evidence);
            evidence
        }
        News::Reviewed { reviewer, findings } => with_review(history, reviewer, findings)?,
        News::Waived | News::Finished => attempt.evidence.clone(),
    };
    apply_waivers(history, &mut evidence);
    let decision = match decision_for(&evidence) {
        Decision::Pass | Decision::Review if stays_a_draft => Decision::Draft,
        other => other,
    };
    Ok(Ruling { decision, evidence })
}

/// Rules on a change that belongs to no task, by the gate alone.
pub fn decide_change(gate: &Gate, comparison: &Comparison) -> Result<(Answer, Vec<Evidence>)> {
    let mut evidence = of_criteria(Criterion::of_gate(gate), comparison)?;
    leave_out_idle_checks(&mut evidence, comparison);
    evidence.extend(exam::result_in(comparison));
    evidence.extend(added_criteria(None, gate, comparison));
    let answer = match decision_for(&evidence) {
        Decision::Pass => Answer::Pass,
        Decision::Review | Decision::Draft => Answer::Review,
        Decision::Fail if evidence.iter().any(|item| blames(item, comparison)) => Answer::Fail,
        Decision::Fail => Answer::Unjudged,
    };
    Ok((answer, evidence))
}

/// Adds a reason for a person to look at a change that belongs to no task.
pub fn add_doubt(answer: &mut Answer, evidence: &mut Vec<Evidence>, doubt: &str) {
    if *answer == Answer::Pass {
        *answer = Answer::Review;
    }
    match evidence.iter_mut().find(|item| item.criterion == Added::Review.into()) {
        Some(item) => *item.text.get_or_insert_default() += &format!(" {doubt}"),
        None => evidence.push(Evidence {
            text: Some(doubt.to_owned()),
            ..Evidence::pending(Added::Review.into())
        }),
    }
}

/// Whether `attempt` has been judged, and nothing has failed in it.
pub fn has_passed_its_checks(attempt: &Attempt) -> bool {
    decision_for(&attempt.evidence) != Decision::Fail
}

/// Whether a criterion of the task's author fails without the change in `attempt`, and passes with it.
pub fn has_proof_in_contract(history: &History, attempt: &Attempt) -> bool {
    let is_proof = |criterion: &Criterion| {
        let item = attempt.evidence.iter().find(|item| item.criterion == criterion.name());
        item.and_then(|item| item.command.as_ref()).is_some_and(|ran| ran.proof)
    };
    history
        .current()
        .contract
        .criteria
        .iter()
        .any(|it| is_proof(it) && !is_volunteered(history, it))
}

/// Whether `item` is a command that does not pass, through the fault of the change.
pub fn blames(item: &Evidence, comparison: &Comparison) -> bool {
    let compared = comparison.commands.get(&item.criterion.command());
    item.is_unmet() && compared.is_some_and(|compared| compared.stalemate.is_none())
}

/// What `evidence` comes to. No evidence proves nothing.
pub fn decision_for(evidence: &[Evidence]) -> Decision {
    let unmet: Vec<_> = evidence.iter().filter(|item| item.is_unmet()).collect();
    if evidence.is_empty() || unmet.iter().any(|item| item.verdict != Verdict::Pending) {
        Decision::Fail
    } else if unmet.is_empty() {
        Decision::Pass
    } else {
        Decision::Review
    }
}

// Checks that show nothing.

/// The gate's checks that fail on the base as they do on the candidate, with no report to tell more.
pub fn idle_checks<'a>(gate: &'a Gate, comparison: &Comparison) -> Vec<&'a Check> {
    let is_idle = |check: &&Check| {
        compared(check, comparison).is_some_and(|it| it.stalemate == Some(Stalemate::FailsAlike))
    };
    gate.checks.iter().filter(is_idle).collect()
}

/// Whether some other check still proves something, which a linter does not.
pub fn can_do_without_idle_checks(gate: &Gate, comparison: &Comparison) -> bool {
    let mut checks = gate.checks.iter().filter(|check| !is_checker(check));
    checks.any(|check| compared(check, comparison).is_some_and(Compared::passed))
}

fn leave_out_idle_checks(evidence: &mut [Evidence], comparison: &Comparison) {
    for item in evidence {
        let stalemate =
            comparison.commands.get(&item.criterion.command()).and_then(|it| it.stalemate);
        if let Some(ran) = &mut item.command {
            ran.shows_nothing = stalemate == Some(Stalemate::FailsAlike);
        }
    }
}

/// With no task to show what was meant, a person hears of each idle check that may be a test.
fn idleness(gate: &Gate, comparison: &Comparison) -> Option<String> {
    let mut idle = idle_checks(gate, comparison);
    idle.retain(|check| !is_checker(check) || !can_do_without_idle_checks(gate, comparison));
    let ids: Vec<_> = idle.iter().map(|check| check.id.as_str().to_owned()).collect();
    naming("These checks fail on the base too, so they show nothing about the change", &ids)
}

fn is_checker(check: &Check) -> bool {
    check.report == Some(ReportFormat::Findings)
}

fn compared<'a>(check: &Check, comparison: &'a Comparison) -> Option<&'a Compared> {
    comparison.commands.get(&CommandId::of_gate(check))
}

// What is run.

/// The attempt that already answers for a candidate, so that submitting that starts nothing.
pub fn standing_attempt<'a>(
    history: &'a History,
    commit: &Commit,
    tree: Option<&Tree>,
    rerun: bool,
) -> Option<&'a Attempt> {
    let (_, latest) = history.in_hand()?;
    let is_same = latest.candidate == *commit || (tree.is_some() && latest.tree.as_ref() == tree);
    let is_final = latest.progress == Progress::Running || history.task.phase == Phase::Accepted;
    let is_wanted_again = rerun || latest.problem.is_some();
    (is_same && (is_final || !is_wanted_again)).then_some(latest)
}

/// Whether a holder wrote criteria that no reviewer will see. One of them then has to fail on the
/// base, or they prove nothing.
fn is_self_written(history: &History) -> bool {
    let task = &history.task;
    let criteria = &history.current().contract.criteria;
    criteria.iter().all(Criterion::is_automatic)
        && task.authors.last().is_some_and(|author| task.holders.contains(author))
}

/// The base of the first claim by the present holders, who could otherwise commit a change to a
/// protected path, release the task and claim it again.
pub fn earlier_base(history: &History) -> Option<Commit> {
    let live = history.live()?;
    let shares_a_holder = |other: &&Execution| {
        other.id != live.id && other.held_by.iter().any(|name| live.held_by.contains(name))
    };
    history.executions.iter().find(shares_a_holder).map(|first| first.base.clone())
}

// Merges.

/// The commands that the merge of `task` must pass besides the gate's: its own, and those of
/// `others`, which landed since its base. Theirs are named `TASK.N`, and what was waived is left out.
pub fn merge_criteria(task: Option<&History>, others: &[History]) -> Vec<Criterion> {
    let own = task.iter().flat_map(|history| &history.current().contract.criteria).cloned();
    let mut criteria: Vec<_> = own.filter(Criterion::is_automatic).collect();
    for other in others.iter().filter(|other| task.is_none_or(|it| it.task.id != other.task.id)) {
        let is_waived = |id: CriterionId| {
            other.task.waivers.iter().any(|it| {
                it.criterion == id && it.version == other.task.version && it.withdrawn_at.is_none()
            })
        };
        for (place, criterion) in other.current().contract.criteria.iter().enumerate() {
            if criterion.is_automatic() && !is_waived(criterion.name()) {
                criteria.push(Criterion {
                    id: format!("{}.{}", other.task.id, place + 1),
                    ..criterion.clone()
                });
            }
        }
    }
    criteria
}

/// How `criteria` and the gate stand on a merge. It may land if none of them is unmet.
pub fn decide_merge(
    task: Option<&History>,
    criteria: Vec<Criterion>,
    gate: &Gate,
    comparison: &Comparison,
) -> Result<Vec<Evidence>> {
    let in_hand = task.and_then(History::in_hand);
    let own = task.map_or(&[][..], |history| &history.current().contract.criteria);
    let is_own = |id: &CriterionId| {
        matches!(id, CriterionId::Gate(_)) || own.iter().any(|it| it.name() == *id)
    };
    let mut evidence =
        of_criteria(criteria.into_iter().chain(Criterion::of_gate(gate)), comparison)?;
    // What a later task has rightly undone on the branch is not this one's to mend.
    let fails_on_branch = |id: &CriterionId| {
        comparison.commands[&id.command()].on_base == Some(whetstone_gate::Verdict::Fail)
    };
    evidence.retain(|item| {
        is_own(&item.criterion) || !item.is_unmet() || !fails_on_branch(&item.criterion)
    });
    // What a shift has accepted without a check also lands without it.
    let is_of_shift = in_hand.is_none_or(|(execution, _)| execution.is_in_shift);
    if is_of_shift && can_do_without_idle_checks(gate, comparison) {
        leave_out_idle_checks(&mut evidence, comparison);
    }
    if let Some(history) = task {
        apply_waivers(history, &mut evidence);
    }

    // A test may go only if the candidate was judged to remove it.
    let judged =
        in_hand.iter().flat_map(|(_, attempt)| &attempt.evidence).flat_map(|item| &item.command);
    let allowed: Vec<_> =
        judged.flat_map(|ran| &ran.tests).flat_map(|tests| &tests.lists.removed).collect();
    let lost = comparison
        .listed(List::Removed)
        .filter(|name| task.is_some() && allowed.iter().all(|it| it.name != *name));
    if let Some(text) = naming(
        "These tests exist on both sides of the merge, but are missing after it",
        &lost.map(String::from).collect::<Vec<_>>(),
    ) {
        evidence.push(Evidence {
            verdict: Verdict::Fail,
            text: Some(text),
            ..Evidence::pending(Added::Tests.into())
        });
    }
    Ok(evidence)
}

// Criteria.

/// The criteria come from the store. A comparison, which a worker may have sent, only answers them.
fn of_criteria(
    criteria: impl Iterator<Item = Criterion>,
    comparison: &Comparison,
) -> Result<Vec<Evidence>> {
    let answer = |criterion: Criterion| {
        let id = criterion.name();
        let Some(asked) = criterion.asked() else { return Ok(Evidence::pending(id)) };
        let compared = comparison.commands.get(&id.command()).ok_or_else(|| {
            let message = format!("the worker sent no result for {id}. Submit again.");
            Error::new(Code::EvidenceMissing, message)
        })?;
        Ok(Evidence::of_command(id, &asked, compared, comparison.timing))
    };
    criteria.map(answer).collect()
}

fn added_criteria(
    history: Option<&History>,
    gate: &Gate,
    comparison: &Comparison,
) -> Vec<Evidence> {
    let meant = history.map_or(&[][..], |history| &history.current().contract.changes_tests);
    let (expected, unexpected) = lost_tests(meant, comparison);
    let mut doubts =
        Vec::from_iter(history.and_then(|history| lack_of_proof(history, gate, comparison)));
    doubts.extend(naming(
        "Existing tests, or the settings that run them, were edited. Check that they are no weaker",
        &edited_tests(comparison),
    ));
    doubts.extend(naming("No check covers these changed files", &comparison.uncovered));
    doubts.extend(naming("It removes or breaks these tests, as the task allows", &expected));
    if comparison.commands.values().any(is_without_base) {
        let doubt = "The tests could not be run before the change, so check that it removes none.";
        doubts.push(doubt.to_owned());
    }
    doubts.extend(idleness(gate, comparison).filter(|_| history.is_none()));
    if history.is_some() && !doubts.is_empty() {
        doubts.insert(0, DOES_THE_TASK.to_owned());
    }
    let questions = [
        (Added::Review, (!doubts.is_empty()).then(|| doubts.join(" ") + &edited_lines(comparison))),
        (Added::Protected, protected_question(history, comparison)),
        (
            Added::Tests,
            naming(
                "This change removes or breaks existing tests. Check that this is intended",
                &unexpected,
            ),
        ),
        (Added::Revised, history.and_then(revised_question)),
        (Added::Carried, history.and_then(carried_question)),
    ];
    let ask = |(added, question): (Added, Option<String>)| {
        Some(Evidence { text: Some(question?), ..Evidence::pending(added.into()) })
    };
    questions.into_iter().filter_map(ask).collect()
}

/// Each test that was edited, or its file where the edit is outside any test.
fn edited_tests(comparison: &Comparison) -> Vec<String> {
    let told = &comparison.alterations;
    let untold =
        comparison.altered_tests.iter().filter(|path| told.iter().all(|it| it.path != **path));
    let mut names: Vec<_> = told.iter().map(place_of).chain(untold.cloned()).collect();
    names.dedup();
    names
}

fn edited_lines(comparison: &Comparison) -> String {
    let shown = comparison.alterations.iter().filter(|it| !it.lines.is_empty()).take(5);
    shown.map(|it| format!("\n{}:\n  {}", place_of(it), it.lines.replace('\n', "\n  "))).collect()
}

fn place_of(Alteration { path, test, .. }: &Alteration) -> String {
    test.as_ref().map_or(path.clone(), |test| format!("{test} in {path}"))
}

fn lack_of_proof(history: &History, gate: &Gate, comparison: &Comparison) -> Option<String> {
    if exam::is_proof(history, comparison) {
        return exam::doubt(history);
    }
    let criteria = &history.current().contract.criteria;
    let proves = |criterion: &Criterion| {
        comparison.commands.get(&criterion.name().command()).is_some_and(|it| it.proves)
    };
    let doubt = if criteria.is_empty() {
        "The task has no criteria of its own."
    } else if criteria
        .iter()
        .any(|criterion| proves(criterion) && !is_volunteered(history, criterion))
    {
        return None;
    } else if criteria.iter().all(|criterion| is_volunteered(history, criterion)) {
        "Its only criteria were added by an agent, not by the task's author."
    } else if is_self_written(history) {
        "The agent that did the work wrote the criteria, and none of them fails without the change."
    } else if gate.require_proof {
        "No check shows that: none fails before the change and passes after it with the existing tests."
    } else {
        return None;
    };
    Some(doubt.to_owned())
}

/// The base's tests that were removed or now fail: those that the globs `meant` name, and the rest.
fn lost_tests(meant: &[String], comparison: &Comparison) -> (Vec<String>, Vec<String>) {
    let globs: Vec<_> = meant.iter().map(|glob| TestGlob::new(glob)).collect();
    let (mut expected, mut unexpected) = (Vec::new(), Vec::new());
    let commands = comparison.commands.iter().filter(|(id, _)| **id != exam::command());
    for tests in commands.flat_map(|(_, compared)| &compared.tests) {
        for list in [List::Removed, List::Changed] {
            for test in &tests.lists[list] {
                let is_meant = globs.iter().any(|glob| glob.matches(&test.name));
                if is_meant { &mut expected } else { &mut unexpected }.push(test.name.clone());
            }
            if !tests.is_whole(list) {
                unexpected.push("more than are listed".to_owned());
            }
        }
    }
    // One test can be lost to several commands.
    for names in [&mut expected, &mut unexpected] {
        names.sort();
        names.dedup();
    }
    (expected, unexpected)
}

fn is_without_base(compared: &Compared) -> bool {
    let has_base = matches!(
        compared.on_base,
        Some(whetstone_gate::Verdict::Pass | whetstone_gate::Verdict::Fail)
    );
    compared.passed() && compared.tests.is_some() && !has_base
}

fn protected_question(history: Option<&History>, comparison: &Comparison) -> Option<String> {
    let mut paths = comparison.protected.clone();
    if history.and_then(History::live).is_some_and(|execution| execution.is_in_shift) {
        let changed = comparison.changes.iter().map(|change| &change.path);
        let guarded = changed.filter(|path| steers_agents(path) || steers_ci(path));
        let guarded = guarded.map(|path| path.display().to_string());
        paths.extend(guarded.filter(|path| !comparison.protected.contains(path)));
        if comparison.changed_files > comparison.changes.len() {
            paths.push("perhaps others, since it changes more files than are listed".to_owned());
        }
    }
    let paths = text::clip(&paths.join(", "), 500);
    (!paths.is_empty())
        .then(|| format!("Protected files were changed. Check that this weakens no check: {paths}"))
}

/// Whether a host reads `path` as instructions or settings. In a shift such a path is protected, or
/// one task could tell the reviewer of the next what to say.
pub fn steers_agents(path: &Path) -> bool {
    const NAMES: [&str; 10] = [
        "AGENTS.md",
        "AGENTS.override.md",
        "CLAUDE.md",
        "CLAUDE.local.md",
        ".agents",
        ".claude",
        ".codex",
        ".cursor",
        ".cursorrules",
        ".mcp.json",
    ];
    // The usual file system of macOS ignores case.
    path.iter().any(|part| NAMES.iter().any(|name| part.eq_ignore_ascii_case(name)))
}

/// Whether `path` tells a forge's CI what to run. In a shift such a path is protected, since pushing
/// it runs it with the repository's secrets.
pub fn steers_ci(path: &Path) -> bool {
    const PLACES: &str = ".github/workflows .github/actions .gitea/workflows .gitea/actions \
        .forgejo/workflows .forgejo/actions .buildkite .circleci .cirrus.yml .drone.yml .gitlab-ci.yml \
        .travis.yml .woodpecker .woodpecker.yml .woodpecker.yaml appveyor.yml azure-pipelines.yml \
        Jenkinsfile";
    // A link in place of `.github` would do as well as a file in it.
    PLACES.split(' ').any(|place| path.starts_with(place) || Path::new(place).starts_with(path))
}

/// A sentence that ends with `names`, unless there are none.
fn naming(beginning: &str, names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| format!("{beginning}: {}.", text::clip(&names.join(", "), 500)))
}

fn carried_question(history: &History) -> Option<String> {
    let describe = |Carried { task, refusal, .. }: &Carried| match refusal {
        Some(reason) => format!("{task}, which a reviewer refused ({reason})"),
        None => task.to_string(),
    };
    let carried: Vec<_> = history.in_hand()?.1.carries.iter().map(describe).collect();
    naming(
        "This change contains work from other tasks that was never accepted. Check that it belongs here",
        &carried,
    )
}

// Who wrote the criteria.

fn revised_question(history: &History) -> Option<String> {
    let reviser = weakeners(history).into_iter().next()?;
    Some(format!(
        "The agent {reviser} edited this task's criteria. Check that it did not make them easier."
    ))
}

/// The agents who have taken away criteria that are still gone: someone else's, or as a holder, their own.
/// A person who changes the criteria afterwards has seen them, and settles that.
fn weakeners(history: &History) -> Vec<&str> {
    let task = &history.task;
    let has_held = |name: &str| task.holders.iter().any(|holder| holder == name);
    // The oldest records have only the names of revisers, and not what each one changed.
    let unrecorded = task.authors.len().saturating_sub(task.writers.len());
    let mut names: Vec<_> = task
        .authors
        .iter()
        .take(unrecorded)
        .skip(1)
        .map(String::as_str)
        .filter(|it| has_held(it))
        .collect();
    let current = &history.current().contract;
    for writer in task.writers.iter().filter(|writer| writer.version > 1) {
        let name = writer.actor.name.as_str();
        if writer.actor.is_person() && !has_held(name) {
            names.clear();
            continue;
        }
        let [old, new] =
            [2, 1].map(|back| &history.versions[writer.version as usize - back].contract);
        let is_lost = |criterion: &&Criterion| {
            !has_criterion(new, criterion) && !has_criterion(current, criterion)
        };
        let is_anothers =
            |criterion: &Criterion| author_of(history, criterion).is_none_or(|it| it.name != name);
        let drops_criterion =
            old.criteria.iter().filter(is_lost).any(|it| has_held(name) || is_anothers(it));
        let frees_tests = new
            .changes_tests
            .iter()
            .any(|glob| !old.changes_tests.contains(glob) && current.changes_tests.contains(glob));
        if drops_criterion
            || (frees_tests && (has_held(name) || task.authors.first().is_none_or(|it| it != name)))
        {
            names.push(name);
        }
    }
    names
}

/// Whether `contract` asks at least what `wanted` does.
fn has_criterion(contract: &Contract, wanted: &Criterion) -> bool {
    contract.criteria.iter().any(|it| {
        (&it.run, it.report) == (&wanted.run, wanted.report)
            && (it.is_automatic() || it.text == wanted.text)
            && it.is_automatic() == wanted.is_automatic()
            && (wanted.must_match.is_none() || it.must_match == wanted.must_match)
            && wanted.tests.iter().all(|glob| it.tests.contains(glob))
    })
}

/// Who first wrote `criterion`, if that is on record.
fn author_of<'a>(history: &'a History, criterion: &Criterion) -> Option<&'a Actor> {
    let first = history.versions.iter().find(|it| has_criterion(&it.contract, criterion))?;
    history.task.writers.iter().find(|it| it.version == first.contract.version).map(|it| &it.actor)
}

/// Whether an agent added `criterion` to someone else's task. It then binds, but proves nothing, or
/// any agent could spare a task its review.
fn is_volunteered(history: &History, criterion: &Criterion) -> bool {
    let creator = history.task.authors.first();
    author_of(history, criterion)
        .is_some_and(|author| !author.is_person() && Some(&author.name) != creator)
}

// Reviews.

/// Everyone who has held a task is an author of it.
fn require_independent(history: &History, reviewer: &Actor) -> Result<()> {
    if !history.task.holders.contains(&reviewer.name) {
        return Ok(());
    }
    let message = format!(
        "{} has worked on this task, and so cannot review it. Ask another agent, or have a person run `whetstone tasks review {}`.",
        reviewer.name, history.task.id
    );
    Err(Error::new(Code::NotIndependent, message))
}

fn with_review(history: &History, reviewer: &Actor, findings: &[Finding]) -> Result<Vec<Evidence>> {
    let task = &history.task;
    let (execution, attempt) = history.in_hand().ok_or_else(|| task.refusal())?;
    let overrules = reviewer.is_person() && attempt.evidence.iter().any(Evidence::is_refused);
    if task.phase != Phase::Review && !overrules {
        return Err(task.refusal());
    }
    let mut evidence = attempt.evidence.clone();
    for finding in findings {
        let criterion = &finding.criterion;
        let Some(item) = evidence.iter_mut().find(|item| item.criterion == *criterion) else {
            return Err(unknown(criterion, attempt.evidence.iter().map(|item| &item.criterion)));
        };
        if item.command.is_some() {
            return Err(Error::invalid_arguments(format!(
                "verdicts: {criterion} is decided by its command, and a review cannot overrule that."
            )));
        }
        let verdict = Verdict::from(finding.verdict);
        if verdict == Verdict::Pass && !may_pass(history, execution, attempt, reviewer, item) {
            let message = format!(
                "only a person can pass {criterion} here, with `whetstone tasks review {}`.",
                task.id
            );
            return Err(Error::new(Code::NotIndependent, message));
        }
        if item.is_refused() {
            item.overruled = item.review.take();
        }
        item.verdict = verdict;
        item.review = Some(Reviewed {
            reviewer: reviewer.name.clone(),
            independence: reviewer.kind,
            evidence: finding.evidence.clone(),
        });
    }
    Ok(evidence)
}

/// Any reviewer may fail a criterion. An agent may not pass one in which it has a stake, or that
/// another reviewer has failed.
fn may_pass(
    history: &History,
    execution: &Execution,
    attempt: &Attempt,
    reviewer: &Actor,
    item: &Evidence,
) -> bool {
    let name = &reviewer.name;
    let is_barred = match item.criterion {
        CriterionId::Added(Added::Revised) => weakeners(history).contains(&name.as_str()),
        CriterionId::Added(Added::Carried) => {
            attempt.carries.iter().any(|it| it.refusal.is_some() || it.holders.contains(name))
        }
        _ => false,
    };
    let waits_for_person = execution.is_in_shift && item.needs_person();
    reviewer.is_person() || !(is_barred || waits_for_person || item.is_refused())
}

/// A review belongs to a tree, so the same tree gets the verdicts that it had. After a refusal,
/// any other tree needs a reviewer, who is shown that refusal.
fn add_earlier_reviews(history: &History, attempt: &Attempt, evidence: &mut Vec<Evidence>) {
    let version_of = |attempt: &Attempt| {
        history.executions.iter().find(|it| it.id == attempt.execution).map(|it| it.version)
    };
    let mut seen = Vec::new();
    for earlier in history
        .attempts
        .iter()
        .rev()
        .filter(|it| it.number != attempt.number && it.is_like(attempt))
    {
        let is_same_question =
            version_of(earlier) == version_of(attempt) && earlier.base == attempt.base;
        for old in earlier.evidence.iter().filter(|item| item.review.is_some()) {
            if seen.contains(&&old.criterion) {
                continue;
            }
            seen.push(&old.criterion);
            let is_it =
                |item: &&mut Evidence| item.criterion == old.criterion && item.command.is_none();
            match evidence.iter_mut().find(is_it) {
                Some(item) if old.is_refused() || (is_same_question && !item.is_refused()) => {
                    *item = Evidence { text: item.text.take(), waiver: None, ..old.clone() };
                }
                // Its criterion has been revised away, and the refusal has not.
                None if old.is_refused() => {
                    let criterion = CriterionId::from(Added::Review);
                    evidence.retain(|item| item.criterion != criterion);
                    evidence.push(Evidence { criterion, waiver: None, ..old.clone() });
                }
                _ => {}
            }
        }
    }

    // What the other added criteria were about can be seen to be gone. A reviewer's own objection cannot.
    let refusals = history.refusals();
    let Some(last) = refusals.last() else { return };
    let is_open = |refusal: &Refusal| !refusal.criterion.needs_person();
    let is_for_reviewer = |item: &Evidence| item.command.is_none() && !item.needs_person();
    if refusals.iter().any(is_open) && !evidence.iter().any(is_for_reviewer) {
        let text = Some(DOES_THE_TASK.to_owned());
        evidence.push(Evidence { text, ..Evidence::pending(Added::Review.into()) });
    }
    let mut reminder = format!(
        "{} refused {} in an earlier attempt: {}",
        last.reviewer,
        last.criterion,
        text::clip(&last.evidence, 300),
    );
    // On another base, that diff would hold other tasks' work. A shift shows its reviewer the right one.
    let has_same_base =
        history.attempts.iter().any(|it| it.number == last.attempt && it.base == attempt.base);
    if has_same_base && history.live().is_some_and(|it| !it.is_in_shift) {
        let (old, new) = (last.candidate.short(), attempt.candidate.short());
        reminder += &format!(" To see what has changed since then, run `git diff {old} {new}`.");
    }
    for item in evidence.iter_mut().filter(|item| item.verdict == Verdict::Pending) {
        item.text =
            Some(item.text.iter().chain([&reminder]).cloned().collect::<Vec<_>>().join(" "));
    }
}

// Waivers.

/// The waiver that `actor` asks for, if they may give it. It covers what they can have seen in the
/// latest attempt: the tests that failed there, or for any other criterion, that very candidate.
pub fn waiver(
    history: &History,
    gate: &Gate,
    actor: &Actor,
    criterion: &CriterionId,
    reason: &str,
    at: Timestamp,
) -> Result<Waiver> {
    require_may_waive(history, actor)?;
    let task = &history.task;
    let latest = history.latest().filter(|(execution, _)| execution.version == task.version);
    let seen: Vec<_> =
        latest.iter().flat_map(|(_, it)| it.evidence.iter().chain(&it.merge_evidence)).collect();
    let own = history.current().contract.criteria.iter().cloned();
    let mut known: Vec<_> = own.chain(Criterion::of_gate(gate)).map(|it| it.name()).collect();
    known.extend(seen.iter().map(|item| item.criterion.clone()));
    if !known.contains(criterion) {
        return Err(unknown(criterion, known.iter()));
    }
    let unmet =
        seen.iter().find(|item| item.criterion == *criterion && item.verdict != Verdict::Pass);
    let Some((item, (_, attempt))) = unmet.zip(latest) else {
        let message = format!(
            "a waiver covers only a failure that you have seen, and {criterion} did not fail in the latest attempt at {}.",
            task.id
        );
        return Err(Error::new(Code::InvalidState, message));
    };
    let failed_tests = item.command.as_ref().filter(|ran| ran.names_failures());
    let tests = failed_tests.map(|ran| ran.failing_tests().map(|it| it.name.clone()).collect());
    Ok(Waiver {
        criterion: criterion.clone(),
        version: task.version,
        candidate: tests.is_none().then(|| attempt.candidate.clone()),
        tests,
        reason: reason.to_owned(),
        by: actor.name.clone(),
        at,
        withdrawn_at: None,
    })
}

/// Only a person gives or withdraws a waiver, and only until the task is accepted. A name of one's
/// own choosing counts as a person's, unless it has held the task.
pub fn require_may_waive(history: &History, actor: &Actor) -> Result<()> {
    let task = &history.task;
    if !actor.is_person() && (actor.is_agent() || task.holders.contains(&actor.name)) {
        let message = "only a person can waive a criterion. Ask one to run this command in their own terminal.";
        return Err(Error::new(Code::NotIndependent, message));
    }
    if task.state.awaits_work() || task.state.is_held() { Ok(()) } else { Err(task.refusal()) }
}

/// Gives each criterion that has not passed the latest waiver that covers it, if there is one.
fn apply_waivers(history: &History, evidence: &mut [Evidence]) {
    for item in evidence.iter_mut().filter(|item| item.verdict != Verdict::Pass) {
        item.waiver = history.task.waivers.iter().rfind(|it| covers(it, item, history)).cloned();
    }
}

fn covers(waiver: &Waiver, item: &Evidence, history: &History) -> bool {
    let Some((execution, attempt)) = history.in_hand() else { return false };
    let is_what_was_seen = match (&waiver.tests, &waiver.candidate) {
        (Some(tests), _) => fails_only(tests, item),
        (None, Some(seen)) => {
            history.attempts.iter().any(|it| it.candidate == *seen && it.is_like(attempt))
        }
        // The oldest waivers name neither. They hold where they have been applied already.
        (None, None) => attempt.evidence.iter().any(|it| it.waiver.as_ref() == Some(waiver)),
    };
    is_what_was_seen
        && waiver.withdrawn_at.is_none()
        && waiver.version == execution.version
        && waiver.criterion == item.criterion
}

fn fails_only(waived: &[String], item: &Evidence) -> bool {
    let Some(ran) = item.command.as_ref().filter(|ran| ran.names_failures()) else { return false };
    let is_whole =
        |tests: &Tests| tests.is_whole(List::Broken) && tests.is_whole(List::PreExisting);
    ran.tests.as_ref().is_some_and(is_whole)
        && ran.failing_tests().all(|test| waived.contains(&test.name))
}

fn unknown<'a>(criterion: &CriterionId, known: impl Iterator<Item = &'a CriterionId>) -> Error {
    let known: Vec<_> = known.map(CriterionId::to_string).collect();
    let criterion = text::clip(&criterion.to_string(), 100);
    let nearest = text::nearest(&criterion, known.iter().map(String::as_str));
    Error::new(Code::NotFound, format!("the task has no criterion {criterion:?}. {nearest}"))
}
