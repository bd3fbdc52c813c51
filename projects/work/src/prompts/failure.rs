//! Why an attempt failed, for the agent that is to mend it.

use std::fmt::Write;

use whetstone_core::text;
use whetstone_gate::exam::Sitting;
use whetstone_gate::{List, Test};
use whetstone_tasks::evidence::{Added, Evidence, Ran, Verdict};
use whetstone_tasks::exam::Exam;
use whetstone_tasks::history::History;
use whetstone_tasks::markdown::fenced;
use whetstone_tasks::records::{Attempt, Problem};

/// How many causes of failure of one command are shown, and how many tests are named for each.
const CAUSES: usize = 10;
const NAMES: usize = 5;

/// The most that is said about one failed attempt, and the most of one test's source.
const FAILURE_BYTES: usize = 16_000;
const SOURCE_BYTES: usize = 2_500;

const APPEAL: &str = "Someone who has not seen your change wrote them from the task alone. They are \
    not in this directory, and will be added to your change. Make the code do what the task asks, with \
    no special case for a test. If a test asks for something that the task does not, mend the rest, \
    and end your reply with a line `DISPUTE: TEST: reason` for it.";

/// Why `attempt` was not accepted, or nothing if no part of it has failed.
pub fn failure(history: &History, attempt: &Attempt) -> String {
    let exam = history.exam_of(attempt).and_then(Exam::sitting);
    let mut told = attempt.problem.as_ref().map(problem).unwrap_or_default();
    for item in attempt.evidence.iter().chain(&attempt.merge_evidence).filter(|it| has_failed(it)) {
        let heading =
            format!("In the last attempt, {} failed: {}\n", item.criterion, item.grounds());
        told += &match (&item.command, exam.filter(|_| attempt.problem.is_none())) {
            (None, _) => heading,
            (Some(ran), Some(exam)) if item.criterion == Added::Exam.into() => {
                heading + &of_exam(ran, exam)
            }
            (Some(ran), exam) => {
                let hidden = exam.map_or(&[][..], |it| it.tests);
                of_command(ran, hidden).map(|details| heading + &details).unwrap_or_default()
            }
        };
    }
    text::clip(&told, FAILURE_BYTES)
}

pub fn has_failed(item: &Evidence) -> bool {
    matches!(item.verdict, Verdict::Fail | Verdict::Error) && item.is_unmet()
}

fn problem(problem: &Problem) -> String {
    if !problem.is_failed_merge() {
        return format!("The last attempt was not accepted: {}\n\n", problem.message);
    }
    // The rest is for someone who lands a task by hand.
    let what = problem.message.split(" Nothing was changed.").next().unwrap_or_default();
    format!(
        "Your change passed, but other work landed first: {what} Make the two work together.\n\n"
    )
}

/// `None` if it failed only for tests among those `of_exam`, which are told of once.
fn of_command(ran: &Ran, of_exam: &[String]) -> Option<String> {
    let mut causes = causes(ran);
    if causes.is_empty() && !ran.names_findings() && !ran.log_tail.trim().is_empty() {
        return Some(fenced("text", &ran.log_tail) + "\n");
    }
    let has_tests = !causes.is_empty();
    causes.iter_mut().for_each(|tests| tests.retain(|test| !of_exam.contains(&test.name)));
    causes.retain(|tests| !tests.is_empty());
    let mut told: String = causes.iter().take(CAUSES).map(|tests| of_cause(tests)).collect();
    let findings = ran.findings.iter().flat_map(|findings| &findings.new).take(CAUSES * NAMES);
    let findings = Vec::from_iter(findings.map(ToString::to_string)).join("\n");
    told.extend((!findings.is_empty()).then(|| fenced("text", &findings) + "\n"));
    (!has_tests || !told.is_empty()).then_some(told)
}

/// Nothing is said of the tests that passed.
fn of_exam(ran: &Ran, exam: Sitting<'_>) -> String {
    let failing = Vec::from_iter(ran.failing_tests());
    if failing.is_empty() {
        return "Your change keeps them from being found, built or run. They are not in this directory.\n".to_owned();
    }
    let (mut told, mut shown) = (format!("{APPEAL}\n"), Vec::new());
    for tests in causes(ran).iter().take(CAUSES) {
        told += &of_cause(tests);
        for source in tests.iter().take(NAMES).filter_map(|test| exam.paper.source_of(&test.name)) {
            if !shown.contains(&source) {
                let _ = writeln!(told, "{}", fenced("", &text::clip(source, SOURCE_BYTES)));
                shown.push(source);
            }
        }
    }
    told
}

/// The failing tests in groups. The cases of one test count as one cause, whatever their values.
fn causes(ran: &Ran) -> Vec<Vec<&Test>> {
    let function = |tests: &[&Test]| tests[0].name.split('[').next().map(str::to_owned);
    let lists = ran
        .tests
        .iter()
        .flat_map(|tests| [List::Broken, List::PreExisting].map(|it| tests.by_cause(it)));
    let mut groups = Vec::<Vec<&Test>>::new();
    for tests in lists.flatten() {
        match groups.iter_mut().find(|group| function(group) == function(&tests)) {
            Some(group) => group.extend(tests),
            None => groups.push(tests),
        }
    }
    groups
}

/// Tests that fail for one cause, with the message of the first.
fn of_cause(tests: &[&Test]) -> String {
    let mut names = Vec::from_iter(tests.iter().take(NAMES).map(|test| test.name.clone()));
    names.extend((tests.len() > NAMES).then(|| format!("and {} more", tests.len() - NAMES)));
    let message = tests[0].message.as_deref().map(|message| fenced("text", message) + "\n");
    format!("- {}\n{}", names.join(", "), message.unwrap_or_default())
}
