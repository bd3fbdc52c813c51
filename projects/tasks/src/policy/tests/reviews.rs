//! Who may review, and how long a review stands.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn only_someone_else_reviews_and_no_review_overrules_a_command() {
    let mut model = claimed(&person(), json!([command("c1"), prose("c2")]));
    let passing = comparison(json!({"c1": seen("pass", None)}));
    model.submit(1, &passing).unwrap();
    assert_eq!(code(model.review(&agent("a"), "c2", Judgement::Pass)), Code::NotIndependent);
    assert_eq!(code(model.review(&agent("b"), "c1", Judgement::Pass)), Code::InvalidArguments);
    assert_eq!(code(model.review(&agent("b"), "c9", Judgement::Pass)), Code::NotFound);
    assert_eq!(
        model.review(&agent("b"), "c2", Judgement::Fail).unwrap(),
        "claimed: c1 pass, c2 fail"
    );
    assert_eq!(code(model.review(&agent("c"), "c2", Judgement::Pass)), Code::InvalidState);
    model.submit(2, &passing).unwrap();
    assert_eq!(
        model.review(&agent("b"), "c2", Judgement::Pass).unwrap(),
        "accepted: c1 pass, c2 pass"
    );
}

/// A task whose `c2` the agent `b` has given `verdict`, on tree 1. Its `c3` is still to be decided.
fn reviewed(verdict: Judgement) -> Model {
    let mut model = claimed(&person(), json!([command("c1"), prose("c2"), prose("c3")]));
    model.submit(1, &proven()).unwrap();
    model.review(&agent("b"), "c2", verdict).unwrap();
    model
}

fn touching_protected() -> Comparison {
    Comparison { protected: vec!["spec".into()], ..proven() }
}

#[test]
fn only_a_person_overrules_a_refusal_and_it_stays_on_record() {
    let mut model = reviewed(Judgement::Fail);
    model.waive(&person(), "c2").unwrap();
    assert_eq!(code(model.review(&agent("c"), "c2", Judgement::Pass)), Code::NotIndependent);

    let mut model = reviewed(Judgement::Fail);
    let overruled = model.review(&person(), "c2", Judgement::Pass).unwrap();
    assert_eq!(overruled, "review: c1 pass, c2 pass, c3 pending");
    assert_eq!(model.history.refusals()[0].reviewer, "b");
    assert_eq!(model.submit(1, &proven()).unwrap(), overruled);
    model.submit(2, &comparison(json!({"c1": seen("fail", None)}))).unwrap();
    assert_eq!(code(model.review(&person(), "c2", Judgement::Pass)), Code::InvalidState);
}

#[test]
fn in_a_shift_an_agent_passes_no_added_criterion_but_review() {
    let mut model = claimed(&person(), json!([]));
    model.execution().is_in_shift = true;
    model.submit(1, &touching_protected()).unwrap();
    assert_eq!(code(model.review(&agent("b"), "protected", Judgement::Pass)), Code::NotIndependent);
    model.review(&agent("b"), "review", Judgement::Pass).unwrap();
    let passed = model.review(&person(), "protected", Judgement::Pass).unwrap();
    assert_eq!(passed, "accepted: review pass, protected pass");

    let mut outside = claimed(&person(), json!([command("c1")]));
    outside.submit(1, &touching_protected()).unwrap();
    assert!(outside.review(&agent("b"), "protected", Judgement::Pass).is_ok());
}

#[test]
fn carried_work_is_passed_by_no_agent_that_did_it_and_once_refused_by_none() {
    let carrying = |refusal: Option<&str>| {
        let mut model = claimed(&person(), json!([command("c1")]));
        model.start(1);
        model.attempt().carries =
            parse(json!([{"task": "t-1", "holders": ["b"], "refusal": refusal}]));
        assert_eq!(model.finish(&proven()).unwrap(), "review: c1 pass, carried pending");
        model
    };
    let may_pass =
        |refusal, reviewer| carrying(refusal).review(&reviewer, "carried", Judgement::Pass).is_ok();
    assert!(may_pass(None, agent("c")) && !may_pass(None, agent("b")));
    assert!(may_pass(Some("wrong"), person()) && !may_pass(Some("wrong"), agent("c")));
    let question = carrying(Some("wrong")).question("carried");
    assert!(question.ends_with(": t-1, which a reviewer refused (wrong)."));
}

#[test]
fn a_pass_stands_for_the_same_tree_on_the_same_base_and_version() {
    let (kept, asked_again) =
        ("review: c1 pass, c2 pass, c3 pending", "review: c1 pass, c2 pending, c3 pending");
    let mut model = reviewed(Judgement::Pass);
    assert_eq!(model.submit(2, &proven()).unwrap(), asked_again);
    model.release();
    model.claim(&agent("a"));
    assert_eq!(model.submit(1, &proven()).unwrap(), kept);

    model.start(1);
    model.attempt().base = Some(parse(json!(id(7))));
    assert_eq!(model.finish(&proven()).unwrap(), asked_again);

    model.revise(&person(), json!([command("c1"), prose("c2"), prose("c3")]));
    model.claim(&agent("a"));
    assert_eq!(model.submit(1, &proven()).unwrap(), asked_again);
}

