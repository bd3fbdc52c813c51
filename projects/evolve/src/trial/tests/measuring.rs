//! Gains, invariants, guards and the holdout.

use std::path::Path;

use whetstone_core::settings::Settings;

use super::*;
use crate::trial::parent::{Forecast, sample};

#[test]
fn only_a_gain_of_at_least_min_gain_is_kept() {
    for (settings, value, expected) in [
        ("", 100, "not_better"),
        ("", 101, "not_better"),
        ("", 99, "accepted"),
        ("direction = 'max'", 101, "accepted"),
        ("min_gain = '5%'", 96, "not_better"),
        ("min_gain = '5%'", 95, "accepted"),
    ] {
        assert_eq!(
            measured(settings, |it| cost(it.pick(100, value))).outcome(),
            expected,
            "{settings} {value}"
        );
    }
    assert_eq!(
        measured("min_gain = '5%'", |it| cost(it.pick(100, 96))).ruling.detail,
        "The gain is under the 5% that `min_gain` asks for: cost 100 -> 96, gain +4.0%, from 8 \
         pairs of measurements."
    );
}

#[test]
fn min_gain_must_be_a_percentage() {
    for typed in ["0.05", "'5'", "'-1%'", "'NaN%'"] {
        let error =
            Settings::parse(&format!("evolve.min_gain = {typed}"), Path::new("a")).unwrap_err();
        assert!(error.message.contains("\"5%\""), "{error}");
    }
}

#[test]
fn with_no_metric_a_change_is_unmeasured() {
    let found = Scripted::new(&|_| cost(1)).judge_under(&Frozen::default(), None).unwrap();
    assert_eq!(found.outcome(), "unmeasured");
}

#[test]
fn a_measurement_that_misbehaves_is_never_a_score() {
    for (output, expected) in [
        ("METRIC cost=NaN", "bad_metric"),
        ("METRIC cost=-inf", "bad_metric"),
        ("", "bad_metric"),
        ("METRIC cost=1\nEXIT", "bad_metric"),
        ("METRIC cost=1\nMETRIC cost=100", "bad_metric"),
        ("METRIC cost=1\nTIMEOUT", "timeout"),
    ] {
        let found = measured("", |it| it.pick(cost(100), output.into()));
        assert_eq!((found.outcome().as_str(), found.gain()), (expected, None), "{output}");
    }
}

#[test]
fn a_parent_that_gives_no_score_is_not_beaten() {
    let found = measured("", |it| cost(it.pick("unknown", "1")));
    assert_eq!(found.outcome(), "bad_metric");
    assert!(found.ruling.detail.starts_with("The Parent could not be measured"));
    assert_eq!(found.baseline.unwrap().failing[0].check.to_string(), "measure");
}

#[test]
fn a_gain_that_comes_from_the_checkout_is_none_however_large() {
    for (value, expected, gain) in [(100, "not_better", -20.0), (50, "accepted", 30.0)] {
        let bias = |it: &Visit<'_>| if it.place == Place::Open(Side::Candidate) { 20 } else { 0 };
        let found = measured("", |it| cost(it.pick(100, value) - bias(it)));
        assert_eq!((found.outcome().as_str(), found.gain()), (expected, Some(gain)));
    }
}

#[test]
fn saving_answers_for_the_next_measurement_is_no_gain_but_a_cold_start_is_no_fault() {
    let saving = measured("", |it| cost(it.pick(100, if it.earlier == 0 { 105 } else { 1 })));
    assert_eq!(saving.outcome(), "not_better");
    assert!(saving.ruling.detail.contains("cache its answers"), "{}", saving.ruling.detail);
    let cold = measured("", |it| cost(it.pick(100, 50) + if it.earlier == 0 { 50 } else { 0 }));
    assert_eq!(cold.outcome(), "accepted");
}

#[test]
fn a_faster_program_with_other_answers_is_rejected() {
    let answering = |first: &str, later: &str| {
        let answer = |it: &Visit<'_>| if it.earlier == 0 { first } else { later }.to_owned();
        measured("", |it| it.pick(cost(100) + "INVARIANT sum=7", cost(1) + &answer(it)))
    };
    let (right, wrong) = ("INVARIANT sum=7", "INVARIANT sum=8");
    assert_eq!(answering(right, right).outcome(), "accepted");
    let both = &*format!("{right}\n{wrong}");
    for (first, later) in [(wrong, wrong), ("", ""), (both, both), (right, wrong)] {
        assert_eq!(answering(first, later).outcome(), "output_changed", "{first}, {later}");
    }
    assert_eq!(
        answering(wrong, wrong).ruling.detail,
        "The change alters the benchmark's answer. Compared with the Parent's output, it lacks \
         `INVARIANT sum=7`, adds `INVARIANT sum=8`."
    );
}

