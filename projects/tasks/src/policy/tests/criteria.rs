//! The criteria that Whetstone adds.

use super::*;

#[test]
fn what_commands_cannot_show_goes_to_a_reviewer() {
    let c1 = |on_base| comparison(json!({"c1": seen("pass", on_base)}));
    let outcome =
        |author, criteria, comparison| claimed(&author, criteria).submit(1, &comparison).unwrap();
    let (own, mixed) = (json!([command("c1")]), json!([command("c1"), prose("c2")]));
    assert_eq!(outcome(person(), json!([]), c1(None)), "review: review pending");
    assert_eq!(outcome(agent("a"), own.clone(), proven()), "accepted: c1 pass");
    for on_base in [None, Some("pass"), Some("error"), Some("fail")] {
        assert_eq!(
            outcome(agent("a"), own.clone(), c1(on_base)),
            "review: c1 pass, review pending"
        );
    }
    assert_eq!(outcome(agent("a"), mixed, c1(None)), "review: c1 pass, c2 pending");
    let protected = Comparison { protected: vec!["spec".into()], ..c1(None) };
    assert_eq!(outcome(person(), own, protected), "review: c1 pass, protected pending");
}

#[test]
fn proof_is_what_the_gate_marks_as_such() {
    let state = |gate: Value, criterion: Value, proves: bool| {
        let mut model = claimed(&person(), json!([criterion]));
        model.gate = parse(gate);
        let mut comparison = proven();
        comparison.commands.get_mut(&"c1".into()).unwrap().proves = proves;
        model.submit(1, &comparison).unwrap();
        model.state()
    };
    let without_tests = json!({"require_proof": true});
    let with_tests = json!({"require_proof": true, "tests": ["tests/**"]});
    let named = json!({"id": "c1", "text": "They pass", "tests": ["test_a"]});
    assert_eq!(state(without_tests.clone(), command("c1"), true), State::Accepted);
    assert_eq!(state(without_tests, named.clone(), false), State::Review);
    assert_eq!(state(with_tests.clone(), command("c1"), false), State::Review);
    assert_eq!(state(with_tests, named, true), State::Accepted);
}

#[test]
fn lost_tests_are_for_a_person_unless_the_task_names_them() {
    let mut model = claimed(&person(), json!([command("c1")]));
    model.gate = gate_with_report();
    model.contract().changes_tests = vec!["old_*".into()];
    let unit = |unit| comparison(json!({"c1": seen("pass", None), "gate:unit": unit}));
    let passes = "review: c1 pass, gate:unit pass";

    let named = reported("pass", &[(List::Removed, &["old_a"]), (List::Changed, &["old_b"])]);
    assert_eq!(model.submit(1, &unit(named.clone())).unwrap(), format!("{passes}, review pending"));
    assert!(model.question("review").ends_with("as the task allows: old_a, old_b."));

    let other = reported("pass", &[(List::Changed, &["other"])]);
    assert_eq!(model.submit(2, &unit(other)).unwrap(), format!("{passes}, tests pending"));
    assert!(model.question("tests").ends_with("this is intended: other."));

    let mut cut_short = named;
    cut_short["tests"]["totals"]["removed"] = json!(2_000);
    model.submit(3, &unit(cut_short)).unwrap();
    assert!(model.question("tests").ends_with("more than are listed."));
}

#[test]
fn a_change_with_no_task_is_reviewed_if_it_may_hide_a_weaker_test() {
    let ruling = |unit: Value, altered: &[&str]| {
        let mut comparison = comparison(json!({"gate:unit": unit}));
        comparison.altered_tests = parse(json!(altered));
        verdicts(&decide_change(&gate_with_report(), &comparison).unwrap().1)
    };
    let without_base = |verdict| {
        let mut unit = reported(verdict, &[]);
        unit["on_base"] = json!("error");
        unit
    };
    assert_eq!(ruling(reported("pass", &[]), &[]), "gate:unit pass");
    assert_eq!(ruling(reported("pass", &[]), &["tests/a"]), "gate:unit pass, review pending");
    assert_eq!(ruling(without_base("pass"), &[]), "gate:unit pass, review pending");
    assert_eq!(ruling(without_base("fail"), &[]), "gate:unit fail");
}

#[test]
fn in_a_shift_what_steers_agents_or_the_ci_is_protected() {
    let changing = |paths: &[&str]| {
        let change = |path| parse(json!({"path": path, "added": 1, "removed": 0}));
        let changes = paths.iter().map(change).collect();
        Comparison { changes, changed_files: paths.len(), ..proven() }
    };
    let in_shift = |is_in_shift| {
        let mut model = claimed(&person(), json!([command("c1")]));
        model.execution().is_in_shift = is_in_shift;
        model
    };
    let steering = changing(&["src/a", "docs/agents.MD", ".claude/settings.json"]);
    assert_eq!(in_shift(false).submit(1, &steering).unwrap(), "accepted: c1 pass");
    assert_eq!(in_shift(true).submit(1, &changing(&["src/a"])).unwrap(), "accepted: c1 pass");

    let mut model = in_shift(true);
    model.submit(1, &steering).unwrap();
    assert!(model.question("protected").ends_with(": docs/agents.MD, .claude/settings.json"));
    let ci = [".github/CODEOWNERS", ".github/workflows/a.yml", "docs/Jenkinsfile", ".gitea"];
    model.submit(3, &changing(&ci)).unwrap();
    assert!(model.question("protected").ends_with(": .github/workflows/a.yml, .gitea"));
    model.submit(2, &Comparison { changed_files: 2_000, ..changing(&["src/a"]) }).unwrap();
    assert!(model.question("protected").contains("more files than are listed"));
}
