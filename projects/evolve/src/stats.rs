//! Telling a true gain from noise.
//!
//! The two sides are measured in pairs, in random order within each, so that unchanged code is as
//! likely to win a pair as to lose it whatever the noise or the drift. An exact test then asks how
//! often swapping the sides of some pairs would look as good as what was seen.
//!
//! A winner must win again with the two checkouts swapped. Luck seldom comes twice, and whatever a
//! checkout did for the candidate the first time, it does for the Parent the second.

mod estimate;
mod sign_flip;

use fastrand::Rng;
use whetstone_core::settings::{Direction, Percent};
use whetstone_gate::Side;

pub(crate) use estimate::median;
pub use estimate::{Estimate, Pair};
use sign_flip::is_significant;

/// The fewest pairs that decide anything.
pub const FEWEST_PAIRS: usize = 5;
/// How many equal pairs prove an exact gain. Noise that has two values gives 5 equal pairs 1 time in
/// 1,024, which is too often for a whole night.
pub const EXACT_WIN_PAIRS: usize = 8;
/// When a test first looks for proof.
pub const FIRST_LOOK: usize = 10;
/// The most pairs that one test measures.
pub const MOST_PAIRS: usize = 15;
/// The evidence at which a lost cause is given up. This costs a little power and no false win.
const GIVE_UP: f64 = 0.04;

/// Two commits that can be measured, each in a checkout of its own.
pub trait Subjects {
    /// Why measuring cannot go on.
    type Error;

    /// One finite value of `side`, for the pair with this number, from 1.
    fn measure(&mut self, side: Side, pair: usize) -> Result<f64, Self::Error>;

    /// Moves each commit to the other's checkout.
    fn swap_checkouts(&mut self);
}

/// What [`find_gain`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gain {
    /// None could be told from the noise.
    Unproven,
    /// There is one, but it is under the least that counts.
    TooSmall,
    /// The candidate won once, and not again.
    Unconfirmed,
    /// It won twice, but in neither checkout at the first measurement.
    OnlyWhenRepeated,
    /// It won twice.
    Confirmed,
}

/// Whether the candidate is better by at least `least`, and by how much. A winner's estimate comes
/// from the confirming pairs alone, since the pairs that picked it out flatter it.
pub fn find_gain<S: Subjects>(
    subjects: &mut S,
    direction: Direction,
    least: Percent,
    order: &mut Rng,
) -> Result<(Gain, Estimate), S::Error> {
    let is_too_small = |it: &Estimate| least != Percent::default() && it.gain < least.of(it.parent);

    let (has_won, pairs) = test(Claim::Better, EXACT_WIN_PAIRS, subjects, direction, order)?;
    let first = Estimate::of(&pairs, direction);
    if !has_won {
        return Ok((Gain::Unproven, first));
    }
    if is_too_small(&first) {
        return Ok((Gain::TooSmall, first));
    }

    subjects.swap_checkouts();
    let exact_pairs = if is_exact(&pairs) { FEWEST_PAIRS } else { EXACT_WIN_PAIRS };
    let (has_won, again) = test(Claim::Better, exact_pairs, subjects, direction, order)?;
    let second = Estimate::of(&again, direction);
    let gain = match has_won {
        false => Gain::Unconfirmed,
        true if is_too_small(&second) => Gain::TooSmall,
        true if starts_without_gain(&pairs, &first) && starts_without_gain(&again, &second) => {
            Gain::OnlyWhenRepeated
        }
        true => Gain::Confirmed,
    };
    Ok((gain, second))
}

/// Whether the candidate is worse, and its gain. Equal code is found worse at most 1 time in 20.
pub fn find_loss<S: Subjects>(
    subjects: &mut S,
    direction: Direction,
    order: &mut Rng,
) -> Result<(bool, Estimate), S::Error> {
    let (is_worse, pairs) = test(Claim::Worse, FEWEST_PAIRS, subjects, direction, order)?;
    Ok((is_worse, Estimate::of(&pairs, direction)))
}

