//! Checks that are held to their `inputs`.

use super::*;

/// Two projects, `a` and `b`, each with a copy of the runner and of the tests that `script` makes.
fn two_projects(script: &str) -> Trial {
    let check = |name: &str| {
        format!(
            "{{id = '{name}', dir = '{name}', run = 'sh runner', report = 'junit', inputs = ['{name}', 'shared']}}"
        )
    };
    let script = format!(
        "{script}\necho 1 > code; echo 1 > shared; echo 1 > other\nmkdir a b; cp -r runner tests code a; mv runner tests code b"
    );
    Trial::with_gate(&script, &format!("check = [{}, {}]", check("a"), check("b")))
}

fn ran(seen: &Seen) -> Vec<&str> {
    seen.notes.iter().filter_map(|note| note.strip_prefix("running gate:")).collect()
}

#[test]
fn a_check_runs_again_only_when_its_inputs_change() {
    let trial = two_projects("t one 'grep -q 1 code'");
    assert_eq!(ran(&trial.judge("echo 2 > other", VERDICT)), ["a", "b"]);

    let seen = trial.judge("echo 11 > a/code", VERDICT);
    assert_eq!(ran(&seen), ["a"]);
    assert_eq!(seen.of("gate:b"), "Pass; base Pass; 2 pass");
    let is_reused = |id: &str| seen.comparison.commands[&id.into()].evidence.outcome.reused;
    assert_eq!([is_reused("gate:a"), is_reused("gate:b")], [false, true]);

    assert_eq!(ran(&trial.judge("echo 2 > shared", VERDICT)), ["a", "b"]);
    assert_eq!(ran(&trial.judge("chmod +x b/code", VERDICT)), ["b"]);
}

#[test]
fn a_failure_of_the_change_is_never_taken_from_an_earlier_run() {
    let trial = two_projects("t one 'grep -q 1 code'");
    for _ in 0..2 {
        let seen = trial.judge("echo 2 > a/code", VERDICT);
        assert_eq!(seen.of("gate:a"), "Fail (Tests); base Pass; broken a/one; 1 pass");
        assert!(!seen.comparison.commands[&"gate:a".into()].evidence.outcome.reused);
    }
}

#[test]
fn nothing_else_can_be_read_not_even_through_git() {
    let trial = two_projects(
        r#"t shared 'cat ../shared && git diff --exit-code HEAD'
           t file '! test -e ../other'
           t history '! git show "$WHETSTONE_BASE:other"'"#,
    );
    assert_eq!(trial.judge("echo 2 > a/code", VERDICT).of("gate:a"), "Pass; base Pass; 4 pass");
}

#[test]
fn a_test_that_needs_more_is_no_old_failure() {
    let trial = two_projects("t needs 'test -e ../other'; t old false");
    let seen = trial.judge("echo 2 > a/code", VERDICT);
    let compared = &seen.comparison.commands[&"gate:a".into()];
    assert_eq!(seen.of("gate:a"), "Error (Denied); base Fail; pre_existing a/old; 1 pass");
    assert!(compared.stalemate.is_some());
    let hint = compared.evidence.outcome.hint.as_deref().unwrap();
    assert!(hint.contains("gate:a sees only its `inputs`"), "{hint}");
}

#[test]
fn a_changed_source_file_that_no_check_can_read_is_not_covered() {
    let gate = "check = [{id = 'unit', run = 'sh runner', report = 'junit', inputs = ['runner', 'tests', 'seen.py']}]";
    let seen = Trial::with_gate("", gate).judge("echo > seen.py; echo > unseen.py", VERDICT);
    assert_eq!(seen.comparison.uncovered, ["unseen.py"]);
}
