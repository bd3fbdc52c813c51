//! Commands that leave a report.

use std::collections::BTreeSet;

use super::*;
use crate::compare::tally::Counts;

#[test]
fn each_pair_of_results_has_its_list_and_its_cost() {
    Given::default().assert_unit(&[
        ("base: a | candidate: a", "Pass; base Pass; 1 pass", "cb"),
        ("base: a | candidate: a!", "Fail (Tests); base Pass; broken a; 0 pass", "cbc"),
        ("base: a b? | candidate: a b!", "Fail (Tests); base Pass; broken b; 1 pass", "cbc"),
        ("base: a | candidate: a b!", "Fail (Tests); base Pass; broken b; 1 pass", "cb"),
        ("base: a b c d? | candidate: a c?", "Pass; base Pass; removed b; removed c; 1 pass", "cb"),
        ("base: a b! | candidate: a", "Pass; base Fail; removed b; 1 pass", "cbbb"),
        ("base: a b! | candidate: a b!", "Pass; base Fail; pre_existing b; 1 pass", "cbbb"),
        (
            "base: a b! | candidate: a! b!",
            "Fail (Tests); base Fail; broken a; pre_existing b; 0 pass",
            "cbbbc",
        ),
        ("base: a! | candidate: a", "Pass; base Fail; fixed a; 1 pass", "cbbb"),
        ("base: a b? | candidate: a b c", "Pass; base Pass; added b; added c; 3 pass", "cb"),
        ("base: file! | candidate: file::a", "Pass; base Fail; fixed file::a; 1 pass", "cbbb"),
        (
            "base: file! | candidate: file::a!",
            "Fail (Tests); base Fail; broken file::a; 0 pass",
            "cbbb",
        ),
        ("base: a! b | candidate: ab b", "Pass; base Fail; removed a; added ab; 2 pass", "cbbb"),
    ]);
}

#[test]
fn only_a_sound_retry_that_passes_excuses_a_failure() {
    Given::default().assert_unit(&[
        ("base: a | candidate: a!, a", "Pass; base Pass; flaky a; 1 pass", "cbc"),
        ("base: a b | candidate: a! b, a? b", "Fail (Tests); base Pass; broken a; 1 pass", "cbc"),
        ("base: a | candidate: a!, NO-REPORT", "Fail (Tests); base Pass; broken a; 0 pass", "cbc"),
        ("base: a | candidate: a!, NO-MATCH a", "Fail (Tests); base Pass; broken a; 0 pass", "cbc"),
    ]);
}

#[test]
fn a_flaky_test_gets_five_tries_and_is_never_an_excuse_or_a_fix() {
    Given::default().assert_unit(&[
        ("base: a!, a!, a | candidate: a", "Pass; base Pass; 1 pass", "cbbb"),
        ("base: a!, a | candidate: a!", "Fail (Tests); base Pass; broken a; 0 pass", "cbbcccc"),
        (
            "flaky: a | base: a! | candidate: a!",
            "Fail (Tests); base Pass; broken a; 0 pass",
            "cbcccc",
        ),
        ("flaky: a | base: a! | candidate: a", "Pass; base Pass; 1 pass", "cb"),
        (
            "flaky: a | base: a | candidate: a!, a!, a!, a!, a",
            "Pass; base Pass; flaky a; 1 pass",
            "cbcccc",
        ),
    ]);
}

#[test]
fn tests_with_random_ids_are_compared_by_function() {
    Given::default().assert_unit(&[
        ("base: f[1], f[2] | candidate: f[3]", "Pass; base Pass; 1 pass", "cbb"),
        (
            "base: f[1], f[2] | candidate: f[3]!",
            "Fail (Tests); base Pass; broken f[3]; 0 pass",
            "cbb",
        ),
        (
            "base: a f[1]!, a f[2]!, a f[3]! | candidate: a f[4]!",
            "Pass; base Fail; pre_existing f[4]; 1 pass",
            "cbbb",
        ),
        (
            "base: f[1] g[1], f[2] g[2] | candidate: f[3]",
            "Pass; base Pass; removed g[1]; removed g[2]; 1 pass",
            "cbb",
        ),
        (
            "base: f[1] | candidate: f[3]",
            "Pass; base Pass; removed f[1]; added f[3]; 1 pass",
            "cbb",
        ),
    ]);
}

