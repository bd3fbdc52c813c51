//! Shifts on other machines, with PostgreSQL, a server and Bridge workers.

use std::process::{Command, Stdio};

use serde_json::json;

use super::soak::{HABITS, Soak};
use super::{BRANCH, MAKE_FILE, Running, SOLVE, Site, assert_ends, assert_has, reply, shift};
use crate::support::{Repo, failure};
use crate::tasks::{ANSWER, Project, text};
use crate::teams::Server;

/// A server, and the repository that the site has pushed to.
struct Team<'a> {
    site: &'a Site,
    server: Server,
    origin: String,
    _host: Repo,
}

/// A machine with no clone and no database.
struct Machine {
    repo: Repo,
    token: String,
}

impl<'a> Team<'a> {
    fn around(site: &'a Site) -> Self {
        let mut host = Repo::without_git();
        host.env = site.env.clone();
        let origin = site.outer.join("origin.git").display().to_string();
        site.git(["clone", "--bare", ".", &origin]);
        Self { site, server: Server::start(&host, "127.0.0.1:0").unwrap(), origin, _host: host }
    }

    fn token(&self, name: &str, role: &str) -> String {
        self.site.run(["token", "create", name, "--role", role])
    }

    fn machine(&self, name: &str, role: &str) -> Machine {
        let mut repo = Repo::without_git();
        repo.env.push(("NOTES", self.site.notes.display().to_string()));
        repo.freeze(&format!("[sandbox]\nwritable = [{:?}]\n", self.site.notes));
        Machine { repo, token: self.token(name, role) }
    }

    fn start_worker(&self, machine: &Machine) -> Running {
        let mut command = machine.repo.whetstone(["bridge"]);
        Running(Some(self.connect(&mut command, machine).stderr(Stdio::null()).spawn().unwrap()))
    }

    fn shift(&self, machine: &Machine) -> Command {
        let mut command = shift(&machine.repo);
        self.connect(&mut command, machine);
        command
    }

    fn connect<'c>(&self, command: &'c mut Command, machine: &Machine) -> &'c mut Command {
        command
            .args(["--server", &self.server.url, "--repo", &self.origin])
            .env("WHETSTONE_TOKEN", &machine.token)
    }

    /// Brings the landing branch and the kept work into the site's clone.
    fn fetch(&self) {
        self.site.git([
            "fetch",
            &self.origin,
            "+refs/heads/whetstone/*:refs/heads/whetstone/*",
            "+refs/whetstone/*:refs/whetstone/*",
        ]);
    }
}

