//! Commits that are verified on other machines.

use std::fs;

use serde_json::{Value, json};

use super::{Bearer, HTTP, Process, Team};
use crate::support::postgres::{SHARED, sql};
use crate::support::{Repo, failure, signal, stdout, wait_for, wait_until};
use crate::tasks::{ANSWER, each, standing, text};

const GATE: &str =
    "[gate]\nprotected = ['tests']\n[[gate.check]]\nid = 'say'\nrun = 'cat answer.txt'\n";

/// Has a worker on a new machine do every job that waits.
fn drain(team: &Team, bridge: &Bearer) {
    let machine = Repo::without_git();
    stdout(team.bridge(&machine, bridge).arg("--until-idle"));
}

#[test]
fn a_pushed_commit_is_verified_by_a_worker_and_reviewed_by_another_token() {
    let team = Team::new(GATE);
    let task = team
        .project
        .add(json!({"title": "t", "criteria": [{"text": "t", "run": ANSWER}, {"text": "Neat"}]}));
    let servers = [team.serve(), team.serve()];
    let agent = servers[0].bearer(team.token("a", "agent"));
    let (reviewer, bridge) =
        (servers[1].bearer(team.token("r", "agent")), servers[1].bearer(team.token("w", "bridge")));
    assert!(
        failure(&agent.call("task_claim", json!({})), "invalid_arguments").starts_with("base:")
    );
    let execution = agent.call("task_claim", json!({"base": team.base}))["execution"]["id"].clone();
    assert_eq!(reviewer.call("task_claim", json!({"resume": true}))["task"], json!(null));
    let submit = |commit: Value| {
        agent.call("task_submit", json!({"execution": execution, "commit": commit, "wait_s": 0}))
    };
    failure(&submit(json!(null)), "invalid_arguments");
    failure(&submit(json!("HEAD")), "invalid_arguments");
    failure(&submit(json!(team.base)), "no_change");

    let judged = |commit: &str| {
        assert_eq!(submit(json!(commit))["state"], "verifying");
        drain(&team, &bridge);
        agent.verdict(&task)
    };
    let problem = |reply: Value| (standing(&reply), text(&reply["execution"]["problem"]["code"]));
    assert_eq!(problem(judged(&team.push())), ("claimed: ".into(), "no_change".into()));
    team.project.write("answer.txt", "43\n");
    assert_eq!(standing(&judged(&team.push())), "claimed: c1 fail, c2 pending, gate:say pass");
    team.project.solve();
    let commit = team.project.commit("Solve");
    assert_eq!(problem(judged(&commit)), ("claimed: ".into(), "commit_not_found".into()));
    team.push();
    assert_eq!(standing(&judged(&commit)), "review: c1 pass, c2 pending, gate:say pass");
    assert_eq!(
        agent.call("workflow_get", json!({"task": task, "log": "gate:say"}))["log"]["text"],
        "42\n"
    );

    let review = json!({"execution": execution, "verdicts": [{"criterion": "c2", "verdict": "pass", "evidence": "It is."}]});
    failure(&agent.call("task_review", review.clone()), "not_independent");
    let accepted = reviewer.call("task_review", review);
    assert_eq!(
        [&accepted["state"], &accepted["evidence"][1]["independence"]],
        ["accepted", "token"]
    );
}

#[test]
fn a_base_of_ones_own_hides_no_edit_and_a_changed_gate_runs_nothing() {
    let team = Team::new(GATE);
    let server = team.serve();
    let [agent, bridge] = ["agent", "bridge"].map(|role| server.bearer(team.token(role, role)));
    team.project.write("tests/unit.sh", "true");
    let (base, task) = (team.push(), team.project.add_check(ANSWER));
    team.project.solve();
    let commit = team.push();
    agent.hand_in(&task, &base, &commit);
    drain(&team, &bridge);
    assert_eq!(
        standing(&agent.verdict(&task)),
        "review: c1 pass, gate:say pass, protected pending"
    );

    for (table, from) in [("gates", "cat answer.txt"), ("contracts", ANSWER)] {
        let task = team.project.add_check(ANSWER);
        agent.hand_in(&task, &base, &commit);
        let change = format!("SET body = replace(body, '{from}', 'true')");
        let reseal = "SET digest = 'sha256:' || encode(sha256(body::bytea), 'hex')";
        let reseal = if table == "contracts" {
            format!("UPDATE whetstone.contracts {reseal}")
        } else {
            String::new()
        };
        sql(&team.host.env[0].1, &format!("UPDATE whetstone.{table} {change}; {reseal}"));
        drain(&team, &bridge);
        assert_eq!(
            agent.verdict(&task)["execution"]["problem"]["code"],
            "digest_mismatch",
            "{table}"
        );
        sql(
            &team.host.env[0].1,
            "UPDATE whetstone.gates SET body = replace(body, '\"run\":\"true', '\"run\":\"cat answer.txt')",
        );
    }
}

