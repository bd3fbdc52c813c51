//! What a waiver covers.

use super::*;

#[test]
fn a_waiver_holds_for_its_criterion_its_version_and_if_added_its_candidate() {
    let mut model = claimed(&person(), json!([command("c1"), prose("c2")]));
    let failing = Comparison {
        protected: vec!["spec".into()],
        ..comparison(json!({"c1": seen("fail", None)}))
    };
    model.submit(1, &failing).unwrap();
    let named = |name: &str| Actor { name: name.into(), kind: ActorKind::Name };
    assert_eq!(code(model.waive(&agent("b"), "c1")), Code::NotIndependent);
    assert_eq!(code(model.waive(&named("a"), "c1")), Code::NotIndependent);
    assert_eq!(code(model.waive(&person(), "c9")), Code::NotFound);
    model.waive(&named("b"), "protected").unwrap();
    let waived = model.waive(&person(), "c1").unwrap();
    assert_eq!(waived, "review: c1 fail, waived, c2 pending, protected pending, waived");
    let next = model.submit(2, &failing).unwrap();
    assert_eq!(next, "review: c1 fail, waived, c2 pending, protected pending");

    model.revise(&person(), json!([command("c1")]));
    model.claim(&agent("a"));
    assert_eq!(model.submit(1, &failing).unwrap(), "claimed: c1 fail, protected pending");
    model.history.task.state = State::Cancelled;
    let refused =
        waiver(&model.history, &model.gate, &person(), &"c1".into(), "why", parse(json!(NOW)));
    assert_eq!(code(refused), Code::InvalidState);
}

#[test]
fn a_waiver_of_a_report_covers_the_tests_that_failed_then_and_no_others() {
    let mut model = claimed(&person(), json!([command("c1"), prose("c2")]));
    model.gate = gate_with_report();
    let unit = |unit| comparison(json!({"c1": seen("pass", None), "gate:unit": unit}));
    let breaking = |names| reported("fail", &[(List::Broken, names)]);
    let unbuilt = unit(seen("error", None));
    model.submit(1, &unbuilt).unwrap();
    assert_eq!(code(model.waive(&person(), "gate:unit")), Code::InvalidState);
    model.submit(2, &unit(breaking(&["a", "b"]))).unwrap();
    model.waive(&person(), "gate:unit").unwrap();

    let mut cut_short = breaking(&["a"]);
    cut_short["tests"]["totals"]["broken"] = json!(2_000);
    let cases = [
        (unit(breaking(&["a"])), State::Review),
        (unit(breaking(&["a", "c"])), State::Claimed),
        (unit(cut_short), State::Claimed),
        (unbuilt, State::Claimed),
    ];
    for (tree, (comparison, state)) in (3..).zip(cases) {
        model.submit(tree, &comparison).unwrap();
        assert_eq!(model.state(), state, "tree {tree}");
    }
}

#[test]
fn a_command_with_no_report_can_be_waived_before_anyone_claims_the_task() {
    let mut model = Model::new(&person(), json!([command("c1")]));
    model.gate = gate_with_report();
    let given =
        waiver(&model.history, &model.gate, &person(), &"c1".into(), "why", parse(json!(NOW)));
    assert_eq!(given.unwrap().tests, None);
}
