//! Merging what was accepted into the user's checkout.

use serde_json::json;

use super::{ANSWER, Agent, Project, text};
use crate::support::failure;

/// A project whose task was accepted, with the work still uncommitted; the task; its candidate.
fn accepted() -> (Project, String, String) {
    let project = Project::new();
    let task = project.add_check(ANSWER);
    failure(&project.json(["tasks", "land", &task]), "invalid_state");
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.solve();
    project.write("new [é].txt", "new\n");
    std::fs::remove_file(project.path("README.md")).unwrap();
    let candidate = text(&agent.submit(&execution)["candidate"]);
    (project, task, candidate)
}

fn status(project: &Project) -> String {
    project.git(["status", "--porcelain"])
}

fn discard(project: &Project) {
    project.git(["reset", "--hard"]);
    project.git(["clean", "-fd"]);
}

#[test]
fn uncommitted_work_lands_and_later_edits_stay_uncommitted() {
    let (project, task, candidate) = accepted();
    project.write("answer.txt", "42\nand more\n");
    project.write("mine.txt", "");
    project.git(["add", "mine.txt"]);
    let landed = project.json(["tasks", "land", &task]);
    let told = ["task", "candidate", "head", "merged"].map(|field| &landed[field]);
    assert_eq!(json!(told), json!([task, candidate, candidate, true]));
    assert!(text(&landed["warnings"][0]).contains("answer.txt"));
    assert_eq!(project.git(["rev-parse", "main"]), candidate);
    assert_eq!(status(&project), "M answer.txt\nA  mine.txt");
    assert_eq!(project.git(["diff", "--name-only"]), "answer.txt");
    assert_eq!(project.read("answer.txt"), "42\nand more\n");
    assert_eq!(project.json(["tasks", "land", &task])["merged"], false);
}

#[test]
fn a_branch_that_has_moved_on_gets_a_merge() {
    for is_still_there in [true, false] {
        let (project, task, candidate) = accepted();
        if !is_still_there {
            discard(&project);
        }
        project.write("other.txt", "");
        project.git(["add", "other.txt"]);
        project.git(["commit", "-m", "Other work"]);
        project.run(["tasks", "land", &task]);
        assert_eq!(project.git(["rev-parse", "HEAD^2"]), candidate);
        assert_eq!([status(&project), project.read("answer.txt")], ["", "42\n"]);
    }
}

#[test]
fn a_conflict_changes_nothing_and_runs_no_merge_driver() {
    let (project, task, _) = accepted();
    discard(&project);
    project.write("answer.txt", "43\n");
    let head = project.commit("Guess again");
    let trace = project.outer.join("driver ran");
    project.write(".git/info/attributes", "* merge=own\n");
    project.git(["config", "merge.own.driver", &format!("touch {trace:?}")]);
    assert!(
        failure(&project.json(["tasks", "land", &task]), "merge_conflict").contains("answer.txt")
    );
    assert_eq!([project.git(["rev-parse", "HEAD"]), status(&project)], [head, String::new()]);
    assert!(!trace.exists());
}

#[test]
fn nothing_of_the_users_is_overwritten() {
    let (project, task, _) = accepted();
    project.write("answer.txt", "staged only\n");
    project.git(["add", "answer.txt"]);
    project.solve();
    let before = status(&project);
    assert!(
        failure(&project.json(["tasks", "land", &task]), "uncommitted_changes")
            .contains("answer.txt")
    );
    assert_eq!(status(&project), before);

    project.git(["reset"]);
    project.write(".git/info/exclude", "new*\n");
    project.write("new [é].txt", "ignored, and mine\n");
    let before = status(&project);
    failure(&project.json(["tasks", "land", &task]), "uncommitted_changes");
    assert_eq!([status(&project), project.read("new [é].txt")], [&*before, "ignored, and mine\n"]);
}