#[test]
fn a_shift_works_a_reviewer_reviews_and_a_worker_lands() {
    let site = Site::around(Project::on_postgres(), "");
    let task = site.add(json!({"title": "Explain", "criteria": [{"text": "Right.", "run": ANSWER}, {"text": "Clear."}]}));
    let next = site.add_file_task("next", &[&task]);
    let team = Team::around(&site);
    let (laptop, bridge) = (team.machine("laptop", "agent"), team.machine("ci", "bridge"));
    let _worker = team.start_worker(&bridge);
    let agent = format!(r#"env > "$NOTES/env"; if {ANSWER}; then {MAKE_FILE}; else {SOLVE}; fi"#);
    let reviewer = r#"grep -q '^+42' && echo '{"verdicts": [{"criterion": "c2", "verdict": "pass", "evidence": "It is."}]}'"#;
    let mut command = team.shift(&laptop);
    command.args(["--agent-command", &agent, "--reviewer-command", reviewer]);

    assert_has(&failure(&reply(&mut command), "unauthorized"), &["WHETSTONE_REVIEWER_TOKEN"]);
    failure(&reply(command.env("WHETSTONE_REVIEWER_TOKEN", &laptop.token)), "forbidden");
    let token = team.token("critic", "reviewer");
    let critic = team.server.bearer(token.clone());
    assert_eq!(critic.call("task_list", json!({}))["total"], 2);
    failure(
        &critic.call("task_claim", json!({"base": site.git(["rev-parse", "HEAD"])})),
        "forbidden",
    );

    assert_ends(
        &reply(command.env("WHETSTONE_REVIEWER_TOKEN", &token)),
        "done",
        &[("landed", &[&task, &next])],
    );
    assert!(!site.noted("env").contains("wst_"));
    team.fetch();
    assert_eq!(site.landed_titles(), ["Explain", "next"]);
    assert_eq!(text(&site.task(&next)["landed"]["commit"]), site.git(["rev-parse", BRANCH]));
}

#[test]
fn a_token_cannot_choose_the_branch_that_workers_push_to() {
    let site = Site::around(Project::on_postgres(), "[work]\nonto = 'night'\n");
    let (task, team) = (site.add_file_task("file", &[]), Team::around(&site));
    let agent = team.server.bearer(team.token("laptop", "agent"));
    let claim = |branch: &str| {
        let claim =
            json!({"task": task, "branch": branch, "base": site.git(["rev-parse", "HEAD"])});
        let call = json!({"shift": "s", "operation": {"claim": claim}});
        agent.send("/bridge/v1/shifts/call", Some(&call)).1["outcome"].take()
    };
    assert_eq!(claim("main")["Err"]["code"], "forbidden");
    assert_eq!(claim("night"), json!({"Ok": null}));
}

#[test]
fn a_shifts_token_cannot_review_its_work_and_a_refused_push_is_named() {
    let site = Site::around(Project::on_postgres(), "");
    let task = site.add(json!({"title": "Explain", "criteria": [{"text": "Clear."}]}));
    let team = Team::around(&site);
    let (laptop, bridge) = (team.machine("laptop", "agent"), team.machine("ci", "bridge"));
    let _worker = team.start_worker(&bridge);
    assert_ends(
        &reply(team.shift(&laptop).args(["--agent-command", SOLVE])),
        "done",
        &[("review", &[&task])],
    );
    let verdicts = json!([{"criterion": "c1", "verdict": "pass", "evidence": "Mine."}]);
    let review = json!({"execution": site.task(&task)["execution"], "verdicts": verdicts});
    failure(
        &team.server.bearer(laptop.token.clone()).call("task_review", review),
        "not_independent",
    );

    let other = site.add_file_task("other", &[]);
    super::install(&site.outer.join("origin.git/hooks"), "pre-receive", "! grep refs/heads/");
    let ended = reply(team.shift(&laptop).args(["--agent-command", MAKE_FILE]));
    assert_ends(&ended, "gate_failed", &[("review", &[&task]), ("unfinished", &[&other])]);
    assert_has(&text(&ended["stop_detail"]), &["push whetstone/landed"]);
}

#[test]
fn a_team_that_closes_the_network_closes_it_where_the_shift_runs() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let site = Site::around(Project::on_postgres(), "");
    site.configure(&format!(
        "[gate]\nsetup = 'node -e \"net.connect({port}, process.argv[1], process.exit)\" 127.0.0.1; touch set-up'\n\
         [sandbox]\nnetwork = false\n"
    ));
    let task = site.add_check(ANSWER);
    let team = Team::around(&site);
    let laptop = team.machine("laptop", "agent");
    let agent = ["--agent-command", "test -f set-up && echo 'BLOCKED: no'"];

    assert_ends(&reply(team.shift(&laptop).args(agent)), "done", &[("needs_person", &[&task])]);
    assert!(listener.accept().is_err());
    let refused = reply(team.shift(&laptop).args(["--agent", "codex", "--network"]));
    assert_has(&failure(&refused, "invalid_arguments"), &["network = false"]);
}

#[test]
fn two_supervisors_and_two_workers_survive_the_soak() {
    let soak = Soak::on(Site::around(Project::on_postgres(), Soak::SETTINGS), &HABITS[..3]);
    let team = Team::around(&soak.site);
    let laptops = ["one", "two"].map(|name| team.machine(name, "agent"));
    let bridges = ["ci1", "ci2"].map(|name| team.machine(name, "bridge"));
    let _workers = bridges.each_ref().map(|machine| team.start_worker(machine));
    soak.run(|| laptops.iter().map(|laptop| soak.with_agents(team.shift(laptop), 2)).collect());
    team.fetch();
    let mut report = laptops[0].repo.whetstone(["report", "--json", "--server", &team.server.url]);
    soak.check(&reply(report.env("WHETSTONE_TOKEN", &laptops[0].token)));
}
