use rmcp::model::ClientJsonRpcMessage;
use serde_json::{Value, json};

use super::{Refusal, parse};

/// The answer to a message that must be refused.
fn answer(message: &str) -> Value {
    let Err(Refusal(answer)) = parse::<ClientJsonRpcMessage>(message.as_bytes(), 1 << 20) else {
        panic!("accepted: {message}")
    };
    json!(answer)
}

fn params(arguments: &str) -> String {
    format!(r#""params": {{"name": "task_list", "id": 98, "arguments": {arguments}}}"#)
}

fn nested(depth: usize) -> String {
    format!("{}{}", "[".repeat(depth), "]".repeat(depth))
}

#[test]
fn a_refused_request_is_told_why_under_its_id_wherever_the_host_put_that() {
    let cases = [
        (format!(r#"{{"id": 99, "x": {}}}"#, nested(200)), "recursion limit"),
        (format!(r#"{{"x": [{}0]}}"#, "0,".repeat(250_000)), "over 250000 values"),
        (format!(r#"{{"x": "\"}},{}"}}"#, "x".repeat(1 << 20)), "over the limit of 1 MiB"),
        (r#"{"x": NaN, "id": 99}"#.to_owned(), "cannot be read"),
        (r#"{"x": 1e999}"#.to_owned(), "out of range"),
    ];
    for (arguments, cause) in cases {
        let (params, rest) = (params(&arguments), r#""jsonrpc": "2.0", "method": "tools/call""#);
        for (message, id) in [
            (format!(r#"{{{rest}, "id": 7, {params}}}"#), json!(7)),
            (format!("{{{params}, {rest}, \"id\":-7}}\r\n"), json!(-7)),
            (format!(r#"{{{params},"id":"a\"}}",{rest}}}"#), json!("a\"}")),
        ] {
            let answer = answer(&message);
            assert_eq!(answer["id"], id, "{cause}");
            assert!(answer["error"]["message"].as_str().unwrap().contains(cause), "{answer}");
        }
    }
}

#[test]
fn noise_and_notifications_get_no_answer() {
    let notification = |params| format!(r#"{{"jsonrpc": "2.0", "method": "x", {params}}}"#);
    let too_large = format!(r#"{{"x": "{}", "id": 99}}"#, "x".repeat(1 << 20));
    for message in [
        "not JSON".into(),
        "\n".into(),
        notification(params(&nested(200))),
        notification(params(&too_large)),
    ] {
        assert_eq!(answer(&message), Value::Null);
    }
}

#[test]
fn json_that_is_not_a_message_gets_an_answer_without_an_id() {
    assert_eq!(answer("[1]")["error"]["code"], -32600);
}

#[test]
fn the_limits_leave_room_for_what_the_manual_promises() {
    let is_accepted = |json: String| parse::<Value>(json.as_bytes(), 1 << 20).is_ok();
    assert_eq!([127, 128].map(nested).map(is_accepted), [true, false]);
    let values = |count: usize| format!("[{}0]", "0,".repeat(count - 1));
    assert_eq!([250_000, 250_001].map(values).map(is_accepted), [true, false]);
    assert!(is_accepted(format!("\u{feff}\"\\\"{}\"", ",".repeat(300_000))));
}

#[test]
fn half_a_character_becomes_the_replacement_character() {
    let json = br#""a\ud83d \ud83d\ude00 \uDE00 \\ud83d \ud83d\ud83d\ude00""#;
    let parsed = parse::<String>(json, 1 << 20).ok();
    assert_eq!(parsed.unwrap(), "a\u{fffd} 😀 \u{fffd} \\ud83d \u{fffd}😀");
}
