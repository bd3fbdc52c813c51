//! Nothing that lands takes anything from the user, or leaves out any of the work.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::merges::{Isolated, LAND_ON, accept};
use super::{ANSWER, Agent, Project, standing, text};
use crate::support::{failure, installed, wait_until};

/// Runs `script` in the working tree of a new task whose criterion always holds, and submits that.
fn submit(project: &Project, script: &str) -> (String, Value) {
    let (task, mut agent) = (project.add_check("true"), project.agent("a"));
    let claim = Isolated::claim(&mut agent, &task);
    claim.sh(project, script);
    (task, agent.submit(&claim.execution))
}

#[test]
fn conflict_markers_never_land_however_attributes_show_or_size_them() {
    for attribute in ["-diff", "conflict-marker-size=3", "conflict-marker-size=32"] {
        let project = Project::new();
        project.write(".gitattributes", format!("answer.txt {attribute}\n"));
        project.configure(LAND_ON);
        let (task, mut agent) = (project.add_check("true"), project.agent("b"));
        let claim = Isolated::claim(&mut agent, &task);
        accept(&project, "true", "echo 42 > answer.txt");
        claim.sh(&project, "echo 43 > answer.txt");
        assert_eq!(agent.submit(&claim.execution)["problem"]["code"], "merge_conflict");
        assert!(claim.sh(&project, "cat answer.txt").starts_with("<<<"));

        let reply = agent.submit(&claim.execution);
        assert_eq!(reply["problem"]["code"], "merge_conflict", "{attribute}: {reply}");
        assert_eq!(project.git(["show", "whetstone/landed:answer.txt"]), "42");
    }
}

#[test]
fn a_link_out_of_the_repository_needs_a_review() {
    let project = Project::new();
    for (script, is_out) in [
        ("ln -s /etc link", true),
        ("mkdir a; ln -s ../../x a/link", true),
        ("ln -s .git/config link", true),
        ("mkdir a; ln -s .. a/top; ln -s a/top/../x link", true),
        ("mkdir b; ln -s ../answer.txt b/link; ln -s loop loop", false),
    ] {
        let expected =
            if is_out { "review: c1 pass, protected pending" } else { "accepted: c1 pass" };
        assert_eq!(standing(&submit(&project, script).1), expected, "{script}");
    }
}

#[test]
fn nothing_lands_where_the_users_checkout_has_ignored_files() {
    let project = Project::new();
    project.write(".gitignore", "data/\n.env\ncache\n");
    project.configure(LAND_ON);
    project.sh("mkdir data; echo mine | tee data/rows .env cache");
    for (script, lost) in [
        ("ln -s answer.txt data", "data"),
        ("echo > .gitignore; echo theirs > .env", ".env"),
        ("echo > .gitignore; mkdir data; echo theirs > data/rows", "data/rows"),
        ("echo > .gitignore; mkdir cache; echo theirs > cache/new", "cache"),
    ] {
        let problem = &submit(&project, script).1["problem"];
        assert_eq!(problem["code"], "uncommitted_changes", "{script}");
        assert!(text(&problem["message"]).contains(&format!("{lost}. ")), "{problem}");
    }
    let beside = submit(&project, "echo > .gitignore; mkdir data; echo theirs > data/other").1;
    assert_eq!(beside["state"], "accepted");
    project.git(["merge", "whetstone/landed"]);
    assert_eq!(project.sh("cat data/rows .env cache"), "mine\nmine\nmine");
}

#[test]
fn a_clean_filter_in_the_repositorys_own_settings_is_applied_once() {
    let project = Project::new();
    // As git-crypt does, it keeps its key in git's directory.
    let cipher = r#"tr a-z "$(cat "$(git rev-parse --git-dir)/key")""#;
    project.write(".git/key", "n-za-m");
    for (key, value) in [("clean", cipher), ("smudge", cipher), ("required", "true")] {
        project.git(["config", &format!("filter.crypt.{key}"), value]);
    }
    project.write(".gitattributes", "*.secret filter=crypt\n");
    project.write("old.secret", "old\n");
    project.configure(LAND_ON);
    accept(&project, "true", "touch old.secret; echo password > new.secret");
    let stored =
        ["old", "new"].map(|it| project.git(["show", &format!("whetstone/landed:{it}.secret")]));
    assert_eq!(stored, ["byq", "cnffjbeq"]);
}

