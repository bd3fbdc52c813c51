//! Where acceptance is decided.
//!
//! [`decide`] takes a task's whole history and one piece of news, and gives how each criterion
//! stands and the state that follows. It reads no store, no clock and no repository. No other code
//! makes a task `accepted`, adds a criterion, or says who may review or waive.

use whetstone_core::settings::Gate;
use whetstone_core::{Actor, ActorKind, Code, Error, Result, text};
use whetstone_gate::{Compared, Comparison, List, TestGlob, Tests};
use whetstone_repo::{Commit, Tree};
use whetstone_store::Timestamp;

use crate::State;
use crate::contract::Criterion;
use crate::evidence::{Evidence, Finding, Reviewed, Verdict, Waiver};
use crate::history::History;
use crate::records::{Attempt, Execution, Progress};

#[cfg(test)]
mod tests;

use strum::{EnumString, IntoStaticStr};

/// What has just been learnt about the candidate in hand.
pub enum News<'a> {
    /// The gate has compared it with its base.
    Compared { comparison: &'a Comparison, gate: &'a Gate },
    /// Someone has given verdicts on criteria that no command decides.
    Reviewed { reviewer: &'a Actor, findings: &'a [Finding] },
    /// A waiver has been added to the history.
    Waived,
}

/// What the policy makes of a candidate.
#[derive(Debug, PartialEq)]
pub struct Ruling {
    /// How each criterion stands.
    pub evidence: Vec<Evidence>,
    /// `accepted`, `review`, or `claimed` if the holder has more to do.
    pub state: State,
}

/// A criterion for a reviewer, which Whetstone adds where commands alone would prove too little.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Added {
    /// Nothing shows that the change does what was asked.
    Review,
    /// It changes protected paths.
    Protected,
    /// It removes tests, or the base's tests fail on it.
    Tests,
    /// Its criteria were changed by someone with a stake in them.
    Revised,
}

/// Rules on the latest candidate of a task that somebody holds.
pub fn decide(history: &History, news: News<'_>) -> Result<Ruling> {
    if let News::Reviewed { reviewer, .. } = news {
        require_independent(history, reviewer)?;
    }
    let task = &history.task;
    let in_hand = history.in_hand().filter(|_| task.state.is_held());
    let (execution, attempt) = in_hand.ok_or_else(|| task.refusal())?;
    let mut evidence = match news {
        News::Compared { comparison, gate } => {
            let own = history.version_of(execution).contract.criteria.iter().cloned();
            let mut evidence = of_criteria(own.chain(Criterion::of_gate(gate)), comparison)?;
            evidence.extend(added_criteria(Some(history), gate, comparison));
            evidence
        }
        News::Reviewed { .. } if task.state != State::Review => return Err(task.refusal()),
        News::Reviewed { reviewer, findings } => with_review(attempt, reviewer, findings)?,
        News::Waived => attempt.evidence.clone(),
    };
    for item in evidence.iter_mut().filter(|item| item.is_unmet()) {
        let mut waivers = task.waivers.iter().rev();
        item.waiver = waivers.find(|waiver| covers(waiver, item, execution, attempt)).cloned();
    }
    Ok(Ruling { state: state_for(&evidence), evidence })
}

/// Rules on a change that belongs to no task, by the gate alone.
pub fn decide_change(gate: &Gate, comparison: &Comparison) -> Result<Ruling> {
    let mut evidence = of_criteria(Criterion::of_gate(gate), comparison)?;
    evidence.extend(added_criteria(None, gate, comparison));
    Ok(Ruling { state: state_for(&evidence), evidence })
}

/// What `evidence` comes to. No evidence proves nothing.
pub fn state_for(evidence: &[Evidence]) -> State {
    let unmet: Vec<_> = evidence.iter().filter(|item| item.is_unmet()).collect();
    if evidence.is_empty() || unmet.iter().any(|item| item.verdict != Verdict::Pending) {
        State::Claimed
    } else if unmet.is_empty() {
        State::Accepted
    } else {
        State::Review
    }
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
    let is_final = latest.progress == Progress::Running || history.task.state == State::Accepted;
    let is_wanted_again = rerun || latest.problem.is_some();
    (is_same && (is_final || !is_wanted_again)).then_some(latest)
}

