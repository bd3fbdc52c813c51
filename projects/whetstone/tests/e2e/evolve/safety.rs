//! The user's checkout, the agent's edits and the holdout's data, under rough handling.
//!
//! `WHETSTONE_SOAK=1` kills the server after every call to git, and at many more moments.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::{Value, json};

use super::{attempt, fingerprint, open, outcome, project, solidify, text, worktree};
use crate::support::{Client, Repo, stdout};

#[test]
fn a_checkout_in_the_middle_of_a_merge_stays_byte_for_byte() {
    let repo = project("");
    let script = "echo 0 | tee one two; git add .; git commit -m zero
        git checkout -b other; echo 1 | tee one two; git commit -am theirs
        git checkout main; echo 2 | tee one two; git commit -am ours
        ! git merge other; echo 3 > one; git add one
        echo staged > README.md; git add README.md; echo more >> README.md; touch untracked";
    stdout(repo.command("sh").args(["-ec", script]));
    let theirs = "-path './my*' ! -path '*/.git/objects/*' ! -path '*/refs/whetstone/*' \
                  ! -path '*/refs/heads/whetstone/*' ! -path '*/.whetstone/work/*'";
    let look = || (fingerprint(&repo, theirs), repo.git(["--no-optional-locks", "status", "-s"]));
    let (before, client) = (look(), &mut repo.serve());
    assert!(before.0.contains("MERGE_HEAD") && before.1.contains("UU two"), "{before:?}");
    for (cost, expected) in [("90", "accepted"), ("", "bad_metric")] {
        assert_eq!(outcome(&attempt(client, &[("cost", cost)])), expected);
        assert_eq!(look(), before);
    }
}

fn soak<T>(long: T, quick: T) -> T {
    if std::env::var_os("WHETSTONE_SOAK").is_some() { long } else { quick }
}

/// Has the server killed during one run's solidify, then holds a new one to the right outcome.
/// Gives false if the run ended before the kill.
fn survives(repo: &Repo, cost: u32, kill: impl FnOnce(&Value) -> bool) -> bool {
    let tick = open(&mut repo.serve(), &[("cost", &cost.to_string())]);
    let killed = kill(&tick);
    // The worktree goes only once its edits are under a ref.
    let pinned =
        || repo.git(["show", &format!("refs/whetstone/evolve/{}:cost", text(&tick["run_id"]))]);
    let edited = fs::read_to_string(worktree(&tick).join("cost")).unwrap_or_else(|_| pinned());
    assert_eq!(edited, cost.to_string());
    let reply = solidify(&mut repo.serve(), &tick);
    assert_eq!(outcome(&reply), "accepted", "{reply}");
    assert_eq!(repo.git(["show", "whetstone/evolve:cost"]), cost.to_string());
    assert_eq!(tick["parent"], repo.git(["rev-parse", "whetstone/evolve^"]));
    killed
}

