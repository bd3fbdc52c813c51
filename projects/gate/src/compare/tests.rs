//! Planning and assessing, with scripted results in place of real runs.
//!
//! A script has a line for each command: its id, and what each kind of run gives.
//!
//! ```text
//! gate:unit | base: a b | candidate: a! b, a b
//! ```
//!
//! Commas part the runs of one kind, and the last repeats. A run is a report, in which `a` passes,
//! `a!` fails, `a!=why` says why, and `a?` is skipped, or else one of the words in [`sample`]. `remembered` is what
//! earlier comparisons saw of the base, and `flaky` the tests that they found flaky. For the runs of
//! some tests, see [`focus_in`]. A runner whose line has no such run cannot be asked for one.

mod findings;
mod focus;
mod lists;
mod named;
mod plain;
mod proof;
mod stalemates;
mod swaps;

use std::collections::BTreeMap;

use whetstone_ecosystem::diagnostics::Diagnostic;
use whetstone_ecosystem::report::{Report, Status};

use super::assess::assess;
use super::focus::{Focus, Suspect};
use super::observations::{Observations, Options};
use super::plan::{Kind, next_run};
use super::request::Named;
use crate::command_id::CommandId;
use crate::comparison::Compared;
use crate::diagnostics::Diagnostics;
use crate::evidence::{Evidence, Failure, Sample, Verdict};
use crate::test_lists::List;

/// What is known before anything runs.
#[derive(Clone, Copy, Default)]
struct Given<'a> {
    is_merge: bool,
    stops_at_first_failure: bool,
    can_swap_tests: bool,
    adds_inline_tests: bool,
    /// Whether it does nothing to the tests but add some.
    only_writes: bool,
    is_base_stale: bool,
    /// Whether every command is meant to report its tests.
    are_test_runners: bool,
    /// The globs of the criterion `named`.
    globs: &'a [&'a str],
}

fn swapping() -> Given<'static> {
    Given { can_swap_tests: true, ..Given::default() }
}

struct Played {
    commands: BTreeMap<CommandId, Compared>,
    /// A letter for each run: `c` on the candidate, `b` on the base, `B` with the base's tests and
    /// `C` with the candidate's. Of some tests: `f` first, `a` alone, `A` alone on the base, and `N`
    /// the new ones on the base's code.
    runs: String,
}

impl Given<'_> {
    #[track_caller]
    fn play(self, script: &str) -> Played {
        let lines: Vec<Vec<_>> =
            script.lines().map(|line| line.split('|').map(str::trim).collect()).collect();
        let mut seen = Observations {
            options: Options {
                seeks_proof: !self.is_merge,
                stops_at_first_failure: self.stops_at_first_failure,
            },
            focus: lines.iter().map(|parts| focus_in(parts)).collect(),
            only_writes: self.only_writes.then(Vec::new),
            ids: lines.iter().map(|parts| parts[0].into()).collect(),
            can_swap_tests: self.can_swap_tests,
            adds_inline_tests: self.adds_inline_tests,
            ..Observations::default()
        };
        seen.test_runners.extend(seen.ids.iter().filter(|_| self.are_test_runners).cloned());
        let (mut runs, mut counts) = (String::new(), BTreeMap::<_, usize>::new());
        while let Some(run) = next_run(&seen) {
            let scripted = |name: &str| -> Vec<&str> {
                let part = lines[run.command]
                    .iter()
                    .find_map(|part| part.strip_prefix(name)?.strip_prefix(": "));
                part.into_iter().flat_map(|runs| runs.split(", ")).collect()
            };
            let (name, letter) = match run.kind {
                Kind::Candidate => ("candidate", 'c'),
                Kind::Base => ("base", 'b'),
                Kind::BaseTests => ("base's tests", 'B'),
                Kind::CandidateTests if run.only.is_some() => ("candidate's tests", 'N'),
                Kind::CandidateTests => ("candidate's tests", 'C'),
                Kind::Preview => ("first", 'f'),
                Kind::Confirmation => ("alone", 'a'),
                Kind::BaseAlone => ("base alone", 'A'),
            };
            runs.push(letter);
            let (results, done) =
                (scripted(name), counts.entry((run.command, run.kind)).or_default());
            let words = results.get(*done).or(results.last());
            if results.is_empty() && run.only.is_some() {
                runs.pop();
                run.record(None, &mut seen);
                continue;
            }
            let words = words
                .filter(|_| runs.len() < 30)
                .unwrap_or_else(|| panic!("unplanned: {runs} in {script}"));
            *done += 1;
            if *words == "FAULT" {
                seen.base_fault = Some("the disk is full".into());
                continue;
            }
            let is_first = run.kind == Kind::Candidate && run.command == seen.commands.len();
            run.record(Some(sample(words)), &mut seen);
            if is_first {
                let command = &mut seen.commands[run.command];
                command.known_flaky = scripted("flaky").into_iter().map(String::from).collect();
                for Sample { evidence, report } in scripted("remembered").into_iter().map(sample) {
                    command.base.add(evidence.outcome, report);
                }
                (command.base.count, command.is_base_stale) = (0, self.is_base_stale);
            }
        }
        let globs: Vec<_> = self.globs.iter().map(ToString::to_string).collect();
        Played { commands: assess(&seen, &[Named { criterion: "named", globs: &globs }]), runs }
    }

    /// Holds each script of the one check `gate:unit` to its result and its runs.
    #[track_caller]
    fn assert_unit(self, rows: &[(&str, &str, &str)]) {
        for (script, expected, runs) in rows {
            let played = self.play(&format!("gate:unit | {script}"));
            assert_eq!(
                (played.of("gate:unit").as_str(), played.runs.as_str()),
                (*expected, *runs),
                "{script}"
            );
        }
    }
}

