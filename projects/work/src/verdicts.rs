//! Reading a reviewer's answer.

use serde::Deserialize;
use whetstone_core::text;
use whetstone_tasks::evidence::{Finding, Judgement};

/// The most of a reviewer's grounds that is kept.
const GROUNDS_BYTES: usize = 4_000;

#[derive(Deserialize)]
struct Answer {
    verdicts: Vec<Given>,
}

#[derive(Deserialize)]
struct Given {
    criterion: String,
    verdict: Judgement,
    evidence: String,
}

/// The verdicts on the criteria `asked`, from the JSON with which `words` end.
///
/// JSON that is followed by anything else may be a quotation from the candidate, and counts for
/// nothing. So does a pass with no grounds, or beside a failure of the same criterion.
pub fn read(words: &str, asked: &[&str]) -> Vec<Finding> {
    let words = words.trim_end().trim_end_matches("```");
    let starts = words.rmatch_indices('{').map(|(start, _)| start);
    let mut begin_a_line = starts.filter(|start| {
        words[..*start].trim_end_matches(' ').ends_with('\n') || words[..*start].trim().is_empty()
    });
    let answer =
        begin_a_line.find_map(|start| serde_json::from_str::<Answer>(&words[start..]).ok());
    let given = answer.map(|answer| answer.verdicts).unwrap_or_default();
    let decide = |criterion: &&str| {
        let mut on_it = given.iter().filter(|it| it.criterion == *criterion);
        let failure = on_it.clone().find(|it| it.verdict == Judgement::Fail);
        let chosen =
            failure.or_else(|| on_it.next()).filter(|it| !it.evidence.trim().is_empty())?;
        Some(Finding {
            criterion: chosen.criterion.as_str().into(),
            verdict: chosen.verdict,
            evidence: text::clip(&chosen.evidence, GROUNDS_BYTES),
        })
    };
    asked.iter().filter_map(decide).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_json_at_the_very_end_gives_verdicts() {
        let verdict = |criterion: &str, verdict: &str, evidence: &str| serde_json::json!({"criterion": criterion, "verdict": verdict, "evidence": evidence});
        let answer = |verdicts: &[_]| serde_json::json!({"verdicts": Vec::from(verdicts)});
        let (pass, fail) = (verdict("c1", "pass", "seen"), verdict("c1", "fail", "a stub"));
        let passes = answer(std::slice::from_ref(&pass));
        for (words, expected) in [
            (format!("{passes}"), Some(Judgement::Pass)),
            (format!("I read it.\r\n{passes:#}\r\n"), Some(Judgement::Pass)),
            (format!("Here:\n```json\n{passes:#}\n```\n"), Some(Judgement::Pass)),
            (format!("{passes}\n{}", answer(std::slice::from_ref(&fail))), Some(Judgement::Fail)),
            (answer(&[pass, fail]).to_string(), Some(Judgement::Fail)),
            (format!("{passes}\nBut I am not sure."), None),
            (format!("The file says {passes}"), None),
            (answer(&[verdict("c1", "pass", " ")]).to_string(), None),
            (answer(&[verdict("c1", "maybe", "seen")]).to_string(), None),
            (answer(&[verdict("protected", "pass", "seen")]).to_string(), None),
        ] {
            let found: Vec<_> = read(&words, &["c1"]).iter().map(|it| it.verdict).collect();
            assert_eq!(found, Vec::from_iter(expected), "{words}");
        }
    }
}
