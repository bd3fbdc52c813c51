//! The board on a team's server.

use serde_json::json;

use super::Team;
use crate::board::browser::Browser;
use crate::board::{APPROVAL, request, review_action};
use crate::support::{Repo, stdout};
use crate::tasks::each;

#[test]
fn any_token_may_look_and_only_another_agents_may_review() {
    let team = Team::new("");
    let criteria =
        json!([{"text": "t", "run": "cat answer.txt"}, {"text": "Neat"}, {"text": "Short"}]);
    let task = team.project.add(json!({"title": "Find the answer", "criteria": criteria}));
    let server = team.serve();
    let [worker, reviewer, bridge, viewer] =
        [("a", "agent"), ("r", "agent"), ("b", "bridge"), ("v", "viewer")]
            .map(|(name, role)| server.bearer(team.token(name, role)));
    team.project.solve();
    worker.hand_in(&task, &team.base, &team.push());
    stdout(team.bridge(&Repo::without_git(), &bridge).arg("--until-idle"));

    let at = |page: &str| format!("{}/board/{page}", server.url);
    let send = |token: &str, page: &str, form| {
        request(&at(page), &[&format!("Authorization: Bearer {token}")], form)
    };
    let address = format!("task?id={task}");
    let log = format!("log?id={task}&attempt=1&criterion=c1");
    let review = review_action(&send(&reviewer.token, &address, None).1);
    for (page, form) in [("tasks", None), (&address, None), (&log, None), (&review, Some(APPROVAL))]
    {
        assert_eq!(
            [request(&at(page), &[], form).0, send("wst_guess", page, form).0],
            [401; 2],
            "{page}"
        );
    }
    for refused in [&worker, &bridge, &viewer] {
        assert_eq!(send(&refused.token, &log, None).0, 200);
        assert_eq!(send(&refused.token, &review, Some(APPROVAL)).0, 403);
    }
    let cookie = format!("Cookie: other=1; whetstone_token={}", reviewer.token);
    assert_eq!(
        request(&at(&review), &[&cookie, "Origin: http://board.example"], Some(APPROVAL)).0,
        403
    );
    assert_eq!(
        ["loop", "run?id=1", "plugins"].map(|page| send(&reviewer.token, page, None).0),
        [404; 3]
    );
    let waive = format!("waive?id={task}&criterion=c2&version=1&attempt=1");
    for action in [waive, format!("land?id={task}&branch=main")] {
        assert_eq!(
            [&viewer, &reviewer].map(|it| send(&it.token, &action, Some("reason=Why")).0),
            [403; 2]
        );
    }
    let changes = format!("changes?from={0}&to={0}", team.base);
    assert_eq!(send(&viewer.token, &changes, None).0, 404);
    assert_eq!(team.project.state(&task), "review");

    let mut page = Browser::at(&at(&address));
    let sign_in = |page: &mut Browser, token: &str| {
        page.fill("[name=token]", token);
        page.click("button");
    };
    sign_in(&mut page, "wst_guess");
    page.sees("#error", "unknown or revoked");
    sign_in(&mut page, &viewer.token);
    page.sees("#review", "needs a token with the role agent");
    assert_eq!(page.texts(".top nav a"), ["Tasks"]);
    assert_eq!(page.texts(".file code"), ["answer.txt"]);
    assert_eq!(page.eval("document.cookie"), "");

    page.click("text=Sign out");
    page.open(&server.url);
    sign_in(&mut page, &reviewer.token);
    page.click("text=Find the answer");
    for criterion in ["c2", "c3"] {
        page.click(&format!("#question-{criterion} [value=pass]"));
        page.fill(&format!("#question-{criterion} textarea"), "Seen");
    }
    page.call(json!(["reload"]));
    page.click("text=Record review");
    page.sees(".heading", "Accepted");
    page.open(&at("tasks?query=answer+find"));
    assert_eq!(page.texts("#accepted .badge"), ["not landed"]);
    let evidence = &team.project.show(&task)["attempts"][0]["evidence"];
    assert_eq!(each(evidence, "reviewer"), json!([null, "r", "r"]));
    assert_eq!(each(evidence, "independence"), json!([null, "token", "token"]));

    team.host.run(["token", "revoke", "r"]);
    page.sees("#status", "Sign in");
}
