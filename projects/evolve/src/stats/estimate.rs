//! How large a gain is.

use whetstone_core::settings::Direction;

use super::Pair;

/// The size of a difference, in the metric's own unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The Parent's median.
    pub parent: f64,
    /// The candidate's median.
    pub candidate: f64,
    /// The Hodges-Lehmann estimate of the gain. Above 0 is better.
    pub gain: f64,
    /// Its 95% signed-rank interval. Five pairs allow only 94%.
    pub interval: [f64; 2],
}

impl Estimate {
    /// The estimate from one or more `pairs`.
    pub fn of(pairs: &[Pair], direction: Direction) -> Self {
        let gain = |pair: &Pair| match direction {
            Direction::Min => pair.parent - pair.candidate,
            Direction::Max => pair.candidate - pair.parent,
        };
        // A difference that overflows could not be stored as JSON.
        let gains: Vec<_> = pairs.iter().map(|pair| gain(pair).clamp(f64::MIN, f64::MAX)).collect();
        let mut midpoints = Vec::new();
        for (index, gain) in gains.iter().enumerate() {
            midpoints.extend(gains[index..].iter().map(|other| gain.midpoint(*other)));
        }
        midpoints.sort_by(f64::total_cmp);
        let outside = outside_each_end(pairs.len());
        Self {
            parent: median(pairs.iter().map(|pair| pair.parent).collect()),
            candidate: median(pairs.iter().map(|pair| pair.candidate).collect()),
            interval: [midpoints[outside], midpoints[midpoints.len() - 1 - outside]],
            gain: median(midpoints),
        }
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_the_tables() {
        assert_eq!([5, 6, 7, 10, 15].map(outside_each_end), [0, 0, 2, 8, 25]);
    }

    #[test]
    fn an_outlier_widens_the_interval_and_leaves_the_gain() {
        let pairs = [8.0, 8.0, 8.0, 7.0, 90.0].map(|candidate| Pair { parent: 10.0, candidate });
        let expected = Estimate { parent: 10.0, candidate: 8.0, gain: 2.0, interval: [-80.0, 3.0] };
        assert_eq!(Estimate::of(&pairs, Direction::Min), expected);
        assert_eq!(Estimate::of(&pairs, Direction::Max).interval, [-3.0, 80.0]);
    }
}
