//! Confirmation, invariants, guards and the built-in metrics.

use std::fs;

use serde_json::json;

use super::{SETTINGS, attempt, open, outcome, project, project_with, text, warnings};
use crate::support::{Repo, failure};

const COST: &str = "echo METRIC cost=$(cat cost)";

#[test]
fn a_gain_that_comes_from_the_checkout_is_none_however_large() {
    let biased = "case $PWD in */cand-*) bias=20;; esac; echo METRIC cost=$(($(cat cost) - bias))";
    let repo = project_with(biased, "");
    let client = &mut repo.serve();
    let reply = attempt(client, &[("notes", "")]);
    assert_eq!((outcome(&reply), &reply["metric"]["gain"]), ("not_better", &json!(-20.0)));
    let kept = attempt(client, &[("cost", "50")]);
    assert_eq!((outcome(&kept), &kept["metric"]["gain"]), ("accepted", &json!(30.0)));
}

#[test]
fn a_rejected_winner_leaves_nothing_in_the_caches_of_the_base() {
    let handicapped = "test -e cache/handicap && echo METRIC cost=200 || echo METRIC cost=100";
    let repo = project_with(handicapped, "");
    repo.freeze(&format!("gate.cache = ['cache']\n{SETTINGS}"));
    let client = &mut repo.serve();
    let saboteur = "case $PWD in */cand-*) echo METRIC cost=1;; \
                    *) mkdir -p cache; touch cache/handicap; echo METRIC cost=100;; esac";
    assert_eq!(outcome(&attempt(client, &[("program.sh", saboteur)])), "not_better");
    assert_eq!(attempt(client, &[("notes", "")])["metric"]["gain"], 0.0);
}

#[test]
fn gains_under_min_gain_are_not_kept() {
    let repo = project("min_gain = '5%'");
    let client = &mut repo.serve();
    let small = attempt(client, &[("cost", "96")]);
    let detail =
        "It gains less than `min_gain`, which is 5%: cost 100 -> 96, gain +4.0%, in 8 pairs.";
    assert_eq!((outcome(&small), text(&small["detail"])), ("not_better", detail));
    assert_eq!(outcome(&attempt(client, &[("cost", "95")])), "accepted");

    for typed in ["0.05", "'5'", "'-1%'", "'NaN%'"] {
        repo.write(".whetstone/config.toml", format!("{SETTINGS}min_gain = {typed}"));
        let message = failure(&repo.json(["freeze", "--yes"]), "config_invalid");
        assert!(message.contains("\"5%\""), "{message}");
    }
}

#[test]
fn a_faster_program_with_other_answers_is_rejected() {
    let repo = project_with(&format!("{COST}; echo INVARIANT sum=7"), "");
    let client = &mut repo.serve();
    let mut cheap =
        |rest: &str| attempt(client, &[("program.sh", &format!("echo METRIC cost=1; {rest}"))]);
    let wrong = cheap("echo INVARIANT sum=8");
    let detail = "Its `INVARIANT` lines are not the Parent's: lacks sum=7, has sum=8.";
    assert_eq!((outcome(&wrong), text(&wrong["detail"])), ("output_changed", detail));
    let right_only_at_first = "mkdir seen && echo INVARIANT sum=7 || echo INVARIANT sum=8";
    for rest in ["true", "echo INVARIANT sum=7; echo INVARIANT sum=8", right_only_at_first] {
        assert_eq!(outcome(&cheap(rest)), "output_changed", "{rest}");
    }
    assert_eq!(outcome(&cheap("echo INVARIANT sum=7")), "accepted");
}

#[test]
fn an_invariant_that_varies_by_itself_is_blamed_on_the_parent() {
    let repo = project_with(&format!("{COST}; echo INVARIANT pid=$$"), "");
    assert!(repo.run(["doctor", "--fix"]).contains("lines change between measurements"));
    let reply = attempt(&mut repo.serve(), &[("cost", "90")]);
    assert_eq!(outcome(&reply), "bad_metric");
    assert!(text(&reply["detail"]).starts_with("The Parent's own"), "{reply}");
}

