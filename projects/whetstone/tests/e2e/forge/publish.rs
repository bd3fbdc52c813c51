//! `whetstone publish`.

use serde_json::json;

use super::site::{Site, Via, succeed};
use crate::support::failure;
use crate::tasks::text;
use crate::work::assert_has;

const LANDED: &str = "whetstone/landed";

fn land(site: &Site, name: &str) {
    site.add(json!({"title": name, "criteria": [{"text": "It is there.", "run": format!("test -f {name}")}]}));
    succeed(
        crate::work::shift(site)
            .args(["--agent-command", &format!("touch {name}; echo 'Fixes #7, @writer.'")]),
    );
}

fn one_pull_request_follows_the_landing_branch(via: Via) {
    let site = Site::new(via);
    assert_has(
        &failure(&site.json(["publish"]), "not_found"),
        &["there is no branch whetstone/landed"],
    );
    assert_has(&failure(&site.json(["publish", "main"]), "invalid_arguments"), &["never pushes"]);
    land(&site, "first");
    assert_has(&site.run(["publish", "--dry-run"]), &["Would push whetstone/landed", "**first**"]);
    assert_eq!(site.in_other_clone("git branch -r --list '*landed'"), "");
    assert_eq!(site.json(["publish"])["pull_request"]["is_new"], true);
    assert_eq!(site.pulls()[0]["title"], "first");

    // The next shift rebuilds the branch on this commit, so the push replaces the earlier one.
    site.sh("touch mine; git add mine; git commit -qm Mine");
    land(&site, "second");
    assert_has(&site.run(["publish"]), &["and updated http"]);
    let pulls = site.pulls();
    assert_eq!((pulls.len(), site.head(LANDED)), (1, site.git(["rev-parse", LANDED])));
    assert_eq!(pulls[0]["title"], "Tasks done by Whetstone's agents");
    assert_has(
        &text(&pulls[0]["body"]),
        &["2 tasks", "1 commit from no task", "**second**", "fails without the change"],
    );
    let messages = site.in_other_clone("git log origin/whetstone/landed");
    assert!(!messages.contains("#7") && !messages.contains("@writer"), "{messages}");

    let theirs = site.push(LANDED, "touch theirs");
    land(&site, "third");
    assert_has(
        &failure(&site.json(["publish"]), "invalid_state"),
        &["commits that this clone did not push"],
    );
    assert_eq!(site.head(LANDED), theirs);
}

#[test]
fn on_gitea_one_pull_request_follows_the_landing_branch() {
    one_pull_request_follows_the_landing_branch(Via::Gitea);
}

#[test]
fn on_github_one_pull_request_follows_the_landing_branch() {
    one_pull_request_follows_the_landing_branch(Via::GitHub);
}

#[test]
fn only_a_person_publishes_a_change_to_the_ci() {
    let site = Site::new(Via::Gitea);
    site.sh("git switch -qc whetstone/landed; touch Jenkinsfile; git add .; git commit -qm CI; git switch -q main");
    assert_has(&failure(&site.json(["publish"]), "not_confirmed"), &["changes Jenkinsfile"]);
    let by_agent =
        site.whetstone(["publish", "--yes", "--json"]).env("AI_AGENT", "one").output().unwrap();
    failure(&serde_json::from_slice(&by_agent.stdout).unwrap(), "not_independent");
    assert!(site.pulls().is_empty());
    site.run(["publish", "--yes"]);
    assert_eq!(site.pulls().len(), 1);
}
