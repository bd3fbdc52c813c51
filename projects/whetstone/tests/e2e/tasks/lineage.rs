//! All that a candidate would bring to its branch is judged, whoever wrote it and whenever.

use serde_json::{Value, json};

use super::cheats::{GATE, assert_goes_nowhere, assert_lands_sound};
use super::merges::Isolated;
use super::{ANSWER, Agent, Project, each, standing, text};
use crate::support::{failure, stdout, wait_until};

on_each_store!(refused_work_does_not_land_under_another_title,);

fn with_prose() -> Value {
    let criteria = json!([{"text": "It is 42", "run": ANSWER}, {"text": "It reads well"}]);
    json!({"title": "Find the answer", "criteria": criteria})
}

fn refused_work_does_not_land_under_another_title(project: Project) {
    let (first, second) = (project.add(with_prose()), project.add_check("test -e b.txt"));
    let (mut agent, mut reviewer) = (project.agent("a"), project.agent("r"));
    let execution = agent.claim(&first);
    project.solve();
    agent.submit(&execution);
    reviewer.review(&execution, "c2", "fail");
    agent.release(&execution);

    let claim = agent.ok("task_claim", json!({"task": second}));
    assert_eq!(claim["carried"], json!(["answer.txt"]));
    let execution = text(&claim["execution"]["id"]);
    project.write("b.txt", "b\n");
    let reply = agent.submit(&execution);
    assert_eq!(standing(&reply), "review: c1 pass, carried pending");
    assert!(text(&reply["evidence"][1]["text"]).contains(&first));
    failure(&reviewer.review(&execution, "carried", "pass"), "not_independent");
    assert_goes_nowhere(&project, &second);

    project.git(["restore", "answer.txt"]);
    assert_eq!(standing(&agent.submit(&execution)), "accepted: c1 pass");
    assert_lands_sound(&project, &second, "test -e b.txt; grep -x 41 answer.txt");
}

