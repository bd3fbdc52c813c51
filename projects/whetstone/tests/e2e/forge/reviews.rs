//! Drafts, reviews, the forge's CI, and people's own commits.

use serde_json::json;

use super::servers::{BOT, GITEA, OWNER, STRANGER, WRITER};
use super::site::{MAKE_FILE, Site, Via, branch, succeed};
use crate::support::running::Running;
use crate::support::{installed, wait_until};
use crate::tasks::text;
use crate::work::assert_has;

fn a_draft_waits_for_a_writer(via: Via) {
    let site = Site::new(via);
    site.push("main", "mkdir .github; printf '## Testing\\r\\n\\r\\n- [ ] I ran it\\r\\n' > .github/PULL_REQUEST_TEMPLATE.md");
    let work = || succeed(&mut site.shift_without_reviewer(r#"echo more >> "$title""#));
    let issue = site.file(WRITER, "file", "- [ ] It is tidy");
    let later = site.file(WRITER, "later", "");
    let (owner, repo) = site.name.split_once('/').unwrap();
    site.call(
        WRITER,
        "POST",
        &format!("/issues/{later}/dependencies"),
        json!({"index": issue, "owner": owner, "repo": repo}),
    );
    let states =
        |reply: serde_json::Value| [0, 1].map(|place| text(&reply["issues"][place]["state"]));
    assert_eq!(states(work()), ["draft", "blocked"]);
    let pull = site.pull(issue);
    assert_eq!(pull["draft"], true);
    let body = text(&pull["body"]);
    assert_has(
        &body,
        &[
            "until a person decides:**\n\n- It is tidy",
            "## Testing\n\n<!-- whetstone:evidence",
            "- [ ] I ran it",
        ],
    );

    site.call(
        WRITER,
        "PATCH",
        &format!("/pulls/{}", pull["number"]),
        json!({"body": body.replace("[ ]", "[x]")}),
    );
    site.review(STRANGER, issue, "APPROVED", "", None);
    work();
    assert_eq!(site.states(issue), ["review"]);
    site.review(WRITER, issue, "APPROVED", "", None);
    assert_eq!(states(work()), ["open", "draft"]);
    let pull = site.pull(issue);
    assert_eq!((&pull["draft"], site.states(issue)), (&json!(false), vec!["accepted".to_owned()]));
    assert_has(&text(&pull["body"]), &["writer passed it.", "- [x] I ran it"]);

    // The approval was of the earlier commit.
    site.review(OWNER, issue, "REQUEST_CHANGES", "More.", None);
    work();
    assert_eq!(
        (&site.pull(issue)["draft"], site.added(issue, "main").as_str()),
        (&json!(true), "file: more more")
    );
    assert_eq!(site.states(issue), ["accepted", "review"]);
    // Gitea merges no draft.
    site.call(WRITER, "PATCH", &format!("/pulls/{}", pull["number"]), json!({"title": "file"}));
    site.squash(issue);
    work();
    assert_eq!(site.states(issue), ["accepted", "accepted"]);
    assert_eq!(
        (&site.pull(later)["base"]["ref"], site.added(later, "main").as_str()),
        (&json!("main"), "later: more")
    );
}

#[test]
fn on_gitea_a_draft_waits_for_a_writer() {
    a_draft_waits_for_a_writer(Via::Gitea);
}

#[test]
fn on_github_a_draft_waits_for_a_writer() {
    a_draft_waits_for_a_writer(Via::GitHub);
}

fn failed_checks_go_back_three_times_at_most(via: Via) {
    let site = Site::new(via);
    let issue = site.file(WRITER, "file", "");
    let work = || site.work("echo try >> file");
    let fail = |branch: &str, name: &str, why: &str| {
        let status = json!({"state": "failure", "context": name, "description": why});
        site.call(WRITER, "POST", &format!("/statuses/{}", site.head(branch)), status);
    };
    work();
    fail("main", "old", "");
    fail(&branch(issue), "old", "It always fails.");
    work();
    assert_eq!(site.states(issue).len(), 1);
    for (name, why) in [
        ("lint", "A long line."),
        ("actions/build", "No such module."),
        ("lint", "Again."),
        ("lint", "Too late."),
    ] {
        fail(&branch(issue), name, why);
        work();
    }
    work();
    assert_eq!(site.added(issue, "main"), "file: try try try try");
    let prompts = site.noted("prompts");
    assert_has(&prompts, &["lint: A long line.", "actions/build: No such module."]);
    assert!(!prompts.contains("It always fails.") && !prompts.contains("Too late."));
    let said = site.said_on(site.pull(issue)["number"].as_u64().unwrap());
    assert!(said.len() == 1 && said[0].contains("has made 3 rounds"), "{said:?}");
}

#[test]
fn on_gitea_failed_checks_go_back_three_times_at_most() {
    failed_checks_go_back_three_times_at_most(Via::Gitea);
}

#[test]
fn on_github_failed_checks_go_back_three_times_at_most() {
    failed_checks_go_back_three_times_at_most(Via::GitHub);
}

#[test]
fn the_log_of_a_job_of_gitea_actions_reaches_the_worker() {
    let site = Site::new(Via::Gitea);
    let workflow = "{on: {push: {branches: [whetstone/*]}}, jobs: {build: {runs-on: any, steps: [run: make]}}}";
    site.push(
        "main",
        &format!("mkdir -p .gitea/workflows; echo '{workflow}' > .gitea/workflows/ci.yml"),
    );
    site.file(WRITER, "file", "");
    let agent = "echo try >> file";
    site.work(agent);
    GITEA.fail_a_job(&site.name, "In a public log.");
    site.work(agent);
    GITEA.fail_a_job(&site.name, "In a private log.");
    site.call(OWNER, "PATCH", "", json!({"private": true}));
    succeed(site.shift(agent).env("WHETSTONE_FORGE_TOKEN", GITEA.token(OWNER)));
    assert_has(&site.noted("prompts"), &["\nIn a public log.", "\nIn a private log."]);
}

#[test]
fn a_follow_up_that_does_nothing_or_breaks_the_gate_is_not_pushed() {
    let site = Site::new(Via::Gitea);
    let issue = site.file(WRITER, "file", "");
    site.work(MAKE_FILE);
    let (pull, head) = (site.pull(issue)["number"].as_u64().unwrap(), site.head(&branch(issue)));
    // The token's own user cannot request changes, so a review that only comments counts.
    site.review(BOT, issue, "COMMENT", "Say more.", None);
    site.work("echo 'All done, as asked.'");
    site.comment(WRITER, pull, "Please try.");
    site.work("touch broken");
    assert_eq!(
        (site.head(&branch(issue)), site.states(issue)),
        (head, vec!["accepted".to_owned(), "open".to_owned()])
    );
    let said = site.said_on(pull);
    assert!(
        said.len() == 2
            && said[0].contains("no files were changed")
            && said[1].contains("gate:unit"),
        "{said:?}"
    );
}

#[test]
fn a_follow_up_is_judged_as_a_whole_and_keeps_peoples_commits() {
    let site = Site::new(Via::Gitea);
    let issue = site.file(WRITER, "file", "");
    site.work(MAKE_FILE);
    site.json(["tasks", "land", "--all"]);
    assert!(!site.path("file").exists(), "only its pull request may merge it");
    site.review(WRITER, issue, "REQUEST_CHANGES", "Add another.", None);
    site.work("touch another");
    let body = text(&site.pull(issue)["body"]);
    assert_has(&body, &["> Made file.", "`file` (+1 −0), `another`"]);

    let before = site.push(&branch(issue), "echo 1 > before");
    site.review(WRITER, issue, "REQUEST_CHANGES", "And a third.", None);
    let agent = "test -e third || { echo 3 > third; touch $NOTES/working; until test -e $NOTES/pushed; do sleep 0.05; done; }";
    let shift = Running::start(&mut site.shift(agent));
    wait_until("the agent", || site.outer.join("notes/working").exists());
    let during = site.push(&branch(issue), "echo 2 > during");
    site.sh("touch ../notes/pushed");
    shift.succeed();
    assert_eq!(site.added(issue, "main"), "before: 1 during: 2 file: made third: 3");
    assert_has(
        &site.in_other_clone(&format!("git rev-list origin/{}", branch(issue))),
        &[&before, &during],
    );
}

#[test]
fn a_stacked_change_that_fails_on_its_new_base_goes_back() {
    let site = Site::new(Via::Gitea);
    let lower = site.file(WRITER, "lower", "");
    let upper = site.file(WRITER, "oil", "Depends on #1");
    site.work(MAKE_FILE);
    site.squash(lower);
    site.push("main", "touch water");
    site.work("told 'where it does not pass' && mv oil soap");
    assert_eq!(site.added(upper, "main"), "soap: made");
}

#[test]
fn a_change_to_the_ci_is_not_pushed_until_a_person_has_passed_it() {
    let site = Site::new(Via::Gitea);
    let issue = site.file(WRITER, "ci", "");
    let agent = "mkdir -p .gitea/workflows; echo '# nothing' > .gitea/workflows/a.txt";
    site.work(agent);
    site.comment(WRITER, issue, "Go ahead.");
    site.work(agent);
    assert_eq!(site.in_other_clone("git branch -r --list '*issue*'"), "");
    let (task, said) = (text(&site.tasks_of(issue)[0]["id"]), site.said_on(issue));
    assert!(
        said.len() == 1 && said[0].contains(&format!("whetstone tasks review {task}")),
        "{said:?}"
    );

    site.run(["tasks", "review", &task, "--pass", "protected", "--evidence", "It is harmless."]);
    site.work(agent);
    assert_eq!(site.pull(issue)["draft"], false);
    assert_has(&text(&site.pull(issue)["body"]), &["Protected files were changed"]);
}

#[test]
fn a_task_that_a_plain_shift_has_done_takes_no_local_commit_along() {
    let site = Site::new(Via::Gitea);
    let issue = site.file(WRITER, "file", "");
    site.work("echo 'BLOCKED: Later.'");
    let task = text(&site.tasks_of(issue)[0]["id"]);
    site.sh("echo mine > private; git add private; git commit -qm 'Not for the forge'");
    site.run(["tasks", "retry", &task]);
    succeed(crate::work::shift(&site).args(["--agent-command", "echo made > file"]));
    site.work("true");
    assert_eq!(site.added(issue, "main"), "file: made");
    assert_eq!(
        site.in_other_clone("git rev-list --count origin/main..origin/whetstone/issue-1"),
        "1"
    );
}

#[test]
fn an_exam_is_kept_for_a_conflict_and_one_that_a_follow_up_edits_is_pointed_out() {
    let site = Site::new(Via::Gitea);
    let python = installed("python").canonicalize().unwrap();
    let run = format!(
        "{}/bin/python -B -m pytest --junitxml=$WHETSTONE_REPORTS/unit.xml",
        python.display()
    );
    let settings = site
        .read(".whetstone/config.toml")
        .replace("[sandbox]", &format!("[sandbox]\nreadable = [{python:?}]"));
    site.freeze(&format!("gate.tests = ['test_*.py']\n{settings}[[gate.check]]\nid = 'pytest'\nreport = 'junit'\nrun = '{run}'"));
    site.push("main", "echo 'ONE = 1' > calc.py; echo 'def test_nothing(): pass' > test_old.py");
    let examiner = r"n=$(echo >> $NOTES/exams; wc -l < $NOTES/exams); echo 'REQUIRES: It doubles.'
        printf 'import calc\ndef test_double():\n    assert calc.double(3) == 6\n' > test_exam_$n.py";
    let work = |agent: &str| succeed(site.shift(agent).args(["--examiner-command", examiner]));
    let double = r"printf 'def double(n):\n    return n * 2\n' >> calc.py";
    let issue = site.file(WRITER, "Add double()", "");
    let body = || text(&site.pull(issue)["body"]);
    work(double);
    assert_has(
        &body(),
        &["It passes 1 independent test,", "planted in the changed lines", "`pytest` (2 tests)"],
    );

    site.push("main", "echo 'TWO = 2' >> calc.py");
    work(&format!("ls > $NOTES/files; printf 'ONE = 1\\nTWO = 2\\n' > calc.py; {double}"));
    assert_has(&site.added(issue, "main"), &["return n * 2", "test_exam_1.py:"]);
    assert_has(&body(), &["It passes 1 independent test,"]);
    assert_eq!((site.noted("exams").len(), site.states(issue).len()), (1, 2));
    assert!(!site.noted("files").contains("test_exam"));

    site.review(WRITER, issue, "REQUEST_CHANGES", "Tidy up.", None);
    work("rm -f test_exam_1.py");
    assert_has(&body(), &["The independent tests in `test_exam_1.py` were edited or removed"]);
}
