//! Five issues from their labels to their merges, in good weather and in bad.

use std::cell::Cell;
use std::time::{Duration, Instant};

use serde_json::json;

use super::servers::{OWNER, STRANGER, WRITER};
use super::site::{Site, Via, branch};
use crate::support::running::Running;
use crate::support::wait_until;
use crate::tasks::text;
use crate::work::assert_has;

const AGENT: &str = r#"
case $title in
  apple) if told 'It must be green'; then echo green; else echo red; fi > apple ;;
  banana) echo yellow > banana ;;
  cherry) echo "after $(cat banana)" > cherry ;;
  date) if told 'Use purple'; then echo purple > date; else echo 'BLOCKED: Which colour?'; exit; fi ;;
  answer) if grep -q '<<<' answer.txt; then echo both; else echo 42; fi > resolved; mv resolved answer.txt ;;
esac
echo "Did $title.""#;

/// Plays the people's part, and calls `work` wherever it is Whetstone's turn.
fn five_issues(site: &Site, work: &dyn Fn()) {
    let apple = site.file(WRITER, "apple", "An apple.\n\n- [ ] It has a colour");
    // The one that is blocked has the lower number, so it is seen first.
    let cherry = site.file(WRITER, "cherry", "Blocked by #3.");
    let banana = site.file(STRANGER, "banana", "");
    let date = site.file(WRITER, "date", "");
    let answer = site.file(OWNER, "answer", "");
    let unlabelled =
        site.call(WRITER, "POST", "/issues", json!({"title": "elder"}))["number"].as_u64().unwrap();
    work();
    assert_eq!(site.pulls().len(), 4);
    assert_eq!(site.added(apple, "main"), "apple: red");
    assert_eq!(site.pull(cherry)["base"]["ref"], branch(banana));
    assert_eq!(site.added(cherry, &branch(banana)), "cherry: after yellow");
    assert_has(&site.said_on(date).concat(), &["> Which colour?"]);
    let body = text(&site.pull(apple)["body"]);
    assert_has(
        &body,
        &["Closes #1.", "> Did apple.", "How it is known to work", "`unit`", "`apple` (+1 −0)"],
    );

    site.comment(WRITER, date, "Use purple.");
    site.review(
        WRITER,
        apple,
        "REQUEST_CHANGES",
        "Not like this.",
        Some(("apple", "It must be green.")),
    );
    work();
    assert_eq!(site.added(date, "main"), "date: purple");
    assert_eq!(site.added(apple, "main"), "apple: green");
    assert_has(
        &site.noted("prompts"),
        &["Not like this.", "About apple, line 1:\n```diff\n+red\n```\nIt must be green."],
    );

    site.squash(banana);
    site.push("main", "echo 43 > answer.txt");
    work();
    assert_eq!(site.pull(cherry)["base"]["ref"], "main");
    assert_eq!(site.added(cherry, "main"), "cherry: after yellow");
    assert!(!text(&site.pull(cherry)["body"]).contains("stacked"));
    assert_eq!(site.added(answer, "main"), "answer.txt: both");
    assert_eq!(site.tasks_of(banana)[0]["landed"]["branch"], "main");

    [apple, cherry, date, answer].into_iter().for_each(|issue| site.squash(issue));
    work();
    let files = site.in_other_clone(
        "git checkout -q --detach origin/main; cat answer.txt apple banana cherry date",
    );
    assert_eq!(files, "both\ngreen\nyellow\nafter yellow\npurple");
    assert_eq!(site.pulls().len(), 5);
    // Its tasks, its commits and Whetstone's comments.
    let counts = [
        (apple, 2, 2, 0),
        (banana, 1, 1, 0),
        (cherry, 1, 3, 0),
        (date, 1, 1, 1),
        (answer, 2, 2, 0),
    ];
    for (issue, tasks, commits, comments) in counts {
        assert_eq!(site.states(issue), vec!["accepted"; tasks], "#{issue}");
        assert!(site.tasks_of(issue).iter().all(|it| it["landed"]["branch"] == "main"), "#{issue}");
        let count = site
            .in_other_clone(&format!("git rev-list --count origin/main..origin/{}", branch(issue)));
        assert_eq!((count, site.said_on(issue).len()), (commits.to_string(), comments), "#{issue}");
        assert_eq!(site.get(&format!("/issues/{issue}"))["state"], "closed", "#{issue}");
    }
    assert!(site.states(unlabelled).is_empty());
}

#[test]
fn on_gitea_with_two_shifts_at_once() {
    let site = Site::new(Via::Gitea);
    five_issues(&site, &|| {
        let shifts = [(); 2].map(|()| Running::start(&mut site.shift(AGENT)));
        shifts.into_iter().for_each(|shift| drop(shift.succeed()));
    });
}

/// Each shift is killed once the forge has made a change for it, and before it learns of that. The
/// first two of each turn are killed at a random moment instead.
#[test]
fn on_gitea_with_kills() {
    let (site, kills) = (Site::new(Via::Proxy), Cell::new(0));
    five_issues(&site, &|| {
        let mut random = fastrand::Rng::with_seed(kills.get());
        for number in 0.. {
            site.stand_in().set(json!({"stall": true, "stalled": false}));
            let mut shift = Running::start(&mut site.shift(AGENT));
            let deadline = (number < 2)
                .then(|| Instant::now() + Duration::from_millis(random.u64(200..2_500)));
            wait_until("the shift's next change", || {
                shift.has_ended()
                    || site.stand_in().get("stalled") == true
                    || deadline.is_some_and(|it| it < Instant::now())
            });
            if shift.has_ended() {
                shift.succeed();
                return;
            }
            kills.set(kills.get() + 1);
        }
    });
    assert!(kills.get() >= 20, "only {} kills", kills.get());
}

#[test]
fn on_github_with_rate_limits_and_lost_replies() {
    let site = Site::new(Via::GitHub);
    site.stand_in().set(json!({"flaky": true}));
    five_issues(&site, &|| drop(site.work(AGENT)));
    let requests = site.stand_in().requests().join("\n");
    assert_has(&requests, &[" 403", " 429", " 503", "/pulls 502", " 304"]);
}
