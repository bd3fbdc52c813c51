//! Reading YAML as JSON, in which every scalar is a string.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser};
use serde_json::{Map, Value};

/// How many values a file may come to. Aliases can make a short one stand for billions.
const MAX_VALUES: usize = 200_000;
const MAX_DEPTH: usize = 64;

/// A value, and how many it holds.
type Sized = (Value, usize);

/// The first document of `text`. The error is the line of a mistake.
pub fn parse(text: &str) -> Result<Value, usize> {
    // GitHub and most parsers let a closing bracket stand right under its key. The standard does not.
    let margin = |line: &str| if line.trim_start().starts_with([']', '}']) { " " } else { "" };
    let text: String = text.split_inclusive('\n').flat_map(|line| [margin(line), line]).collect();
    let mut open: Vec<(usize, Vec<Sized>)> = Vec::new();
    let (mut anchors, mut total) = (HashMap::<usize, Sized>::new(), 0);
    for parsed in Parser::new_from_str(&text) {
        let (event, span) = parsed.map_err(|error| error.marker().line())?;
        if total > MAX_VALUES || open.len() > MAX_DEPTH {
            return Err(span.start.line());
        }
        let (anchor, value) = match event {
            Event::SequenceStart(anchor, ..) | Event::MappingStart(anchor, ..) => {
                open.push((anchor, Vec::new()));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (anchor, items) = open.pop().unwrap_or_default();
                let size = 1 + items.iter().map(|(_, size)| size).sum::<usize>();
                let items = items.into_iter().map(|(value, _)| value);
                let is_list = matches!(event, Event::SequenceEnd);
                (anchor, (if is_list { items.collect() } else { mapping(items) }, size))
            }
            Event::Scalar(text, _, anchor, ..) => (anchor, (text.as_ref().into(), 1)),
            Event::Alias(anchor) => {
                let value = anchors.get(&anchor).cloned().unwrap_or_default();
                total += value.1;
                (0, value)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        match open.last_mut() {
            Some((_, items)) => items.push(value),
            None => return Ok(value.0),
        }
    }
    Ok(Value::Null)
}

/// The items of a list. Anything else but null is a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        other => std::slice::from_ref(other),
    }
}

fn mapping(mut items: impl Iterator<Item = Value>) -> Value {
    let mut map = Map::new();
    while let Some((key, value)) = items.next().zip(items.next()) {
        let key = key.as_str().unwrap_or_default();
        if key != "<<" {
            map.insert(key.to_owned(), value);
            continue;
        }
        for (key, value) in self::items(&value).iter().filter_map(Value::as_object).flatten() {
            map.entry(key).or_insert(value.clone());
        }
    }
    map.into()
}
