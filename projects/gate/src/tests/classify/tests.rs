//! The table of verdicts, and a seeded simulation of a flaky test.

use super::*;
use crate::reports::Status;

/// A report from words such as `a`, `b!` (failed) and `c?` (skipped).
fn report(words: &str) -> Report {
    let test = |word: &str| match word.trim_end_matches(['!', '?']) {
        id if word.ends_with('!') => (id.to_owned(), Status::Failed),
        id if word.ends_with('?') => (id.to_owned(), Status::Skipped),
        id => (id.to_owned(), Status::Passed),
    };
    Report { tests: words.split_whitespace().map(test).collect(), messages: BTreeMap::new() }
}

/// Gives the lists and the runs of each side. A side's last report repeats.
fn outcome(base: &[&str], candidate: &[&str], flaky: &[&str]) -> String {
    let mut samples =
        Samples { flaky: flaky.iter().map(|id| id.to_string()).collect(), ..Samples::default() };
    samples.candidate.add(report(candidate[0]));
    let (mut on_base, mut on_candidate) = (0, 1);
    let run = |side| {
        let (reports, runs) =
            if side == Side::Base { (base, &mut on_base) } else { (candidate, &mut on_candidate) };
        *runs += 1;
        Ok(reports
            .get(*runs - 1)
            .or(reports.last())
            .filter(|it| !it.is_empty())
            .map(|it| report(it)))
    };
    samples.gather(false, run).unwrap();
    let tests = samples.classify();
    let named = |list: &List| {
        tests.lists[*list].iter().map(|it| format!("{list} {}, ", it.name)).collect::<String>()
    };
    format!("{}runs {on_base}+{on_candidate}", List::ALL.iter().map(named).collect::<String>())
}

#[test]
fn each_pair_of_results_has_its_list_and_its_cost() {
    let cases: &[(&[&str], &[&str], &str)] = &[
        (&["a"], &["a"], "runs 1+1"),
        (&["a"], &["a!"], "broken a, runs 1+2"),
        (&["a b?"], &["a b!"], "broken b, runs 1+2"),
        (&["a"], &["a b!"], "broken b, runs 1+1"),
        (&["a b c d?"], &["a c?"], "removed b, removed c, runs 1+1"),
        (&["a b!"], &["a"], "removed b, runs 3+1"),
        (&["a b!"], &["a b!"], "pre_existing b, runs 3+1"),
        (&["a b!"], &["a! b!"], "broken a, pre_existing b, runs 3+2"),
        (&["a!"], &["a"], "fixed a, runs 3+1"),
        (&["a b?"], &["a b c"], "added b, added c, runs 1+1"),
        (&["a"], &["a!", "a"], "flaky a, runs 1+2"),
        (&["a b"], &["a! b", "a? b"], "broken a, runs 1+2"),
        (&["a"], &["a!", ""], "broken a, runs 1+2"),
        (&["a!", "a!", "a"], &["a"], "runs 3+1"),
        (&["a!", "a"], &["a!"], "broken a, runs 2+5"),
        (&["a!", ""], &["a!"], "broken a, runs 2+2"),
        (&[""], &["a b!"], "broken b, added a, runs 1+1"),
        (&["file!"], &["file::a"], "fixed file::a, runs 3+1"),
        (&["file!"], &["file::a!"], "broken file::a, runs 3+1"),
        (&["a! b"], &["ab b"], "removed a, added ab, runs 3+1"),
        (&["f[1]", "f[2]"], &["f[3]"], "runs 2+1"),
        (&["f[1]", "f[2]"], &["f[3]!"], "broken f[3], runs 2+1"),
        (&["f[1]!", "f[2]!", "f[3]!"], &["f[4]!"], "pre_existing f[4], runs 3+1"),
        (&["f[1] g[1]", "f[2] g[2]"], &["f[3]"], "removed g[1], removed g[2], runs 2+1"),
        (&["f[1]"], &["f[3]"], "removed f[1], added f[3], runs 2+1"),
    ];
    for (base, candidate, expected) in cases {
        assert_eq!(outcome(base, candidate, &[]), *expected, "{base:?} {candidate:?}");
    }
}

#[test]
fn a_known_flake_is_never_an_excuse_or_a_fix() {
    assert_eq!(outcome(&["a!"], &["a!"], &["a"]), "broken a, runs 1+5");
    assert_eq!(outcome(&["a!"], &["a"], &["a"]), "runs 1+1");
    assert_eq!(outcome(&["a"], &["a!", "a!", "a!", "a!", "a"], &["a"]), "flaky a, runs 1+5");
}

#[test]
fn an_old_failure_in_doubt_is_run_once_more() {
    let mut samples = Samples::default();
    (0..3).for_each(|_| samples.base.add(report("a!")));
    samples.candidate.add(report("a!"));
    samples
        .gather(true, |side| Ok(Some(report(if side == Side::Base { "a" } else { "a!" }))))
        .unwrap();
    assert_eq!((samples.base.runs, samples.classify().totals.broken), (4, 1));
}

/// Each candidate has a new base, which is the worst case: only what is flaky is remembered.
#[test]
fn a_flaky_test_seldom_refuses_good_work_and_never_hides_bad_work() {
    for seed in 0..100 {
        let (mut rng, mut flaky, mut refused) =
            (fastrand::Rng::with_seed(seed), BTreeSet::new(), 0);
        for number in 0..120 {
            let is_bad = number % 6 == 5;
            let mut run = |side| {
                let steady = if is_bad && side == Side::Candidate { "steady!" } else { "steady" };
                report(&format!("{steady} {}", if rng.f64() < 0.3 { "flake!" } else { "flake" }))
            };
            let mut samples = Samples { flaky, ..Samples::default() };
            samples.candidate.add(run(Side::Candidate));
            samples.gather(false, |side| Ok(Some(run(side)))).unwrap();
            let is_refused = samples.classify().totals.broken > 0;
            assert!(is_refused || !is_bad, "seed {seed}");
            refused += usize::from(is_refused && !is_bad);
            flaky = samples.flaky;
        }
        assert!(refused <= 5, "seed {seed}: {refused} of 100");
    }
}
