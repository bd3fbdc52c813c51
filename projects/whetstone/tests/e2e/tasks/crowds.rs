//! Many servers at once, and servers that are killed. `WHETSTONE_SOAK=1` runs the long forms.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{ANSWER, Agent, Project, each, text};
use crate::support::{Client, wait_until};

on_each_store!(
    every_claim_has_one_winner_and_no_write_is_lost,
    kills_lose_nothing_that_was_acknowledged
);

/// How many calls take a task from start to end.
const STEPS: usize = 5;

/// `quick`, unless the long form is asked for.
pub fn scale(quick: usize, long: usize) -> usize {
    if std::env::var_os("WHETSTONE_SOAK").is_some() { long } else { quick }
}

/// Every task with all its records, by its id.
pub fn records(project: &Project) -> BTreeMap<String, Value> {
    let export = project.run(["tasks", "export"]);
    let entries = export.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries.map(|entry| (text(&entry["task"]["id"]), entry)).collect()
}

/// Runs `work` in 16 servers at once, which are spread over four worktrees.
fn in_crowd<T: Send>(project: &Project, work: impl Fn(&mut Client) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let start = |index: usize| {
            let worktree = project.outer.join(format!("tree {}", index % 4));
            let (mut command, work) = (project.whetstone(["serve"]), &work);
            scope.spawn(move || {
                let mut client = Client::start(command.current_dir(worktree));
                client.thread = Some(format!("agent {index}"));
                work(&mut client)
            })
        };
        let threads: Vec<_> = (0..16).map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn every_claim_has_one_winner_and_no_write_is_lost(project: Project) {
    for index in 0..4 {
        project.git(["worktree", "add", "--detach", &format!("../tree {index}")]);
    }
    // The first call of each finds no state and no store.
    let each_adds = scale(2, 125);
    let added = in_crowd(&project, |agent| {
        let add =
            |_| agent.ok("task_put", json!({"tasks": [{"title": "t"}]}))["tasks"][0]["id"].clone();
        (0..each_adds).map(add).collect::<Vec<_>>()
    });
    let (contested, rewritten) = (
        added[0][0].clone(),
        project.add(json!({"title": "Rewritten", "depends_on": [added[0][0]]})),
    );

    let results = in_crowd(&project, |agent| {
        let (first, mut won) = (agent.call("task_claim", json!({"task": contested})), Vec::new());
        let revision = json!({"id": rewritten, "expected_version": 1, "title": agent.thread});
        let revised = agent.call("task_put", json!({"tasks": [revision]}))["ok"] == true;
        let mut claim = if first["ok"] == true { first } else { agent.ok("task_claim", json!({})) };
        while !claim["task"].is_null() {
            let execution = &claim["execution"]["id"];
            agent.ok("task_note", json!({"execution": execution, "text": agent.thread}));
            won.push((text(&claim["task"]["id"]), execution.clone(), agent.thread.clone()));
            claim = agent.ok("task_claim", json!({}));
        }
        (revised, won)
    });

    assert_eq!(results.iter().filter(|(revised, _)| *revised).count(), 1);
    let won: Vec<_> = results.into_iter().flat_map(|(_, won)| won).collect();
    let records = records(&project);
    assert_eq!((won.len(), records.len()), (16 * each_adds, 16 * each_adds + 1));
    for (task, execution, agent) in won {
        assert_eq!(each(&records[&task]["executions"], "id"), json!([execution]));
        assert_eq!(each(&records[&task]["events"], "text"), json!([null, null, agent]));
    }
    assert_eq!(
        project.json(["tasks", "list", "--state", "claimed", "--limit", "1"])["total"],
        16 * each_adds
    );
}

/// Takes a task with the command `run` to its verdict, and notes what each reply promised. The
/// server is killed during step `fatal`, once `share` of its last duration has gone.
fn work(
    agent: &mut Client,
    run: &str,
    (fatal, share): (usize, f64),
    lengths: &mut [Duration; STEPS],
    promised: &mut Vec<(String, &str)>,
) -> Option<()> {
    let mut step = 0;
    let mut call = |tool, arguments| {
        let (began, pending) = (Instant::now(), agent.send(tool, arguments));
        if step == fatal {
            std::thread::sleep(lengths[step].mul_f64(share));
            agent.kill();
        }
        let reply = agent.receive(pending)?;
        assert_eq!(reply["ok"], true, "{reply}");
        if step < fatal {
            lengths[step] = began.elapsed();
        }
        step += 1;
        Some(reply)
    };
    let task = json!({"title": run, "criteria": [{"text": "t", "run": run}]});
    let task = text(&call("task_put", json!({"tasks": [task]}))?["tasks"][0]["id"]);
    promised.push((task.clone(), "created"));
    let execution = call("task_claim", json!({"task": task}))?["execution"]["id"].clone();
    promised.push((task.clone(), "claimed"));
    call("task_note", json!({"execution": execution, "text": "Busy."}))?;
    promised.push((task.clone(), "noted"));
    call("task_submit", json!({"execution": execution, "wait_s": 0}))?;
    promised.push((task.clone(), "submitted"));
    assert_eq!(
        call("workflow_get", json!({"task": task, "wait_s": 100}))?["task"]["state"],
        deserved_state(run)
    );
    promised.push((task, "verified"));
    Some(())
}

fn deserved_state(run: &str) -> &'static str {
    if run == ANSWER { "accepted" } else { "claimed" }
}

fn kills_lose_nothing_that_was_acknowledged(project: Project) {
    project.solve();
    let (mut random, mut promised) = (fastrand::Rng::with_seed(7), Vec::new());
    let mut lengths = [Duration::ZERO; STEPS];
    work(&mut project.agent("a"), ANSWER, (STEPS, 0.0), &mut lengths, &mut promised).unwrap();
    for round in 0..scale(10, 200) {
        let moment = (round % STEPS, random.f64() * 1.2);
        // A kill must not turn a failure into a pass, nor a pass into a failure.
        let run = [ANSWER, "grep -x 43 answer.txt"][round % 2];
        work(&mut project.agent("a"), run, moment, &mut lengths, &mut promised);
    }

    let mut survivor = project.agent("b");
    wait_until("every job to end", || {
        survivor.ok("task_list", json!({"state": "verifying"}))["total"] == 0
    });
    let records = records(&project);

    for (task, event) in &promised {
        assert!(
            each(&records[task]["events"], "kind").as_array().unwrap().contains(&json!(event)),
            "{task} lost {event}"
        );
    }
    for (task, record) in records.iter().filter(|(_, record)| record["attempts"] != json!([])) {
        // A job that was killed ten times is given up, and the next submission runs it again.
        if record["attempts"][0]["problem"]["code"] == "job_abandoned" {
            survivor.submit(&text(&record["task"]["execution"]));
        }
        let deserved = deserved_state(&text(&record["task"]["title"]));
        assert_eq!(project.state(task), deserved, "{record}");
    }
    assert_eq!(survivor.ok("task_list", json!({}))["total"], records.len());
    project.git(["fsck", "--no-dangling"]);
    let given_up = records.values().filter(|it| !it["attempts"][0]["problem"].is_null()).count();
    println!(
        "{} replies about {} tasks held; {given_up} jobs were given up",
        promised.len(),
        records.len()
    );
}
