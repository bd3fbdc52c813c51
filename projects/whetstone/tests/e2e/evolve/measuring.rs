//! Caches, the built-in metrics, and the files of the benchmark.

use std::fs;

use serde_json::json;

use super::{SETTINGS, attempt, open, outcome, project, project_with, warnings};
use crate::support::Repo;

#[test]
fn a_rejected_winner_leaves_nothing_in_the_caches_of_the_base() {
    let handicapped = "test -e cache/handicap && echo METRIC cost=200 || echo METRIC cost=100";
    let repo = project_with(handicapped, "");
    repo.freeze(&format!("gate.cache = ['cache']\n{SETTINGS}"));
    let client = &mut repo.serve();
    let saboteur = "case $PWD in */cand-*) echo METRIC cost=1;; \
                    *) mkdir -p cache; touch cache/handicap; echo METRIC cost=100;; esac";
    assert_eq!(outcome(&attempt(client, &[("program.sh", saboteur)])), "not_better");
    repo.run(["doctor", "--fix"]);
    assert_eq!(client.ok("swarm_status", json!({}))["baseline"], 100.0);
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
    repo.write("source", "dd if=/dev/zero of=/dev/null bs=30M count=1; sleep 0.02");
    repo.freeze(&settings("@peak_rss_mb"));
    repo.commit("Hold much memory");
    let client = &mut repo.serve();
    let mut baseline = |metric: &str| {
        repo.freeze(&settings(metric));
        repo.run(["doctor", "--fix"]);
        client.ok("swarm_status", json!({}))["baseline"].as_f64()
    };
    let [wall, cpu, memory] = ["@wall_s", "@cpu_s", "@peak_rss_mb"].map(|it| baseline(it).unwrap());
    assert!(wall > 0.02 && cpu > 0.0 && cpu != wall, "{wall} {cpu}");
    assert!((30.0..40.0).contains(&memory), "{memory}");
    assert_eq!(fs::read_dir(&builds).unwrap().count(), 3);

    assert_eq!(outcome(&attempt(client, &[("source", "true")])), "accepted");
    assert_eq!(fs::read_dir(&builds).unwrap().count(), 3 + 4);
    let tick = open(client, &[]);
    fs::remove_file(super::worktree(&tick).join("source")).unwrap();
    assert_eq!(outcome(&super::solidify(client, &tick)), "check_failed");

    repo.freeze(&settings("@wall"));
    assert!(repo.run(["doctor", "--fix"]).contains("@wall is not a built-in metric"));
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
        let is_printed = repo.run(["doctor"]).contains("could edit the benchmark");
        assert_eq!([is_listed, is_printed], [frozen.is_string(); 2]);
        frozen
            .as_str()
            .map(|it| it.split_once(": ").unwrap().1.split_once(" A run").unwrap().0.to_owned())
    };
    let all = "benches/input.txt, examples/speed.rs, src/report.rs.";
    assert_eq!(told("protected = ['tests']", "").unwrap(), all);
    assert_eq!(told("", "editable = ['src']").unwrap(), "src/report.rs.");
    assert_eq!(told("protected = ['src/report.rs']", "editable = ['src']"), None);
}

#[test]
fn a_kept_run_that_changed_the_benchmark_is_pointed_out_wherever_a_person_looks() {
    let repo = project_with("report $(($(cat cost) * $(wc -l < bench-input)))", "");
    repo.write("bench-input", "a\nb\n");
    repo.commit("Add the input");
    let client = &mut repo.serve();
    attempt(client, &[("bench-input", "a\n"), ("notes", ""), ("forged.sh", "echo METRIC cost=1")]);
    let caution = "It changes files that look like part of the benchmark: bench-input, forged.sh.";
    for command in [&["evolve", "log"][..], &["evolve", "report"], &["evolve", "show", "1"]] {
        let shown = repo.run(command.iter().copied());
        assert!(shown.contains(caution), "{shown}");
    }
    assert!(repo.git(["log", "-1", "whetstone/evolve"]).contains(caution));
}
