use serde_json::json;

use super::parse;

#[test]
fn a_value_is_json_if_it_can_be_unless_the_schema_wants_text() {
    let schema = json!({"properties": {"who": {"type": "string"}}});
    let cases = [
        ("who=007", json!({"who": "007"})),
        ("who=42", json!({"who": "42"})),
        ("n=42", json!({"n": 42})),
        ("list=[1]", json!({"list": [1]})),
        ("text=a=b", json!({"text": "a=b"})),
    ];
    for (word, expected) in cases {
        assert_eq!(json!(parse(&[word.to_owned()], &schema).unwrap()), expected);
    }
    assert!(parse(&["who".to_owned()], &schema).is_err());
}