#[test]
fn a_base_with_no_report_fails_if_it_does_not_build_and_otherwise_shows_nothing() {
    Given::default().assert_unit(&[
        ("base: NO-REPORT | candidate: a", "Pass; base Fail; added a; 1 pass", "cb"),
        (
            "base: NO-REPORT | candidate: a b!",
            "Fail (Tests); base Fail; broken b; added a; 1 pass",
            "cb",
        ),
        (
            "base: a!, NO-REPORT | candidate: a!",
            "Fail (Tests); base Pass; broken a; 0 pass",
            "cbbc",
        ),
        ("base: FAIL | candidate: a", "Pass; base Error; added a; 1 pass", "cb"),
        ("base: TIMEOUT | candidate: a", "Pass; base Error; added a; 1 pass", "cb"),
        ("base: FAULT | candidate: a", "Pass; added a; 1 pass", "cb"),
    ]);
}

#[test]
fn a_base_that_is_remembered_is_not_run_again() {
    Given::default().assert_unit(&[
        ("remembered: a | candidate: a", "Pass; base Pass; 1 pass", "c"),
        (
            "remembered: a b!, a b!, a b! | candidate: a b!",
            "Pass; base Fail; pre_existing b; 1 pass",
            "c",
        ),
    ]);
}

#[test]
fn a_remembered_pass_is_tried_again_before_a_change_is_blamed() {
    Given::default().assert_unit(&[
        (
            "remembered: a | base: a | candidate: a!",
            "Fail (Tests); base Pass; broken a; 0 pass",
            "cbc",
        ),
        (
            "remembered: a b | base: a! b | candidate: a! b",
            "Pass; base Fail; pre_existing a; 1 pass",
            "cbbb",
        ),
        ("remembered: a b | base: a? b | candidate: a? b", "Pass; base Pass; 1 pass", "cb"),
        (
            "remembered: f::a b | base: f! b | candidate: f! b",
            "Pass; base Fail; pre_existing f; 1 pass",
            "cbbb",
        ),
        (
            "remembered: a | base: a!, a | candidate: a!",
            "Fail (Tests); base Pass; broken a; 0 pass",
            "cbbcccc",
        ),
    ]);
}

