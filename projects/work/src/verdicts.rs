//! Reading a reviewer's answer.

use serde::Deserialize;
use serde_json::json;
use whetstone_core::text;
use whetstone_tasks::evidence::{Finding, Judgement};

use crate::agent::turn::{Ending, TurnResult};

/// The most of a reviewer's explanation that is kept.
const GROUNDS_BYTES: usize = 4_000;

/// How many doubts of a reviewer are kept, and how much of each.
const MOST_DOUBTS: usize = 40;
const DOUBT_BYTES: usize = 200;

/// The fields of an answer. Codex takes only a schema that requires them all.
pub const ALL_FIELDS: [&str; 3] = ["verdicts", "seen", "unchecked"];

#[derive(Default, Deserialize)]
struct Answer {
    verdicts: Vec<Given>,
    /// The numbers of the requirements that it saw hold.
    #[serde(default)]
    seen: Vec<usize>,
    #[serde(default)]
    unchecked: Vec<String>,
}

#[derive(Deserialize)]
struct Given {
    criterion: String,
    verdict: Judgement,
    evidence: String,
}

/// The form of a reviewer's answer, as a JSON Schema with these `required` fields.
pub fn schema(required: &[&str]) -> String {
    let verdict = json!({
        "type": "object",
        "properties": {
            "criterion": {"type": "string"},
            "verdict": {"type": "string", "enum": ["pass", "fail"]},
            "evidence": {"type": "string"},
        },
        "required": ["criterion", "verdict", "evidence"],
        "additionalProperties": false,
    });
    let answer = json!({
        "type": "object",
        "properties": {
            "verdicts": {"type": "array", "items": verdict},
            "seen": {"type": "array", "items": {"type": "integer"}},
            "unchecked": {"type": "array", "items": {"type": "string"}},
        },
        "required": required,
        "additionalProperties": false,
    });
    answer.to_string()
}

/// The verdicts on the criteria `asked`, from the JSON with which a finished `turn` ends.
///
/// JSON that is followed by anything else may be a quotation from the change, so it does not
/// count. Nor does a verdict with no explanation, or a pass beside a failure of its criterion.
pub fn read(turn: &TurnResult, asked: &[String]) -> Vec<Finding> {
    let given = answer_of(turn).verdicts;
    let decide = |criterion: &String| {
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

/// What the reviewer says that it could not check, and each of `requirements` that it has not seen hold.
pub fn unchecked(turn: &TurnResult, requirements: &[String]) -> Vec<String> {
    let Answer { seen, unchecked, .. } = answer_of(turn);
    let unseen =
        (1..).zip(requirements).filter(|(number, _)| !seen.contains(number)).map(|(_, it)| it);
    let doubts = unseen.chain(&unchecked).filter(|it| !it.trim().is_empty()).take(MOST_DOUBTS);
    doubts.map(|doubt| text::clip(&doubt.replace('\0', ""), DOUBT_BYTES)).collect()
}

fn answer_of(turn: &TurnResult) -> Answer {
    if turn.ending != Ending::Finished {
        return Answer::default();
    }
    let words = turn.last_words.trim_end().trim_end_matches("```");
    let starts = words.rmatch_indices('{').map(|(start, _)| start);
    let mut begin_a_line = starts.filter(|start| {
        words[..*start].trim_end_matches(' ').ends_with('\n') || words[..*start].trim().is_empty()
    });
    let answer =
        begin_a_line.find_map(|start| serde_json::from_str::<Answer>(&words[start..]).ok());
    answer.unwrap_or_default()
}

#[cfg(test)]
mod tests;