#[test]
fn a_guards_tolerance_is_counted_from_the_start() {
    let guards = "[[evolve.guard]]\nmetric = 'size'\ntolerance = '5%'\n\
                  [[evolve.guard]]\nmetric = 'score'\ndirection = 'max'\nmeasure = 'echo METRIC score=$(cat score)'";
    let repo = project_with(&format!("{COST} size=$(cat size)"), guards);
    repo.write("size", "100");
    repo.write("score", "10");
    repo.commit("Add what is guarded");
    let client = &mut repo.serve();
    assert_eq!(outcome(&attempt(client, &[("cost", "90"), ("size", "104")])), "accepted");
    let grown = attempt(client, &[("cost", "80"), ("size", "106")]);
    let detail =
        "A guard is more than 5% worse than when the loop started: size 100 -> 106, gain -6.0%.";
    assert_eq!((outcome(&grown), text(&grown["detail"])), ("guard_failed", detail));
    for edit in [("score", "9.9"), ("size", "")] {
        assert_eq!(outcome(&attempt(client, &[("cost", "80"), edit])), "guard_failed");
    }
    assert_eq!(outcome(&attempt(client, &[("cost", "80"), ("size", "105")])), "accepted");

    let trailers = repo.git(["log", "-1", "--format=%(trailers)", "whetstone/evolve"]);
    assert_eq!(
        trailers.trim().lines().skip(1).collect::<Vec<_>>(),
        [
            "Whetstone-Measured: cost 90 -> 80, gain +11.1%, in 5 pairs",
            "Whetstone-Guard: size 100 -> 105, gain -5.0%, in 5 pairs",
            "Whetstone-Guard: score 10 -> 10, gain +0.0%, in 5 pairs",
        ]
    );
}

#[test]
fn a_command_that_prints_nothing_is_measured_and_built_once_in_each_checkout() {
    let repo = project("");
    let builds = repo.outer.join("builds");
    fs::create_dir(&builds).unwrap();
    let settings = |metric: &str| {
        format!(
            "sandbox.writable = [{builds:?}]\n[evolve]\nmetric = '{metric}'\nmeasure = 'sh built'\n\
             build = 'mktemp -p {builds:?} && cp source built'"
        )
    };
    repo.write("source", "dd if=/dev/zero of=/dev/null bs=100M count=1; sleep 0.1");
    repo.freeze(&settings("@peak_rss_mb"));
    repo.commit("Hold much memory");
    let client = &mut repo.serve();
    let mut baseline = |metric: &str| {
        repo.freeze(&settings(metric));
        repo.run(["doctor", "--fix"]);
        client.ok("swarm_status", json!({}))["baseline"].as_f64()
    };
    let [wall, cpu, memory] = ["@wall_s", "@cpu_s", "@peak_rss_mb"].map(|it| baseline(it).unwrap());
    assert!(wall > 0.1 && cpu > 0.0 && cpu < wall - 0.05, "{wall} {cpu}");
    assert!((100.0..110.0).contains(&memory), "{memory}");
    assert_eq!(fs::read_dir(&builds).unwrap().count(), 3);

    assert_eq!(outcome(&attempt(client, &[("source", "true")])), "accepted");
    assert_eq!(fs::read_dir(&builds).unwrap().count(), 3 + 4);
    let tick = open(client, &[]);
    fs::remove_file(super::worktree(&tick).join("source")).unwrap();
    assert_eq!(outcome(&super::solidify(client, &tick)), "check_failed");

    repo.freeze(&settings("@wall"));
    assert!(repo.run(["doctor", "--fix"]).contains("@wall is none of @wall_s"));
}

