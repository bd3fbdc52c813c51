//! Each patch under `third_party/cordis` mends something that the official package gets wrong.

use serde_json::{Value, json};

use crate::support::{Repo, checkout, installed, stdout};

const SERIALISE: &str = "1-hmr-serialise-reloads.patch";
const RESTART: &str = "2-hmr-restart-each-entry.patch";

/// Runs a scenario of `hmr_app.mjs` on the official packages with `patches` applied.
fn run(scenario: &str, patches: &[&str]) -> Value {
    let repo = Repo::without_git();
    repo.write("app.mjs", include_str!("hmr_app.mjs"));
    std::fs::create_dir(repo.path("node_modules")).unwrap();
    let packages = installed("host/node_modules");
    stdout(repo.command("cp").arg("-R").arg(packages.join("@deepseek-ai")).arg("node_modules"));
    for package in std::fs::read_dir(&packages)
        .unwrap()
        .map(Result::unwrap)
        .filter(|found| found.file_name() != "@deepseek-ai")
    {
        std::os::unix::fs::symlink(
            package.path(),
            repo.path("node_modules").join(package.file_name()),
        )
        .unwrap();
    }
    for patch in patches {
        stdout(
            repo.command("git").arg("apply").arg(checkout().join("third_party/cordis").join(patch)),
        );
    }
    serde_json::from_str(&stdout(repo.command("node").args([
        "--expose-internals",
        "app.mjs",
        scenario,
    ])))
    .unwrap()
}

#[test]
fn a_second_edit_during_a_reload_is_lost_without_the_patch_and_kept_with_it() {
    assert_eq!(run("second-edit", &[]), json!({"running": 2}));
    assert_eq!(run("second-edit", &[SERIALISE]), json!({"running": 3}));
    assert_eq!(run("second-edit", &[SERIALISE, RESTART]), json!({"running": 3}));
}

#[test]
fn a_broken_plugin_blocks_another_without_the_patch_and_not_with_it() {
    assert_eq!(run("broken-neighbour", &[SERIALISE]), json!([]));
    assert_eq!(run("broken-neighbour", &[SERIALISE, RESTART]), json!(["end 1", "start 2"]));
}

#[test]
fn a_new_version_starts_before_the_old_has_ended_without_the_patch_and_after_with_it() {
    assert_eq!(run("async-disposer", &[SERIALISE]), json!(["start 2", "end 1"]));
    assert_eq!(run("async-disposer", &[SERIALISE, RESTART]), json!(["end 1", "start 2"]));
}
