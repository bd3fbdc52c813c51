//! What a submission starts, and what its commands decide.

use super::*;

#[test]
fn commands_decide_and_missing_evidence_is_no_pass() {
    let mut model = claimed(&person(), json!([command("c1")]));
    model.gate = parse(json!({"check": [{"id": "unit", "run": "test"}]}));
    let both =
        |own, unit| comparison(json!({"c1": seen(own, None), "gate:unit": seen(unit, None)}));
    assert_eq!(model.submit(1, &both("fail", "pass")).unwrap(), "claimed: c1 fail, gate:unit pass");
    assert_eq!(
        model.submit(2, &both("pass", "error")).unwrap(),
        "claimed: c1 pass, gate:unit error"
    );
    let partial = comparison(json!({"c1": seen("pass", None)}));
    assert_eq!(code(model.submit(3, &partial)), Code::EvidenceMissing);
    assert_eq!(
        model.submit(4, &both("pass", "pass")).unwrap(),
        "accepted: c1 pass, gate:unit pass"
    );
    assert_eq!(code(model.learn(News::Waived)), Code::InvalidState);
    assert_eq!(decision_for(&[]), Decision::Fail);
}

#[test]
fn the_same_tree_is_run_again_only_when_asked_or_after_a_problem() {
    let mut model = claimed(&person(), json!([command("c1")]));
    let stands = |model: &Model, commit: usize, tree: Option<usize>, rerun| {
        let tree: Option<Tree> = tree.map(|tree| parse(json!(id(tree))));
        standing_attempt(&model.history, &parse(json!(id(commit))), tree.as_ref(), rerun).is_some()
    };
    model.start(1);
    assert!(stands(&model, 1, None, true) && stands(&model, 2, Some(1), true));
    assert!(!stands(&model, 2, Some(2), false));
    model.submit(1, &comparison(json!({"c1": seen("fail", None)}))).unwrap();
    assert!(stands(&model, 1, Some(1), false) && !stands(&model, 1, Some(1), true));
    let last = model.history.attempts.last_mut().unwrap();
    (last.problem, last.tree) = (Some(parse(json!({"code": "io_error", "message": ""}))), None);
    assert!(!stands(&model, 1, Some(1), false));
    model.enter(Phase::Accepted);
    assert!(stands(&model, 1, None, true) && !stands(&model, 2, None, true));
}

#[test]
fn a_holders_first_base_is_remembered() {
    let mut model = Model::new(&person(), json!([]));
    let mut bases = Vec::new();
    for holder in ["b", "a", "a", "a"] {
        model.claim(&agent(holder));
        bases.push(earlier_base(&model.history).map(|base| base.to_string()));
    }
    assert_eq!(bases, [None, None, Some(id(1001)), Some(id(1001))]);
}

#[test]
fn a_check_with_a_report_passes_only_if_it_gave_one() {
    let mut model = claimed(&person(), json!([command("c1")]));
    model.gate = gate_with_report();
    let unit = |unit| comparison(json!({"c1": seen("pass", None), "gate:unit": unit}));
    let unbuilt = model.submit(2, &unit(seen("error", None))).unwrap();
    assert_eq!(unbuilt, "claimed: c1 pass, gate:unit error");
    let whole = model.submit(3, &unit(reported("pass", &[]))).unwrap();
    assert_eq!(whole, "accepted: c1 pass, gate:unit pass");
}

#[test]
fn work_that_is_to_land_is_accepted_only_once_its_merge_has_passed() {
    let mut model = claimed(&person(), json!([command("c1")]));
    model.execution().lands = true;
    assert_eq!(model.submit(1, &proven()).unwrap(), "verifying: c1 pass");
    assert_eq!(model.learn(News::Waived).unwrap(), "verifying: c1 pass");
    assert_eq!(model.history.task.phase, Phase::Landing);
}
