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

#[test]
fn values_inside_strings_count_towards_the_limit_together() {
    let item = format!(r#"{{"count": [{}0]}}"#, "0,".repeat(150_000));
    let error = parsed(json!({"items": [item, item]})).unwrap_err();
    assert_eq!(error.code, whetstone_core::Code::TooLarge);
}
