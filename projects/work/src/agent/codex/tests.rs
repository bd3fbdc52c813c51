use jiff::tz::{TimeZone, offset};
use serde_json::{Value, json};

use super::*;

fn read(line: &Value) -> Option<Vec<Event>> {
    let before = Usage { input_tokens: 100, output_tokens: 10, cost_usd: None };
    Codex.read_line(line.to_string().as_bytes(), before)
}

#[test]
fn each_line_is_translated() {
    let completed = |item| json!({"type": "item.completed", "item": item});
    let command = json!({"type": "command_execution", "command": "ls", "aggregated_output": "a"});
    let edit = json!({"type": "file_change", "changes": [{"path": "a"}, {"path": "b"}]});
    let total = json!({"input_tokens": 130, "output_tokens": 15});
    let used = Usage { input_tokens: 30, output_tokens: 5, cost_usd: None };
    for (line, events) in [
        (json!({"type": "thread.started", "thread_id": "7"}), vec![Event::Began("7".into())]),
        (json!({"type": "item.started", "item": command}), vec![Event::Did("ls".into())]),
        (completed(command), vec![Event::Saw("a".into())]),
        (completed(edit), vec![Event::Did("edit a, b".into())]),
        (completed(json!({"type": "agent_message", "text": "Hi"})), vec![Event::Said("Hi".into())]),
        (
            completed(json!({"type": "mcp_tool_call", "server": "s", "tool": "t"})),
            vec![Event::Did("s: t".into())],
        ),
        (completed(json!({"type": "reasoning"})), vec![]),
        (json!({"type": "error", "message": "Retrying"}), vec![Event::Saw("Retrying".into())]),
        (
            json!({"type": "turn.completed", "usage": total}),
            vec![Event::Used(used), Event::Ended(End::Finished)],
        ),
        (json!({"type": "something.new"}), vec![]),
    ] {
        assert_eq!(read(&line), Some(events), "{line}");
    }
    assert_eq!(read(&json!({"type": "turn.failed"})), None);
}

#[test]
fn the_kind_of_a_failure_is_read_from_its_words() {
    let login = |message| End::Unusable(format!("its login failed: {message}"));
    let unpaid = |message| End::Unusable(format!("its account cannot pay for more: {message}"));
    for (message, end) in [
        ("You've hit your usage limit.", End::RateLimited),
        ("last status: 429 Too Many Requests", End::RateLimited),
        ("Selected model is at capacity. Please try a different model.", End::RateLimited),
        ("We're currently experiencing high demand, which may cause errors.", End::RateLimited),
        ("Policy-restricted capacity is unavailable. Please try again later.", End::RateLimited),
        ("Your workspace is out of credits.", unpaid("Your workspace is out of credits.")),
        ("You hit your spend cap.", unpaid("You hit your spend cap.")),
        ("Quota exceeded.", unpaid("Quota exceeded.")),
        ("unexpected status 401", login("unexpected status 401")),
        ("Please log in again.", login("Please log in again.")),
        ("unexpected status 500", End::Outage("unexpected status 500".into())),
        ("stream disconnected", End::Outage("stream disconnected".into())),
        ("unexpected status 400", End::Failed("unexpected status 400".into())),
    ] {
        let line = json!({"type": "turn.failed", "error": {"message": message}});
        assert_eq!(read(&line), Some(vec![Event::Ended(end)]));
    }
}

#[test]
fn the_end_of_a_limit_is_read_in_local_time() {
    let now: jiff::Timestamp = "2026-12-31T10:00:00Z".parse().unwrap();
    let now = now.to_zoned_datetime(TimeZone::fixed(offset(2)));
    let end = |message| {
        limit_end(message, &now).map(|end| jiff::Timestamp::try_from(end).unwrap().to_string())
    };
    assert_eq!(end("or try again at 3:45 PM.").unwrap(), "2026-12-31T13:46:00Z");
    assert_eq!(end("Try again at Jan 2nd, 2027 12:05 AM.").unwrap(), "2027-01-01T22:06:00Z");
    assert_eq!(end("Try again later."), None);
}
