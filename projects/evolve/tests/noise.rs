//! The loop's promises, in a seeded simulation. `--nocapture` prints them.

use std::convert::Infallible;
use std::f64::consts::TAU;

use fastrand::Rng;
use whetstone_core::settings::{Direction, Percent};
use whetstone_evolve::stats::{Gain, Subjects, find_gain, find_loss, size_gain};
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

/// Two checkouts of a program that takes about 100, on a noisy machine.
struct Machine {
    noise: Noise,
    rng: Rng,
    /// How much less the candidate takes, in percent. That is also in standard deviations.
    gain: f64,
    /// How much less anything takes in the checkout that the candidate is now in.
    bias: f64,
    measurements: u32,
}

impl Machine {
    fn new(noise: Noise, gain: f64, bias: f64, rng: &mut Rng) -> Self {
        Self { noise, rng: rng.fork(), gain, bias, measurements: 0 }
    }

    fn judge(&mut self, rng: &mut Rng) -> Gain {
        let Ok((gain, _)) = find_gain(self, Direction::Min, Percent::default(), rng);
        gain
    }
}

impl Subjects for Machine {
    type Error = Infallible;

    fn measure(&mut self, side: Side, _: usize) -> Result<f64, Infallible> {
        self.measurements += 1;
        let time = 100.0 + (self.noise)(&mut self.rng, self.measurements.into());
        let saved = if side == Side::Candidate { self.gain + self.bias } else { 0.0 };
        Ok(time * (1.0 - saved / 100.0))
    }

    fn swap_checkouts(&mut self) {
        self.bias = -self.bias;
    }
}

/// In how many of 100 `trials` something happens.
fn percent(trials: u32, mut happens: impl FnMut(&mut Rng) -> bool) -> f64 {
    let mut rng = Rng::with_seed(5);
    100.0 * (0..trials).filter(|_| happens(&mut rng)).count() as f64 / f64::from(trials)
}

/// `WHETSTONE_TEST_LOOPS` gives a longer simulation.
fn loops() -> u32 {
    std::env::var("WHETSTONE_TEST_LOOPS").map_or(20, |loops| loops.parse().unwrap())
}

fn assert_few_empty_loops_keep_anything(label: &str, bias: fn(&mut Rng) -> f64) {
    for (name, noise) in NOISES {
        let kept = percent(loops(), |rng| {
            let bias = bias(rng);
            (0..50).any(|_| Machine::new(noise, 0.0, bias, rng).judge(rng) == Gain::Confirmed)
        });
        println!("loops that keep anything, {label}: {kept:4.1}%  {name}");
        assert!(kept <= 5.0, "{name}: {kept}%");
    }
}

#[test]
fn at_most_5_of_100_loops_of_50_empty_runs_keep_anything() {
    assert_few_empty_loops_keep_anything("no bias", |_| 0.0);
}

/// A small bias is the dangerous one: it breaks ties, and does little against luck in the other test.
#[test]
fn that_holds_when_one_checkout_is_faster() {
    assert_few_empty_loops_keep_anything("with bias", |rng| {
        [-0.2, -0.01, 0.01, 0.2, 0.5, 5.0][rng.usize(..6)]
    });
}

#[test]
fn a_gain_of_two_standard_deviations_is_kept_at_least_90_times_in_100() {
    for (name, noise) in NOISES {
        let kept = percent(5 * loops(), |rng| {
            Machine::new(noise, 2.0, 0.0, rng).judge(rng) == Gain::Confirmed
        });
        println!("gains kept: {kept:5.1}%  {name}");
        assert!(kept >= 90.0, "{name}: {kept}%");
    }
}

#[test]
fn the_closing_interval_covers_the_true_gain_at_least_90_times_in_100() {
    for (name, noise) in NOISES {
        let covered = percent(5 * loops(), |rng| {
            let gain = [0.0, 2.0, 60.0][rng.usize(..3)];
            let Ok(found) =
                size_gain(&mut Machine::new(noise, gain, 0.0, rng), Direction::Min, rng);
            let [low, high] = found.interval.map(|end| 100.0 * end / found.parent);
            (low - 1e-9..=high + 1e-9).contains(&gain)
        });
        println!("intervals that cover: {covered:5.1}%  {name}");
        assert!(covered >= 90.0, "{name}: {covered}%");
    }
}

#[test]
fn confirming_adds_less_than_a_tenth_to_the_measurements_of_an_empty_run() {
    /// Counts what was measured before the swap, which is all that a single test would take.
    struct Counted(Machine, Option<u32>);

    impl Subjects for Counted {
        type Error = Infallible;

        fn measure(&mut self, side: Side, pair: usize) -> Result<f64, Infallible> {
            self.0.measure(side, pair)
        }

        fn swap_checkouts(&mut self) {
            self.1 = Some(self.0.measurements);
        }
    }

    for (name, noise) in NOISES {
        let (rng, runs) = (&mut Rng::with_seed(5), 5 * loops());
        let (mut unconfirmed, mut all) = (0, 0);
        for _ in 0..runs {
            let mut counted = Counted(Machine::new(noise, 0.0, 0.0, rng), None);
            let Ok(_) = find_gain(&mut counted, Direction::Min, Percent::default(), rng);
            unconfirmed += counted.1.unwrap_or(counted.0.measurements);
            all += counted.0.measurements;
        }
        let [unconfirmed, all] = [unconfirmed, all].map(|sum| f64::from(sum) / f64::from(runs));
        println!("measurements: {all:4.1}, {unconfirmed:4.1} without confirming  {name}");
        assert!(all <= 1.1 * unconfirmed && unconfirmed <= 30.0, "{name}: {all} for {unconfirmed}");
    }
}

#[test]
fn a_loss_is_caught_and_equal_code_is_rarely_blamed() {
    let blamed = |gain, trials| {
        percent(trials, |rng| {
            let Ok((is_worse, _)) =
                find_loss(&mut Machine::new(NOISES[0].1, gain, 0.0, rng), Direction::Min, rng);
            is_worse
        })
    };
    assert!(blamed(-2.0, 500) >= 95.0);
    assert!(blamed(0.0, 2_000) <= 5.0);
}

#[test]
fn clear_cases_end_early() {
    let outcome = |noise, gain| {
        let rng = &mut Rng::with_seed(5);
        let mut machine = Machine::new(noise, gain, 0.0, rng);
        (machine.judge(rng), machine.measurements / 2)
    };
    let noisy = [-50.0, 50.0].map(|gain| outcome(NOISES[0].1, gain));
    assert_eq!(noisy, [(Gain::Unproven, 5), (Gain::Confirmed, 20)]);
    let exact = [-1.0, 0.0, 1e-6].map(|gain| outcome(|_, _| 0.0, gain));
    assert_eq!(exact, [(Gain::Unproven, 5), (Gain::Unproven, 5), (Gain::Confirmed, 13)]);
}

#[test]
fn higher_is_better_under_max() {
    let rng = &mut Rng::with_seed(5);
    let higher = &mut Machine::new(|_, _| 0.0, -50.0, 0.0, rng);
    let Ok((gain, estimate)) = find_gain(higher, Direction::Max, Percent::default(), rng);
    let Ok((is_worse, _)) = find_loss(higher, Direction::Max, rng);
    assert_eq!((gain, estimate.gain, is_worse), (Gain::Confirmed, 50.0, false));
}