/// Whether a holder wrote criteria that no reviewer will see. One of them then has to fail on the
/// base, or they prove nothing.
pub fn is_self_written(history: &History) -> bool {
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

// Criteria.

/// The criteria come from the store. A comparison, which a worker may have sent, only answers them.
fn of_criteria(
    criteria: impl Iterator<Item = Criterion>,
    comparison: &Comparison,
) -> Result<Vec<Evidence>> {
    let answer = |criterion: Criterion| {
        let id = &criterion.id;
        let Some(asked) = criterion.asked() else { return Ok(Evidence::pending(id)) };
        // A worker that has ignored a report has only seen an exit code.
        let is_whole =
            |it: &&Compared| criterion.report.is_none() || it.tests.is_some() || !it.passed();
        let compared = comparison.commands.get(id).filter(is_whole).ok_or_else(|| {
            let message = format!("the worker gave no evidence for {id}. Submit again.");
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
        "It changes existing tests, or how they are run",
        &comparison.altered_tests,
    ));
    doubts.extend(naming("As the task allows, it removes or breaks the base's tests", &expected));
    if comparison.commands.values().any(is_without_base) {
        doubts.push(
            "The base's tests could not be run, so a removed one would go unseen.".to_owned(),
        );
    }
    let purpose = if history.is_some() {
        "The change does what the task asks."
    } else {
        "The change weakens no test."
    };
    let questions = [
        (Added::Review, (!doubts.is_empty()).then(|| format!("{purpose} {}", doubts.join(" ")))),
        (Added::Protected, protected_question(comparison)),
        (
            Added::Tests,
            naming("It is right that these tests of the base no longer run or pass", &unexpected),
        ),
        (Added::Revised, history.and_then(revised_question)),
    ];
    let ask = |(added, question): (Added, Option<String>)| {
        Some(Evidence { text: Some(question?), ..Evidence::pending(added.into()) })
    };
    questions.into_iter().filter_map(ask).collect()
}

fn lack_of_proof(history: &History, gate: &Gate, comparison: &Comparison) -> Option<String> {
    let criteria = &history.current().contract.criteria;
    let proves = |criterion: &Criterion| {
        comparison.commands.get(&criterion.id).is_some_and(|compared| {
            // With no tests to swap, this is all that proof is, and all that a worker of 0.1 reports.
            let fails_on_base = compared.on_base == Some(whetstone_gate::Verdict::Fail);
            compared.proves || (gate.tests.is_empty() && criterion.run.is_some() && fails_on_base)
        })
    };
    let doubt = if criteria.is_empty() {
        "The task has no criteria of its own."
    } else if criteria.iter().any(proves) {
        return None;
    } else if is_self_written(history) {
        "Its holder wrote its criteria, and none of them fails on the base."
    } else if gate.require_proof {
        "Nothing proves it: no criterion fails on the base and then passes with the base's tests."
    } else {
        return None;
    };
    Some(doubt.to_owned())
}

/// The base's tests that were removed or now fail: those that the globs `meant` name, and the rest.
fn lost_tests(meant: &[String], comparison: &Comparison) -> (Vec<String>, Vec<String>) {
    let globs: Vec<_> = meant.iter().map(|glob| TestGlob::new(glob)).collect();
    let (mut expected, mut unexpected) = (Vec::new(), Vec::new());
    for tests in comparison.commands.values().flat_map(|compared| &compared.tests) {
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
    (expected, unexpected)
}

fn is_without_base(compared: &Compared) -> bool {
    let has_base = matches!(
        compared.on_base,
        Some(whetstone_gate::Verdict::Pass | whetstone_gate::Verdict::Fail)
    );
    compared.passed() && compared.tests.is_some() && !has_base
}

fn protected_question(comparison: &Comparison) -> Option<String> {
    let paths = text::clip(&comparison.protected.join(", "), 500);
    (!paths.is_empty()).then(|| format!("The changes to protected paths weaken no check: {paths}"))
}

/// A sentence that ends with `names`, unless there are none.
fn naming(beginning: &str, names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| format!("{beginning}: {}.", text::clip(&names.join(", "), 500)))
}

fn revised_question(history: &History) -> Option<String> {
    let task = &history.task;
    let reviser = task.authors.iter().skip(1).find(|author| task.holders.contains(author))?;
    Some(format!(
        "The criteria ask no less than those of earlier versions. {reviser}, who has held the \
         task, changed them."
    ))
}

// Reviews.

fn require_independent(history: &History, reviewer: &Actor) -> Result<()> {
    if history.live().is_none_or(|live| !live.held_by.contains(&reviewer.name)) {
        return Ok(());
    }
    let message = format!(
        "{} has held or submitted this execution. Ask a sub-agent, another agent, or a person \
         with `whetstone tasks review {}`.",
        reviewer.name, history.task.id
    );
    Err(Error::new(Code::NotIndependent, message))
}

fn with_review(attempt: &Attempt, reviewer: &Actor, findings: &[Finding]) -> Result<Vec<Evidence>> {
    let mut evidence = attempt.evidence.clone();
    for finding in findings {
        let criterion = &finding.criterion;
        let Some(item) = evidence.iter_mut().find(|item| item.criterion == *criterion) else {
            return Err(unknown(criterion, attempt.evidence.iter().map(|item| &*item.criterion)));
        };
        if item.command.is_some() {
            return Err(Error::invalid_arguments(format!(
                "verdicts: {criterion:?} is decided by its command, which no review overrules."
            )));
        }
        item.verdict = finding.verdict.into();
        item.review = Some(Reviewed {
            reviewer: reviewer.name.clone(),
            independence: reviewer.kind,
            evidence: finding.evidence.clone(),
        });
    }
    Ok(evidence)
}

// Waivers.

/// The waiver that `actor` asks for, if they may give it. It holds for this version of the task,
/// and for a criterion that Whetstone added, only for the candidate in hand.
pub fn waiver(
    history: &History,
    gate: &Gate,
    actor: &Actor,
    criterion: &str,
    reason: &str,
    at: Timestamp,
) -> Result<Waiver> {
    let task = &history.task;
    if !is_person(history, actor) {
        let message = "only a person can waive a criterion, from a terminal of their own.";
        return Err(Error::new(Code::NotIndependent, message));
    }
    if task.state != State::Open && !task.state.is_held() {
        return Err(task.refusal());
    }
    let attempt = history.in_hand().map(|(_, attempt)| attempt);
    let own = history.current().contract.criteria.iter().cloned();
    let mut known: Vec<_> = own.chain(Criterion::of_gate(gate)).map(|it| it.id).collect();
    known.extend(attempt.iter().flat_map(|it| &it.evidence).map(|item| item.criterion.clone()));
    if !known.iter().any(|known| known == criterion) {
        return Err(unknown(criterion, known.iter().map(String::as_str)));
    }
    let tests = waived_tests(history, gate, criterion)?;
    let is_added = criterion.parse::<Added>().is_ok();
    Ok(Waiver {
        criterion: criterion.to_owned(),
        version: task.version,
        candidate: attempt.filter(|_| is_added).map(|attempt| attempt.candidate.clone()),
        tests,
        reason: reason.to_owned(),
        by: actor.name.clone(),
        at,
    })
}

fn covers(waiver: &Waiver, item: &Evidence, execution: &Execution, attempt: &Attempt) -> bool {
    waiver.version == execution.version
        && waiver.criterion == item.criterion
        && waiver.candidate.as_ref().is_none_or(|only| *only == attempt.candidate)
        && waiver.tests.as_ref().is_none_or(|tests| fails_only(tests, item))
}

/// For a criterion with a report, the tests that failed in the task's latest attempt.
fn waived_tests(history: &History, gate: &Gate, criterion: &str) -> Result<Option<Vec<String>>> {
    let own = history.current().contract.criteria.iter().cloned();
    let has_tests =
        |it: Criterion| it.id == criterion && (it.report.is_some() || !it.tests.is_empty());
    if !own.chain(Criterion::of_gate(gate)).any(has_tests) {
        return Ok(None);
    }
    let mut evidence = history.attempts.iter().rev().flat_map(|attempt| &attempt.evidence);
    let ran =
        evidence.find(|item| item.criterion == criterion).and_then(|item| item.command.as_ref());
    let ran = ran.filter(|ran| ran.names_failures()).ok_or_else(|| {
        Error::new(
            Code::InvalidState,
            format!(
                "a waiver of {criterion} covers the tests that have failed, and its last run names \
                 none. Submit a candidate first, or mend the check."
            ),
        )
    })?;
    Ok(Some(ran.failing_tests().map(|test| test.name.clone()).collect()))
}

fn fails_only(waived: &[String], item: &Evidence) -> bool {
    let Some(ran) = item.command.as_ref().filter(|ran| ran.names_failures()) else { return false };
    let is_whole =
        |tests: &Tests| tests.is_whole(List::Broken) && tests.is_whole(List::PreExisting);
    ran.tests.as_ref().is_some_and(is_whole)
        && ran.failing_tests().all(|test| waived.contains(&test.name))
}

fn is_person(history: &History, actor: &Actor) -> bool {
    match actor.kind {
        ActorKind::Person => true,
        ActorKind::Name => !history.task.holders.contains(&actor.name),
        ActorKind::Thread | ActorKind::Process | ActorKind::Token => false,
    }
}

fn unknown<'a>(criterion: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let nearest = text::nearest(criterion, known);
    let criterion = text::clip(criterion, 100);
    Error::new(Code::NotFound, format!("the task has no criterion {criterion:?}. {nearest}"))
}
