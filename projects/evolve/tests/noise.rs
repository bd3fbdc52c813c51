//! The comparison's error rates, in a seeded simulation. `--nocapture` prints them.

use std::convert::Infallible;
use std::f64::consts::TAU;

use fastrand::Rng;
use whetstone_core::settings::Direction;
use whetstone_evolve::stats::{Claim, TestResult, test};
use whetstone_gate::Side;

/// Noise with a standard deviation of 1, outliers included and drift not, at a run's position.
type Noise = fn(&mut Rng, f64) -> f64;

const NOISES: [(&str, Noise); 7] = [
    ("normal", |rng, _| normal(rng)),
    ("heavy-tailed: Student's t with 3 degrees of freedom", |rng, _| {
        normal(rng) / (0..3).map(|_| normal(rng).powi(2)).sum::<f64>().sqrt()
    }),
    ("heavy-tailed: log-normal", |rng, _| normal(rng).exp() / 2.1612),
    ("heavy-tailed: 1 run in 20 is slow by 10", |rng, _| {
        (normal(rng) + if rng.f64() < 0.05 { 10.0 } else { 0.0 }) / 5.75_f64.sqrt()
    }),
    ("drifting: by 6 over 30 runs", |rng, position| normal(rng) + 0.2 * position),
    ("two-valued: even", |rng, _| if rng.bool() { 2.0 } else { 0.0 }),
    ("two-valued: 1 run in 5 is high", |rng, _| if rng.f64() < 0.2 { 2.5 } else { 0.0 }),
];

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

/// One comparison of times, of which the candidate's are lower by `gain`.
fn trial(claim: Claim, noise: Noise, gain: f64, rng: &mut Rng) -> TestResult {
    let (mut order, mut position) = (rng.fork(), 0.0);
    let Ok(comparison) = test(claim, Direction::Min, &mut order, |side, _| {
        position += 1.0;
        let gain = if side == Side::Candidate { gain } else { 0.0 };
        Ok::<_, Infallible>(100.0 + noise(rng, position) - gain)
    });
    comparison
}

fn percent_proven(claim: Claim, noise: Noise, gain: f64, trials: u32) -> f64 {
    let mut rng = Rng::with_seed(5);
    let proven = (0..trials).filter(|_| trial(claim, noise, gain, &mut rng).proven).count();
    100.0 * proven as f64 / f64::from(trials)
}

#[test]
fn unchanged_code_wins_at_most_1_time_in_100() {
    for (name, noise) in NOISES {
        let percent = percent_proven(Claim::Better, noise, 0.0, 5_000);
        println!("false wins {percent:5.2}%  {name}");
        assert!(percent <= 1.0, "{name}: {percent}%");
    }
}

#[test]
fn a_gain_of_two_standard_deviations_wins_at_least_90_times_in_100() {
    for (name, noise) in NOISES {
        let percent = percent_proven(Claim::Better, noise, 2.0, 2_000);
        println!("power      {percent:5.1}%  {name}");
        assert!(percent >= 90.0, "{name}: {percent}%");
    }
}

#[test]
fn the_holdout_catches_a_loss_and_rarely_blames_equal_code() {
    let noise = NOISES[0].1;
    assert!(percent_proven(Claim::Worse, noise, -2.0, 500) >= 95.0);
    assert!(percent_proven(Claim::Worse, noise, 0.0, 2_000) <= 5.0);
}

#[test]
fn clear_cases_end_early() {
    let outcome = |noise, gain| {
        let TestResult { proven, pairs } =
            trial(Claim::Better, noise, gain, &mut Rng::with_seed(5));
        (proven, pairs.len())
    };
    assert_eq!([-50.0, 50.0].map(|gain| outcome(NOISES[0].1, gain)), [(false, 5), (true, 10)]);
    let exact = [-1.0, 0.0, 1e-6].map(|gain| outcome(|_, _| 0.0, gain));
    assert_eq!(exact, [(false, 5), (false, 5), (true, 5)]);
}

#[test]
fn higher_is_better_under_max() {
    let measure = |side, _| Ok::<_, Infallible>(if side == Side::Candidate { 2.0 } else { 1.0 });
    let proven = |claim| test(claim, Direction::Max, &mut Rng::new(), measure).unwrap().proven;
    assert_eq!([Claim::Better, Claim::Worse].map(proven), [true, false]);
}