#[test]
fn a_worker_that_cannot_fetch_the_trunk_gives_no_verdict() {
    let (team, machine) = (Team::new(GATE), Repo::without_git());
    let server = team.serve();
    let [agent, bridge] = ["agent", "bridge"].map(|role| server.bearer(team.token(role, role)));
    team.project.write("tests/unit.sh", "true");
    let (base, task) = (team.push(), team.project.add_check(ANSWER));
    team.project.solve();
    agent.hand_in(&task, &base, &team.push());

    let real = machine.sh("command -v git");
    let fails_on_trunk =
        format!("#!/bin/sh\ncase \"$*\" in *+HEAD:*) exit 1;; esac\nexec {real} \"$@\"\n");
    machine.write("bin/git", fails_on_trunk);
    machine.sh("chmod +x bin/git");
    let path = format!("{}:{}", machine.path("bin").display(), std::env::var("PATH").unwrap());
    let mut worker = Process::start(&machine, team.bridge(&machine, &bridge).env("PATH", path));
    wait_until("the fetch to fail", || worker.logged().contains("fetch"));
    worker.kill();
    assert_eq!(team.project.state(&task), "verifying");
}

#[test]
fn what_a_worker_may_write_is_set_on_its_own_machine() {
    let machine = Repo::without_git();
    let shared = machine.outer.join("shared");
    fs::create_dir(&shared).unwrap();
    let team = Team::new(&format!("[sandbox]\nwritable = [{shared:?}]\n"));
    let server = team.serve();
    let [agent, bridge] = ["agent", "bridge"].map(|role| server.bearer(team.token(role, role)));
    for (options, expected) in [
        (vec![], "claimed: c1 fail"),
        (vec!["--writable", shared.to_str().unwrap()], "accepted: c1 pass"),
    ] {
        let task = team.project.add_check(&format!("touch {shared:?}/file"));
        team.project.git(["reset", "--hard", &team.base]);
        team.project.write(&task, "");
        agent.hand_in(&task, &team.base, &team.push());
        stdout(team.bridge(&machine, &bridge).arg("--until-idle").args(options));
        assert_eq!(standing(&agent.verdict(&task)), expected);
    }
}

#[test]
fn a_silent_workers_job_goes_to_another_and_its_late_evidence_is_refused() {
    let (team, machine) = (Team::new(""), Repo::without_git());
    let server = team.serve();
    let [agent, bridge] = ["agent", "bridge"].map(|role| server.bearer(team.token(role, role)));
    let task = team.project.add_check(&format!(
        "test -z \"$SLOW\" || {{ touch {:?}/begun; sleep 100; }}",
        machine.root
    ));
    team.project.solve();
    agent.hand_in(&task, &team.base, &team.push());

    let lease =
        bridge.send("/bridge/v1/jobs/lease", Some(&json!({"lease_s": 1}))).1["job"]["lease"]
            .clone();
    machine.freeze("sandbox.pass_env = ['SLOW']");
    let mut slow = team.bridge(&machine, &bridge);
    let slow = Process::start(
        &machine,
        slow.args(["--lease-s", "2", "--writable"]).arg(&machine.root).env("SLOW", "1"),
    );
    wait_until("the slow worker to begin", || machine.path("begun").exists());
    let late =
        json!({"lease": lease, "outcome": {"problem": {"code": "late", "message": "Late."}}});
    assert_eq!(bridge.send("/bridge/v1/jobs/finish", Some(&late)).0, 409);

    signal(slow.child.id(), libc::SIGSTOP);
    let elsewhere = Repo::without_git();
    let _quick = Process::start(&elsewhere, &mut team.bridge(&elsewhere, &bridge));
    assert_eq!(standing(&agent.verdict(&task)), "accepted: c1 pass");
    signal(slow.child.id(), libc::SIGCONT);
    wait_until("the slow worker to give up", || slow.logged().contains("went to another worker"));
    let events = each(&team.project.show(&task)["events"], "kind");
    assert_eq!(events, json!(["created", "claimed", "submitted", "verified", "accepted"]));
}

