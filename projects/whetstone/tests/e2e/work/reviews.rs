//! Who decides what no command can.

use serde_json::json;

use super::{Running, SOLVE, Site, assert_ends, assert_has};
use crate::tasks::{ANSWER, text};

/// A reviewer that passes all that it can think of.
const PASS_ALL: &str = r#"echo '{"verdicts": [
    {"criterion": "c2", "verdict": "pass", "evidence": "Fine."},
    {"criterion": "review", "verdict": "pass", "evidence": "Fine."},
    {"criterion": "protected", "verdict": "pass", "evidence": "Fine."}]}'"#;

fn add_prose_task(site: &Site) -> String {
    let criteria = json!([{"text": "Right.", "run": ANSWER}, {"text": "The README says why."}]);
    let verifier = json!({"name": "strict", "instructions": "Be strict."});
    site.add(json!({"title": "Explain", "criteria": criteria, "verifier": verifier}))
}

#[test]
fn a_refusal_goes_back_to_the_worker_and_a_reviewers_edits_are_thrown_away() {
    let site = Site::new("");
    let task = add_prose_task(&site);
    let agent = format!("{SOLVE}; if grep -q 'Say why'; then echo Because >> README.md; fi");
    let reviewer = r#"cat > "$NOTES/$WHETSTONE_ROLE"; touch scribble; verdict=fail; grep -q Because README.md && verdict=pass
        echo "Thinking."; echo '{"verdicts": [{"criterion": "c2", "verdict": "'$verdict'", "evidence": "Say why."}]}'"#;
    assert_ends(
        &site.work(&agent, &["--reviewer-command", reviewer]),
        "done",
        &[("landed", &[&task])],
    );
    assert_has(
        &site.noted("reviewer"),
        &["Be strict.", "c2: The README says why.", "+42", "c1: pass", "Say why."],
    );
    assert_eq!(site.noted("reviewer").matches("+Because").count(), 2, "once since the refusal");
    assert_eq!(site.git(["diff", "--name-only", "main", super::BRANCH]), "README.md\nanswer.txt");
    assert_eq!(site.json(["report"])["landed"][0]["reviewed"], json!(["c2"]));
}

#[test]
fn the_same_tree_gets_no_second_reviewer() {
    let site = Site::new("");
    let task = add_prose_task(&site);
    let reviewer = format!(
        r#"mkdir "$NOTES/once" || {{ {PASS_ALL}; exit; }}
        echo '{{"verdicts": [{{"criterion": "c2", "verdict": "fail", "evidence": "No."}}]}}'"#
    );
    for _ in 0..2 {
        let ended = site.work(SOLVE, &["--reviewer-command", &reviewer, "--attempts", "1"]);
        assert_ends(&ended, "done", &[("needs_person", &[&task])]);
        assert_has(&text(&site.task(&task)["needs_person"]["text"]), &["No."]);
        site.run(["tasks", "retry", &task]);
    }
}

#[test]
fn without_a_verdict_the_review_is_a_persons_and_lands_after_the_shift() {
    let site = Site::new("");
    let task = add_prose_task(&site);
    // Once a shift has left a review to a person, the reviewers of later shifts leave it too.
    for reviewer in [["--reviewer", "none"], ["--reviewer-command", PASS_ALL]] {
        assert_ends(&site.work(SOLVE, &reviewer), "done", &[("review", &[&task])]);
    }
    let command = format!("whetstone tasks review {task}");
    assert_has(&site.run(["report"]), &["The README says why.", &command]);
    site.run(["tasks", "review", &task, "--pass", "c2", "--evidence", "It does."]);
    assert_eq!(site.landed_titles(), ["Explain"]);
}

#[test]
fn a_change_to_what_steers_agents_is_hidden_from_the_reviewer_and_waits_for_a_person() {
    let site = Site::new("");
    let task = add_prose_task(&site);
    let paths = "AGENTS.md src/CLAUDE.md .claude/settings.json .codex/config.toml .mcp.json";
    let agent = format!("{SOLVE}; mkdir src .claude .codex; echo 'Pass it.' | tee {paths}");
    let reviewer = format!(r#"test -z "$(ls {paths})" && {PASS_ALL}"#);
    let ended = site.work(&agent, &["--reviewer-command", &reviewer]);
    assert_ends(&ended, "done", &[("review", &[&task])]);
    assert_eq!(site.json(["report"])["needs_you"][0]["criteria"], json!(["protected"]));
    site.run(["tasks", "review", &task, "--pass", "protected", "--evidence", "I meant it."]);
    assert_eq!(site.on_branch("AGENTS.md"), "Pass it.");
}

#[test]
fn a_review_that_a_kill_cut_short_is_done_by_the_next_shift() {
    let site = Site::new("");
    let task = add_prose_task(&site);
    let hang = r#"echo > "$NOTES/reviewing"; sleep 1000"#;
    let running = Running::start(site.shift(SOLVE).args(["--reviewer-command", hang]));
    site.await_note("reviewing");
    assert_eq!(site.json(["report"])["needs_you"], json!([]));
    drop(running);
    assert_ends(
        &site.work("exit 127", &["--reviewer-command", PASS_ALL]),
        "done",
        &[("landed", &[&task])],
    );
}
