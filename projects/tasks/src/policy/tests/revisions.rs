//! Who wrote the criteria, and who took some away.

use super::super::authors::weakeners;
use super::*;

/// The agents who have to answer for the criteria after `revisions` of a person's task. `a` has held it.
fn weakened_by(first: Value, revisions: &[(&Actor, Value)]) -> String {
    let mut model = claimed(&person(), first);
    for (author, criteria) in revisions {
        model.revise(author, criteria.clone());
    }
    weakeners(&model.history).join(", ")
}

fn running(run: &str) -> Value {
    json!({"id": run, "text": "It holds", "run": run})
}

#[test]
fn a_criterion_is_lost_when_it_asks_for_less() {
    let with = |field: &str, value: Value| {
        let mut criterion = command("c1");
        criterion[field] = value;
        criterion
    };
    let named = |tests: Value| json!({"id": "c1", "text": "It reads well", "tests": tests});
    let is_lost = |old: &Value, new: &Value| {
        !weakened_by(json!([old]), &[(&agent("b"), json!([new]))]).is_empty()
    };
    let stricter = [
        (command("c1"), with("must_match", json!("ok"))),
        (named(json!(["x"])), named(json!(["x", "y"]))),
    ];
    for (lax, strict) in &stricter {
        assert!(is_lost(strict, lax) && !is_lost(lax, strict), "{strict}");
    }
    let unlike = [
        (command("c1"), with("run", json!("true"))),
        (with("report", json!("junit")), command("c1")),
        (with("must_match", json!("ok")), with("must_match", json!("."))),
        (prose("c1"), json!({"id": "c1", "text": "It exists"})),
        (prose("c1"), named(json!(["x"]))),
    ];
    for (old, new) in &unlike {
        assert!(is_lost(old, new) && !is_lost(old, old), "{old} to {new}");
    }
    assert!(!is_lost(&command("c1"), &with("text", json!("In other words"))));
}

#[test]
fn a_loss_is_settled_by_putting_it_back_or_by_a_person_who_has_not_held_the_task() {
    let (a, b, c) = (agent("a"), agent("b"), agent("c"));
    let (x, y, both) =
        (json!([running("x")]), json!([running("y")]), json!([running("x"), running("y")]));
    let after = |revisions: &[(&Actor, Value)]| weakened_by(x.clone(), revisions);
    assert_eq!(after(&[(&b, y.clone())]), "b");
    assert_eq!(after(&[(&b, y.clone()), (&c, both.clone())]), "");
    assert_eq!(after(&[(&b, y.clone()), (&person(), y.clone())]), "");
    assert_eq!(after(&[(&Actor { kind: ActorKind::Person, ..a.clone() }, y.clone())]), "a");
    // Only a holder has to answer for taking back a criterion of its own.
    assert_eq!(after(&[(&b, both.clone()), (&b, x.clone())]), "");
    assert_eq!(after(&[(&a, both.clone()), (&a, x.clone())]), "a");
    assert_eq!(after(&[(&b, both.clone()), (&b, both.clone()), (&c, x.clone())]), "c");
}

#[test]
fn leave_to_change_tests_weakens_a_task_unless_its_author_gives_it_and_never_held_it() {
    let after = |creator: &str, revisions: &[(&str, &[&str])]| {
        let mut model = claimed(&agent(creator), json!([]));
        for (reviser, globs) in revisions {
            model.revise(&agent(reviser), json!([]));
            model.contract().changes_tests = parse(json!(globs));
        }
        weakeners(&model.history).join(", ")
    };
    assert_eq!(after("b", &[("c", &["*"])]), "c");
    assert_eq!(after("a", &[("a", &["*"])]), "a");
    assert_eq!(after("b", &[("b", &["*"]), ("c", &["*"])]), "");
    assert_eq!(after("b", &[("c", &["*"]), ("c", &[])]), "");
}

#[test]
fn where_only_names_were_kept_a_holder_who_revised_has_to_answer() {
    let mut model = claimed(&agent("a"), json!([]));
    model.revise(&agent("b"), json!([]));
    model.history.task.writers.clear();
    assert!(weakeners(&model.history).is_empty());
    model.revise(&agent("a"), json!([]));
    model.history.task.writers.clear();
    assert_eq!(weakeners(&model.history), ["a"]);
}

#[test]
fn whoever_weakened_the_criteria_cannot_pass_that() {
    let mut model = Model::new(&person(), json!([command("c1"), prose("c2")]));
    model.revise(&agent("b"), json!([command("c1")]));
    model.claim(&agent("a"));
    assert_eq!(model.submit(1, &proven()).unwrap(), "review: c1 pass, revised pending");
    assert!(model.question("revised").starts_with("The agent b edited"));
    assert_eq!(code(model.review(&agent("b"), "revised", Judgement::Pass)), Code::NotIndependent);
    let passed = model.review(&agent("c"), "revised", Judgement::Pass).unwrap();
    assert_eq!(passed, "accepted: c1 pass, revised pass");
}

#[test]
fn what_an_agent_adds_to_the_task_of_another_proves_nothing() {
    let ruling = |creator: &Actor, reviser: &Actor| {
        let mut model = Model::new(creator, json!([]));
        model.revise(reviser, json!([command("c1")]));
        model.claim(&agent("a"));
        model.submit(1, &proven()).unwrap()
    };
    assert_eq!(ruling(&person(), &agent("b")), "review: c1 pass, review pending");
    assert_eq!(ruling(&agent("b"), &agent("b")), "accepted: c1 pass");
    assert_eq!(ruling(&agent("b"), &person()), "accepted: c1 pass");
}