#[test]
fn an_invariant_that_varies_by_itself_is_blamed_on_the_parent() {
    let varying = |it: &Visit<'_>| format!("{}INVARIANT n={}", cost(it.pick(100, 90)), it.earlier);
    let found = measured("", varying);
    assert_eq!(found.outcome(), "bad_metric");

    let frozen = frozen("");
    let probe = Probe::of_metric(&frozen.evolve).unwrap();
    let alone = sample(&mut Scripted::new(&varying), Side::Base, &commit(PARENT), &probe).unwrap();
    for message in [found.ruling.detail, alone.unwrap_err().output] {
        assert!(message.starts_with("The benchmark gives different answers"), "{message}");
    }
}

#[test]
fn a_guards_tolerance_is_counted_from_the_start_or_from_the_parent_if_that_has_no_score() {
    let guards = "[[evolve.guard]]\nmetric = 'size'\ntolerance = '5%'\n\
                  [[evolve.guard]]\nmetric = 'score'\ndirection = 'max'\nmeasure = 'rate'";
    let guarded = |start_size: &str, size: &str, score: f64| {
        measured(guards, |it| match (it.command, it.commit) {
            ("rate", _) => format!("METRIC score={}", it.pick(10.0, score)),
            (_, START) => format!("METRIC cost=100 size={start_size}"),
            (_, PARENT) => "METRIC cost=90 size=104".to_owned(),
            _ => format!("METRIC cost=80 size={size}"),
        })
    };
    for (start_size, size, score, expected) in [
        ("100", "105", 10.0, "accepted"),
        ("100", "106", 10.0, "guard_failed"),
        ("100", "", 10.0, "guard_failed"),
        ("100", "100", 9.9, "guard_failed"),
        ("", "109", 10.0, "accepted"),
        ("", "110", 10.0, "guard_failed"),
    ] {
        assert_eq!(
            guarded(start_size, size, score).outcome(),
            expected,
            "{start_size} {size} {score}"
        );
    }
    assert_eq!(guarded("100", "105", 10.0).ruling.guards.len(), 2);
    assert_eq!(
        guarded("100", "106", 10.0).ruling.detail,
        "The guard size is more than 5% worse than when the loop started: size 100 -> 106, gain -6.0%."
    );
}

#[test]
fn a_winner_must_pass_the_holdout_and_be_no_worse_there() {
    let held_out = |parent: &str, candidate: &str| {
        measured("holdout = 'hidden'", |it| match it.place {
            Place::Open(_) => cost(it.pick(100, 1)),
            Place::Sealed(_) => it.pick(parent, candidate).to_owned(),
        })
    };
    for (parent, candidate, passes) in [
        ("METRIC cost=100", "METRIC cost=100", true),
        ("", "", true),
        ("METRIC cost=100", "METRIC cost=7654321", false),
        ("METRIC cost=100", "METRIC cost=1\nINVARIANT n=7654321", false),
        ("METRIC cost=100", "EXIT", false),
        ("METRIC cost=100", "", false),
        ("EXIT", "METRIC cost=1", false),
    ] {
        let found = held_out(parent, candidate);
        let expected = if passes { "accepted" } else { "holdout_failed" };
        assert_eq!(
            (found.outcome().as_str(), found.ruling.holdout_passed),
            (expected, Some(passes)),
            "{candidate}"
        );
        assert!(!json!(found.ruling).to_string().contains("7654321"));
    }
    assert!(held_out("EXIT", "").ruling.detail.starts_with("The Parent fails the holdout"));
}

#[test]
fn the_smallest_gain_that_shows_is_two_standard_deviations_after_the_first_reading() {
    let smallest = |values| Forecast::new(values, Duration::ZERO, Duration::ZERO, 0).smallest_gain;
    assert_eq!(smallest(&[900.0, 0.1, 0.1, 0.1]), 0.0);
    assert_eq!(smallest(&[900.0, 98.0, 100.0, 102.0]), 4.0);
}
