use serde_json::Value;

use super::*;
use crate::samples::turn;

fn verdict(criterion: &str, verdict: &str, evidence: &str) -> Value {
    json!({"criterion": criterion, "verdict": verdict, "evidence": evidence})
}

fn on_c1(ending: Ending, words: &str) -> Vec<Judgement> {
    read(&turn(ending, words), &["c1".to_owned()]).iter().map(|found| found.verdict).collect()
}

#[test]
fn only_the_json_at_the_very_end_gives_verdicts() {
    let answer = |verdict| json!({"verdicts": [verdict]});
    let (pass, fail) = (verdict("c1", "pass", "seen"), verdict("c1", "fail", "a stub"));
    let (passes, fails) = (answer(pass.clone()), answer(fail.clone()));
    for (words, expected) in [
        (format!("{passes}"), Some(Judgement::Pass)),
        (format!("I read it.\r\n{passes:#}\r\n"), Some(Judgement::Pass)),
        (format!("Here:\n```json\n{passes:#}\n```\n"), Some(Judgement::Pass)),
        (format!("{passes}\n{fails}"), Some(Judgement::Fail)),
        (json!({"verdicts": [pass, fail]}).to_string(), Some(Judgement::Fail)),
        ("Looks good".to_owned(), None),
        (format!("{passes}\nBut I am not sure."), None),
        (format!("The file says {passes}"), None),
        (answer(verdict("c1", "pass", " ")).to_string(), None),
        (answer(verdict("c1", "maybe", "seen")).to_string(), None),
        (answer(verdict("protected", "pass", "seen")).to_string(), None),
    ] {
        assert_eq!(on_c1(Ending::Finished, &words), Vec::from_iter(expected), "{words}");
    }
}

#[test]
fn a_reviewer_that_did_not_finish_gives_no_verdict() {
    let passes = json!({"verdicts": [verdict("c1", "pass", "seen")]}).to_string();
    assert_eq!(on_c1(Ending::CutShort("it exited with 1".into()), &passes), []);
}