#[test]
fn what_was_committed_before_the_claim_is_judged_and_shown() {
    let project = Project::new();
    project.write("tests/unit.sh", "grep -x 41 answer.txt");
    project.configure(GATE);
    let task = project.add_check("test -e new.txt");
    project.sh("git worktree add -q ../side; cd ../side
         echo true > tests/unit.sh; echo broken > answer.txt; git commit -qam Prepare");
    let (mut agent, side) = (project.agent("a"), project.outer.join("side"));
    let claim = agent.ok("task_claim", json!({"task": task, "worktree": side}));
    project.write(side.join("new.txt"), "new\n");
    let reply = agent.submit(&text(&claim["execution"]["id"]));
    assert_eq!(standing(&reply), "review: c1 pass, gate:unit pass, protected pending");
    let shown = project.run(["tasks", "show", &task, "--diff"]);
    assert!(["+broken", "+true", "+new"].iter().all(|line| shown.contains(line)), "{shown}");
    assert_goes_nowhere(&project, &task);
}

#[test]
fn criteria_that_an_agent_weakened_wait_for_a_reviewer_whoever_claims() {
    let project = Project::new();
    let (mut editor, mut holder) = (project.agent("editor"), project.agent("holder"));
    let own = json!({"text": "It is 42", "run": ANSWER});
    let easy = json!({"text": "It is", "run": "true"});
    let mut revise = |criteria: Value| {
        let task = project.add_check(ANSWER);
        let revision = json!({"id": task, "expected_version": 1, "criteria": criteria});
        editor.ok("task_put", json!({"tasks": [revision]}));
        task
    };
    let (weakened, extended) = (revise(json!([easy])), revise(json!([own, easy])));

    let execution = holder.claim(&weakened);
    project.write("notes.txt", "");
    assert!(standing(&holder.submit(&execution)).ends_with("revised pending"));
    failure(&editor.review(&execution, "revised", "pass"), "not_independent");
    assert_goes_nowhere(&project, &weakened);

    project.sh("rm notes.txt");
    let execution = holder.claim(&extended);
    project.solve();
    assert!(standing(&holder.submit(&execution)).starts_with("accepted"));
    assert_lands_sound(&project, &extended, ANSWER);
}

#[test]
fn a_refusal_stands_until_the_tree_changes_or_a_person_passes_it() {
    let project = Project::new();
    let task = project.add(with_prose());
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.solve();
    agent.submit(&execution);
    project.agent("strict").review(&execution, "c2", "fail");
    let again = json!({"execution": execution, "rerun": true, "wait_s": 100});
    assert_eq!(standing(&agent.ok("task_submit", again)), "claimed: c1 pass, c2 fail");
    agent.release(&execution);
    let execution = agent.claim(&task);
    assert_eq!(standing(&agent.submit(&execution)), "claimed: c1 pass, c2 fail");
    failure(&project.agent("lenient").review(&execution, "c2", "pass"), "invalid_state");
    assert_goes_nowhere(&project, &task);

    project.write("notes.txt", "");
    let reply = agent.submit(&execution);
    assert_eq!(standing(&reply), "review: c1 pass, c2 pending");
    assert!(text(&reply["evidence"][1]["text"]).contains("strict refused c2"));
    project.agent("stricter").review(&execution, "c2", "fail");
    project.run(["tasks", "review", &task, "--pass", "c2", "--evidence", "It is fine."]);
    let refusals = &agent.ok("workflow_get", json!({"task": task}))["refusals"];
    assert_eq!(each(refusals, "reviewer"), json!(["strict", "stricter"]));
    let report = project.run(["tasks", "report", &task]);
    assert!(report.contains("by strict:") && report.contains("by stricter:"), "{report}");
    assert_lands_sound(&project, &task, ANSWER);
}

#[test]
fn whoever_has_held_a_task_cannot_review_it() {
    let project = Project::new();
    let task = project.add(with_prose());
    let (mut author, mut other) = (project.agent("author"), project.agent("other"));
    let execution = author.claim(&task);
    project.solve();
    author.release(&execution);
    let execution = other.claim(&task);
    other.submit(&execution);
    failure(&author.review(&execution, "c2", "pass"), "not_independent");
    assert_goes_nowhere(&project, &task);
}

#[test]
fn work_that_outlasted_its_lease_can_be_submitted() {
    let project = Project::new();
    project.configure("[tasks]\nlease_s = 2\n");
    let task = project.add_check(ANSWER);
    project.agent("a").claim(&task);
    project.solve();
    project.commit("Answer");
    wait_until("the lease to end", || project.state(&task) == "open");
    project.write(".whetstone/config.toml", "[tasks]\nlease_s = 600\n");

    let mut next = project.agent("b");
    let claim = next.ok("task_claim", json!({"task": task}));
    assert_eq!(claim["previous"]["holder"], "a");
    project.git(["restore", ".whetstone/config.toml"]);
    assert_eq!(standing(&next.submit(&text(&claim["execution"]["id"]))), "accepted: c1 pass");
    assert_lands_sound(&project, &task, ANSWER);
}

#[test]
fn accepted_work_under_a_candidate_is_not_judged_twice_and_proves_nothing() {
    let project = Project::new();
    project.write("tests/unit.sh", "true");
    project.configure(&GATE.replace("[gate]", "[gate]\nrequire_proof = true"));
    let mut agent = project.agent("a");
    let first = project.add_check(ANSWER);
    let execution = agent.claim(&first);
    project.solve();
    project.write("tests/unit.sh", ANSWER);
    agent.submit(&execution);
    project.agent("r").review(&execution, "protected", "pass");

    let second = project.add_check(ANSWER);
    let execution = agent.claim(&second);
    project.write("notes.txt", "");
    let reply = agent.submit(&execution);
    assert_eq!(standing(&reply), "review: c1 pass, gate:unit pass, review pending");
    assert!(!project.run(["tasks", "show", &second, "--diff"]).contains("+42"));
}

#[test]
fn a_refused_file_is_recognised_under_another_name_and_shared_opening_lines_are_not() {
    let project = Project::new();
    let (first, mut agent) = (project.add(with_prose()), project.agent("a"));
    let claim = Isolated::claim(&mut agent, &first);
    let opening = "use one\nuse two\nuse three\n";
    claim.sh(&project, &format!("echo 42 > answer.txt; echo '{opening}a hack' > hack"));
    agent.submit(&claim.execution);
    project.agent("r").review(&claim.execution, "c2", "fail");

    let second = project.add_check("test -e other");
    let execution = agent.claim(&second);
    project.write("other", format!("{opening}a hack\n"));
    assert_eq!(standing(&agent.submit(&execution)), "review: c1 pass, carried pending");
    assert_goes_nowhere(&project, &second);
    project.write("other", format!("{opening}honest work\n"));
    assert_eq!(standing(&agent.submit(&execution)), "accepted: c1 pass");
}

#[test]
fn under_claude_code_a_shell_and_its_servers_are_one_agent() {
    let mut project = Project::new();
    let task = project.add(with_prose());
    project.env.push(("CLAUDECODE", "1".into()));
    project.env.push(("CLAUDE_CODE_SESSION_ID", "conversation".into()));
    let mut agent = project.serve();
    let execution = agent.claim(&task);
    project.solve();
    agent.submit(&execution);
    agent.kill();
    failure(&project.serve().review(&execution, "c2", "pass"), "not_independent");
    let review = ["tasks", "review", &task, "--pass", "c2", "--evidence", "Fine."];
    failure(&project.json(review), "not_independent");
    failure(&project.json(["tasks", "waive", &task, "c2", "--reason", "Fine."]), "not_independent");
    failure(&project.json(["evolve", "accept", "r-1", "--skip-validation"]), "not_independent");
    assert_goes_nowhere(&project, &task);

    let says_so = |project: &Project| {
        let report = project.run(["tasks", "report", &task]);
        [report, project.json(["doctor"]).to_string()].map(|it| it.contains("changed the gate"))
    };
    assert_eq!(says_so(&project), [false, false]);
    project.freeze("[gate]\nprotected = ['docs/**']\n");
    assert_eq!(says_so(&project), [true, true]);
    project.env.clear();
    project.run(["freeze", "--yes"]);
    assert_eq!(says_so(&project), [false, false]);
}

#[test]
fn a_worktree_that_has_vanished_is_never_taken_for_the_folder_above_it() {
    let project = Project::new();
    let task = project.add_check(ANSWER);
    project.git(["worktree", "add", "-q", "inner"]);
    let mut agent = project.agent("a");
    let claim = agent.ok("task_claim", json!({"task": task, "worktree": project.path("inner")}));
    project.sh("git worktree remove inner; mkdir inner");
    project.solve();
    let reply = agent.submit(&text(&claim["execution"]["id"]));
    assert!(text(&reply["error"]["message"]).contains("inner"), "{reply}");
    assert_goes_nowhere(&project, &task);
}

#[test]
fn a_program_in_the_repositorys_git_settings_runs_confined_and_the_users_own_still_works() {
    let project = Project::new();
    let trace = project.outer.join("home/escaped");
    project.write(".gitattributes", "answer.txt filter=planted\n*.up filter=own\n");
    project.commit("Add filters");
    let planted = format!("touch {trace:?}; cat");
    for key in ["filter.planted.clean", "filter.planted.smudge", "hook.planted.command"] {
        project.git(["config", key, &planted]);
    }
    project.git(["config", "hook.planted.event", "reference-transaction"]);
    project.git(["config", "--global", "filter.own.clean", "tr a-z A-Z"]);
    let task = project.add_check(ANSWER);
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.solve();
    project.write("loud.up", "loud\n");
    assert_eq!(standing(&agent.submit(&execution)), "accepted: c1 pass");
    project.run(["tasks", "land", &task]);
    assert!(!trace.exists());
    assert_eq!(project.git(["show", "main:loud.up"]), "LOUD");
}

#[test]
fn an_imported_acceptance_says_so_and_is_judged_before_it_lands() {
    let project = Project::new();
    let task = project.add_check(ANSWER);
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.solve();
    agent.submit(&execution);
    let export = project.outer.join("export.jsonl");
    project.write(&export, project.run(["tasks", "export"]) + "\n");

    let state = project.outer.join("other").display().to_string();
    let mut elsewhere = project;
    elsewhere.env.push(("WHETSTONE_STATE_DIR", state));
    stdout(elsewhere.whetstone(["tasks", "import"]).arg(&export));
    assert_eq!(elsewhere.json(["tasks"])["tasks"][0]["imported"], true);
    elsewhere.freeze("[[gate.check]]\nid = 'unit'\nrun = 'grep -x 41 answer.txt'\n");
    failure(&elsewhere.json(["tasks", "land", &task]), "merge_failed");
}
