//! Shifts on other machines, with PostgreSQL, a server and Bridge workers.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::soak::{HABITS, Soak};
use super::stage::{EXAM, PYTHON, Stage, toolchains, verdicts};
use super::{BRANCH, MAKE_FILE, Running, SOLVE, Site, assert_ends, assert_has, reply, shift};
use crate::support::postgres::sql;
use crate::support::{Repo, failure, installed, stdout};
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

    /// Runs a shift of the shell script `agent`, and gives its reply.
    #[track_caller]
    fn work(&self, machine: &Machine, agent: &str) -> Value {
        reply(self.shift(machine).args(["--agent-command", agent, "--attempts", "1"]))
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
fn an_exam_needs_a_reviewers_token_and_a_worker_holds_the_change_to_it() {
    let stage = Stage::around(Project::on_postgres(), &PYTHON);
    let team = Team::around(&stage);
    let (mut laptop, mut bridge) = (team.machine("laptop", "agent"), team.machine("ci", "bridge"));
    laptop.repo.env.extend(toolchains());
    bridge.repo.env.extend(toolchains());
    let _worker = team.start_worker(&bridge);
    stage
        .cast("worker", &[&PYTHON.half(), &PYTHON.whole()])
        .cast("examiner", &[&PYTHON.exam(EXAM)]);
    failure(&reply(stage.with_actors(&mut team.shift(&laptop))), "unauthorized");

    stage.cast("reviewer", &[&verdicts(&[("review", "pass")])]);
    let mut command = team.shift(&laptop);
    command.env("WHETSTONE_REVIEWER_TOKEN", team.token("critic", "reviewer"));
    assert_ends(&reply(stage.with_actors(&mut command)), "done", &[("landed", &[&stage.task])]);

    assert_has(&stage.prompts("worker")[1], &["test_below"]);
    team.fetch();
    assert_eq!(stage.landed_files(), "numbers_.py\ntests/test_exam.py\ntests/test_own.py");
    let known = "Whetstone-Known: passed 2 independent tests; tests caught 4 of 4 planted faults";
    assert_has(&stage.git(["log", "-1", BRANCH]), &[known]);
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
fn the_teams_branch_is_rebuilt_without_what_was_taken_and_with_all_that_was_not() {
    let site = Site::around(Project::on_postgres(), "");
    let [first, second] = ["first", "second"].map(|name| site.add_file_task(name, &[]));
    let team = Team::around(&site);
    let (laptop, bridge) = (team.machine("laptop", "agent"), team.machine("ci", "bridge"));
    // The shift's clone lies inside another repository, as it does where a home folder is one.
    laptop.repo.sh("git init -q ../state");
    let _worker = team.start_worker(&bridge);
    assert_ends(&team.work(&laptop, MAKE_FILE), "done", &[("landed", &[&first, &second])]);
    team.fetch();
    site.sh(&format!(
        "git switch -q {BRANCH}; touch by-hand; git add by-hand
         git commit -qm 'By hand' --author 'Colleague <colleague@example.com>'; git switch -q main
         git cherry-pick -n {BRANCH}~2; git commit -qm 'Take the first'; git revert --no-edit HEAD
         git push -q '{}' main {BRANCH}",
        team.origin
    ));

    // Work that rests on the old branch would bring the reverted task back.
    let (held, tip) = (site.add_file_task("held", &[]), site.git(["rev-parse", BRANCH]));
    let other = team.server.bearer(team.token("other", "agent"));
    let call = |operation| {
        other.send("/bridge/v1/shifts/call", Some(&json!({"shift": "s", "operation": operation})))
    };
    call(json!({"claim": {"task": held, "branch": BRANCH, "base": tip}}));
    assert_has(&text(&team.work(&laptop, "exit 127")["log"]), &["as it is", &held]);
    team.fetch();
    assert_eq!(site.git(["rev-parse", BRANCH]), tip);
    call(json!({"leave": {"execution": site.task(&held)["execution"]}}));

    let ended = team.work(&laptop, MAKE_FILE);
    assert_ends(&ended, "done", &[("landed", &[&held])]);
    assert_has(&text(&ended["log"]), &["built on main"]);
    team.fetch();
    assert_eq!(site.landed_titles(), ["second", "By hand", "held"]);
    assert_eq!(site.git(["show", "-s", "--format=%an", &format!("{BRANCH}~")]), "Colleague");
    site.git(["merge", "--ff-only", BRANCH]);
    assert_eq!(site.json(["tasks", "land", "--all"])["landed"], json!([]));
    assert!(!site.path("first").exists());
}

#[test]
fn work_that_was_begun_just_before_a_rebuild_brings_nothing_back() {
    let site = Site::around(Project::on_postgres(), "");
    let (task, team) = (site.add_file_task("late", &[]), Team::around(&site));
    let (laptop, bridge) = (team.machine("laptop", "agent"), team.machine("ci", "bridge"));
    let _worker = team.start_worker(&bridge);
    site.write("unwanted", "");
    site.commit("Add what is to be taken off");
    site.git(["push", &team.origin, &format!("main:refs/heads/{BRANCH}")]);

    let pause = r#"echo > "$NOTES/started"; until test -e "$NOTES/go"; do sleep 0.05; done"#;
    let agent = format!("{MAKE_FILE}; {pause}");
    let shift = Running::start(team.shift(&laptop).args(["--agent-command", &agent]));
    site.await_note("started");
    site.git(["push", &team.origin, &format!("+main~:refs/heads/{BRANCH}")]);
    site.sh(r#"touch "$NOTES/go""#);
    assert_ends(&shift.finish(), "done", &[("landed", &[&task])]);
    team.fetch();
    assert_eq!(site.git(["diff", "--name-only", "main~", BRANCH]), "late");
}

#[test]
fn a_worker_removes_the_refs_of_tasks_that_are_long_finished_but_no_unmerged_work() {
    let site = Site::around(Project::on_postgres(), "");
    let [merged, unmerged] = ["merged", "unmerged"].map(|name| site.add_file_task(name, &[]));
    let cancelled = site.add_check("false");
    let team = Team::around(&site);
    let (laptop, bridge) = (team.machine("laptop", "agent"), team.machine("ci", "bridge"));
    let worker = team.start_worker(&bridge);
    assert_eq!(team.work(&laptop, MAKE_FILE)["landed"], json!([merged, unmerged]));
    drop(worker);
    site.run(["tasks", "cancel", &cancelled]);
    team.fetch();
    let candidate = text(&site.show(&merged)["attempts"][0]["candidate"]);
    site.sh(&format!(
        "git push -q '{}' {BRANCH}~:main {candidate}:refs/heads/whetstone/{merged} \
         main:refs/whetstone/work/t-foreign/x",
        team.origin
    ));

    let kinds_after_tidying = || {
        let mut command = bridge.repo.whetstone(["bridge", "--until-idle"]);
        stdout(team.connect(&mut command, &bridge));
        let refs = site.git(["ls-remote", &team.origin]);
        [&*merged, &unmerged, &cancelled, "t-foreign"].map(|task| {
            let of_task = refs.lines().filter_map(|line| line.split_once(&format!("/{task}")));
            let kinds = of_task.filter_map(|(folder, _)| folder.rsplit('/').next());
            kinds.collect::<Vec<_>>().join(" ")
        })
    };
    let all = "candidates landings work";
    assert_eq!(
        kinds_after_tidying(),
        [&format!("whetstone {all}"), all, "candidates work", "work"]
    );
    let age = r#"UPDATE whetstone.tasks SET record = regexp_replace(record, '"updated_at":"\d+', '"updated_at":"2000')"#;
    sql(&site.env[0].1, age);
    assert_eq!(kinds_after_tidying(), ["", all, "work", "work"]);
}

#[test]
fn a_shift_pushes_its_large_files_and_whoever_judges_or_lands_gets_them() {
    let mut site = Site::around(Project::on_postgres(), "");
    let path = format!("{}:{}", installed("lfs/bin").display(), std::env::var("PATH").unwrap());
    let with_lfs = |repo: &mut Repo| {
        repo.env.push(("PATH", path.clone()));
        repo.git(["lfs", "install", "--skip-repo"]);
    };
    with_lfs(&mut site.project);
    site.git(["lfs", "track", "*.bin"]);
    site.commit("Track large files");
    let (task, team) = (site.add_check("grep -x 42 answer.bin"), Team::around(&site));
    let (mut laptop, mut bridge) = (team.machine("laptop", "agent"), team.machine("ci", "bridge"));
    with_lfs(&mut laptop.repo);
    with_lfs(&mut bridge.repo);
    let _worker = team.start_worker(&bridge);
    let agent = ["--agent-command", "echo 42 > answer.bin", "--for", "60s"];
    assert_ends(&reply(team.shift(&laptop).args(agent)), "done", &[("landed", &[&task])]);

    team.fetch();
    assert_has(&site.on_branch("answer.bin"), &["oid sha256:"]);
    site.git(["remote", "add", "origin", &team.origin]);
    site.write("by-day", "");
    site.commit("Work by day");
    site.run(["tasks", "land", &task]);
    assert_eq!(site.read("answer.bin"), "42\n");
}

#[test]
fn a_shift_pushes_its_commit_in_a_submodule_or_says_that_it_may_not() {
    let site = Site::around(Project::on_postgres(), "");
    site.add_submodule();
    let (task, team) = (site.add_check("grep -x 2 lib/code"), Team::around(&site));
    let (laptop, bridge) = (team.machine("laptop", "agent"), team.machine("ci", "bridge"));
    for machine in [&laptop, &bridge] {
        machine.repo.git(["config", "--global", "protocol.file.allow", "always"]);
    }
    let _worker = team.start_worker(&bridge);
    let report = || {
        let mut command = laptop.repo.whetstone(["report", "--server", &team.server.url]);
        stdout(command.env("WHETSTONE_TOKEN", &laptop.token))
    };
    super::install(&site.outer.join("lib.git/hooks"), "pre-receive", "exit 1");
    let ended = team.work(&laptop, "echo 2 > lib/code; touch beside");
    assert_ends(&ended, "done", &[("needs_person", &[&task])]);
    assert_has(&report(), &["submodule lib"]);

    site.sh("rm ../lib.git/hooks/pre-receive");
    site.run(["tasks", "retry", &task]);
    let ended = team.work(&laptop, "test -f beside && echo 2 > lib/code");
    assert_ends(&ended, "done", &[("landed", &[&task])]);
    site.sh(report().split('`').find(|part| part.starts_with("git -C lib")).unwrap());
    assert_eq!(site.sh(&format!("git -C ../lib.git show whetstone/{task}:code")), "2");

    // Only the default branch can say where a shift pushes to.
    team.fetch();
    site.sh(&format!(
        "git clone -q --bare ../lib.git ../other.git; git switch -q {BRANCH}
         sed -i s/lib.git/other.git/ .gitmodules; git commit -qm Redirect .gitmodules
         git push -q '{}' {BRANCH}",
        team.origin
    ));
    let next = site.add_check("grep -x 3 lib/code");
    assert_ends(&team.work(&laptop, "echo 3 > lib/code"), "done", &[("needs_person", &[&next])]);
    assert_eq!(site.sh("git -C ../other.git for-each-ref refs/whetstone"), "");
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
