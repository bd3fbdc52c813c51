//! Two servers, three workers and a crowd of clients, while things are killed. `WHETSTONE_SOAK=1` runs
//! the long form.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Bearer, Process, Server, Team};
use crate::support::postgres::Postgres;
use crate::support::{Repo, wait_for, wait_until};
use crate::tasks::{ANSWER, each, records, scale, standing};

const GATE: &str = "[[gate.check]]\nid = 'tidy'\nrun = 'test ! -e junk'\n";
const ACCEPTED: &str = "accepted: c1 pass, gate:tidy pass";

/// The pushed commits. A task's title says which of them are handed in for it.
struct Commits<'a> {
    team: &'a Team,
    wrong: String,
    untidy: String,
    right: String,
}

impl<'a> Commits<'a> {
    fn push(team: &'a Team) -> Self {
        team.project.write("answer.txt", "43\n");
        let wrong = team.push();
        team.project.solve();
        let right = team.push();
        team.project.write("junk", "");
        Self { team, wrong, untidy: team.push(), right }
    }

    /// Each commit to hand in for a task, with the verdict that it must get.
    fn submissions(&self, task: &Value) -> Vec<(String, &'static str)> {
        let mistake = match task["title"].as_str().unwrap() {
            "wrong first" => Some((&*self.wrong, "claimed: c1 fail, gate:tidy pass")),
            "untidy first" => Some((&*self.untidy, "claimed: c1 pass, gate:tidy fail")),
            _ => None,
        };
        let all = mistake.into_iter().chain([(&*self.right, ACCEPTED)]);
        all.map(|(commit, verdict)| (self.own_copy(task, commit), verdict)).collect()
    }

    /// A commit of the task's own, the same at each call. A shared one would be another task's work.
    fn own_copy(&self, task: &Value, commit: &str) -> String {
        let Team { project, origin, base, .. } = self.team;
        project.sh(&format!(
            "export GIT_AUTHOR_DATE='2030-01-01T00:00:00Z' GIT_COMMITTER_DATE='2030-01-01T00:00:00Z'
             git -C {origin:?} commit-tree -p {base} -m {} '{commit}^{{tree}}'",
            task["id"]
        ))
    }
}

#[derive(Default)]
struct Tally {
    accepted: AtomicUsize,
    retries: AtomicUsize,
    is_over: AtomicBool,
}

/// Lets the clients go, also when the test fails.
struct Closing<'a>(&'a Tally);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Ordering::Relaxed);
    }
}

#[test]
fn every_task_is_claimed_once_and_each_candidate_gets_its_own_verdict_once() {
    let (count, started) = (scale(20, 2_000), Instant::now());
    let clients = scale(8, 50);
    let mut postgres = Postgres::start();
    let team = Team::on(postgres.database() + "?sslmode=disable", GATE);
    let commits = Commits::push(&team);
    let mut servers = [team.serve(), team.serve()];
    let urls = servers.each_ref().map(|server| server.url.clone());
    let planner = servers[0].bearer(team.token("planner", "agent"));
    let task = |title| json!({"title": title, "criteria": [{"text": "t", "run": ANSWER}]});
    let titles = ["right", "wrong first", "right", "untidy first", "right"].repeat(4);
    let batch = json!({"tasks": titles.into_iter().map(task).collect::<Value>()});
    (0..count / 20).for_each(|_| assert_eq!(planner.call("task_put", batch.clone())["ok"], true));

    let (machines, bridge) =
        ([(); 3].map(|()| Repo::without_git()), servers[0].bearer(team.token("w", "bridge")));
    let work = |machine: &Repo| {
        Process::start(
            machine,
            team.bridge(machine, &bridge).args(["--server", &urls[1], "--lease-s", "3"]),
        )
    };
    let tokens: Vec<_> =
        (0..clients).map(|index| team.token(&format!("agent-{index}"), "agent")).collect();
    let (mut workers, tally, kills) =
        (machines.each_ref().map(work), Tally::default(), scale(4, 40));

    std::thread::scope(|scope| {
        let _closing = Closing(&tally);
        for (index, token) in tokens.iter().enumerate() {
            let ways = [index, index + 1]
                .map(|turn| Bearer { url: urls[turn % 2].clone(), token: token.clone() });
            let (commits, tally) = (&commits, &tally);
            scope.spawn(move || {
                let _closing = Closing(tally);
                work_through(&ways, commits, tally)
            });
        }
        let reach = |target: usize| {
            (0..target).for_each(|done| {
                wait_until("a verdict", || {
                    assert!(!tally.is_over.load(Ordering::Relaxed), "a client has failed");
                    tally.accepted.load(Ordering::Relaxed) > done
                })
            });
        };
        for round in 1..=kills {
            reach(count * round / (kills + 2));
            workers[round % 3].kill();
            workers[round % 3] = work(&machines[round % 3]);
            if round % 4 == 1 {
                let (server, address) = (&mut servers[round / 4 % 2], &urls[round / 4 % 2]);
                server.process.kill();
                *server = wait_for("its address", || {
                    Server::start(&team.host, address.trim_start_matches("http://"))
                });
            }
            if round % 8 == 3 {
                postgres.restart();
            }
        }
        reach(count - clients);
        wait_until("the last verdicts", || {
            std::thread::sleep(Duration::from_millis(200));
            planner
                .try_call("task_list", &json!({"state": "accepted"}))
                .is_some_and(|it| it["total"] == count)
        });
    });

    let records = records(&team.project);
    assert_eq!(records.len(), count);
    for (task, record) in records {
        let submissions = commits.submissions(&record["task"]);
        let judged = ["submitted", "verified"].repeat(submissions.len());
        let life = [&["created", "claimed"][..], &judged, &["accepted"]].concat();
        assert_eq!(each(&record["events"], "kind"), json!(life), "{task}");
        let candidates: Vec<_> = submissions.iter().map(|(commit, _)| commit).collect();
        assert_eq!(each(&record["attempts"], "candidate"), json!(candidates), "{task}");
    }
    let (retries, seconds) = (tally.retries.into_inner(), started.elapsed().as_secs());
    println!(
        "{count} tasks in {seconds} s, with {kills} workers killed and {retries} calls retried"
    );
}

/// Does tasks until the test is over, and turns to the other server whenever one fails it.
fn work_through(ways: &[Bearer; 2], commits: &Commits<'_>, tally: &Tally) -> Option<()> {
    let call = |tool, arguments: Value| {
        let mut tries = ways.iter().cycle().take_while(|_| !tally.is_over.load(Ordering::Relaxed));
        let reply = tries.find_map(|way| {
            way.try_call(tool, &arguments).or_else(|| {
                tally.retries.fetch_add(1, Ordering::Relaxed);
                std::thread::sleep(Duration::from_millis(100));
                None
            })
        });
        reply.inspect(|reply| assert_eq!(reply["ok"], true, "{tool}: {reply}"))
    };
    loop {
        // A claim whose reply was lost is found again by resuming.
        let claim = call("task_claim", json!({"base": commits.team.base, "resume": true}))?;
        if claim["task"].is_null() {
            std::thread::sleep(Duration::from_secs(1));
            continue;
        }
        for (commit, expected) in commits.submissions(&claim["task"]) {
            let submit =
                json!({"execution": claim["execution"]["id"], "commit": commit, "wait_s": 5});
            let mut reply = call("task_submit", submit.clone())?;
            while reply["state"] == "verifying" {
                reply = call("task_submit", submit.clone())?;
            }
            assert_eq!(standing(&reply), expected, "{reply}");
        }
        tally.accepted.fetch_add(1, Ordering::Relaxed);
    }
}