impl Played {
    /// As in `Fail (Tests); base Pass; broken a; 1 pass`.
    fn of(&self, id: &str) -> String {
        let Compared { evidence, on_base, tests, proves, findings, .. } =
            &self.commands[&id.into()];
        let failure = evidence.outcome.failure.map(|it| format!(" ({it:?})")).unwrap_or_default();
        let mut parts = vec![format!("{:?}{failure}", evidence.outcome.verdict)];
        parts.extend(on_base.map(|verdict| format!("base {verdict:?}")));
        if let Some(tests) = tests {
            for list in List::ALL {
                parts.extend(tests.lists[*list].iter().map(|test| format!("{list} {}", test.name)));
            }
            parts.push(format!("{} pass", tests.passed));
        }
        parts.extend(findings.as_ref().map(Diagnostics::summary));
        parts.extend(proves.then(|| "proof".to_owned()));
        parts.join("; ")
    }
}

/// `suspects` are the tests that the last attempt broke. One that the base lacks has its cause after
/// a `=`. `sound` have lately passed alone on the base, and `written` are the candidate's new tests.
fn focus_in(parts: &[&str]) -> Focus {
    let words = |name: &str| {
        let part = parts.iter().find_map(|part| part.strip_prefix(name)?.strip_prefix(": "));
        part.unwrap_or_default().split_whitespace()
    };
    let mut focus = Focus::default();
    for word in words("suspects") {
        let (id, cause) =
            word.split_once('=').map_or((word, None), |(id, it)| (id, Some(it.into())));
        focus.suspects.insert(id.to_owned(), Suspect { cause_if_new: cause });
    }
    focus.sound_on_base = words("sound").map(String::from).collect();
    focus.written = words("written").map(|name| format!("a_test.go::{name}")).collect();
    focus.base.add(report(&Vec::from_iter(words("remembered")).join(" ")));
    focus
}

fn sample(words: &str) -> Sample {
    let (exit_code, failure, report) = match words.split_once(' ').unwrap_or((words, "")) {
        ("PASS", _) => (Some(0), None, None),
        ("FAIL", _) => (Some(1), Some(Failure::Exit), None),
        ("TIMEOUT", _) => (None, Some(Failure::Timeout), None),
        ("NO-REPORT", _) => (Some(1), Some(Failure::NoReport), None),
        ("NO-SETUP", _) => (Some(1), Some(Failure::Exit), None),
        ("TAMPERS", _) => (Some(0), Some(Failure::ProtectedPath), None),
        ("FINDS", "") => (Some(0), None, Some(found(""))),
        ("FINDS", rules) => (Some(1), Some(Failure::Findings), Some(found(rules))),
        ("CRASHES", rules) => (Some(2), Some(Failure::Findings), Some(found(rules))),
        ("NO-MATCH", "") => (Some(0), Some(Failure::NoMatch), None),
        ("NO-MATCH", tests) => (Some(0), Some(Failure::NoMatch), Some(report(tests))),
        _ if words.contains('!') => (Some(1), Some(Failure::Tests), Some(report(words))),
        _ => (Some(0), None, Some(report(words))),
    };
    let mut evidence = Evidence::of_no_command();
    evidence.outcome.exit_code = exit_code;
    evidence.outcome.set_failure(failure.map(|failure| (failure, words.to_owned())));
    if words == "NO-SETUP" {
        evidence.outcome.verdict = Verdict::Error;
    }
    Sample { evidence, report }
}

fn found(rules: &str) -> Report {
    let finding = |rule: &str| Diagnostic { rule: rule.to_owned(), ..Diagnostic::default() };
    Report { findings: Some(rules.split_whitespace().map(finding).collect()), ..Report::default() }
}

fn report(words: &str) -> Report {
    let test = |word: &str| match word.trim_end_matches(['!', '?']) {
        id if word.ends_with('!') => (id.to_owned(), Status::Failed),
        id if word.ends_with('?') => (id.to_owned(), Status::Skipped),
        id => (id.to_owned(), Status::Passed),
    };
    let mut report = Report::default();
    for word in words.split_whitespace() {
        let (word, message) =
            word.split_once("!=").map_or((word, None), |(id, why)| (&word[..=id.len()], Some(why)));
        let (id, status) = test(&word.replace('~', " "));
        report.messages.extend(message.map(|why| (id.clone(), why.to_owned())));
        report.tests.insert(id, status);
    }
    report
}
