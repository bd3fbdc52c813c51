//! Many jobs at once: their merges are judged side by side, and their workspaces stay warm.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::stage::verdicts;
use super::{BRANCH, MAKE_FILE, Site, assert_ends, assert_has, reply};
use crate::tasks::text;

/// A site whose gate runs `check`, and notes each tree on which it ends.
fn site(check: &str) -> Site {
    let run = format!(
        r#"({check}); code=$?; echo "$code $(git rev-parse HEAD^{{tree}})" >> "$NOTES/judged"; exit $code"#
    );
    Site::new(&format!("[[gate.check]]\nid = 'gate'\nrun = {run:?}\ntimeout_s = 120"))
}

fn work(site: &Site, agent: &str, jobs: usize, more: &[&str]) -> Value {
    let jobs = jobs.to_string();
    reply(site.shift(agent).args(["--jobs", &jobs]).args(more).env("WHETSTONE_JOBS", &jobs))
}

/// A check that ends only once it has begun on `count` changes, and so only if those go on side by side.
fn meeting(count: usize) -> String {
    format!(
        r#"ls task-* || exit 0; echo >> "$NOTES/begun"
           until [ $(wc -l < "$NOTES/begun") -ge {count} ]; do sleep 0.05; done"#
    )
}

#[track_caller]
fn assert_only_judged_trees_landed(site: &Site) {
    let judged = site.noted("judged");
    let passed: BTreeSet<_> = judged.lines().filter_map(|it| it.strip_prefix("0 ")).collect();
    let landed =
        site.git(["log", "--format=%T", "--grep=Whetstone-Task", &format!("main..{BRANCH}")]);
    assert!(!landed.is_empty());
    for tree in landed.lines() {
        assert!(passed.contains(tree), "{tree} landed, and only these were judged:\n{judged}");
    }
}

#[test]
fn each_task_is_judged_once_merged_with_those_ahead_of_it() {
    let site = site(&meeting(4));
    let tasks: Vec<_> = (0..4).map(|it| site.add_file_task(&format!("task-{it}"), &[])).collect();
    assert_ends(&work(&site, MAKE_FILE, 4, &[]), "done", &[("landed", &Vec::from_iter(&tasks))]);
    assert_eq!(site.noted("begun").lines().count(), 4);
    assert_only_judged_trees_landed(&site);
    let proofs = site.git([
        "log",
        "--format=%(trailers:key=Whetstone-Proof,valueonly)",
        &format!("main..{BRANCH}"),
    ]);
    assert_eq!(BTreeSet::from_iter(proofs.split_whitespace()), ["contract"].into());

    // The last one's own commit was never judged, so landing just that must judge it.
    let last = site.landed_titles().pop().unwrap();
    let task = &tasks[last["task-".len()..].parse::<usize>().unwrap()];
    site.run(["tasks", "land", task]);
    assert_eq!(site.noted("begun").lines().count(), 5);
}

#[test]
fn a_change_that_breaks_the_criterion_of_one_ahead_is_blamed_and_those_behind_land() {
    let site = site(&meeting(3));
    let add = |name: &str, run: &str| {
        site.add(json!({"title": name, "criteria": [{"text": "It holds.", "run": run}]}))
    };
    let first = add("task-0", "test -f task-0 && ! test -f task-1");
    let (second, third) = (add("task-1", "test -f task-1"), add("task-2", "test -f task-2"));
    // Each agent ends once the check of the one before has begun.
    let agent = format!(
        r#"[ ! -e task-1 ] || {{ echo "BLOCKED: It cannot be done."; exit; }}
           {MAKE_FILE}; touch "$NOTES/begun"
           until [ $(wc -l < "$NOTES/begun") -ge ${{name#task-}} ]; do sleep 0.05; done"#
    );
    let ended = work(&site, &agent, 3, &["--attempts", "1"]);
    assert_ends(&ended, "done", &[("landed", &[&first, &third]), ("needs_person", &[&second])]);
    assert_has(
        &text(&ended["log"]),
        &[&format!("{second} failed: after the merge"), &format!("{first}.1")],
    );
    assert_only_judged_trees_landed(&site);
}

#[test]
fn no_tree_lands_unjudged_and_every_sound_task_lands() {
    const TASKS: usize = 12;
    for seed in 0..2 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut order: Vec<_> = (0..TASKS).collect();
        random.shuffle(&mut order);
        let (bad, pairs) = (order[0], [[order[1], order[2]], [order[3], order[4]]]);
        let clashes = pairs.map(|[a, b]| format!("! ls task-{a} task-{b}")).join(" && ");
        let site = site(&format!("sleep 0.$(($$ % 4)); ! ls task-{bad} && {clashes}"));
        let add = |number| {
            let name = format!("task-{number}");
            let mut criteria =
                vec![json!({"text": "It is there.", "run": format!("test -f {name}")})];
            // One with a review joins the line only after that.
            criteria.extend(random.bool().then(|| json!({"text": "It reads well."})));
            site.add(json!({"title": name, "criteria": criteria}))
        };
        let tasks: Vec<_> = (0..TASKS).map(add).collect();

        let more = ["--attempts", "1", "--reviewer-command", &verdicts(&[("c2", "pass")])];
        let mut shift = site.shift(MAKE_FILE);
        let mut shift = super::Running::start(
            shift.args(["--jobs", "5"]).args(more).env("WHETSTONE_JOBS", "5"),
        );
        // A person moves the branch meanwhile, past the line.
        for count in [4, 9] {
            super::wait_until("checks", || {
                site.noted("judged").lines().count() >= count || shift.has_ended()
            });
            site.sh(&format!(
                r#"export GIT_INDEX_FILE=../index; until old=$(git rev-parse {BRANCH}); git read-tree $old
                   git update-index --add --cacheinfo 100644,$(git rev-parse main:answer.txt),by-hand-{count}
                   git update-ref refs/heads/{BRANCH} $(git commit-tree -p $old -m Person $(git write-tree)) $old; do :; done"#
            ));
        }
        let ended = shift.finish();

        assert_only_judged_trees_landed(&site);
        let landed: Vec<_> = ended["landed"].as_array().unwrap().iter().map(text).collect();
        let count =
            |numbers: &[usize]| numbers.iter().filter(|it| landed.contains(&tasks[**it])).count();
        let counts = [count(&[bad]), count(&pairs[0]), count(&pairs[1]), count(&order[5..])];
        assert_eq!(counts, [0, 1, 1, TASKS - 5], "seed {seed}: {ended:#}");
        assert_has(&site.git(["ls-tree", "--name-only", BRANCH]), &["by-hand-4", "by-hand-9"]);
    }
}

#[test]
fn a_job_sets_its_workspace_up_once_and_says_so() {
    // As with a virtual environment, what it installs holds only at one path.
    let site =
        Site::new("[gate]\nsetup = 'pwd > installed; touch ~/cache'\ncache_key = ['answer.txt']");
    let tasks: Vec<_> = (0..3).map(|it| site.add_file_task(&format!("task-{it}"), &[])).collect();
    let agent = format!(
        r#"[ "$(cat installed)" = "$(pwd)" ] && [ ! -e stray.tmp ] || exit; {MAKE_FILE}; touch stray.tmp"#
    );
    site.write(".gitignore", "*.tmp\n");
    site.commit("Ignore");
    let ended = site.work(&agent, &[]);
    assert_ends(&ended, "done", &[("landed", &Vec::from_iter(&tasks))]);
    assert_eq!(text(&ended["log"]).matches("running the gate's setup").count(), 1, "{ended:#}");
}
