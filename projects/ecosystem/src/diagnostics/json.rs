//! Diagnostics in JSON. Beyond SARIF every checker has a shape of its own, but each has an object
//! with a message, in or under an object with a file.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::stated::Stated;

/// Where checkers put each part, as JSON pointers.
const FILE: &str = "/locations/0/physicalLocation/artifactLocation/uri /filePath /filename /file \
                    /path /Pos/Filename /location/path/file /location/path /location/file /source";
const LINE: &str = "/locations/0/physicalLocation/region/startLine /line /line_number /location/row \
                    /location/line /location/start/line /start/line /Pos/Line /labels/0/span/line";
const COLUMN: &str = "/locations/0/physicalLocation/region/startColumn /column /column_number \
                      /location/column /start/col /Pos/Column";
const RULE: &str = "/ruleId /rule/id /rule /code/code /code /symbol /cop_name /check_id /test_id \
                    /FromLinter /category";
const MESSAGE: &str = "/message/text /message /text /Text /issue_text /description /extra/message";
const LEVEL: &str = "/level /severity /kind";

/// The diagnostics in the JSON values that begin a line of `text`, and the lines between those.
pub fn read(text: &str) -> Result<(Vec<Stated>, Vec<&str>), String> {
    let (mut found, mut others, mut rest) = (Vec::new(), Vec::new(), text);
    while !rest.is_empty() {
        if begins_json(rest) {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            match values.next() {
                Some(Ok(value)) => {
                    gather(&value, None, &mut found);
                    rest = &rest[values.byte_offset()..];
                    continue;
                }
                Some(Err(error)) => {
                    return Err(format!("its JSON is cut off or malformed: {error}"));
                }
                None => {}
            }
        }
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        others.push(line.trim_end());
        rest = after;
    }
    Ok((found, others))
}

/// An object with a key, or a list of objects. A line such as `[warn] a.js` is neither.
fn begins_json(text: &str) -> bool {
    let object = text.strip_prefix('[').map_or(text, str::trim_start);
    object.strip_prefix('{').is_some_and(|inside| inside.trim_start().starts_with('"'))
}

fn gather(value: &Value, outer_file: Option<&str>, found: &mut Vec<Stated>) {
    let fields = match value {
        Value::Array(items) => return items.iter().for_each(|it| gather(it, outer_file, found)),
        Value::Object(fields) => fields,
        _ => return,
    };
    if let Some(spans) = value["spans"].as_array() {
        return found.extend(of_rustc(value, spans));
    }
    let file = first(value, FILE, Value::as_str).or(outer_file);
    if let Some((file, message)) = file.zip(first(value, MESSAGE, Value::as_str)) {
        return found.extend(counts(value).then(|| stated(value, file, message)));
    }
    let is_about_findings =
        |key: &str| !["tool", "suppressedMessages", "invocations"].contains(&key);
    for (_, inner) in fields.iter().filter(|(key, _)| is_about_findings(key)) {
        gather(inner, file, found);
    }
}

/// Remarks, and what a comment in the source has silenced, are no findings.
fn counts(value: &Value) -> bool {
    let is_remark = first(value, LEVEL, Value::as_str)
        .is_some_and(|level| ["note", "help", "none", "pass", "information"].contains(&level));
    !is_remark && value["suppressions"].as_array().is_none_or(Vec::is_empty)
}

fn stated(value: &Value, file: &str, message: &str) -> Stated {
    let number = |value: &Value| u32::try_from(value.as_u64()?).ok();
    let word = |value: &Value| {
        value.as_str().map(str::to_owned).or(number(value).map(|it| it.to_string()))
    };
    // Pyright counts lines from 0.
    let from_zero = || Some(value.pointer("/range/start/line").and_then(number)? + 1);
    let is_uri = value.get("locations").is_some();
    let path = file.trim_start_matches("file://");
    Stated {
        path: if is_uri {
            percent_decode_str(path).decode_utf8_lossy().into()
        } else {
            path.into()
        },
        line: first(value, LINE, number).or_else(from_zero),
        column: first(value, COLUMN, number),
        rule: first(value, RULE, word).unwrap_or_default(),
        message: message.to_owned(),
    }
}

fn of_rustc(value: &Value, spans: &[Value]) -> Option<Stated> {
    let span = spans.iter().find(|span| span["is_primary"] == true).filter(|_| counts(value))?;
    let number = |key: &str| u32::try_from(span[key].as_u64()?).ok();
    let found = stated(value, span["file_name"].as_str()?, value["message"].as_str()?);
    Some(Stated { line: number("line_start"), column: number("column_start"), ..found })
}

fn first<'v, T>(
    value: &'v Value,
    pointers: &str,
    read: impl Fn(&'v Value) -> Option<T>,
) -> Option<T> {
    pointers.split_whitespace().find_map(|pointer| read(value.pointer(pointer)?))
}
