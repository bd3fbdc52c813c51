//! Criteria that name tests.

use super::*;

fn named(trial: &Trial, script: &str, named: &[&str]) -> String {
    trial.judge(script, Asked { named, ..VERDICT }).of("named")
}

#[test]
fn each_glob_must_match_and_all_that_match_must_pass() {
    let trial = Trial::new("t a 'test ! -e bug'; t old 'test -e fix'; t skipped 'exit 77'");
    let cases: [(&str, &[&str], &str); 6] = [
        ("touch x", &["steady", "a"], "Pass; base Pass; 2 pass"),
        ("touch fix", &["steady", "old"], "Pass; base Fail; fixed old; 2 pass; proof"),
        ("touch x", &["steady", "absent"], "Fail (NoMatch); base Pass; 1 pass"),
        ("touch bug", &["a"], "Fail (Tests); base Pass; broken a; 0 pass"),
        ("touch x", &["old"], "Fail (Tests); base Fail; pre_existing old; 0 pass"),
        ("touch x", &["skipped"], "Fail (Tests); base Fail; removed skipped; 0 pass"),
    ];
    for (script, globs, expected) in cases {
        assert_eq!(named(&trial, script, globs), expected);
    }
}

#[test]
fn a_test_that_the_candidate_wrote_or_gutted_is_no_proof() {
    let trial = Trial::new("t old 'test -e fix'; t a 'test ! -e bug'");
    assert_eq!(
        named(&trial, "touch fix; t new 'test -e fix'", &["new"]),
        "Pass; base Fail; 1 pass"
    );
    for gutting in ["t old true", "t old true; touch bug"] {
        assert_eq!(named(&trial, gutting, &["old"]), "Pass; base Fail; fixed old; 1 pass");
    }
}

#[test]
fn making_the_tests_build_is_proof_unless_the_candidate_wrote_some_in_its_source() {
    let trial = Trial::new("echo false > build");
    assert_eq!(named(&trial, "rm build", &["steady"]), "Pass; base Fail; 1 pass; proof");
    let inline = "rm build; echo '#[test]' > lib.rs";
    assert_eq!(named(&trial, inline, &["steady"]), "Pass; base Fail; 1 pass");
}

#[test]
fn only_the_reports_of_the_gate_count() {
    let trial = Trial::with_gate("", "check = [{id = 'plain', run = 'true'}]");
    let own = "{id = 'c1', run = 'sh runner', report = 'junit'}";
    let seen = trial.judge("touch a", Asked { own, named: &["steady"], ..VERDICT });
    assert_eq!(seen.of("named"), "Error (NoReport); 0 pass");
}
