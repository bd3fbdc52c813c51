//! `--watch`, and issues that are withdrawn.

use serde_json::json;

use super::servers::WRITER;
use super::site::{MAKE_FILE, Site, Via, branch};
use crate::support::running::Running;
use crate::support::{is_running, signal, wait_until};
use crate::tasks::text;
use crate::work::assert_has;

fn watch(site: &Site, agent: &str) -> Running {
    Running::start(site.shift(agent).arg("--watch").env("WHETSTONE_FORGE_POLL_S", "0.3"))
}

#[test]
fn a_watch_takes_new_issues_drops_withdrawn_ones_and_outlasts_an_outage() {
    let site = Site::new(Via::Proxy);
    let agent = r#"touch "$NOTES/began-$title"; until test -e "$NOTES/go-$title"; do sleep 0.05; done; echo more >> "$title""#;
    let shift = watch(&site, agent);
    let await_agent = |title: &str| {
        wait_until(title, || site.outer.join(format!("notes/began-{title}")).exists())
    };
    let slow = site.file(WRITER, "slow", "");
    await_agent("slow");
    site.unlabel(slow);
    // With one job, the next task starts only once the first agent has been ended.
    let next = site.file(WRITER, "next", "");
    await_agent("next");
    assert_eq!(site.states(slow), ["cancelled"]);

    site.stand_in().set(json!({"down": true}));
    site.sh("touch ../notes/go-next ../notes/go-slow");
    wait_until("the task to pass", || site.states(next) == ["accepted"]);
    wait_until("a poll to fail", || {
        site.stand_in().requests().iter().filter(|it| it.ends_with(" 502")).count() > 4
    });
    site.stand_in().set(json!({"down": false}));
    wait_until("the pull request", || site.pulls().len() == 1);
    assert_eq!(
        site.json(["tasks", "show", &text(&site.tasks_of(next)[0]["id"])])["task"]["attempts"],
        1
    );

    let status = json!({"state": "failure", "context": "lint"});
    site.call(WRITER, "POST", &format!("/statuses/{}", site.head(&branch(next))), status);
    wait_until("the fix", || site.added(next, "main") == "next: more more");
    site.push("main", "echo theirs > next");
    wait_until("the conflict to go to an agent", || {
        site.noted("prompts").contains("conflicts with it in next")
    });
    site.call(
        WRITER,
        "PATCH",
        &format!("/pulls/{}", site.pull(next)["number"]),
        json!({"state": "closed"}),
    );
    site.label(WRITER, slow);
    wait_until("the second pull request", || site.pulls().len() == 2);
    assert_eq!(site.states(slow), ["accepted", "cancelled"]);
    assert_eq!(site.states(next), ["accepted", "accepted", "cancelled"]);

    assert!(is_running(shift.pid()));
    signal(shift.pid(), libc::SIGTERM);
    assert_has(
        &text(&shift.finish()["log"]),
        &["The forge will be tried again later", "its pull request was closed"],
    );
}

#[test]
fn waiting_costs_four_conditional_requests_a_poll_however_many_issues_there_are() {
    let site = Site::new(Via::GitHub);
    site.stand_in().set(json!({"backlog": 5_000}));
    for title in ["a", "b", "c"] {
        site.file(WRITER, title, "");
    }
    let _shift = watch(&site, MAKE_FILE);
    wait_until("the pull requests", || site.pulls().len() == 3);
    // The stand-in's pages are tiny, so the list of the latest changes has three. On GitHub it has one.
    let is_quiet = |poll: &&[String]| poll.len() == 3 && poll.iter().all(|it| it.ends_with(" 304"));
    wait_until(
        "ten polls in a row that ask only for the changes, the default branch and one CI",
        || {
            let requests = site.stand_in().requests();
            let polls =
                requests.split(|it| it.ends_with("/issues 304")).filter(|it| !it.is_empty());
            polls.rev().skip(1).take_while(is_quiet).count() >= 10
        },
    );
    let read_whole =
        site.stand_in().requests().iter().filter(|it| it.ends_with("/issues 200")).count();
    assert!(read_whole < 100, "{read_whole} pages of issues were read");
}

#[test]
fn a_watch_ends_at_its_time_limit() {
    let site = Site::new(Via::Gitea);
    let reply = Running::start(site.shift(MAKE_FILE).args(["--watch", "--for", "2s"])).succeed();
    assert_eq!(reply["stop_reason"], "time");
}
