use super::*;

fn read(line: &Value) -> Vec<Event> {
    let before = Usage { input_tokens: 100, output_tokens: 10, cost_usd: Some(0.5) };
    Claude.read_line(line.to_string().as_bytes(), before).unwrap()
}

#[test]
fn each_line_is_translated() {
    let from = |role, block| json!({"type": role, "message": {"content": [block]}});
    let limit = |status| json!({"type": "rate_limit_event", "rate_limit_info": {"status": status, "resetsAt": 60}});
    for (line, event) in [
        (
            json!({"type": "system", "subtype": "init", "session_id": "7"}),
            Some(Event::Began("7".into())),
        ),
        (json!({"type": "system", "subtype": "api_retry", "session_id": "7"}), None),
        (from("assistant", json!({"type": "text", "text": "Hi"})), Some(Event::Said("Hi".into()))),
        (from("assistant", json!({"type": "thinking"})), None),
        (
            from(
                "assistant",
                json!({"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}),
            ),
            Some(Event::Did("Bash ls".into())),
        ),
        (
            from("user", json!({"type": "tool_result", "content": "a"})),
            Some(Event::Saw("a".into())),
        ),
        (
            json!({"type": "assistant", "error": "unknown", "message": {"content": "API Error"}}),
            None,
        ),
        (limit("rejected"), Some(Event::LimitEnds(UNIX_EPOCH + Duration::from_secs(60)))),
        (limit("allowed_warning"), None),
        (json!({"type": "something_new"}), None),
    ] {
        assert_eq!(read(&line), Vec::from_iter(event), "{line}");
    }
}

#[test]
fn the_result_gives_the_turns_own_use_its_answer_and_its_end() {
    let login = |message| Event::Ended(End::Unusable(format!("its login failed: {message}")));
    let failed = |message: &str| Event::Ended(End::Failed(message.into()));
    for (mut line, expected) in [
        (
            json!({"result": "Done."}),
            vec![Event::Answered("Done.".into()), Event::Ended(End::Finished)],
        ),
        (
            json!({"result": "", "structured_output": {"verdicts": []}}),
            vec![Event::Said(r#"{"verdicts":[]}"#.into()), Event::Ended(End::Finished)],
        ),
        (json!({"is_error": true, "api_error_status": 429}), vec![Event::Ended(End::RateLimited)]),
        (json!({"is_error": true, "api_error_status": 529}), vec![Event::Ended(End::RateLimited)]),
        (json!({"is_error": true, "api_error_status": 403, "result": "No."}), vec![login("No.")]),
        (json!({"is_error": true, "result": "Run /login"}), vec![login("Run /login")]),
        (json!({"is_error": true, "errors": ["No session"]}), vec![failed("No session")]),
        (
            json!({"is_error": true, "subtype": "error_max_budget_usd"}),
            vec![failed("error_max_budget_usd")],
        ),
    ] {
        (line["type"], line["total_cost_usd"]) = (json!("result"), json!(0.75));
        line["modelUsage"] = json!({
            "main": {"inputTokens": 101, "cacheCreationInputTokens": 2, "outputTokens": 13},
            "helper": {"cacheReadInputTokens": 4, "outputTokens": 5},
        });
        let used = Usage { input_tokens: 7, output_tokens: 8, cost_usd: Some(0.25) };
        let events = read(&line);
        assert_eq!((&events[0], &events[1..]), (&Event::Used(used), &expected[..]), "{line}");
    }
}
