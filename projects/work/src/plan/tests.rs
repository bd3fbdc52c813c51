use serde_json::{Value, json};
use whetstone_gate::Frozen;

use super::*;
use crate::samples::{Sample, Shelf, caller, parse};

fn planned(mut flags: Value, named: &[&str]) -> Result<Plan> {
    let prose = json!([{"id": "c1", "text": "It reads well."}]);
    let shelf = Shelf(vec![
        Sample::open("later")
            .with("blocked_by", json!(["sooner"]))
            .with_contract("criteria", prose),
        Sample::open("sooner").with("labels", json!(["night"])),
        Sample::open("vague").with_contract("criteria", json!([])),
        Sample::open("held").with("labels", json!([HOLD_LABEL, "night"])),
        Sample::open("aside").set_aside("blocked", "Why?"),
        Sample::open("behind").with("blocked_by", json!(["aside"])),
    ]);
    flags["agent_command"] = json!("true");
    plan(&shelf, &caller(), &Options::new(parse(flags), Frozen::default(), parse(json!(named)))?)
}

#[test]
fn tasks_come_in_the_order_in_which_they_would_become_ready() {
    for (flags, named, order, not_started) in [
        (
            json!({}),
            &[][..],
            json!(["sooner", "later", "vague"]),
            json!(["held", "aside", "behind"]),
        ),
        (json!({"label": "night"}), &[], json!(["sooner"]), json!(["held"])),
        (json!({}), &["vague", "later", "sooner"], json!(["vague", "sooner", "later"]), json!([])),
        (json!({}), &["later"], json!([]), json!(["later"])),
    ] {
        let plan = planned(flags, named).unwrap();
        let tasks: Vec<_> = plan.tasks.iter().map(|task| &task.task).collect();
        assert_eq!((json!(tasks), json!(plan.not_started)), (order, not_started));
    }
    assert!(planned(json!({}), &["absent"]).is_err());
}

#[test]
fn without_a_reviewer_prose_needs_a_person() {
    let needs = |flags| {
        let tasks = planned(flags, &[]).unwrap().tasks;
        Vec::from_iter(tasks.iter().map(|task| task.needs_person.is_some()))
    };
    assert_eq!(needs(json!({})), [false, true, true]);
    assert_eq!(needs(json!({"reviewer_command": "true"})), [false; 3]);
}