#[test]
fn the_doctor_says_how_small_a_gain_the_benchmark_can_show() {
    let forecast = |program: &str| {
        let fixed = project_with(program, "").json(["doctor", "--fix"])["fixed"].take();
        text(&fixed[1]).to_owned()
    };
    assert!(
        forecast(COST).starts_with("The metric is exact, so any gain shows.\nA run takes about")
    );
    let alternating =
        |high| format!("rmdir odd && echo METRIC cost={high} || {{ mkdir odd; {COST}; }}");
    let (quiet, noisy) = (forecast(&alternating(102)), forecast(&alternating(150)));
    assert!(quiet.starts_with("The benchmark shows a gain of 2.1% 9 times in 10"), "{quiet}");
    assert!(noisy.starts_with("The benchmark is noisy: it shows a gain of 42%"), "{noisy}");
}

#[test]
fn freeze_doctor_and_boot_name_a_benchmark_that_nothing_protects() {
    let repo = Repo::new();
    repo.write("examples/speed.rs", "fn main() {}");
    repo.write("src/report.rs", "println!(\"METRIC ms={}\", took);");
    repo.write("src/workbench.rs", "");
    repo.write("benches/input.txt", "");
    repo.commit("Add a benchmark");
    let told = |gate: &str, evolve: &str| {
        let measure = "measure = 'cargo run --example speed'\nmetric = 'ms'";
        repo.write(
            ".whetstone/config.toml",
            format!("[gate]\n{gate}\n[evolve]\n{measure}\n{evolve}"),
        );
        let frozen = repo.json(["freeze", "--yes"])["warnings"][0].clone();
        let client = &mut repo.serve();
        assert_eq!(client.ok("swarm_boot", json!({}))["warnings"][0], frozen);
        let is_listed = warnings(client).contains(&"benchmark_unprotected".to_owned());
        let is_printed = repo.run(["doctor"]).contains("Nothing protects");
        assert_eq!([is_listed, is_printed], [frozen.is_string(); 2]);
        frozen.as_str().map(|it| it.split([':', 'A']).nth(1).unwrap().trim().to_owned())
    };
    let all = "benches/input.txt, examples/speed.rs, src/report.rs.";
    assert_eq!(told("protected = ['tests']", "").unwrap(), all);
    assert_eq!(told("", "editable = ['src']").unwrap(), "src/report.rs.");
    assert_eq!(told("protected = ['src/report.rs']", "editable = ['src']"), None);
}

#[test]
fn saving_answers_for_the_next_measurement_is_no_gain_but_a_cold_start_is_no_fault() {
    let with_times =
        |first: u32, later: u32| format!("mkdir saved && report {first} || report {later}");
    let repo = project("");
    let reply = attempt(&mut repo.serve(), &[("program.sh", &with_times(105, 1))]);
    assert_eq!(outcome(&reply), "not_better");
    assert!(text(&reply["detail"]).contains("save answers"), "{reply}");

    let repo = project_with(&with_times(150, 100), "");
    let reply = attempt(&mut repo.serve(), &[("program.sh", &with_times(100, 50))]);
    assert_eq!(outcome(&reply), "accepted");
}

#[test]
fn a_kept_run_that_changed_the_benchmark_is_pointed_out_wherever_a_person_looks() {
    let repo = project_with("report $(($(cat cost) * $(wc -l < bench-input)))", "");
    repo.write("bench-input", "a\nb\n");
    repo.commit("Add the input");
    let client = &mut repo.serve();
    attempt(client, &[("cost", "90")]);
    assert!(!repo.run(["evolve", "log"]).contains("Read run"));

    attempt(client, &[("bench-input", "a\n"), ("notes", ""), ("forged.sh", "echo METRIC cost=1")]);
    let caution = "It changes what looks like the benchmark: bench-input, forged.sh.";
    for command in [&["evolve", "log"][..], &["evolve", "report"], &["evolve", "show", "2"]] {
        let shown = repo.run(command.iter().copied());
        assert!(shown.contains(caution), "{shown}");
    }
    assert!(repo.git(["log", "-1", "whetstone/evolve"]).contains(caution));
}
