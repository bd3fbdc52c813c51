use serde_json::json;

use super::*;
use crate::metric::Metric;
use crate::samples::{accepted, commit};

#[test]
fn a_job_that_was_stored_without_its_start_can_be_read() {
    let stored = json!({"run": "r-1", "parent": commit('1'), "candidate": commit('2'), "frozen": Frozen::default()});
    let job: TrialJob = serde_json::from_value(stored).unwrap();
    assert!(job.start.is_none() && job.baseline.is_none());
}

#[test]
fn the_trailers_say_why_a_run_was_kept() {
    let metric = |name: &str, candidate: f64| {
        let gain = 100.0 - candidate;
        Metric { name: name.into(), parent: 100.0, candidate, gain, interval: [gain; 2], pairs: 5 }
    };
    let ruling = Ruling {
        repaired: vec!["lint".into()],
        metric: Some(metric("cost", 80.0)),
        guards: vec![metric("size", 105.0), metric("time", 100.0)],
        cautions: vec!["Two\nlines".into()],
        ..accepted().unwrap()
    };
    let expected = [
        "Whetstone-Repaired: lint",
        "Whetstone-Measured: cost 100 -> 80, gain +20.0%, from 5 pairs of measurements",
        "Whetstone-Guard: size 100 -> 105, gain -5.0%, from 5 pairs of measurements",
        "Whetstone-Guard: time 100 -> 100, gain +0.0%, from 5 pairs of measurements",
        "Whetstone-Caution: Two lines",
    ];
    assert_eq!(trailers(&ruling), expected);
}
