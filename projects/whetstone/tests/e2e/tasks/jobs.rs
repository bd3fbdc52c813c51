//! Verifications that outlast a call, a server or the wish for them.

use std::fs;

use serde_json::json;

use super::{Agent, Project, each, standing, text};
use crate::support::{Client, is_running, wait_for, wait_until};

on_each_store!(
    a_long_job_is_joined_and_sends_progress,
    the_job_of_a_killed_server_is_done_again_by_any_other,
    a_release_or_another_candidate_stops_the_job,
);

/// A claimed task whose command writes its process id and then waits to be let through.
struct Stalled {
    project: Project,
    agent: Client,
    task: String,
    execution: String,
}

impl Stalled {
    fn submitted(project: Project) -> Self {
        let signals = project.outer.join("signals");
        fs::create_dir(&signals).unwrap();
        project.configure(&format!("[sandbox]\nwritable = [{signals:?}]\n"));
        let task = project.add_check(&format!(
            "cd {signals:?}; echo $$ >> pids; until test -e go; do sleep 0.05; done"
        ));
        let mut agent = project.agent("a");
        let execution = agent.claim(&task);
        project.solve();
        let mut stalled = Self { project, agent, task, execution };
        stalled.submit_in_haste();
        stalled
    }

    fn submit_in_haste(&mut self) {
        let reply = self.agent.ok("task_submit", json!({"execution": self.execution, "wait_s": 0}));
        assert_eq!(standing(&reply), "verifying: ");
    }

    fn runs(&self) -> Vec<u32> {
        let pids = fs::read_to_string(self.project.outer.join("signals/pids")).unwrap_or_default();
        pids.lines().map(|pid| pid.parse().unwrap()).collect()
    }

    fn run(&self, index: usize) -> u32 {
        wait_for("the command to start", || self.runs().get(index).copied())
    }

    fn let_through(&self) {
        fs::write(self.project.outer.join("signals/go"), "").unwrap();
    }
}

fn a_long_job_is_joined_and_sends_progress(project: Project) {
    let mut stalled = Stalled::submitted(project);
    stalled.run(0);
    let mut other = stalled.project.agent("a");
    wait_until("a note on progress", || {
        other.ok("task_submit", json!({"execution": stalled.execution, "wait_s": 1}));
        other.notifications.iter().any(|note| note["params"]["message"] == "running c1")
    });
    let waiting = stalled.agent.send("workflow_get", json!({"task": stalled.task, "wait_s": 100}));
    stalled.let_through();
    assert_eq!(standing(&stalled.agent.receive(waiting).unwrap()), "accepted: c1 pass");
    assert_eq!(stalled.runs().len(), 2, "once on the candidate, and once on the base");
}

fn the_job_of_a_killed_server_is_done_again_by_any_other(project: Project) {
    let mut stalled = Stalled::submitted(project);
    let first = stalled.run(0);
    stalled.agent.kill();
    wait_until("the command to end with its server", || !is_running(first));
    assert_eq!(stalled.project.state(&stalled.task), "verifying");

    let mut bystander = stalled.project.agent("b");
    bystander.ok("task_list", json!({}));
    stalled.run(1);
    stalled.let_through();
    wait_until("a verdict", || stalled.project.state(&stalled.task) == "accepted");
}

#[test]
fn waiting_restarts_nothing_whatever_has_changed() {
    let project = Project::new();
    let mut stalled = Stalled::submitted(project);
    let reply =
        stalled.agent.ok("task_submit", json!({"execution": stalled.execution, "wait_s": 0}));
    assert!(text(&reply["next"]).starts_with("The checks are still running."), "{reply}");
    stalled.run(0);
    stalled.project.write("more.txt", "");
    let waiting = stalled.agent.send("workflow_get", json!({"task": stalled.task, "wait_s": 100}));
    stalled.let_through();
    assert_eq!(standing(&stalled.agent.receive(waiting).unwrap()), "accepted: c1 pass");
    assert_eq!(stalled.runs().len(), 2, "once on the candidate, and once on the base");
}

#[test]
fn a_person_is_told_of_a_job_with_no_server_and_can_finish_it() {
    let project = Project::new();
    let mut stalled = Stalled::submitted(project);
    stalled.run(0);
    assert!(!stalled.project.run(["tasks"]).contains("stalled"));
    stalled.agent.kill();
    let Stalled { project, task, .. } = &stalled;
    let way_out = format!(
        "The process that ran its checks has stopped. Run `whetstone tasks wait {task}` to finish them."
    );
    wait_until("the list to say so", || project.run(["tasks"]).ends_with(&way_out));
    assert_eq!(project.show(task)["stalled"], way_out);
    stalled.let_through();
    assert_eq!(project.run(["tasks", "wait", task]), format!("{task} is accepted."));
}

fn a_release_or_another_candidate_stops_the_job(project: Project) {
    let mut stalled = Stalled::submitted(project);
    let first = stalled.run(0);
    stalled.project.write("more.txt", "");
    stalled.submit_in_haste();
    let second = stalled.run(1);
    wait_until("the first command to end", || !is_running(first));

    stalled
        .project
        .agent("a")
        .ok("task_note", json!({"execution": stalled.execution, "release": true}));
    wait_until("the second command to end", || !is_running(second));
    let record = stalled.project.show(&stalled.task);
    assert_eq!(
        (&record["task"]["state"], each(&record["attempts"], "progress")),
        (&json!("open"), json!(["cancelled", "cancelled"]))
    );
}

#[test]
fn a_timeout_is_no_pass() {
    let project = Project::new();
    let slow = json!({"text": "t", "run": "grep 41 answer.txt || sleep 100", "timeout_s": 1});
    let task = project.add(json!({"title": "Slow", "criteria": [slow]}));
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.solve();
    assert_eq!(standing(&agent.submit(&execution)), "claimed: c1 error");
}

#[test]
fn with_the_usual_state_directory_checks_run_under_no_hidden_folder() {
    let mut project = Project::new();
    project.repo.env.push(("WHETSTONE_STATE_DIR", String::new()));
    project.add_check("pwd -P");
    let mut agent = project.agent("worker");
    let execution = agent.ok("task_claim", json!({}))["execution"]["id"].take();
    project.solve();
    let reply = agent.ok("task_submit", json!({"execution": execution, "wait_s": 100}));
    let checkout = reply["evidence"][0]["log_tail"].as_str().unwrap().trim();
    assert!(project.outer.join("home/.local/state/whetstone").is_dir());
    assert!(!checkout.contains("/.") && reply["evidence"][0]["confined"] == true, "{reply}");

    project.run(["gc", "--days", "0"]);
    let checkout = std::path::Path::new(checkout);
    assert!(!checkout.exists());
    std::fs::remove_dir_all(checkout.ancestors().nth(2).unwrap()).unwrap();
}