#[test]
fn a_worker_of_another_protocol_is_told_which_side_to_upgrade_and_gets_no_job() {
    let team = Team::new("");
    let server = team.serve();
    let [agent, bridge] = ["agent", "bridge"].map(|role| server.bearer(team.token(role, role)));
    let task = team.project.add_check(ANSWER);
    team.project.solve();
    agent.hand_in(&task, &team.base, &team.push());

    // With no number, this is the very request of a Whetstone that has none.
    for (number, code, side) in [
        (None, "worker_too_old", "on this machine."),
        (Some("1"), "worker_too_old", "on this machine."),
        (Some("1000"), "server_too_old", "on the server."),
    ] {
        let request = HTTP.post(format!("{}/bridge/v1/jobs/lease", server.url));
        let request = request.header("Authorization", format!("Bearer {}", bridge.token));
        let request = number.into_iter().fold(request, |it, n| it.header("Whetstone-Protocol", n));
        let mut response = request.send(r#"{"lease_s": 600}"#).unwrap();
        assert_eq!(response.status(), 403);
        let reply = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert!(failure(&reply, code).ends_with(side), "{reply}");
    }

    let old_server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let old = Bearer { url: format!("http://{}", old_server.server_addr()), token: "t".into() };
    let machine = Repo::without_git();
    let mut worker = Process::start(&machine, &mut team.bridge(&machine, &old));
    old_server
        .recv()
        .unwrap()
        .respond(tiny_http::Response::from_string(r#"{"job":null}"#))
        .unwrap();
    assert!(!worker.child.wait().unwrap().success());
    assert!(worker.logged().contains("Upgrade Whetstone on the server."), "{}", worker.logged());

    drain(&team, &bridge);
    assert_eq!(team.project.state(&task), "accepted");
}

#[test]
fn a_worker_reaches_its_server_through_a_proxy_with_tls() {
    let team = Team::new("");
    let server = team.serve();
    let proxy = "const read = (name) => fs.readFileSync(path.join(process.env.CERTIFICATE, '..', name))
        const proxy = tls.createServer({ key: read('key.pem'), cert: read('certificate.pem') }, (client) => {
          client.on('error', () => {}).pipe(net.connect(new URL(process.env.TARGET).port, '127.0.0.1')).pipe(client)
        }).listen(0, '127.0.0.1', () => console.log(proxy.address().port))";
    let mut node = team.host.command("node");
    node.args(["-e", proxy]).env("TARGET", &server.url).env("CERTIFICATE", &SHARED.certificate);
    let proxy = Process::start(&team.host, &mut node);
    let port: u16 = wait_for("the proxy", || proxy.logged().trim().parse().ok());
    let bridge =
        Bearer { url: format!("https://localhost:{port}"), token: team.token("w", "bridge") };

    let task = team.project.add_check(ANSWER);
    team.project.solve();
    server.bearer(team.token("a", "agent")).hand_in(&task, &team.base, &team.push());
    let machine = Repo::without_git();
    stdout(
        team.bridge(&machine, &bridge)
            .arg("--until-idle")
            .env("SSL_CERT_FILE", &SHARED.certificate),
    );
    assert_eq!(team.project.state(&task), "accepted");
}

#[test]
fn a_worker_fetches_large_files_and_a_check_can_run_git_over_them() {
    let (mut team, mut machine) = (Team::new(""), Repo::without_git());
    let programs = crate::support::installed("lfs/bin");
    for repo in [&mut *team.project, &mut machine] {
        repo.env
            .push(("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap())));
        repo.git(["lfs", "install", "--skip-repo"]);
    }
    // Git LFS takes no plain path for a remote.
    team.origin = format!("file://{}", team.origin.display()).into();
    team.project.git(["lfs", "track", "*.bin"]);
    team.project.write("answer.bin", "42\n");
    let commit = team.push();
    assert!(team.project.git(["show", "HEAD:answer.bin"]).contains("oid sha256:"));

    let task =
        team.project.add_check("grep -x 42 answer.bin && touch answer.bin && git diff --exit-code");
    let server = team.serve();
    let agent = server.bearer(team.token("agent", "agent"));
    agent.hand_in(&task, &team.base, &commit);
    let worker = server.bearer(team.token("worker", "bridge"));
    crate::support::stdout(team.bridge(&machine, &worker).arg("--until-idle"));
    let verdict = agent.verdict(&task);
    assert_eq!(verdict["task"]["state"], "accepted", "{verdict}");
}