/// In these scripts, `~` stands for a space.
#[test]
fn mending_a_failure_that_was_no_test_removes_nothing() {
    let rows = [
        ("f.test.js!", "a", false),
        ("f.test.js!", "g.test.js::a", true),
        ("f.test.js!", "", true),
        (r#"g::"before~all"~hook~for~"a"!"#, "g::a", false),
        (r#"g::a g::"after~each"~hook:~close~for~"a"!"#, "g::a", false),
        ("f::g! f::g~>~a", "f::g~>~a", false),
        ("f! f::a", "f::a", false),
        ("a! a~b", "a~b", true),
        ("vitest~unhandled~errors::Error!", "", false),
        ("g~(outside~its~tests)! g~(outside~its~tests)#2!", "", false),
        ("(a~test~with~subtests)!", "", false),
        ("a! a~[failure~2]!", "a", false),
    ];
    let wrong = rows.iter().filter(|(base, candidate, is_removed)| {
        let script = format!("gate:unit | base: ok {base} | candidate: ok {candidate}");
        Given::default().play(&script).of("gate:unit").contains("removed") != *is_removed
    });
    assert_eq!(wrong.collect::<Vec<_>>(), Vec::<&(_, _, _)>::new());
}

#[test]
fn the_further_failures_of_a_test_count_only_if_its_first_is_old() {
    Given::default().assert_unit(&[
        (
            "base: a | candidate: a a~[failure~case]!",
            "Fail (Tests); base Pass; broken a [failure case]; 1 pass",
            "cb",
        ),
        ("base: a | candidate: a! a~[failure~2]!, a", "Pass; base Pass; flaky a; 1 pass", "cbc"),
        (
            "base: a | candidate: a! a~[failure~2]!",
            "Fail (Tests); base Pass; broken a; 0 pass",
            "cbc",
        ),
    ]);
}

#[test]
fn an_old_failure_that_is_stale_is_run_once_more() {
    Given { is_base_stale: true, ..Given::default() }.assert_unit(&[
        (
            "remembered: a!, a!, a! | base: a | candidate: a!",
            "Fail (Tests); base Pass; broken a; 0 pass",
            "cbcccc",
        ),
        (
            "remembered: a!, a!, a! | base: a! | candidate: a",
            "Pass; base Fail; fixed a; 1 pass",
            "cb",
        ),
        ("remembered: a | candidate: a", "Pass; base Pass; 1 pass", "c"),
    ]);
}

#[test]
fn passing_tests_do_not_excuse_a_run_that_is_wrong_in_another_way() {
    Given::default().assert_unit(&[
        ("base: a | candidate: NO-MATCH a", "Fail (NoMatch); base Pass; 1 pass", "cb"),
        ("base: a | candidate: NO-REPORT", "Error (NoReport); base Pass", "cb"),
    ]);
}

#[test]
fn a_command_of_the_task_is_held_to_more_than_a_check() {
    let rows = [
        (
            "base: a old! | candidate: a old!",
            "Pass; base Fail; pre_existing old; 1 pass",
            "Fail (Tests); base Fail; pre_existing old; 1 pass",
        ),
        (
            "base: a old! | candidate: a old",
            "Pass; base Fail; fixed old; 2 pass",
            "Pass; base Fail; fixed old; 2 pass; proof",
        ),
        (
            "base: a | candidate: a?",
            "Pass; base Pass; removed a; 0 pass",
            "Error (BadReport); base Pass; removed a; 0 pass",
        ),
        (
            "base: a? | candidate: a?",
            "Error (BadReport); base Pass; 0 pass",
            "Error (BadReport); base Pass; 0 pass",
        ),
    ];
    for (script, check, own) in rows {
        let played = Given::default().play(&format!("c1 | {script}\ngate:unit | {script}"));
        assert_eq!([played.of("gate:unit"), played.of("c1")], [check, own], "{script}");
    }
}

/// Each candidate has a new base, which is the worst case: only what is flaky is remembered.
#[test]
fn a_flaky_test_seldom_refuses_good_work_and_never_hides_bad_work() {
    for seed in 0..100 {
        let (mut rng, mut flaky, mut refused) =
            (fastrand::Rng::with_seed(seed), BTreeSet::new(), 0);
        for number in 0..120 {
            let is_bad = number % 6 == 5;
            let mut seen = Observations {
                ids: vec!["gate:unit".into()],
                focus: vec![Focus::default()],
                ..Observations::default()
            };
            while let Some(run) = next_run(&seen) {
                let steady =
                    if is_bad && run.kind == Kind::Candidate { "steady!" } else { "steady" };
                let flake = if rng.f64() < 0.3 { "flake!" } else { "flake" };
                run.record(Some(sample(&format!("{steady} {flake}"))), &mut seen);
                seen.commands[0].known_flaky.clone_from(&flaky);
            }
            let is_refused = !assess(&seen, &[])[&seen.ids[0]].passed();
            assert!(is_refused || !is_bad, "seed {seed}");
            refused += usize::from(is_refused && !is_bad);
            flaky.extend(seen.commands[0].base.tally.ids(Counts::is_flaky).cloned());
            if !is_refused {
                flaky.extend(seen.commands[0].candidate.tally.ids(Counts::is_flaky).cloned());
            }
        }
        assert!(refused <= 5, "seed {seed}: {refused} of 100");
    }
}
