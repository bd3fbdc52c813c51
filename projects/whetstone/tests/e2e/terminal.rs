//! All that the commands print, held by the snapshots in `snapshots/`.
//!
//! After a change that is meant, run these with `INSTA_UPDATE=always` and read the diff.

use insta::assert_snapshot;
use serde_json::json;

use crate::doctor::with_bare_path;
use crate::evolve::{self, attempt, open};
use crate::plugins::{PluginCalls, returning};
use crate::support::{Repo, Transcript};
use crate::tasks::{ANSWER, Agent, Project, text};

/// Has a snapshot for each command of the top level, with all the commands below it.
#[test]
fn help() {
    let repo = Repo::without_git();
    let mut top = Transcript::new(&repo);
    top.run(["--help"]);
    assert_snapshot!(top.finish());
    for command in commands_below(&repo, &[]) {
        let mut screen = Transcript::new(&repo);
        screen.run([&command, "--help"]);
        for inner in commands_below(&repo, &[&command]) {
            screen.run([&command, &inner, "--help"]);
        }
        assert_snapshot!(format!("help_{command}"), screen.finish());
    }
}

fn commands_below(repo: &Repo, words: &[&str]) -> Vec<String> {
    let help = repo.run(words.iter().copied().chain(["-h"]));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn a_task_from_its_start_to_its_merge() {
    let project = Project::new();
    project.configure("[[gate.check]]\nid = 'lint'\nrun = 'echo untidy; false'\n");
    let mut screen = Transcript::new(&project);
    screen.run(["tasks"]);
    screen.run([
        "tasks",
        "add",
        "Find the answer",
        "--check",
        ANSWER,
        "--criterion",
        "It is clear",
    ]);
    let task = text(&project.json(["tasks", "list"])["tasks"][0]["id"]);
    screen.run(["tasks", "add", "Publish it", "--depends-on", &task, "--label", "docs"]);
    screen.run(["tasks", "show", &task]);

    let mut agent = project.agent("worker");
    let execution = agent.claim(&task);
    project.write("answer.txt", "43\n");
    agent.submit(&execution);
    screen.run(["tasks"]);
    screen.run(["tasks", "show", &task]);
    screen.run(["tasks", "land", &task]);

    project.solve();
    agent.ok("task_submit", json!({"execution": execution, "report": "It is 42.", "wait_s": 100}));
    screen.run(["tasks", "waive", &task, "gate:lint", "--reason", "Broken on main"]);
    screen.run(["tasks", "review", &task]);
    screen.run(["tasks", "review", &task, "--pass", "c2", "--evidence", "One line."]);
    screen.run(["tasks", "list", "--ready"]);
    screen.run(["tasks", "report", &task]);
    screen.run(["tasks", "land", &task]);
    screen.run(["tasks", "land", &task]);
    screen.run(["tasks", "show", &task]);
    screen.run(["tasks", "export", "../tasks.jsonl"]);
    screen.run(["tasks", "import", "../tasks.jsonl"]);
    screen.run(["gc", "--days", "0"]);
    assert_snapshot!(screen.finish());
}

#[test]
fn an_agents_text_stays_text() {
    let project = Project::new();
    let title = "Red \u{1b}[31m | <b>@all</b>";
    let added =
        project.json(["tasks", "add", title, "--check", "echo '```'; false", "--label", "ui"]);
    let task = text(&added["tasks"][0]["id"]);
    let mut screen = Transcript::new(&project);
    screen.run(["tasks", "revise", &task, "--prompt", "- Be brief.", "--label", ""]);
    screen.run(["tasks", "revise", &task, "--priority", "-1"]);
    let mut agent = project.agent("worker");
    let execution = agent.claim(&task);
    project.solve();
    agent.submit(&execution);

    screen.run(["tasks"]);
    screen.run(["tasks", "show", &task]);
    screen.run(["tasks", "show", &task, "--diff"]);
    screen.run(["tasks", "show", &task, "--log", "c1"]);
    screen.run(["tasks", "report", &task]);
    screen.run(["tasks", "cancel", &task]);
    screen.run(["tasks", "reopen", &task]);
    let shown = screen.finish();
    assert!(!shown.contains('\u{1b}'), "{shown}");
    assert_snapshot!(shown);
}

#[test]
fn the_loop() {
    let repo = evolve::project("");
    let (mut screen, agent) = (Transcript::new(&repo), &mut repo.serve());
    screen.run(["evolve", "log"]);
    open(agent, &[("cost", "90\n")]);
    agent.ok("swarm_solidify", json!({"summary": "Spend less", "lesson": "Go on", "wait_s": 100}));
    attempt(agent, &[("answer", "41\n")]);
    attempt(agent, &[("notes", "Tidier\n")]);
    screen.run(["evolve", "accept", "3", "--skip-validation", "--reason", "It reads better"]);
    open(agent, &[]);
    screen.run(["evolve", "log"]);
    for run in ["1", "2", "3"] {
        screen.run(["evolve", "show", run]);
    }
    screen.run(["evolve", "restart"]);
    screen.run(["evolve", "stop", "--discard"]);
    screen.run(["evolve", "resume"]);
    screen.run(["evolve", "restart"]);
    screen.run(["evolve", "export", "../genes"]);
    assert_snapshot!(screen.finish());
}

#[test]
fn setting_up() {
    let repo = Repo::new();
    repo.write("Makefile", "test:\n\ttrue\n");
    let mut screen = Transcript::new(&repo);
    let mut run = |words: &[&str]| screen.record(with_bare_path(&repo, "whetstone").args(words));
    run(&["doctor"]);
    run(&["init", "--host", "codex"]);
    run(&["init", "--host", "codex", "--approve"]);
    repo.freeze("[[gate.check]]\nid = 'unit'\nrun = 'echo Two failed; false'\n");
    repo.commit("Set up");
    run(&["doctor", "--fix"]);
    repo.write(".whetstone/config.toml", "[gate]\ncashe = []\n");
    run(&["doctor"]);
    assert_snapshot!(screen.finish());
}

#[test]
fn freezing() {
    let repo = Repo::new();
    let mut screen = Transcript::new(&repo);
    repo.write("bench.sh", "echo METRIC ms=1\n");
    repo.write(".whetstone/config.toml", "[evolve]\nmeasure = 'sh bench.sh'\nmetric = 'ms'\n");
    screen.run(["freeze"]);
    screen.run(["freeze", "--yes"]);
    repo.commit("Add the benchmark");
    screen.run(["freeze"]);
    repo.write(".whetstone/config.toml", "[[gate.check]]\nid = 'unit'\nrun = 'make test'\n");
    screen.run(["freeze", "--yes"]);
    assert_snapshot!(screen.finish());
}

#[test]
fn plugins() {
    let repo = Repo::new();
    let mut screen = Transcript::new(&repo);
    screen.run(["plugins"]);
    repo.serve().define("greet", &returning("`Hello, ${args.name}`"));
    screen.run(["plugins"]);
    screen.run(["invoke", "greet", "get", "name=you"]);
    screen.run(["invoke", "gret", "get"]);
    assert_snapshot!(screen.finish());
}

#[test]
fn mistakes() {
    let project = Project::new();
    let task = project.add_check(ANSWER);
    let mut screen = Transcript::new(&project);
    screen.run(["task"]);
    screen.run(["tasks", "list", "--state", "lost"]);
    screen.run(["tasks", "show", "t-0"]);
    screen.run(["tasks", "show", "t-0", "--json"]);
    screen.run(["tasks", "show", &task, "--diff"]);
    screen.run(["tasks", "add", "Match", "--check", "true", "--must-match", "("]);
    screen.run(["tasks", "revise", &task, "--title", "Late", "--expected-version", "7"]);
    screen.run(["tasks", "revise", &task, "--depends-on", &task]);
    screen.run(["tasks", "waive", &task, "c9", "--reason", "None"]);
    screen.run(["tasks", "import", "README.md"]);
    screen.run(["evolve", "show", "7"]);
    screen.run(["token", "revoke", "nobody"]);
    screen.run(["call", "task_lst"]);
    screen.run(["call", "task_list", "{"]);
    project.write(".whetstone/config.toml", "[tasks]\nlease_s = 'long'\n");
    screen.run(["freeze", "--yes"]);
    assert_snapshot!(screen.finish());
}

#[test]
fn a_running_check_tells_how_far_it_is_and_leaves_the_line_clear() {
    let project = crate::tasks::Project::new();
    project.configure("[[gate.check]]\nid = 'slow'\nrun = 'sleep 3'");
    project.solve();
    let on_a_terminal = || {
        let check = project.whetstone([]);
        let mut script = std::process::Command::new("script");
        script
            .args(["-qec", r#""$PROGRAM" check"#, "/dev/null"])
            .current_dir(&project.root)
            .env_clear();
        script.envs(check.get_envs().filter_map(|(name, value)| Some((name, value?))));
        script
            .env("PROGRAM", check.get_program())
            .env("TERM", "xterm")
            .stdin(std::process::Stdio::null());
        String::from_utf8(script.output().unwrap().stdout).unwrap()
    };
    let (first, second) = (on_a_terminal(), on_a_terminal());
    assert!(first.contains("running gate:slow (") && first.contains(" s so far)"), "{first:?}");
    assert!(second.contains("%, about "), "{second:?}");
    assert!(second.contains("\x1b[2KCompared "), "{second:?}");
}
