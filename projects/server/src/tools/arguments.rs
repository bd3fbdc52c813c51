//! Turning what a host sent into a request.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use whetstone_core::{Code, Error, Result};

use super::schema;
use crate::mcp::message::Incoming;

/// Parses `arguments`, forgiving what hosts do to them. An error names the field.
pub fn parse<Request: DeserializeOwned + JsonSchema>(arguments: JsonObject) -> Result<Request> {
    let mut arguments = Value::Object(arguments);
    if let Ok(request) = serde_path_to_error::deserialize(&arguments) {
        return Ok(request);
    }
    let mut decoded = Incoming::new(usize::MAX);
    mend(&mut arguments, &Value::Object(schema::input(schema::of::<Request>)), &mut decoded)?;
    serde_path_to_error::deserialize(&arguments).map_err(naming_the_field)
}

fn naming_the_field(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    Error::invalid_arguments(match error.path().iter().len() {
        0 => error.inner().to_string(),
        _ => format!("{}: {}", error.path(), error.inner()),
    })
}

/// Decodes objects and arrays that came as JSON strings, and drops nulls sent for absent fields.
/// All that is `decoded` is held to the limits of one message.
fn mend(value: &mut Value, schema: &Value, decoded: &mut Incoming) -> Result<()> {
    let wants_structure = schema["type"] == "object" || schema["type"] == "array";
    if let Some(text) = value.as_str().filter(|_| wants_structure) {
        decoded.push(text.as_bytes());
        if let Some(excess) = decoded.excess() {
            return Err(Error::new(Code::TooLarge, excess));
        }
        if let Ok(structure @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
            *value = structure;
        }
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| mend(item, &schema["items"], decoded))
        }
        Value::Object(fields) => {
            let known = &schema["properties"];
            fields.retain(|name, field| !field.is_null() || known.get(name).is_none());
            fields.iter_mut().try_for_each(|(name, field)| mend(field, &known[name], decoded))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, PartialEq, serde::Deserialize, JsonSchema)]
    #[serde(default, deny_unknown_fields)]
    struct Request {
        text: String,
        items: Vec<Item>,
    }

    #[derive(Debug, PartialEq, serde::Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Item {
        count: u8,
    }

    fn parsed(arguments: Value) -> Result<Request> {
        parse(arguments.as_object().unwrap().clone())
    }

    #[test]
    fn structures_sent_as_strings_are_decoded_and_text_stays_text() {
        let request = parsed(json!({"text": "[1]", "items": r#"["{\"count\":2}"]"#}));
        assert_eq!(request, Ok(Request { text: "[1]".into(), items: vec![Item { count: 2 }] }));
        assert_eq!(parsed(json!({"text": null})), Ok(Request::default()));
    }

    #[test]
    fn an_error_names_the_field() {
        let message = |arguments| parsed(arguments).unwrap_err().message;
        assert!(message(json!({"items": [{"count": -1}]})).starts_with("items[0].count: invalid"));
        assert!(message(json!({"txet": ""})).contains("unknown field `txet`, expected `text`"));
    }
}
