//! The exact paired sign-flip test.
//!
//! Its statistic is the larger of two: the mean difference, which is best for normal or two-valued
//! noise, and the mean difference of ranks among all values, which outliers cannot swamp.

#[cfg(test)]
mod tests;

/// Sums that differ by less than this are one sum, added up in another order.
const ROUNDING: f64 = 1e-9;

/// Whether the first values of `pairs` are higher than the second, with a p-value of at most
/// `level`, which is under one half.
pub(super) fn is_significant(pairs: &[(f64, f64)], level: f64) -> bool {
    let mut all: Vec<_> = pairs.iter().flat_map(|&(first, second)| [first, second]).collect();
    all.sort_unstable_by(f64::total_cmp);
    // Ties share the middle of their ranks.
    let rank = |value| {
        (all.partition_point(|it| *it < value) + all.partition_point(|it| *it <= value)) as f64
    };
    let by_value = normalised(pairs.iter().map(|(first, second)| first / 2.0 - second / 2.0));
    let by_rank = normalised(pairs.iter().map(|&(first, second)| rank(first) - rank(second)));

    let observed = f64::max(by_value.iter().sum(), by_rank.iter().sum()) - ROUNDING;
    // At least 1 in 20 ways of signing terms of length 1 adds up to 1 or more (Oleszkiewicz, 1996).
    if observed <= 1.0 && level < 0.05 {
        return false;
    }
    let slack = |terms: &[f64]| terms.iter().map(|term| term.abs()).sum::<f64>() - observed;
    let allowed = (level * 2_f64.powi(pairs.len() as i32)) as usize;
    let slack = (slack(&by_value), slack(&by_rank));
    observed > 0.0 && count((&by_value, &by_rank), slack, allowed + 1) <= allowed
}

/// In how many ways, up to `enough`, the pairs can be signed and either sum stay within its `slack`
/// of the highest that it could be. Hopeless branches are cut, so the cost grows only with the count.
fn count(terms: (&[f64], &[f64]), slack: (f64, f64), enough: usize) -> usize {
    if enough == 0 || (slack.0 < 0.0 && slack.1 < 0.0) {
        return 0;
    }
    let ([value, values @ ..], [rank, ranks @ ..]) = terms else { return 1 };
    // A pair's two terms have one sign, so signing it against them costs both sums.
    let costly = (slack.0 - 2.0 * value.abs(), slack.1 - 2.0 * rank.abs());
    let free = count((values, ranks), slack, enough);
    free + count((values, ranks), costly, enough - free)
}

/// `terms` scaled to length 1, which no change of signs alters.
fn normalised(terms: impl Iterator<Item = f64>) -> Vec<f64> {
    let terms: Vec<_> = terms.collect();
    let length = terms.iter().copied().fold(0.0, f64::hypot);
    terms.iter().map(|term| if length > 0.0 { term / length } else { 0.0 }).collect()
}
