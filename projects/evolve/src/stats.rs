//! Telling a true gain from noise.
//!
//! The two sides are measured in pairs, in random order within each, so that unchanged code is as
//! likely to win a pair as to lose it whatever the noise or the drift. An exact test then asks how
//! often swapping the sides of some pairs would look as good as what was seen.

mod estimate;
mod sign_flip;

use whetstone_core::settings::Direction;
use whetstone_gate::Side;

pub use estimate::Estimate;
pub(crate) use estimate::median;
use sign_flip::is_significant;

/// The fewest pairs that decide anything.
const FEWEST_PAIRS: usize = 5;
/// The most pairs that are measured.
pub const MOST_PAIRS: usize = 15;
/// The evidence at which a lost cause is given up. This costs a little power and no false win.
const GIVE_UP: f64 = 0.04;

/// What a test is to find out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// The candidate is better. Unchanged code is found so at most 1 time in 100.
    Better,
    /// The candidate is worse. Unchanged code is found so at most 1 time in 20.
    Worse,
}

impl Claim {
    /// The p-value that proves it after `pairs`. Each look at the data is a chance to be fooled,
    /// so there are only two. A noisy metric passes for an exact one at most 1 time in 1,024.
    fn level(self, pairs: usize) -> Option<f64> {
        match (self, pairs) {
            (Self::Better, 10) => Some(0.001),
            (Self::Better, MOST_PAIRS) => Some(0.007),
            (Self::Worse, 10) => Some(0.01),
            (Self::Worse, MOST_PAIRS) => Some(0.035),
            _ => None,
        }
    }
}

/// One measurement of each side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    /// The Parent's.
    pub parent: f64,
    /// The candidate's.
    pub candidate: f64,
}

/// What a test found.
#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    /// Whether the claim was shown to hold.
    pub proven: bool,
    /// What was measured.
    pub pairs: Vec<Pair>,
}

/// Measures both sides in turns until `claim` is proven or lost. `measure` is given the side and
/// the pair's number, from 1, and must give finite values. Its first error ends the comparison.
pub fn test<E>(
    claim: Claim,
    direction: Direction,
    order: &mut fastrand::Rng,
    mut measure: impl FnMut(Side, usize) -> Result<f64, E>,
) -> Result<TestResult, E> {
    let mut pairs = Vec::new();
    loop {
        let number = pairs.len() + 1;
        pairs.push(if order.bool() {
            Pair {
                parent: measure(Side::Base, number)?,
                candidate: measure(Side::Candidate, number)?,
            }
        } else {
            Pair {
                candidate: measure(Side::Candidate, number)?,
                parent: measure(Side::Base, number)?,
            }
        });
        if let Some(proven) = decide(claim, direction, &pairs) {
            return Ok(TestResult { proven, pairs });
        }
    }
}

/// The answer, or `None` while another pair is needed.
fn decide(claim: Claim, direction: Direction, pairs: &[Pair]) -> Option<bool> {
    if pairs.len() < FEWEST_PAIRS {
        return None;
    }
    let swapped = |&(high, low): &(f64, f64)| (low, high);
    let mut claimed: Vec<_> = pairs.iter().map(|pair| (pair.candidate, pair.parent)).collect();
    let mut opposite: Vec<_> = claimed.iter().map(swapped).collect();
    if (claim == Claim::Better) == (direction == Direction::Min) {
        std::mem::swap(&mut claimed, &mut opposite);
    }
    if pairs.iter().all(|pair| *pair == pairs[0]) {
        return Some(claimed[0].0 > claimed[0].1);
    }
    if claim.level(pairs.len()).is_some_and(|level| is_significant(&claimed, level)) {
        return Some(true);
    }
    (pairs.len() == MOST_PAIRS || is_significant(&opposite, GIVE_UP)).then_some(false)
}
