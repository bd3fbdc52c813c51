//! `claude -p`: its flags and its events.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::{Value, json};
use whetstone_core::Result;
use whetstone_exec::sandbox::{Purpose, Reach};

use super::adapter::{Adapter, End, Event, Launch, Meters, Start, json_object, status_by_wording};
use super::host;
use super::turn::Role;
use crate::usage::Usage;
use crate::verdicts;

/// How Claude Code words the failures that have no HTTP status, or one that says too little.
const WORDINGS: &[(u16, &[&str])] = &[
    (402, &["credit balance is too low"]),
    (503, &["connection error", "unable to connect", "request timed out"]),
];

#[derive(Debug)]
pub struct Claude;

impl Adapter for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn meters(&self) -> Meters {
        Meters { tokens: true, cost: true }
    }

    fn launch(&self, start: &Start<'_>) -> Result<Launch> {
        let mut command = Command::new(self.name());
        let writable = host::prepare(&mut command, start)?;
        command.args(["-p", "--output-format", "stream-json", "--verbose"]);
        command.args(["--permission-prompts", "none"]);
        // MCP servers run outside the sandbox, and with Whetstone's an agent could review its own work.
        match start.checks_server.as_deref() {
            Some([program, args @ ..]) => {
                let in_its_place =
                    json!({"mcpServers": {"whetstone": {"command": program, "args": args}}});
                command.args(["--mcp-config", &in_its_place.to_string()]);
                command.args(["--allowedTools", "mcp__whetstone__run_checks"])
            }
            _ => command.args(["--disallowedTools", "mcp__whetstone"]),
        };
        command.args(["--settings", &sandbox(start, &writable)?]);
        match start.turn.role {
            Role::Worker | Role::Examiner => command.args(["--permission-mode", "acceptEdits"]),
            Role::Reviewer => {
                let schema = verdicts::schema(&["verdicts"]);
                command.args(["--tools", "Read,Grep,Glob,Bash", "--json-schema", &schema])
            }
        };
        if let Some(left) = start.turn.dollars_left {
            // Unlike the cost that it reports, this counts from zero at each resume.
            command.args(["--max-budget-usd", &left.to_string()]);
        }
        if let Some(session) = &start.conversation.id {
            command.args(["--resume", session]);
        }
        command.args(start.args);
        Ok(Launch { command, jail: None, services: None })
    }

    fn read_line(&self, line: &[u8], before: Usage) -> Option<Vec<Event>> {
        Some(match json_object(line)? {
            Line::System { subtype, session_id: Some(id) } if subtype == "init" => {
                vec![Event::Began(id)]
            }
            Line::Assistant { message, error: None } => of_content(message.content, Event::Said),
            Line::User { message } => of_content(message.content, Event::Saw),
            Line::RateLimitEvent { rate_limit_info: Limit { status, resets_at: Some(second) } }
                if status == "rejected" =>
            {
                let end = UNIX_EPOCH.checked_add(Duration::from_secs(second));
                Vec::from_iter(end.map(Event::LimitEnds))
            }
            Line::Result(summary) => of_summary(summary, before),
            _ => Vec::new(),
        })
    }
}

/// Settings under which commands run without asking, and always in the sandbox.
fn sandbox(start: &Start<'_>, writable: &[PathBuf]) -> Result<String> {
    // It starts each command from a record of the user's shell.
    let home = std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".claude")));
    let shell_records = Vec::from_iter(home.map(|home| home.join("shell-snapshots")));
    let reach =
        Reach { writable, readable: &shell_records, ..Reach::of(Purpose::Agent, start.turn.dir) };
    let (hidden, readable) = host::environment(start).jail(reach)?.hidden_and_readable();
    let [writable, hidden, readable] = [writable, &hidden, &readable]
        .map(|paths| Vec::from_iter(paths.iter().map(|path| path.display().to_string())));
    let mut sandbox = json!({
        "enabled": true,
        "failIfUnavailable": true,
        "autoAllowBashIfSandboxed": true,
        "allowUnsandboxedCommands": false,
        "filesystem": {"allowWrite": writable, "denyRead": hidden, "allowRead": readable},
    });
    if start.around.network {
        sandbox["network"] = json!({"allowedDomains": ["*"]});
    }
    Ok(json!({"sandbox": sandbox}).to_string())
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
    Result(Summary),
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
struct Summary {
    is_error: bool,
    subtype: String,
    api_error_status: Option<u16>,
    result: Option<String>,
    errors: Vec<String>,
    structured_output: Option<Value>,
    /// By model, for the whole session so far. Unlike `usage`, it includes sub-agents.
    #[serde(rename = "modelUsage")]
    model_usage: BTreeMap<String, Tokens>,
    /// For the whole session so far.
    total_cost_usd: f64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    input_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
    output_tokens: u64,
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

fn of_summary(summary: Summary, before: Usage) -> Vec<Event> {
    let total = |count: fn(&Tokens) -> u64| {
        summary.model_usage.values().map(count).fold(0, u64::saturating_add)
    };
    let read = total(|tokens| tokens.input_tokens)
        .saturating_add(total(|tokens| tokens.cache_creation_input_tokens))
        .saturating_add(total(|tokens| tokens.cache_read_input_tokens));
    let used = Usage {
        input_tokens: read.saturating_sub(before.input_tokens),
        output_tokens: total(|tokens| tokens.output_tokens).saturating_sub(before.output_tokens),
        cost_usd: Some((summary.total_cost_usd - before.cost_usd.unwrap_or_default()).max(0.0)),
    };
    let mut events = vec![Event::Used(used)];
    if summary.is_error {
        let message =
            summary.result.or(summary.errors.into_iter().next()).unwrap_or(summary.subtype);
        // Without a login no request is made, so there is no status.
        let status = summary.api_error_status.or(message.contains("/login").then_some(401));
        let status = status_by_wording(&message, WORDINGS).or(status);
        events.push(Event::Ended(End::of_failure(status, &message)));
    } else {
        let structured = summary.structured_output.map(|output| Event::Said(output.to_string()));
        events.extend(structured.or(summary.result.map(Event::Answered)));
        events.push(Event::Ended(End::Finished));
    }
    events
}

#[cfg(test)]
mod tests;
