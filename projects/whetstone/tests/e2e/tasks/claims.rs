//! Who holds a task, where, and for how long.

use serde_json::json;

use super::{ANSWER, Agent, Project, standing, text};
use crate::support::{Repo, failure, wait_until};

on_each_store!(
    the_best_ready_task_goes_to_one_holder,
    a_restarted_agent_resumes_in_its_own_worktree,
    any_call_by_the_holder_renews_the_lease,
    the_lease_does_not_run_during_review,
);

fn the_best_ready_task_goes_to_one_holder(project: Project) {
    let first = project.add_check(ANSWER);
    let second = project.add(json!({"title": "Then", "priority": 0, "depends_on": [first]}));
    let (mut one, mut other) = (project.agent("one"), project.agent("other"));
    assert!(
        failure(&one.call("task_claim", json!({"task": second})), "not_ready").contains(&first)
    );
    assert!(failure(&one.call("task_claim", json!({"task": "t-0"})), "not_found").contains(&first));

    let claim = one.ok("task_claim", json!({}));
    assert_eq!(claim["task"]["id"], first);
    assert_eq!(claim["execution"]["base"], project.git(["rev-parse", "HEAD"]));
    assert_eq!(claim["execution"]["branch"], format!("whetstone/{first}"));
    assert_eq!(one.claim(&first), claim["execution"]["id"]);
    assert!(
        failure(&other.call("task_claim", json!({"task": first})), "already_claimed")
            .contains("one")
    );
    let none = other.ok("task_claim", json!({}));
    assert_eq!(none["task"], json!(null));
    assert_eq!(none["waiting"][0]["reason"], "It is claimed, held by one.");

    let release = json!({"execution": claim["execution"]["id"], "release": true});
    assert_eq!(
        one.ok("task_note", release.clone()),
        json!({"ok": true, "state": "open", "lease_expires_at": null})
    );
    failure(&one.call("task_note", release), "lease_lost");
    let execution = other.claim(&first);
    project.solve();
    assert_eq!(standing(&other.submit(&execution)), "accepted: c1 pass");

    let next = one.ok("task_claim", json!({}));
    assert_eq!((&next["task"]["id"], &next["unmerged"]), (&json!(second), &json!([first])));
    one.ok("task_note", json!({"execution": next["execution"]["id"], "release": true}));
    project.commit("The same change, by hand");
    assert_eq!(one.ok("task_claim", json!({}))["unmerged"], json!([]));
}

fn a_restarted_agent_resumes_in_its_own_worktree(project: Project) {
    let (task, elsewhere) = (project.add_check(ANSWER), project.outer.join("other tree"));
    project.git(["worktree", "add", "--detach", elsewhere.to_str().unwrap()]);
    let mut before = project.serve();
    let stranger = Repo::new();
    failure(&before.call("task_claim", json!({"worktree": stranger.root})), "invalid_arguments");
    let execution =
        text(&before.ok("task_claim", json!({"worktree": elsewhere}))["execution"]["id"]);
    before.kill();

    let mut after = project.serve();
    failure(&after.call("task_claim", json!({"task": task, "resume": true})), "already_claimed");
    assert_eq!(after.ok("task_claim", json!({"resume": true}))["task"], json!(null));
    let resumed = after.ok("task_claim", json!({"resume": true, "worktree": elsewhere}));
    assert_eq!(resumed["execution"]["id"], execution);

    project.solve();
    failure(&after.submit(&execution), "no_change");
    project.write(elsewhere.join("answer.txt"), "42\n");
    assert_eq!(standing(&after.submit(&execution)), "accepted: c1 pass");
}

fn any_call_by_the_holder_renews_the_lease(project: Project) {
    project.configure("[tasks]\nlease_s = 300\n");
    let task = project.add_check(ANSWER);
    let mut holder = project.agent("holder");
    holder.claim(&task);
    let expiry = || text(&project.show(&task)["executions"][0]["lease_expires_at"]);
    let first = expiry();
    assert_eq!(expiry(), first);
    wait_until("the lease to be renewed", || {
        holder.ok("task_list", json!({}));
        expiry() > first
    });
}

fn the_lease_does_not_run_during_review(project: Project) {
    project.configure("[tasks]\nlease_s = 2\n");
    let (reviewed, idle) = (project.add(json!({"title": "Prose"})), project.add_check(ANSWER));
    project.solve();
    let mut holder = project.agent("holder");
    // On a loaded machine, a lease this short may end before the submission.
    wait_until("a submission in time", || {
        let execution = holder.claim(&reviewed);
        holder.submit(&execution)["state"] == "review"
    });
    holder.claim(&idle);
    wait_until("the later lease to end", || project.state(&idle) == "open");
    assert_eq!(project.state(&reviewed), "review");
}

#[test]
fn a_claim_needs_a_repository_with_a_commit() {
    let repo = Repo::without_git();
    repo.run(["tasks", "add", "Early"]);
    failure(&repo.json(["call", "task_claim"]), "not_a_git_repo");
    repo.git(["init"]);
    failure(&repo.json(["call", "task_claim"]), "no_commit");
}
