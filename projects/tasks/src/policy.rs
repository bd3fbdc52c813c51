//! Where acceptance is decided.
//!
//! [`decide`] takes a task's whole history and one piece of news, and gives how each criterion
//! stands and the [`Decision`] that follows. It reads no store, no clock and no repository. No other
//! code lets a task pass, adds a criterion, or says who may review or waive.
//!
//! Its parts have the rules on `authors` of criteria, the `exam`, `reviews` and `waivers`.

use std::path::Path;

use whetstone_core::settings::{Check, Gate, ReportFormat};
use whetstone_core::{Actor, Code, Error, Result, text};
use whetstone_gate::{Alteration, CommandId, Compared, Comparison, List, Stalemate, TestGlob};
use whetstone_repo::{Commit, Tree};

use crate::model::contract::Criterion;
use crate::model::criterion_id::{Added, CriterionId};
use crate::model::evidence::{Evidence, Finding, Verdict};
use crate::model::history::History;
use crate::model::phase::{Decision, Phase};
use crate::model::records::{Attempt, Carried, Execution, Progress};

mod authors;
mod exam;
mod reviews;
#[cfg(test)]
mod tests;
mod waivers;

use authors::{is_volunteered, revised_question};
pub use reviews::DOES_THE_TASK;
use reviews::{add_earlier_reviews, require_independent, with_review};
use waivers::apply_waivers;
pub use waivers::{counts_as_person, require_may_waive, waiver};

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

/// Whether a few tests may reject the candidate in hand. Not if a waiver may cover them, and not if
/// someone has asked for the same contents to be judged again.
pub fn may_reject_early(history: &History) -> bool {
    let mut latest = history.attempts.iter().rev();
    let is_repeat = latest.next().zip(latest.next()).is_some_and(|(now, last)| now.is_like(last));
    history.task.waivers.is_empty() && !is_repeat
}

/// Whether a person has waived a check that a few of its tests had cut short, so that it must now run whole.
pub fn needs_whole_run(history: &History, attempt: &Attempt) -> bool {
    let standing = || history.task.waivers.iter().filter(|it| it.withdrawn_at.is_none());
    let is_waived = |item: &Evidence| standing().any(|it| it.criterion == item.criterion);
    attempt.evidence.iter().any(|item| item.is_partial() && is_waived(item))
}

/// Whether the candidate in hand will land as soon as its commands pass, as far as its records tell.
/// After an attempt that has failed, the next is too likely to fail as well.
pub fn expects_to_land(history: &History) -> bool {
    let Some((execution, attempt)) = history.in_hand() else { return false };
    let criteria = &history.current().contract.criteria;
    let has_exam = history.exam_of(attempt).is_some_and(|exam| exam.sitting().is_some());
    let is_first = history.attempts.iter().filter(|it| it.execution == execution.id).count() == 1;
    execution.lands
        && is_first
        && !attempt.scrutiny.is_draft
        && criteria.iter().all(Criterion::is_automatic)
        && (has_exam || criteria.iter().any(|it| !is_volunteered(history, it)))
        && exam::doubt(history).is_none()
        && exam::questions(history, attempt).is_empty()
        && revised_question(history).is_none()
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
