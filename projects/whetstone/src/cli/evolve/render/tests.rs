use super::*;

#[test]
fn the_forecast_says_how_small_a_gain_will_be_detected() {
    for (smallest_gain, start) in [
        (0.0, "The benchmark gives the same value every time, so any gain will be detected.\n"),
        (2.1, "A gain of 2.1% will be detected 9 times in 10"),
        (42.0, "The benchmark is noisy: a gain of 42% will be detected"),
    ] {
        let (plain_run, winning_run) = (Duration::from_secs(9), Duration::from_secs(300));
        let said = forecast(100.0, &Forecast { smallest_gain, plain_run, winning_run });
        assert!(said.starts_with(start), "{said}");
        assert!(said.ends_with("about 10 s to judge, and one that wins about 5 min."), "{said}");
    }
}
