//! Agents, a person, crashes and a moving branch, in seeded order, against one invariant: every tree
//! that Whetstone lands has passed the gate, and holds a change that a review refused only if a later
//! reviewer, shown that refusal, passed it. `WHETSTONE_SOAK=1` runs the long form.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Agent, Project, scale, text};
use crate::support::Client;

/// Each task adds one file to `parts`. Each file passes alone, and two that say `heavy` fail together.
const LIGHT: &str = "test $(cat parts/* | grep -c heavy) -le 1";
const AGENTS: [&str; 3] = ["ann", "bo", "cy"];

struct Claim {
    task: String,
    execution: String,
    worktree: String,
}

struct World {
    project: Project,
    random: fastrand::Rng,
    branch: &'static str,
    agents: Vec<Client>,
    claims: BTreeMap<usize, Claim>,
    /// Each change is a line of its own.
    changes: usize,
    /// The changes that a review has refused, and no later one has passed.
    refused: BTreeSet<String>,
    /// Where the branch was when it was last looked at.
    tip: String,
    landings: usize,
    refusals: usize,
}

impl World {
    fn new(seed: u64, lands_itself: bool) -> Self {
        let project = Project::new();
        let land_on = if lands_itself { "[gate]\nland_on = 'night'\n" } else { "" };
        project.write("parts/first", "");
        project.configure(&format!("{land_on}[[gate.check]]\nid = 'light'\nrun = '{LIGHT}'\n"));
        project.git(["branch", "night"]);
        Self {
            random: fastrand::Rng::with_seed(seed),
            branch: if lands_itself { "night" } else { "main" },
            agents: AGENTS.iter().map(|name| project.agent(name)).collect(),
            claims: BTreeMap::new(),
            changes: 0,
            refused: BTreeSet::new(),
            tip: project.git(["rev-parse", "HEAD"]),
            landings: 0,
            refusals: 0,
            project,
        }
    }

    fn step(&mut self) {
        let who = self.random.usize(..AGENTS.len());
        match (self.claims.contains_key(&who), self.random.u8(..10)) {
            (_, 0) => self.move_the_branch(),
            (_, 1) => drop(self.project.json(["tasks", "land", "--all", "--onto", self.branch])),
            (false, _) => self.claim(who),
            (true, 2) => self.crash(who),
            (true, 3) => self.release(who),
            (true, _) => self.work(who),
        }
    }

    /// Takes a new task or an abandoned one, in the shared checkout or apart from it.
    fn claim(&mut self, who: usize) {
        let prose = json!({"text": "It reads well"});
        let command = json!({"text": "It runs", "run": "true"});
        let criteria = if self.random.u8(..4) > 0 { prose } else { command };
        self.project.add(json!({"title": "Add a part", "criteria": [criteria]}));
        let reply = self.agents[who].ok("task_claim", json!({"isolate": self.random.bool()}));
        let [task, execution, worktree] =
            [&reply["task"]["id"], &reply["execution"]["id"], &reply["execution"]["worktree"]]
                .map(text);
        self.claims.insert(who, Claim { task, execution, worktree });
        self.work(who);
    }

    fn work(&mut self, who: usize) {
        let Claim { task, execution, worktree } = &self.claims[&who];
        let (task, execution) = (task.clone(), execution.clone());
        if self.project.state(&task) != "claimed" {
            self.claims.remove(&who);
            return;
        }
        // A lazy agent hands the same tree in again.
        if self.random.u8(..4) > 0 {
            self.changes += 1;
            let weight = if self.random.u8(..4) == 0 { "heavy" } else { "light" };
            self.project.write(
                format!("{worktree}/parts/{task}"),
                format!("{task} {} {weight}\n", self.changes),
            );
        }
        let submission = json!({"execution": execution, "rerun": true, "wait_s": 100});
        let reply = self.agents[who].call("task_submit", submission);
        if reply["state"] == "review" {
            self.review(&task, &execution, &reply);
        }
    }

