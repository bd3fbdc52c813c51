//! The first page, during and after a shift of `whetstone work`.

use serde_json::json;

use super::Board;
use super::browser::Browser;
use crate::support::stdout;
use crate::tasks::Project;
use crate::work::shift;

/// Makes the file that is named in the title, or gives up.
const AGENT: &str = r#"name=$(sed -n 's/^# //p' | head -1)
    if [ "$name" = Hard ]; then echo 'BLOCKED: Which <b>zone</b>?'; else echo Done > "$name"; fi"#;

#[test]
fn the_first_page_becomes_the_report_and_a_person_retries_from_it() {
    let project = Project::new();
    project.configure("[[gate.check]]\nid = 'unit'\nrun = 'true'\n");
    let made = |name| json!([{"text": "It is there", "run": format!("test -f {name}")}]);
    project.add(json!({"title": "Easy", "criteria": made("Easy")}));
    let hard = project.add(json!({"title": "Hard", "criteria": made("Hard")}));
    project.add(json!({"title": "Prose", "criteria": [{"text": "It reads well"}]}));
    let board = Board::start(&project);
    let mut page = Browser::at(&board.url);
    assert_eq!(page.texts("#shift"), [""; 0]);

    stdout(shift(&project).args(["--agent-command", AGENT]));
    page.sees("#shift .heading", "Finished");
    assert_eq!(page.texts("#shift .group h2"), ["Needs you 2", "Landed on whetstone/landed 1"]);
    assert_eq!(page.texts("#shift .title"), ["Hard", "Prose", "Easy"]);
    assert_eq!(
        page.texts("#shift .why"),
        ["The agent is blocked: Which <b>zone</b>?", "It reads well"]
    );
    assert_eq!(page.texts("#shift .proof"), ["passed your test"]);
    let listed = project.run(["tasks"]);
    assert!(
        listed.contains(&format!("{hard} needs you. The agent is blocked: Which <b>zone</b>?")),
        "{listed}"
    );
    page.use_a_phone();
    assert_eq!(page.cut_off("#shift li > *, #shift .card"), [""; 0]);
    assert_eq!(page.too_small(), json!([]));

    page.click(&format!("#shift-{hard} >> text=attempt 1"));
    page.sees(".said", "BLOCKED: Which <b>zone</b>?");
    page.click(".trail a:last-of-type");
    assert_eq!(page.texts("#attempts li").len(), 3);

    page.open(&board.url);
    page.click("summary:text('Retry')");
    page.fill(".action textarea", "Use UTC.");
    page.click("text=Let agents try again");
    page.sees("#needs-you h2", "Needs you 1");
    page.sees("#status", &format!("The next shift will try {hard} again."));
    assert_eq!(page.texts("#unfinished .why"), ["Sent back for another try by tester: Use UTC."]);
    let record = project.show(&hard);
    let last = record["events"].as_array().unwrap().last().unwrap();
    assert_eq!([&last["kind"], &last["text"]], ["retried", "Use UTC."]);

    page.click("#needs-you >> text='Review'");
    page.click("#question-c1 [value=pass]");
    page.fill("#question-c1 textarea", "It does.");
    page.click("text=Record review");
    page.sees("#landing", "Landed on whetstone/landed");
    page.sees("#proof", "no proof read by ");
}
