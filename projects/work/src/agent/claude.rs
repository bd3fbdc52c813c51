//! `claude -p`: its flags and its events.

use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Event, Role, Start, verdicts_schema};
use crate::Usage;

pub fn add_arguments(command: &mut Command, start: &Start<'_>) {
    command.args(["-p", "--output-format", "stream-json", "--verbose"]);
    command.args(["--permission-prompts", "none"]);
    // MCP servers run outside the sandbox, and with Whetstone's an agent could review its own work.
    command.args(["--disallowedTools", "mcp__whetstone"]);
    match start.turn.role {
        Role::Worker => {
            command.args(["--permission-mode", "acceptEdits", "--settings", &sandbox(start)]);
        }
        Role::Reviewer => {
            command.args(["--tools", "Read,Grep,Glob", "--json-schema", &verdicts_schema()]);
        }
    }
    if let Some(left) = start.turn.dollars_left {
        let budget = left + start.conversation.used.cost_usd.unwrap_or_default();
        command.args(["--max-budget-usd", &budget.to_string()]);
    }
    if let Some(session) = &start.conversation.id {
        command.args(["--resume", session]);
    }
    command.args(start.args);
}

/// Settings under which every command runs unasked, and none outside the sandbox.
fn sandbox(start: &Start<'_>) -> String {
    let writable: Vec<_> = start.writable.iter().map(|path| path.display().to_string()).collect();
    let mut sandbox = json!({
        "enabled": true,
        "failIfUnavailable": true,
        "autoAllowBashIfSandboxed": true,
        "allowUnsandboxedCommands": false,
        "filesystem": {"allowWrite": writable},
    });
    if start.around.network {
        sandbox["network"] = json!({"allowedDomains": ["*"]});
    }
    json!({"sandbox": sandbox}).to_string()
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line {
    System {
        subtype: String,
        session_id: Option<String>,
    },
    Assistant {
        message: Message,
        /// Set where the message is the host's account of a failure, and not the model's.
        error: Option<Value>,
    },
    User {
        message: Message,
    },
    RateLimitEvent {
        rate_limit_info: Limit,
    },
    Result(End),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Message {
    content: Content,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        name: String,
        input: Value,
    },
    ToolResult {
        content: Option<Content>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Limit {
    status: String,
    resets_at: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct End {
    is_error: bool,
    subtype: String,
    api_error_status: Option<u16>,
    result: Option<String>,
    errors: Vec<String>,
    structured_output: Option<Value>,
    /// For this turn.
    usage: Tokens,
    /// For the whole session so far.
    total_cost_usd: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
    output_tokens: u64,
}

/// What `line` means in a session that had used `before`, or `None` if it is no event of Claude Code's.
pub fn events(line: &[u8], before: Usage) -> Option<Vec<Event>> {
    Some(match serde_json::from_slice(line).ok()? {
        Line::System { subtype, session_id: Some(id) } if subtype == "init" => {
            vec![Event::Began(id)]
        }
        Line::Assistant { message, error: None } => of_content(message.content, Event::Said),
        Line::User { message } => of_content(message.content, Event::Saw),
        Line::RateLimitEvent { rate_limit_info: Limit { status, resets_at: Some(second) } }
            if status == "rejected" =>
        {
            Vec::from_iter(
                UNIX_EPOCH.checked_add(Duration::from_secs(second)).map(Event::LimitEnds),
            )
        }
        Line::Result(end) => of_end(end, before),
        _ => Vec::new(),
    })
}

fn of_content(content: Content, of_text: fn(String) -> Event) -> Vec<Event> {
    let of_block = |block| match block {
        Block::Text { text } => vec![of_text(text)],
        Block::ToolUse { name, input } => {
            let object =
                ["command", "file_path", "pattern"].iter().find_map(|key| input[key].as_str());
            vec![Event::Did(format!("{name} {}", object.unwrap_or_default()))]
        }
        Block::ToolResult { content: Some(content) } => of_content(content, Event::Saw),
        Block::ToolResult { content: None } | Block::Other => Vec::new(),
    };
    match content {
        Content::Text(text) => vec![of_text(text)],
        Content::Blocks(blocks) => blocks.into_iter().flat_map(of_block).collect(),
    }
}

fn of_end(end: End, before: Usage) -> Vec<Event> {
    let tokens = end.usage;
    let cached = tokens.cache_creation_input_tokens.saturating_add(tokens.cache_read_input_tokens);
    let used = Usage {
        input_tokens: tokens.input_tokens.saturating_add(cached),
        output_tokens: tokens.output_tokens,
        cost_usd: Some((end.total_cost_usd - before.cost_usd.unwrap_or_default()).max(0.0)),
    };
    if !end.is_error {
        let answer = end.structured_output.map(|output| output.to_string()).or(end.result);
        return vec![Event::Used(used), Event::Finished(answer)];
    }
    let message = end.result.or_else(|| end.errors.into_iter().next()).unwrap_or(end.subtype);
    // Without a login no request is made, so there is no status.
    let status = end.api_error_status.or(message.contains("/login").then_some(401));
    vec![Event::Used(used), Event::Failed { status, message }]
}