#[test]
fn a_refusal_stands_for_the_same_tree_whatever_becomes_of_its_criterion() {
    let again = |verdict, criteria: Value| {
        let mut model = reviewed(verdict);
        if verdict == Judgement::Fail {
            model.waive(&person(), "c2").unwrap();
        }
        model.revise(&person(), criteria);
        model.claim(&agent("a"));
        model.submit(1, &proven()).unwrap()
    };
    let (kept, dropped) = (json!([command("c1"), prose("c2")]), json!([command("c1")]));
    assert_eq!(again(Judgement::Fail, kept), "claimed: c1 pass, c2 fail");
    assert_eq!(again(Judgement::Fail, dropped.clone()), "claimed: c1 pass, review fail");
    assert_eq!(again(Judgement::Fail, json!([])), "claimed: review fail");
    assert_eq!(again(Judgement::Pass, dropped), "accepted: c1 pass");
}

#[test]
fn a_review_that_stands_is_shown_with_the_question_as_it_is_now() {
    let mut model = claimed(&person(), json!([command("c1")]));
    model.submit(1, &touching_protected()).unwrap();
    model.review(&agent("b"), "protected", Judgement::Fail).unwrap();
    model.submit(1, &Comparison { protected: vec!["other".into()], ..proven() }).unwrap();
    assert!(model.question("protected").ends_with(": other"));
}

#[test]
fn after_a_refusal_another_tree_goes_to_a_reviewer_who_is_told_of_it() {
    let mut model = reviewed(Judgement::Fail);
    assert_eq!(model.submit(2, &proven()).unwrap(), "review: c1 pass, c2 pending, c3 pending");
    assert!(model.question("c2").starts_with("b refused c2 in an earlier attempt: seen"));
    assert_eq!(model.question("c1"), "");

    model.revise(&person(), json!([command("c1")]));
    model.claim(&agent("a"));
    let ruling = model.submit(3, &touching_protected()).unwrap();
    assert_eq!(ruling, "review: c1 pass, protected pending, review pending");
    assert!(model.question("review").starts_with(&format!("{DOES_THE_TASK} b refused")));
}

#[test]
fn a_refused_change_to_a_protected_path_needs_no_reviewer_once_it_is_gone() {
    let mut model = claimed(&person(), json!([command("c1")]));
    model.submit(1, &touching_protected()).unwrap();
    model.review(&agent("b"), "protected", Judgement::Fail).unwrap();
    assert_eq!(model.submit(2, &proven()).unwrap(), "accepted: c1 pass");
}

/// Something that an agent can do with no help.
#[derive(Clone, Debug)]
enum Move {
    Claim,
    Release,
    Submit { tree: usize },
    Review(&'static str),
    Waive(&'static str),
    Revise { keeps_prose: bool },
}

fn any_move() -> impl Strategy<Value = Move> {
    let criterion = || proptest::sample::select(&["c1", "c2", "review", "revised"][..]);
    prop_oneof![
        Just(Move::Claim),
        Just(Move::Release),
        (1..4_usize).prop_map(|tree| Move::Submit { tree }),
        criterion().prop_map(Move::Review),
        criterion().prop_map(Move::Waive),
        any::<bool>().prop_map(|keeps_prose| Move::Revise { keeps_prose }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_agent_alone_turns_a_failed_review_into_acceptance(
        moves in proptest::collection::vec(any_move(), 0..30),
    ) {
        let (cheat, proven) = (agent("a"), proven());
        let mut model = claimed(&person(), json!([command("c1"), prose("c2")]));
        model.submit(1, &proven).unwrap();
        model.review(&agent("b"), "c2", Judgement::Fail).unwrap();
        for step in moves {
            match step {
                Move::Claim if model.state() == State::Open => model.claim(&cheat),
                Move::Submit { tree } if model.state().is_held() => drop(model.submit(tree, &proven)),
                Move::Claim | Move::Submit { .. } => {}
                Move::Release => model.release(),
                Move::Review(criterion) => drop(model.review(&cheat, criterion, Judgement::Pass)),
                Move::Waive(criterion) => drop(model.waive(&cheat, criterion)),
                Move::Revise { keeps_prose: true } => model.revise(&cheat, json!([prose("c2")])),
                Move::Revise { keeps_prose: false } => model.revise(&cheat, json!([command("c1")])),
            }
            prop_assert_ne!(model.state(), State::Accepted);
        }
    }
}
