use super::is_significant;

#[test]
fn a_clean_sweep_has_the_p_value_of_as_many_coin_tosses() {
    for scale in [1e-300, 1.0, 1e300] {
        let pairs = [3.0, 4.0, 2.5, 9.0, 2.1].map(|value| (value * scale, 2.0 * scale));
        assert!(is_significant(&pairs, 1.0 / 32.0));
        assert!(!is_significant(&pairs, 0.99 / 32.0));
    }
}

/// The defining property: of all the ways to swap sides, at most `level` are significant.
#[test]
fn the_test_is_exact_with_ties_and_outliers() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let mut value = || [0.0, 1.0, rng.f64(), 1e6 * rng.f64()][rng.usize(..4)];
        let pairs = [(); 8].map(|()| (value(), value()));
        let swapped = |mask: usize| {
            let swap = |(index, (a, b))| if mask >> index & 1 == 1 { (b, a) } else { (a, b) };
            pairs.into_iter().enumerate().map(swap).collect::<Vec<_>>()
        };
        let found = (0..256).filter(|mask| is_significant(&swapped(*mask), 0.25)).count();
        assert!((1..=64).contains(&found), "{found} of 256 for {pairs:?}");
    }
}