#[test]
fn a_server_killed_after_any_call_to_git_loses_no_edit_and_settles_once() {
    let repo = project("max_runs = 1000");
    repo.write("cost", "1000");
    repo.commit("Leave room for gains");
    let (shims, count) = (repo.outer.join("shims"), repo.outer.join("count"));
    let shim = r#"#!/bin/sh
        PATH=${PATH#*:} git "$@"; status=$?
        read -r left server < "$COUNT"; echo "$((left - 1)) $server" > "$COUNT"
        [ "$left" != 1 ] || kill -KILL "$server"
        exit $status"#;
    fs::create_dir(&shims).unwrap();
    fs::write(shims.join("git"), shim).unwrap();
    fs::set_permissions(shims.join("git"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", shims.display(), std::env::var("PATH").unwrap());
    let killed_after = |calls: u32, tick: &Value| {
        let mut doomed =
            Client::start(repo.whetstone(["serve"]).env("PATH", &path).env("COUNT", &count));
        fs::write(&count, format!("{calls} {}\n", doomed.pid())).unwrap();
        let call = doomed.send("swarm_solidify", json!({"run_id": tick["run_id"], "wait_s": 100}));
        doomed.receive(call).is_none()
    };
    let survived = |calls: &u32| survives(&repo, 1000 - calls, |tick| killed_after(*calls, tick));
    let kills = (soak(1, 6)..).step_by(soak(1, 17)).take_while(survived).count();
    assert!(kills >= 3, "only {kills} kills");
    assert_eq!(repo.json(["evolve", "log"])["runs"].as_array().unwrap().len(), kills + 1);
}

#[test]
fn a_server_killed_at_random_moments_loses_no_edit_and_settles_once() {
    let (repo, mut rng) = (project(""), fastrand::Rng::with_seed(4));
    let kills = soak(60, 2);
    repo.write("cost", "100000");
    repo.commit("Leave room for gains");
    repo.freeze(&format!("{}max_runs = 100000", super::SETTINGS));
    let mut kill = |tick: &Value| {
        let mut doomed = repo.serve();
        doomed.send("swarm_solidify", json!({"run_id": tick["run_id"]}));
        std::thread::sleep(Duration::from_millis(rng.u64(..400)));
        doomed.kill();
        true
    };
    for cost in (0..kills).rev() {
        if cost % 2 == 0 {
            survives(&repo, cost, &mut kill);
            continue;
        }
        // A kill lets no cheap but wrong program through, either.
        let tick = open(&mut repo.serve(), &[("cost", &cost.to_string()), ("answer", "41")]);
        kill(&tick);
        assert_eq!(outcome(&solidify(&mut repo.serve(), &tick)), "check_failed");
        assert_eq!(tick["parent"], repo.git(["rev-parse", "whetstone/evolve"]));
    }
}

#[test]
fn servers_that_race_open_one_run_and_give_one_verdict() {
    let repo = project("");
    let mut clients = [(); 4].map(|()| repo.serve());
    let mut all = |tool: &str, arguments: Value| {
        let calls = clients.each_mut().map(|client| client.send(tool, arguments.clone()));
        clients
            .iter_mut()
            .zip(calls)
            .map(|(client, call)| client.receive(call).unwrap())
            .collect::<Vec<_>>()
    };
    let ticks = all("swarm_tick", json!({}));
    assert!(ticks.iter().all(|tick| tick["run_id"] == ticks[0]["run_id"]), "{ticks:?}");
    super::edit(&ticks[0], &[("cost", "90")]);
    let verdicts = all("swarm_solidify", json!({"run_id": ticks[0]["run_id"], "wait_s": 100}));
    assert!(verdicts.iter().all(|reply| outcome(reply) == "accepted" && *reply == verdicts[0]));
}

#[test]
fn the_holdout_catches_overfitting_and_tells_nothing_of_its_data() {
    let repo = project("holdout = 'cat $WHETSTONE_HOLDOUT/data; sh bench.sh'");
    fs::create_dir(repo.outer.join("data")).unwrap();
    fs::write(repo.outer.join("data/data"), "hush\n").unwrap();
    repo.run(["freeze", "--yes", "--holdout", "../data"]);
    let sealed = stdout(repo.command("find").arg(repo.outer.join("state")).args(["-name", "data"]));

    let client = &mut repo.serve();
    let mut heard = Vec::new();
    let program = |open: &str, held: &str| {
        format!("if [ -z \"$WHETSTONE_HOLDOUT\" ]; then {open}; else {held}; fi")
    };
    let cheap = "echo METRIC cost=1";
    let cases = [
        (
            program(cheap, "echo METRIC cost=7654321; cat $WHETSTONE_HOLDOUT/data >&2; exit 1"),
            "holdout_failed",
        ),
        (program(&format!("cat '{sealed}'"), "true"), "bad_metric"),
        (program(cheap, "echo METRIC cost=100"), "accepted"),
    ];
    for (program, expected) in cases {
        let tick = open(client, &[("program.sh", &program)]);
        let reply = solidify(client, &tick);
        assert_eq!(outcome(&reply), expected, "{reply}");
        heard.extend([
            repo.json(["evolve", "show", text(&tick["run_id"])])["run"].take(),
            tick,
            reply,
        ]);
    }
    assert_eq!(heard.last().unwrap()["holdout_passed"], true);
    heard.extend(
        ["boot", "status", "doctor", "tick"]
            .map(|tool| client.ok(&format!("swarm_{tool}"), json!({}))),
    );
    heard.extend(client.notifications.clone());
    let heard = json!(heard).to_string();
    assert!(!heard.contains("hush") && !heard.contains("7654321"), "{heard}");
    let mut search = repo.command("grep");
    search
        .args(["-rlE", "hush|cost=7654321", "--exclude-dir=sealed"])
        .arg(repo.outer.join("state"));
    assert_eq!(String::from_utf8_lossy(&search.output().unwrap().stdout), "");
}
