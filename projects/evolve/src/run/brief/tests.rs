use serde_json::json;

use super::*;
use crate::run::record::{Intervention, Reason, Ruling};
use crate::samples::{accepted, commit, rejected, view};

#[test]
fn the_reason_for_a_revert_is_the_lesson() {
    let mut view = view("");
    let metric = Metric {
        name: "cost".into(),
        parent: 100.0,
        candidate: 99.0,
        gain: 1.0,
        interval: [1.0; 2],
        pairs: 5,
    };
    let run = view.add_run(accepted().map(|it| Ruling { metric: Some(metric), ..it }));
    let (actor, at, reason) = (run.actor.clone(), run.opened_at, Some("It is a trick".into()));
    run.reverted = Some(Intervention { actor, at, reason, commit: commit('3') });
    let brief = brief(&view, None);
    assert!(brief.contains("[reverted, gain +1.0%] Lesson: It is a trick"), "{brief}");
}

#[test]
fn it_stays_under_3_kb_whatever_it_quotes() {
    let long = "\\\"é".repeat(700);
    let mut view = view(&format!("goal = '{long}'"));
    view.frozen.evolve.measure = Some(long.clone().try_into().unwrap());
    let gene = json!({"id": long, "category": "optimize", "strategy": [long], "signals_match": []});
    let gene = serde_json::from_value(gene).unwrap();
    for _ in 0..7 {
        let output = Some("\u{1}".repeat(3000));
        let run = view.add_run(rejected(Reason::CheckFailed).map(|it| Ruling { output, ..it }));
        (run.summary, run.lesson) = (Some(long.clone()), Some(long.clone()));
        let size = page::json_size(&brief(&view, Some(&gene)));
        assert!(size < 3000, "{size}");
    }
}
