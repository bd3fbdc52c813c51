//! Who is let in.

use serde_json::json;

use super::{APPROVAL, Board, Submitted, request, review_action};
use crate::support::{Client, failure, wait_until};
use crate::tasks::{Agent, Project};

#[test]
fn only_its_own_pages_at_its_own_address_are_answered() {
    let project = Project::new();
    let Submitted { task, .. } = Submitted::to(&project);
    let board = Board::start(&project);
    let [_, _, address, secret, _] = board.url.split('/').collect::<Vec<_>>()[..] else { panic!() };
    assert!(address.starts_with("127.0.0.1:") && secret.len() == 32, "{}", board.url);
    assert!(!Board::start(&project).url.contains(secret));

    let page = board.page(&format!("task?id={task}"));
    let (status, response) = request(&page, &[], None);
    assert!(status == 200 && !response.contains(secret), "{response}");
    assert!(response.contains("content-security-policy: default-src 'none'; script-src 'self';"));
    let review = board.page(&review_action(&response));

    for (url, form) in [(&page, None), (&review, Some(APPROVAL))] {
        let strangers = [
            (url.replace(&format!("{secret}/"), ""), "Accept: */*"),
            (url.replace(secret, &secret[..31]), "Accept: */*"),
            (url.clone(), "Host: board.example"),
            (url.clone(), "Host: localhost.example"),
            (url.clone(), "Origin: http://board.example"),
        ];
        for (url, header) in strangers {
            let (status, response) = request(&url, &[header], form);
            assert!(status == 403 && !response.contains(&task), "{url}, {header}: {response}");
        }
    }
    assert_eq!(project.state(&task), "review");

    let through_a_tunnel = ["Host: localhost:7700", "Origin: http://localhost:7700"];
    assert_eq!(request(&review, &through_a_tunnel, Some(APPROVAL)).0, 303);
    assert_eq!(project.state(&task), "accepted");
}

#[test]
fn a_mistaken_address_is_explained() {
    let project = Project::new();
    let task = project.add_check("true");
    let board = Board::start(&project);
    let cases = [
        (String::new(), 303, "/tasks"),
        ("nowhere".into(), 404, "no such page"),
        ("task?id=t-none".into(), 404, "t-none"),
        (format!("task?id={task}&version=0"), 404, "no version 0"),
        (format!("task?id={task}&attempt=1"), 404, "no attempt 1"),
        ("tasks?state=lost".into(), 400, "<code>state=lost</code> in this address is not valid"),
        ("review".into(), 404, "no such page"),
        (format!("history?id={task}&page=0"), 404, "no page 0"),
        ("tasks?state=open&cursor=x".into(), 400, "ursor"),
        ("run?id=7".into(), 404, "no run"),
    ];
    for (page, expected, words) in cases {
        let (status, response) = request(&board.page(&page), &[], None);
        assert!(status == expected && response.contains(words), "{page}: {response}");
    }

    let port = board.url.split([':', '/']).nth(4).unwrap();
    let message = failure(&project.json(["board", "--port", port]), "io_error");
    assert!(message.contains(port), "{message}");
}

#[test]
fn an_open_page_renews_no_lease_of_its_reader() {
    let project = Project::new();
    project.configure("[tasks]\nlease_s = 2\n");
    let task = project.add(json!({"title": "Wait"}));
    let board = Board::start(&project);
    Client::start(project.whetstone(["serve"]).env("WHETSTONE_ACTOR", "tester")).claim(&task);
    let page = board.page(&format!("task?id={task}"));
    wait_until("the lease to run out", || request(&page, &[], None).1.contains("<b>expired"));
}
