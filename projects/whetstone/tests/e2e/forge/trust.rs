//! Strangers' words, agents' words, and the token.

use serde_json::json;

use super::servers::{BOT, GITEA, OWNER, STRANGER, WRITER};
use super::site::{MAKE_FILE, Site, Via, branch, succeed};
use crate::support::wait_until;
use crate::tasks::text;
use crate::work::assert_has;

fn only_what_a_writer_saw_reaches_a_prompt(via: Via) {
    let site = Site::new(via);
    let edit =
        |issue: u64, change| site.call(STRANGER, "PATCH", &format!("/issues/{issue}"), change);
    let honest = site.file(STRANGER, "honest", "Seen.\n\n<!-- UNSEEN -->\n[//]: # (UNSEEN)");
    site.comment(STRANGER, honest, "UNSEEN");
    site.comment(WRITER, honest, "From a writer. <!-- UNSEEN -->");
    let [edited, renamed] =
        ["edited", "renamed"].map(|title| site.file(STRANGER, title, "Harmless."));
    edit(edited, json!({"body": "UNSEEN"}));
    edit(renamed, json!({"title": "UNSEEN"}));
    // Later activity must not hide the edit.
    site.comment(WRITER, edited, "Go on.");
    let agent = format!("told 'The answer' || {{ echo 'BLOCKED: Well?'; exit; }}; {MAKE_FILE}");
    site.work(&agent);
    for issue in [edited, renamed] {
        assert!(site.states(issue).is_empty());
        assert_has(&site.said_on(issue).concat(), &["edited after it was labelled"]);
    }

    edit(honest, json!({"body": "UNSEEN"}));
    site.comment(STRANGER, honest, "The answer is UNSEEN.");
    site.work(&agent);
    assert_eq!((site.pulls().len(), site.said_on(edited).len()), (0, 1));
    site.comment(WRITER, honest, "The answer is yes.");
    site.work(&agent);
    site.review(STRANGER, honest, "REQUEST_CHANGES", "UNSEEN", Some(("honest", "UNSEEN")));
    site.work(&agent);
    assert_eq!(site.states(honest), ["accepted"]);
    let prompts = site.noted("prompts");
    assert_has(&prompts, &["Seen.", "From a writer.", "The answer is yes."]);
    assert!(!prompts.contains("UNSEEN"), "{prompts}");
}

#[test]
fn on_gitea_only_what_a_writer_saw_reaches_a_prompt() {
    only_what_a_writer_saw_reaches_a_prompt(Via::Gitea);
}

#[test]
fn on_github_only_what_a_writer_saw_reaches_a_prompt() {
    only_what_a_writer_saw_reaches_a_prompt(Via::GitHub);
}

#[test]
fn a_private_gitea_has_no_history_of_edits_and_a_label_needs_a_writer() {
    let site = Site::new(Via::Gitea);
    site.call(OWNER, "PATCH", "", json!({"private": true}));
    let rights = |permission| {
        site.call(
            OWNER,
            "PUT",
            &format!("/collaborators/{STRANGER}"),
            json!({"permission": permission}),
        )
    };
    rights("write");
    let own =
        site.call(STRANGER, "POST", "/issues", json!({"title": "own"}))["number"].as_u64().unwrap();
    site.label(STRANGER, own);
    rights("read");
    let edited = site.file(STRANGER, "edited", "Harmless.");
    let route = format!("/issues/{edited}");
    let labelled_at = site.get(&route)["updated_at"].take();
    wait_until("an edit in a later second", || {
        site.call(STRANGER, "PATCH", &route, json!({"body": uuid::Uuid::new_v4().to_string()}));
        site.get(&route)["updated_at"] != labelled_at
    });
    let log = text(&site.work(MAKE_FILE)["log"]);
    assert_has(
        &log,
        &[
            "#1 is left alone, because stranger labelled it",
            "#2 is left alone, because it may have been edited",
        ],
    );
    assert_eq!(site.noted("prompts"), "");
}

#[test]
fn an_agents_mentions_and_references_do_nothing() {
    let site = Site::new(Via::Gitea);
    let bystander =
        site.call(OWNER, "POST", "/issues", json!({"title": "Leave me open"}))["number"].take();
    let [done, blocked] = ["done", "blocked"].map(|title| site.file(WRITER, title, ""));
    let words = format!(
        "Fixes #{bystander}, `closes #{bystander}`, cc @{STRANGER} ![a](http://127.0.0.1/a.png)"
    );
    site.work(&format!("touch $title; test $title = done || printf 'BLOCKED: '; echo '{words}'"));
    let said = [text(&site.pull(done)["body"]), site.said_on(blocked).concat()];
    for markdown in &said {
        let page = text(&site.call(
            OWNER,
            "POST",
            "/markup",
            json!({"Mode": "comment", "Text": markdown}),
        ));
        assert!(
            page.contains(STRANGER)
                && !page.contains("<img")
                && !page.contains(&format!("/{STRANGER}\"")),
            "{page}"
        );
    }
    // The worst case: a squash that copies the commit's message and the pull request's text.
    let message = site.in_other_clone(&format!("git log -1 --format=%B origin/{}", branch(done)));
    let merge = json!({"Do": "squash", "MergeMessageField": format!("{message}\n{}", said[0])});
    let route = format!("/repos/{}/pulls/{}/merge", site.name, site.pull(done)["number"]);
    wait_until("the merge", || GITEA.try_call(WRITER, "POST", &route, merge.clone()).0 == 200);
    let is_referred_to =
        || site.get(&format!("/issues/{done}/timeline")).to_string().contains("commit_ref");
    wait_until("Gitea to read the commit", is_referred_to);
    assert_eq!(site.get(&format!("/issues/{bystander}"))["state"], "open");
    assert_eq!(
        site.get(&format!("/issues/{bystander}/timeline")).as_array().map_or(0, Vec::len),
        0
    );
}

#[test]
fn the_token_is_in_no_environment_log_or_transcript() {
    let mut site = Site::new(Via::GitHub);
    let token = GITEA.token(BOT);
    site.project.env.retain(|(name, _)| *name != "WHETSTONE_FORGE_TOKEN");
    site.project.env.extend([("GH_TOKEN", token.to_owned()), ("A_COPY", format!("is {token}"))]);
    let issue = site.file(WRITER, "file", &format!("Someone has pasted {token} here."));
    let mut shift = site
        .shift(&format!("env; env >> $NOTES/env; cat /proc/*/environ >> $NOTES/env; {MAKE_FILE}"));
    let reply =
        succeed(shift.args(["--notify", "env >> $NOTES/env"]).env("WHETSTONE_LOG", "trace"));
    assert_eq!(site.pull(issue)["state"], "open");
    assert!(!reply.to_string().contains(token));
    assert_eq!(site.sh(&format!("grep -rlF {token} ../state ../notes ../tmp . || true")), "");
    assert_has(&site.sh("cat ../notes/env | tr -d '\\0'"), &["WHETSTONE_ROLE=worker", "CI="]);
}
