//! What a waiver covers.

use super::*;

#[test]
fn a_waiver_holds_for_its_criterion_its_version_and_the_candidate_that_was_seen() {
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
    assert_eq!(next, "claimed: c1 fail, c2 pending, protected pending");
    assert_eq!(model.submit(1, &failing).unwrap(), waived);
    model.history.task.waivers[1].withdrawn_at = Some(parse(json!(NOW)));
    let withdrawn = model.learn(News::Waived).unwrap();
    assert_eq!(withdrawn, "claimed: c1 fail, c2 pending, protected pending, waived");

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
    model.waive(&person(), "gate:unit").unwrap();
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
fn what_has_not_failed_cannot_be_waived() {
    let mut model = claimed(&person(), json!([command("c1"), prose("c2")]));
    assert_eq!(code(model.waive(&person(), "c1")), Code::InvalidState);
    model.submit(1, &proven()).unwrap();
    assert_eq!(code(model.waive(&person(), "c1")), Code::InvalidState);
}

#[test]
fn a_stored_waiver_that_names_no_candidate_covers_no_new_one() {
    let mut model = claimed(&person(), json!([command("c1"), prose("c2")]));
    let failing = comparison(json!({"c1": seen("fail", None)}));
    model.submit(1, &failing).unwrap();
    let waived = model.waive(&person(), "c1").unwrap();
    model.history.task.waivers[0].candidate = None;
    model.attempt().evidence[0].waiver.as_mut().unwrap().candidate = None;
    assert_eq!(model.learn(News::Waived).unwrap(), waived);
    assert_eq!(model.submit(2, &failing).unwrap(), "claimed: c1 fail, c2 pending");
}
