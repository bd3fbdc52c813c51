//! Reading a reviewer's answer.

use serde::Deserialize;
use serde_json::json;
use whetstone_core::text;
use whetstone_tasks::evidence::{Finding, Judgement};

use crate::agent::turn::{Ending, TurnResult};

/// The most of a reviewer's explanation that is kept.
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

/// The form of a reviewer's answer, as a JSON Schema.
pub fn schema() -> String {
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
        "properties": {"verdicts": {"type": "array", "items": verdict}},
        "required": ["verdicts"],
        "additionalProperties": false,
    });
    answer.to_string()
}

/// The verdicts on the criteria `asked`, from the JSON with which a finished `turn` ends.
///
/// JSON that is followed by anything else may be a quotation from the change, so it does not
/// count. Nor does a verdict with no explanation, or a pass beside a failure of its criterion.
pub fn read(turn: &TurnResult, asked: &[String]) -> Vec<Finding> {
    if turn.ending != Ending::Finished {
        return Vec::new();
    }
    let words = turn.last_words.trim_end().trim_end_matches("```");
    let starts = words.rmatch_indices('{').map(|(start, _)| start);
    let mut begin_a_line = starts.filter(|start| {
        words[..*start].trim_end_matches(' ').ends_with('\n') || words[..*start].trim().is_empty()
    });
    let answer =
        begin_a_line.find_map(|start| serde_json::from_str::<Answer>(&words[start..]).ok());
    let given = answer.map(|answer| answer.verdicts).unwrap_or_default();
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

#[cfg(test)]
mod tests;
