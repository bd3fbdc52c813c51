use super::*;

#[test]
fn critical_values_are_those_of_the_tables() {
    assert_eq!([5, 6, 7, 10, 15].map(outside_each_end), [0, 0, 2, 8, 25]);
}

#[test]
fn an_outlier_widens_the_interval_and_leaves_the_gain() {
    let pairs = [8.0, 8.0, 8.0, 7.0, 90.0].map(|candidate| Pair { parent: 10.0, candidate });
    let expected =
        Estimate { parent: 10.0, candidate: 8.0, gain: 2.0, interval: [-80.0, 3.0], pairs: 5 };
    assert_eq!(Estimate::of(&pairs, Direction::Min), expected);
    assert_eq!(Estimate::of(&pairs, Direction::Max).interval, [-3.0, 80.0]);
}

#[test]
fn a_time_never_falls_by_more_than_all_of_it() {
    for least in [0.0, 0.1] {
        let pairs = [10.0, 11.0, 12.0, 40.0, 90.0].map(|parent| Pair { parent, candidate: least });
        let Estimate { parent, candidate, gain, interval, .. } =
            Estimate::of(&pairs, Direction::Min);
        assert!(interval[1] <= parent && gain == parent - candidate, "{interval:?} of {parent}");
    }
}