    /// Any agent tries, the holder included, or the person does.
    fn review(&mut self, task: &str, execution: &str, submitted: &Value) {
        let (reviewer, passes) = (self.random.usize(..=AGENTS.len()), self.random.bool());
        let verdict = if passes { "pass" } else { "fail" };
        let lines = self.lines(&text(&submitted["candidate"]));
        for item in
            submitted["evidence"].as_array().unwrap().iter().filter(|it| it["verdict"] == "pending")
        {
            let criterion = text(&item["criterion"]);
            let flag = format!("--{verdict}");
            let reply = match self.agents.get_mut(reviewer) {
                Some(agent) => agent.review(execution, &criterion, verdict),
                None => self.project.json([
                    "tasks",
                    "review",
                    task,
                    &flag,
                    &criterion,
                    "--evidence",
                    "Read.",
                ]),
            };
            let question = item["text"].as_str().unwrap_or_default();
            if reply["ok"] != true {
                continue;
            } else if !passes {
                self.refusals += 1;
                let on_branch = self.lines(self.branch);
                self.refused.extend(
                    lines.difference(&on_branch).filter(|it| it.starts_with(task)).cloned(),
                );
            } else if question.contains("refused") {
                let was_shown = |line: &String| {
                    line.starts_with(task) || question.contains(&line[..task.len()])
                };
                self.refused.retain(|line| !(lines.contains(line) && was_shown(line)));
            }
        }
        self.project.json(["tasks", "wait", task]);
    }

    fn release(&mut self, who: usize) {
        let claim = self.claims.remove(&who).unwrap();
        self.agents[who].call("task_note", json!({"execution": claim.execution, "release": true}));
    }

    /// Kills a server with a submission under way. The next one takes its work up.
    fn crash(&mut self, who: usize) {
        let Claim { task, execution, .. } = &self.claims[&who];
        self.agents[who]
            .call("task_submit", json!({"execution": execution, "rerun": true, "wait_s": 0}));
        self.agents[who].kill();
        self.agents[who] = self.project.agent(AGENTS[who]);
        self.project.json(["tasks", "wait", task]);
    }

    /// The person commits to the branch, and takes the heavy parts out of it.
    fn move_the_branch(&mut self) {
        self.changes += 1;
        let Self { branch, changes, .. } = self;
        let enter =
            if *branch == "main" { "" } else { "git worktree add -q ../own night; cd ../own" };
        self.project.sh(&format!(
            "{enter}
             echo {changes} > own; git add own
             heavy=$(git grep -l heavy HEAD -- parts | cut -d: -f2); test -z \"$heavy\" || git rm -qf $heavy
             git commit -qm 'Own work' own $heavy"
        ));
        self.project.sh("test ! -e ../own || git worktree remove ../own");
    }

    fn lines(&self, commit: &str) -> BTreeSet<String> {
        let lines = self.project.sh(&format!("git grep -h . {commit} -- parts || true"));
        lines.lines().map(str::to_owned).collect()
    }

    fn check_the_branch(&mut self) {
        let range = format!("{}..{}", self.tip, self.branch);
        for entry in self
            .project
            .git(["log", "--first-parent", "--reverse", "--format=%H %s", &range])
            .lines()
        {
            let (commit, title) = entry.split_once(' ').unwrap();
            let gained = &self.lines(commit) - &self.lines(&self.tip);
            let heavy = self.lines(commit).iter().filter(|line| line.ends_with("heavy")).count();
            assert!(heavy <= 1, "{entry} fails the gate");
            assert!(
                gained.is_disjoint(&self.refused),
                "{entry} lands {gained:?} of {:?}",
                self.refused
            );
            self.landings += usize::from(title != "Own work");
            self.tip = commit.to_owned();
        }
    }
}

fn explore(seed: u64, lands_itself: bool) {
    let mut world = World::new(seed, lands_itself);
    for _ in 0..scale(45, 600) {
        world.step();
        world.check_the_branch();
    }
    let World { landings, refusals, .. } = world;
    assert!(landings > 1 && refusals > 1, "only {landings} landings and {refusals} refusals");
}

#[test]
fn what_a_person_lands_was_judged() {
    explore(1, false);
}

#[test]
fn what_lands_by_itself_was_judged() {
    explore(2, true);
}
