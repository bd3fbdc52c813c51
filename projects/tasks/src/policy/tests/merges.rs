//! What a merge has to pass.

use super::*;

/// The task `t-1`, which has landed since the base of `t-0`.
fn landed(criteria: Value) -> Model {
    let mut model = claimed(&person(), criteria);
    model.history.task.id = parse(json!("t-1"));
    model
}

fn on_merge(model: &Model, others: &[History], commands: Value) -> Vec<Evidence> {
    let task = Some(&model.history);
    decide_merge(task, merge_criteria(task, others), &model.gate, &comparison(commands)).unwrap()
}

#[test]
fn a_merge_answers_to_the_commands_of_what_landed_meanwhile_unless_they_were_waived() {
    let own = || claimed(&person(), json!([command("c1"), prose("c2")])).history;
    let criteria = json!([prose("c1"), command("c2"), command("c3"), command("c4")]);
    let mut other = landed(criteria.clone());
    let waive = |model: &mut Model, criterion: &str| {
        let fails = || seen("fail", None);
        model.submit(1, &comparison(json!({"c2": fails(), "c3": fails(), "c4": fails()}))).unwrap();
        model.waive(&person(), criterion).unwrap();
    };
    waive(&mut other, "c2");
    other.revise(&person(), criteria);
    other.claim(&agent("a"));
    waive(&mut other, "c3");
    let criteria = merge_criteria(Some(&own()), &[own(), other.history]);
    assert_eq!(criteria.iter().map(|it| &it.id).collect::<Vec<_>>(), ["c1", "t-1.2", "t-1.4"]);
}

#[test]
fn what_fails_on_the_branch_already_is_excused_only_if_it_is_another_tasks() {
    let mut model = claimed(&person(), json!([command("c1")]));
    model.gate = parse(json!({"check": [{"id": "unit", "run": "test"}]}));
    let others = [landed(json!([command("c1"), command("c2"), command("c3")])).history];
    let commands = json!({
        "c1": seen("fail", Some("fail")),
        "t-1.1": seen("fail", Some("fail")),
        "t-1.2": seen("fail", Some("pass")),
        "t-1.3": seen("pass", Some("fail")),
        "gate:unit": seen("fail", Some("fail")),
    });
    let evidence = on_merge(&model, &others, commands);
    assert_eq!(verdicts(&evidence), "c1 fail, t-1.2 fail, t-1.3 pass, gate:unit fail");
}

#[test]
fn a_waiver_holds_for_the_merge_too() {
    let mut model = claimed(&person(), json!([command("c1")]));
    let failing = json!({"c1": seen("fail", None)});
    model.submit(1, &comparison(failing.clone())).unwrap();
    model.waive(&person(), "c1").unwrap();
    assert_eq!(verdicts(&on_merge(&model, &[], failing)), "c1 fail, waived");
}

#[test]
fn a_merge_may_lose_only_the_tests_that_the_candidate_was_judged_to_remove() {
    let mut model = claimed(&person(), json!([]));
    model.gate = gate_with_report();
    let removing = |names| json!({"gate:unit": reported("pass", &[(List::Removed, names)])});
    model.submit(1, &comparison(removing(&["a"]))).unwrap();
    assert_eq!(verdicts(&on_merge(&model, &[], removing(&["a"]))), "gate:unit pass");
    let evidence = on_merge(&model, &[], removing(&["a", "b"]));
    assert_eq!(verdicts(&evidence), "gate:unit pass, tests fail");
    assert!(evidence[1].grounds().ends_with("missing after it: b."));
}