#[test]
fn a_branch_that_is_being_rebased_is_not_moved() {
    let project = Project::new();
    project.configure(LAND_ON);
    accept(&project, "true", "touch first");
    project.sh("git worktree add -q ../own whetstone/landed; cd ../own
                git -c sequence.editor='sed -i s/^pick/edit/' rebase -qi HEAD~");
    let task = accept(&project, "true", "touch second");
    assert_eq!(project.show(&task)["task"].get("landed"), None);
    project.sh("git -C ../own rebase --abort; git worktree remove ../own");
    project.run(["tasks", "land", &task, "--onto", "whetstone/landed"]);
    project.git(["show", "whetstone/landed:second"]);
}

#[test]
fn the_files_of_a_folder_in_which_a_generator_ran_git_init_land() {
    let project = Project::new();
    project.configure(LAND_ON);
    let generate = "git init -q app; cd app; echo out > .gitignore; touch main out
                    git add .; git commit -qm Begin; git init -q lib; touch lib/code";
    accept(&project, "true", generate);
    let landed = project.git(["diff", "--name-only", "main", "whetstone/landed"]);
    assert_eq!(landed, "app/.gitignore\napp/lib/code\napp/main");
}

#[test]
fn a_file_that_grows_past_the_limit_is_refused_and_a_huge_one_is_never_read() {
    let project = Project::new();
    project.write("large", vec![b'a'; 1_500_000]);
    project.configure("[gate]\nmax_file_mb = 1\n");
    assert_eq!(submit(&project, "echo more >> large").1["state"], "accepted");

    let (task, mut agent) = (project.add_check("true"), project.agent("a"));
    let claim = Isolated::claim(&mut agent, &task);
    claim.sh(&project, "truncate -s 2M answer.txt");
    assert!(failure(&agent.submit(&claim.execution), "snapshot_too_large").contains("answer.txt"));
    claim.sh(&project, "git commit -qam Grow");
    let committed = json!({"execution": claim.execution, "commit": "HEAD", "wait_s": 100});
    assert_eq!(agent.ok("task_submit", committed)["problem"]["code"], "snapshot_too_large");

    claim.sh(&project, "truncate -s 50G answer.txt sparse; echo work > kept");
    failure(&agent.submit(&claim.execution), "snapshot_too_large");
    agent.release(&claim.execution);
    let kept = text(&agent.isolate(&task)["previous"]["commit"]);
    assert_eq!(project.git(["diff", "--name-only", "main", &kept]), "kept");
}

#[test]
fn work_is_kept_although_its_agent_has_deleted_the_git_folder() {
    let project = Project::new();
    let (task, mut agent) = (project.add_check("true"), project.agent("a"));
    let claim = Isolated::claim(&mut agent, &task);
    claim.sh(&project, "echo work > kept; rm -rf .git");
    agent.release(&claim.execution);
    let kept = format!("refs/whetstone/work/{task}/{}-remains:kept", claim.execution);
    assert_eq!(project.git(["show", &kept]), "work");
}

#[test]
fn reading_a_task_leaves_its_holders_working_tree_alone() {
    let project = Project::new();
    project.configure(LAND_ON);
    let (task, mut agent) = (project.add_check("sleep 0.3"), project.agent("b"));
    let claim = Isolated::claim(&mut agent, &task);
    accept(&project, "true", "echo 42 > answer.txt");
    claim.sh(&project, "echo 43 > answer.txt");
    agent.ok("task_submit", json!({"execution": claim.execution, "wait_s": 0}));
    let read = project.agent("c").ok("workflow_get", json!({"task": task, "wait_s": 100}));
    assert_eq!(read["execution"]["problem"]["code"], "merge_conflict");
    assert_eq!(claim.sh(&project, "cat answer.txt"), "43");

    assert!(text(&agent.submit(&claim.execution)["warning"]).contains("conflict markers"));
    assert!(claim.sh(&project, "cat answer.txt").starts_with("<<<"));
}

#[test]
fn ctrl_c_lets_a_landing_finish_the_files_that_it_has_begun() {
    let project = Project::new();
    project.write(".gitattributes", "b filter=slow\n");
    project.commit("Add a filter");
    let task = accept(&project, "true", "echo new | tee a b c");
    let wait = "touch ~/reached; until test -e ~/go; do sleep 0.05; done; cat";
    project.git(["config", "--global", "filter.slow.smudge", wait]);
    let mut command = project.whetstone(["tasks", "land", &task]);
    let mut landing = command.process_group(0).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the filter to run", || project.outer.join("home/reached").exists());
    project.sh(&format!("kill -s INT -- -{}; sleep 0.3; touch ~/go", landing.id()));
    assert!(landing.wait().unwrap().success());
    assert_eq!(
        [project.sh("cat a b c"), project.git(["status", "--porcelain"])],
        ["new\nnew\nnew", ""]
    );
}

#[test]
fn a_title_forges_no_trailer_and_sends_nothing_to_a_terminal() {
    for title in ["Red \u{1b}[31m\n\nWhetstone-Task: t-forged\n---\nrest", "--- first"] {
        let project = Project::new();
        let criteria = json!([{"text": "t", "run": ANSWER}]);
        let (task, mut agent) =
            (project.add(json!({"title": title, "criteria": criteria})), project.agent("a"));
        let execution = agent.claim(&task);
        project.solve();
        agent.submit(&execution);
        project.run(["tasks", "land", &task, "--onto", "whetstone/landed"]);
        project.run(["tasks", "land", &task]);
        for branch in ["main", "whetstone/landed"] {
            let message = format!("git show -s --format=%B {branch}");
            assert!(!project.sh(&message).contains('\u{1b}'));
            let trailers = project.sh(&format!("{message} | git interpret-trailers --parse"));
            assert_eq!(
                trailers.lines().next(),
                Some(&*format!("Whetstone-Task: {task}")),
                "{title}"
            );
        }
    }
}

#[test]
fn the_oldest_git_that_is_supported_merges() {
    let mut project = Project::new();
    project.write("list", "a\nb\nc\nd\ne\n");
    project.commit("Add a list");
    let task = accept(&project, "true", "sed -i s/a/A/ list");
    project.sh("sed -i s/e/E/ list; git commit -qam Change");
    let path = format!("{}:{}", installed("old-git/bin").display(), std::env::var("PATH").unwrap());
    project.env.push(("PATH", path));
    assert!(project.git(["--version"]).contains(" 2.41."));
    project.run(["tasks", "land", &task]);
    assert_eq!(project.read("list"), "A\nb\nc\nd\nE\n");
}

#[test]
fn a_folder_whose_name_is_not_utf_8_gets_one_error_everywhere_and_can_still_be_checked() {
    let project = Project::new();
    project.configure("[[gate.check]]\nid = 'unit'\nrun = 'true'\n");
    project.solve();
    let renamed = project.outer.join(OsStr::from_bytes(b"caf\xe9"));
    std::fs::rename(&project.root, &renamed).unwrap();
    let run =
        |line: &str| project.whetstone(line.split(' ')).current_dir(&renamed).output().unwrap();
    for line in [
        "work --loop --agent-command true",
        "work --agent-command true",
        "call task_claim",
        "call swarm_tick",
        "plugins",
        "tasks",
        "init --yes",
        "doctor",
        "serve",
    ] {
        let output = run(line);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && said.contains("Rename that folder"),
            "{line}: {output:?}"
        );
    }
    assert!(run("check").status.success());
}
