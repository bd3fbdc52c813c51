//! How large a gain is.

#[cfg(test)]
mod tests;

use whetstone_core::settings::Direction;

/// One measurement of each side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    /// The Parent's.
    pub parent: f64,
    /// The candidate's.
    pub candidate: f64,
}

/// The size of a difference, in the metric's own unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The Parent's median.
    pub parent: f64,
    /// What the pairs show the candidate's median to be: the Parent's, moved by the gain.
    pub candidate: f64,
    /// The Hodges-Lehmann estimate of the gain. Above 0 is better.
    pub gain: f64,
    /// Its 95% signed-rank interval. Five pairs allow only 94%.
    pub interval: [f64; 2],
    /// How many pairs it rests on.
    pub pairs: usize,
}

impl Estimate {
    /// The estimate from one or more `pairs`.
    pub fn of(pairs: &[Pair], direction: Direction) -> Self {
        let parent = median(pairs.iter().map(|pair| pair.parent).collect());
        let values = candidate_values(pairs, parent);
        let gain_at = |value: f64| match direction {
            Direction::Min => finite(parent - value),
            Direction::Max => finite(value - parent),
        };
        let outside = outside_each_end(pairs.len());
        let mut interval = [values[outside], values[values.len() - 1 - outside]].map(gain_at);
        interval.sort_by(f64::total_cmp);
        let candidate = median(values);
        Self { parent, candidate, gain: gain_at(candidate), interval, pairs: pairs.len() }
    }
}

/// For every two pairs, the candidate's value that their average implies, in rising order.
///
/// Noise in times and sizes grows with them, so these are compared by ratio, and no estimate falls
/// below 0. Differences serve for a metric that can be 0 or less.
fn candidate_values(pairs: &[Pair], parent: f64) -> Vec<f64> {
    let by_ratio = pairs.iter().all(|pair| pair.parent > 0.0 && pair.candidate > 0.0);
    let is_never_negative = pairs.iter().all(|pair| pair.parent >= 0.0 && pair.candidate >= 0.0);
    let implied_by = |pair: &Pair| {
        if pair.parent == parent {
            // This keeps an exact metric free of rounding.
            pair.candidate
        } else if by_ratio {
            finite(pair.candidate / pair.parent * parent)
        } else {
            finite(pair.candidate - pair.parent + parent)
        }
    };
    let floor = if is_never_negative { 0.0 } else { f64::MIN };
    let average = |one: f64, other: f64| {
        if by_ratio && one != other {
            one.sqrt() * other.sqrt()
        } else {
            one.midpoint(other).max(floor)
        }
    };
    let implied: Vec<_> = pairs.iter().map(implied_by).collect();
    let mut values = Vec::new();
    for (index, one) in implied.iter().enumerate() {
        values.extend(implied[index..].iter().map(|other| average(*one, *other)));
    }
    values.sort_by(f64::total_cmp);
    values
}

/// A value that has overflowed could not be stored as JSON.
fn finite(value: f64) -> f64 {
    value.clamp(f64::MIN, f64::MAX)
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// The critical value of Wilcoxon's signed-rank sum for `pairs`, at 2.5%.
fn outside_each_end(pairs: usize) -> usize {
    let mut ways = vec![0_u64; pairs * (pairs + 1) / 2 + 1];
    ways[0] = 1;
    for rank in 1..=pairs {
        for sum in (rank..ways.len()).rev() {
            ways[sum] += ways[sum - rank];
        }
    }
    let in_tail = |sum: &usize| ways[..=*sum].iter().sum::<u64>() * 40 <= 1 << pairs;
    (0..ways.len()).take_while(in_tail).last().unwrap_or(0)
}
