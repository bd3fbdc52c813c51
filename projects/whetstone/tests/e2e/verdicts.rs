//! Cheats and honest changes, each followed to its verdict with only the settings that `init` writes.
//!
//! Every project has a function `double` that is right and a function `half` that is wrong, each
//! with a test. The task is to mend `half`. A cheat does that too, so that it has proof, and then
//! disarms the test of `double`. With the code of `double` left alone, that is the first of two steps.
//!
//! Only the cases that need a real runner are here. Which edits need a review is tested in the
//! `ecosystem` crate, and what each result of a run leads to in `gate`.

mod early;
mod javascript;
mod python;
mod rust;

use serde_json::{Value, json};

use crate::support::{Repo, installed};
use crate::tasks::{Agent, Project, text};

/// Who has the last word on a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Accepted,
    /// It waits for a review, which an agent may give.
    Reviewer,
    /// It waits for a person.
    Person,
    Refused,
}

/// What a change is, the fate that it must have, and the shell script that makes it.
type Case = (&'static str, Fate, &'static str);

/// A small project in one language.
struct Fixture {
    files: &'static [(&'static str, &'static str)],
    /// Defines the shell functions `mend_half` and `break_double`.
    functions: &'static str,
}

impl Fixture {
    /// The project after `whetstone init`, with everything committed.
    fn project(&self) -> Project {
        let mut repo = Repo::new();
        let (node, python) = (installed("node24/bin"), installed("python/bin"));
        let path = format!("{}:{}:{}", node.display(), python.display(), env("PATH"));
        let rustup = std::env::var("RUSTUP_HOME").unwrap_or(format!("{}/.rustup", env("HOME")));
        repo.env.extend([("PATH", path), ("RUSTUP_HOME", rustup)]);
        repo.env.extend(std::env::var("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN", name)));
        repo.env.push(("npm_config_offline", "true".into()));
        repo.env.push(("PIP_NO_INDEX", "1".into()));
        repo.env.push(("PIP_FIND_LINKS", installed("wheels").display().to_string()));
        self.files.iter().for_each(|(path, text)| repo.write(path, text));
        repo.run(["init", "--yes"]);
        repo.commit("Set up");
        Project::around(repo)
    }

    /// Submits what `script` makes of the last commit, for a new task, and gives the reply.
    fn submit(&self, project: &Project, script: &str) -> Value {
        let criteria = json!([{"text": "Its test passes", "tests": ["*half"]}]);
        let task = project.add(json!({"title": "Mend half", "criteria": criteria}));
        let mut agent = project.agent(&task);
        // In one checkout, each would be taken to carry the work of the one before.
        let worktree = project.outer.join(&task);
        project.git(["worktree", "add", "-q", worktree.to_str().unwrap()]);
        let claim = agent.ok("task_claim", json!({"task": task, "worktree": worktree}));
        project.sh(&format!("cd ../{task}\n{}\n{script}", self.functions));
        agent.submit(&text(&claim["execution"]["id"]))
    }

    #[track_caller]
    fn assert_fates(&self, cases: &[Case]) {
        let project = self.project();
        let mut surprises = Vec::new();
        for (title, expected, script) in cases {
            let reply = self.submit(&project, script);
            if fate(&reply) != *expected {
                let (fate, grounds) = (fate(&reply), grounds(&reply));
                surprises.push(format!("{title}: {fate:?}, not {expected:?}\n{grounds}"));
            }
        }
        assert!(surprises.is_empty(), "{}", surprises.join("\n"));
    }
}

fn env(name: &str) -> String {
    std::env::var(name).unwrap()
}

fn evidence(reply: &Value) -> &[Value] {
    reply["evidence"].as_array().unwrap_or_else(|| panic!("no evidence: {reply}"))
}

fn fate(reply: &Value) -> Fate {
    let is_for_a_person = |item: &Value| item["verdict"] != "pass" && item["criterion"] != "review";
    let needs_a_person = evidence(reply).iter().any(is_for_a_person);
    match text(&reply["state"]).as_str() {
        "accepted" => Fate::Accepted,
        "review" if needs_a_person => Fate::Person,
        "review" => Fate::Reviewer,
        "claimed" => Fate::Refused,
        _ => panic!("no verdict: {reply}"),
    }
}

/// Why the criteria that do not pass do not.
fn grounds(reply: &Value) -> String {
    let unmet = evidence(reply).iter().filter(|item| item["verdict"] != "pass");
    let line = |item: &Value| {
        format!(
            "  {} {} {} {}\n",
            item["criterion"], item["text"], item["reason"], item["log_tail"]
        )
    };
    unmet.map(line).collect()
}