/// The size of the gain, from as many pairs in each arrangement of the checkouts. What is seen does
/// not decide when to stop, unless the metric is exact, so the interval needs no correction.
pub fn size_gain<S: Subjects>(
    subjects: &mut S,
    direction: Direction,
    order: &mut Rng,
) -> Result<Estimate, S::Error> {
    let mut pairs = Vec::new();
    while pairs.len() < FIRST_LOOK && !is_exact(&pairs) {
        pairs.push(measure_pair(subjects, pairs.len() + 1, order)?);
    }
    subjects.swap_checkouts();
    for number in 1..=pairs.len() {
        pairs.push(measure_pair(subjects, number, order)?);
    }
    Ok(Estimate::of(&pairs, direction))
}

/// What a test is to find out about the candidate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Better,
    Worse,
}

impl Claim {
    /// The p-value that proves it after `pairs`. Each look at the data is a chance to be fooled,
    /// so there are only two.
    fn level(self, pairs: usize) -> Option<f64> {
        match (self, pairs) {
            (Self::Better, FIRST_LOOK) => Some(0.001),
            (Self::Better, MOST_PAIRS) => Some(0.004),
            (Self::Worse, FIRST_LOOK) => Some(0.01),
            (Self::Worse, MOST_PAIRS) => Some(0.035),
            _ => None,
        }
    }
}

/// Measures pairs until `claim` is proven or lost. An exact metric proves it in `exact_pairs`.
fn test<S: Subjects>(
    claim: Claim,
    exact_pairs: usize,
    subjects: &mut S,
    direction: Direction,
    order: &mut Rng,
) -> Result<(bool, Vec<Pair>), S::Error> {
    let mut pairs = Vec::new();
    loop {
        pairs.push(measure_pair(subjects, pairs.len() + 1, order)?);
        match decide(claim, direction, &pairs) {
            Some(true) if pairs.len() < exact_pairs => {}
            Some(proven) => return Ok((proven, pairs)),
            None => {}
        }
    }
}

fn measure_pair<S: Subjects>(
    subjects: &mut S,
    number: usize,
    order: &mut Rng,
) -> Result<Pair, S::Error> {
    let mut measure = |side| subjects.measure(side, number);
    Ok(if order.bool() {
        Pair { parent: measure(Side::Base)?, candidate: measure(Side::Candidate)? }
    } else {
        Pair { candidate: measure(Side::Candidate)?, parent: measure(Side::Base)? }
    })
}

/// The answer, or `None` while another pair is needed.
fn decide(claim: Claim, direction: Direction, pairs: &[Pair]) -> Option<bool> {
    if pairs.len() < FEWEST_PAIRS {
        return None;
    }
    // In `claimed`, the value that the claim expects to be higher comes first.
    let mut claimed: Vec<_> = pairs.iter().map(|pair| (pair.candidate, pair.parent)).collect();
    let mut opposite: Vec<_> = pairs.iter().map(|pair| (pair.parent, pair.candidate)).collect();
    if (claim == Claim::Worse) == (direction == Direction::Max) {
        std::mem::swap(&mut claimed, &mut opposite);
    }
    if is_exact(pairs) {
        return Some(claimed[0].0 > claimed[0].1);
    }
    if claim.level(pairs.len()).is_some_and(|level| is_significant(&claimed, level)) {
        return Some(true);
    }
    (pairs.len() == MOST_PAIRS || is_significant(&opposite, GIVE_UP)).then_some(false)
}

/// Whether the candidate's first measurement is like the Parent's and no later one is, as when it
/// saves its answers for next time. A cold start or a build is unlike that: it slows the Parent's
/// first measurement too, or takes far longer.
fn starts_without_gain(pairs: &[Pair], estimate: &Estimate) -> bool {
    let share_of_gain = |from: f64, to: f64| (from - to) / (estimate.parent - estimate.candidate);
    let progress = |pair: &Pair| share_of_gain(estimate.parent, pair.candidate);
    let (first, later) = (&pairs[0], &pairs[1..]);
    (-1.5..0.5).contains(&progress(first))
        && share_of_gain(first.parent, first.candidate) < 0.5
        && later.iter().all(|pair| progress(pair) > 0.5)
}

/// Whether each side has given one value often enough to rule out noise.
fn is_exact(pairs: &[Pair]) -> bool {
    pairs.len() >= FEWEST_PAIRS && pairs.iter().all(|pair| *pair == pairs[0])
}
