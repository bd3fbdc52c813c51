//! What is found out before any agent starts.

use serde_json::{Value, json};

use super::servers::{BOT, GITEA, OWNER, STRANGER, WEAK, WRITER};
use super::site::{MAKE_FILE, Site, Via, succeed};
use crate::support::failure;
use crate::support::running::Running;
use crate::work::assert_has;

fn bad_tokens_and_protected_branches_are_named(via: Via) {
    let site = Site::new(via);
    let issue = site.file(WRITER, "file", "");
    let refusal = |token: &str, code| {
        let reply =
            Running::start(site.shift(MAKE_FILE).env("WHETSTONE_FORGE_TOKEN", token)).finish();
        failure(&reply, code)
    };
    assert_has(&refusal("", "unauthorized"), &["there is no token", "WHETSTONE_FORGE_TOKEN"]);
    assert_has(&refusal("token: 0123456789abcdef", "unauthorized"), &["has a space in it"]);
    assert_has(&refusal(&"0".repeat(40), "unauthorized"), &["does not accept the token"]);
    assert_has(&refusal(GITEA.token(WEAK), "forbidden"), &["too few rights", "write:issue"]);
    assert_has(&refusal(GITEA.token(STRANGER), "forbidden"), &["too few rights", "write access"]);

    let forge = |reply: Value| {
        reply["findings"].as_array().unwrap().iter().find(|it| it["check"] == "forge").unwrap()["status"].clone()
    };
    site.call(OWNER, "POST", "/branch_protections", json!({"rule_name": "main"}));
    assert_eq!(forge(site.json(["doctor"])), "ok");
    site.call(OWNER, "POST", "/branch_protections", json!({"rule_name": "whetstone/*"}));
    assert_has(
        &refusal(GITEA.token(BOT), "forbidden"),
        &["protects the branches whetstone/issue-*"],
    );
    assert_eq!(forge(site.json(["doctor"])), "error");

    assert!(site.states(issue).is_empty() && site.noted("prompts").is_empty());
    assert_eq!(site.get("/issues?state=all").as_array().unwrap().len(), 1);
}

#[test]
fn on_gitea_bad_tokens_and_protected_branches_are_named() {
    bad_tokens_and_protected_branches_are_named(Via::Gitea);
}

#[test]
fn on_github_bad_tokens_and_protected_branches_are_named() {
    bad_tokens_and_protected_branches_are_named(Via::GitHub);
}

#[test]
fn an_unknown_host_gets_no_token_until_a_person_has_frozen_its_kind() {
    let site = Site::new(Via::Proxy);
    let refusal = |code| failure(&Running::start(&mut site.shift(MAKE_FILE)).finish(), code);
    site.freeze("");
    site.write(".whetstone/config.toml", "[forge]\nkind = 'gitea'");
    assert_has(
        &refusal("config_invalid"),
        &["does not know what kind of forge", "whetstone freeze"],
    );
    assert!(site.stand_in().requests().is_empty());
    site.freeze("[forge]\nkind = 'gitea'\nrepo = 'owner/misspelt'");
    assert_has(&refusal("not_found"), &["owner/misspelt does not exist"]);
}

#[test]
fn an_organizations_readers_are_not_taken_for_writers() {
    let name = uuid::Uuid::new_v4().simple().to_string();
    GITEA.call(OWNER, "POST", "/orgs", json!({"username": name}));
    let team = json!({"name": "readers", "permission": "read", "includes_all_repositories": true, "units": ["repo.code", "repo.issues", "repo.pulls"]});
    let team = GITEA.call(OWNER, "POST", &format!("/orgs/{name}/teams"), team)["id"].take();
    GITEA.call(OWNER, "PUT", &format!("/teams/{team}/members/{STRANGER}"), Value::Null);
    let site = Site::owned_by(&name, Via::Gitea);
    let issue = site.file(WRITER, "file", "");
    site.comment(STRANGER, issue, "UNSEEN");
    let reply = Running::start(&mut site.shift(MAKE_FILE)).finish();
    assert_has(&failure(&reply, "forbidden"), &["an administrator of the repository"]);

    site.call(OWNER, "PUT", &format!("/collaborators/{BOT}"), json!({"permission": "admin"}));
    site.work(MAKE_FILE);
    assert!(site.pulls().len() == 1 && !site.noted("prompts").contains("UNSEEN"));
}

#[test]
fn a_dry_run_writes_nothing_and_a_second_clone_leaves_a_pull_request_alone() {
    let mut site = Site::new(Via::Proxy);
    let issue = site.file(WRITER, "file", "- [ ] It is tidy\n\nBlocked by #9");
    let state = "find ../state .git -type f | sort | xargs cksum";
    let before = site.sh(state);
    let plan = succeed(site.shift(MAKE_FILE).arg("--dry-run"));
    assert_eq!(
        (&plan["issues"][0]["checklist"], &plan["issues"][0]["blocked_by"]),
        (&json!(["It is tidy"]), &json!([9]))
    );
    assert_eq!(site.sh(state), before);
    assert!(site.stand_in().requests().iter().all(|it| it.starts_with("GET ")));

    site.work(MAKE_FILE);
    let elsewhere = site.outer.join("other-state").display().to_string();
    site.project.env.push(("WHETSTONE_STATE_DIR", elsewhere));
    site.run(["freeze", "--yes"]);
    assert_has(&site.work(MAKE_FILE)["log"].to_string(), &["not opened from this clone"]);
    assert!(site.states(issue).is_empty() && site.pulls().len() == 1);
}
