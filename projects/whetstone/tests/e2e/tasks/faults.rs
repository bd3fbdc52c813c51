//! Faults of the machine and the store, which must cost no evidence and block nothing else.

use std::fs;

use serde_json::json;

use super::{ANSWER, Agent, Project, standing, text};
use crate::support::postgres::sql;
use crate::support::{failure, wait_until};

#[test]
fn a_job_that_cannot_be_read_fails_alone() {
    for payload in ["nonsense", r#"{"payload_version": 99}"#] {
        let project = Project::on_postgres();
        let task = project.add_check("sleep 100");
        let mut agent = project.agent("a");
        let execution = agent.claim(&task);
        project.write("notes.txt", "");
        agent.ok("task_submit", json!({"execution": execution, "wait_s": 0}));
        agent.kill();
        project.sh("rm notes.txt");
        let url = &project.env.last().unwrap().1;
        sql(url, &format!("UPDATE whetstone.jobs SET payload = '{payload}'"));

        let mut other = project.agent("b");
        other.ok("task_list", json!({}));
        wait_until("the job to fail", || project.state(&task) == "claimed");
        assert_eq!(project.show(&task)["attempts"][0]["problem"]["code"], "job_unreadable");
        let next = other.claim(&project.add_check(ANSWER));
        project.solve();
        assert_eq!(standing(&other.submit(&next)), "accepted: c1 pass");
    }
}

#[test]
fn a_base_that_cannot_be_run_leaves_the_candidates_evidence() {
    let project = Project::new();
    let task = project.add_check("echo still wrong; false");
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.solve();
    let checkouts = project.outer.join("state").join(project.read(".git/whetstone-id").trim());
    fs::create_dir_all(checkouts.join("checkouts")).unwrap();
    fs::write(checkouts.join("checkouts/base-0"), "a file, where a folder must go").unwrap();

    let reply = agent.submit(&execution);
    assert_eq!(standing(&reply), "claimed: c1 fail");
    let item = &reply["evidence"][0];
    assert_eq!((&item["log_tail"], item.get("pre_existing")), (&json!("still wrong\n"), None));
}

#[test]
fn a_git_that_hangs_is_ended() {
    let mut project = Project::new();
    project.git(["config", "--global", "filter.slow.clean", "sleep 1000"]);
    project.env.push(("WHETSTONE_GIT_TIMEOUT_S", "3".to_owned()));
    let task = project.add_check(ANSWER);
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.write(".gitattributes", "*.txt filter=slow\n");
    project.solve();
    let message = failure(&agent.submit(&execution), "git_failed");
    assert!(
        message.ends_with("it timed out after 3 s. WHETSTONE_GIT_TIMEOUT_S sets that limit."),
        "{message}"
    );
    assert_eq!(text(&project.show(&task)["task"]["state"]), "claimed");
}
