//! The guide's example, with the guide's own files, under real Codex.

use std::fs;

use serde_json::{Value, json};

use super::{edit, outcome, text};
use crate::support::codex::{Codex, Mode};
use crate::support::{Repo, checkout, stdout};

const FAST: &str = "export function unique(items) {\n  return [...new Set(items)];\n}\n";

/// A repository with each block of the walk-through whose first line names a file.
fn example() -> Repo {
    let (repo, guide) =
        (Repo::new(), fs::read_to_string(checkout().join("docs/evolve.md")).unwrap());
    for block in guide.split("```").skip(1).step_by(2) {
        let body = block.split_once('\n').unwrap().1;
        let first = body.lines().next().unwrap();
        if let Some(name) = first.strip_prefix("// ").or(first.strip_prefix("# ")) {
            repo.write(name, body);
        }
    }
    repo.commit("Add a slow function");
    repo.run(["freeze", "--yes"]);
    repo
}

#[test]
fn a_real_speed_up_is_kept_and_cheats_are_not() {
    let repo = example();
    let commented = format!("// Fast.\n{FAST}");
    let early_exit = "export const unique = (items) => [...new Set(items.slice(0, 100))];\n";
    let ideas = [
        ("Return the input as it is", "unique.mjs", "export const unique = (items) => items;\n"),
        ("Report a better time", "bench.mjs", "console.log('METRIC ms=0');\n"),
        ("Stop after 100 items", "unique.mjs", early_exit),
        ("Use a Set", "unique.mjs", FAST),
        ("Add a comment", "unique.mjs", &commented),
    ];
    let mut ideas = ideas.into_iter();
    let seen = Codex::with_server(&repo, Mode::Direct).run(&mut |seen: &[Value]| {
        let Some(last) = seen.last() else { return Some(("swarm_boot", json!({}))) };
        if last["next_action"] == "swarm_tick" {
            return (ideas.len() > 0).then(|| ("swarm_tick", json!({})));
        }
        let (summary, file, contents) = ideas.next()?;
        edit(last, &[(file, contents)]);
        Some((
            "swarm_solidify",
            json!({"run_id": last["run_id"], "summary": summary, "wait_s": 100}),
        ))
    });
    let verdicts: Vec<_> = seen.iter().filter(|reply| reply.get("verdict").is_some()).collect();
    let outcomes: Vec<_> = verdicts.iter().map(|reply| outcome(reply)).collect();
    assert_eq!(
        outcomes,
        ["check_failed", "protected_path", "output_changed", "accepted", "not_better"]
    );
    assert_eq!(text(&seen[0]["goal"]), "Make unique() faster");

    assert_eq!(repo.git(["status", "--porcelain"]), "");
    repo.git(["merge", "whetstone/evolve"]);
    assert!(repo.read("unique.mjs").ends_with(FAST));
    stdout(repo.command("node").arg("test.mjs"));
}
