//! `codex exec`: its flags and its events.

use std::process::Command;
use std::sync::LazyLock;
use std::time::SystemTime;

use jiff::civil::{Date, Time};
use jiff::{ToSpan, ZonedDateTime};
use regex::Regex;
use serde::Deserialize;
use serde_json::json;
use whetstone_core::{Result, files};

use super::adapter::{Adapter, End, Event, Launch, Meters, Start, json_object, status_by_wording};
use super::host;
use super::turn::Role;
use crate::usage::Usage;
use crate::verdicts;

/// MCP servers run outside the sandbox, and with Whetstone's an agent could review its own work.
/// Codex refuses a server that has no command, even one that is off.
const WITHOUT_WHETSTONE: &str = r#"mcp_servers.whetstone={command="true",enabled=false}"#;

/// A command runs outside the sandbox if one of the user's rules allows it, or if a model that
/// their settings appoint approves it.
const WITHOUT_EXCEPTIONS: [&str; 5] =
    ["--ignore-rules", "-c", r#"approval_policy="never""#, "-c", r#"approvals_reviewer="user""#];

/// How Codex words the failures for which it gives no HTTP status.
const WORDINGS: &[(u16, &[&str])] = &[
    (429, &["hit your usage limit", "rate limit"]),
    (529, &["at capacity", "capacity is unavailable", "high demand"]),
    (402, &["out of credits", "spend cap", "quota exceeded", "upgrade to plus"]),
    (401, &["log in again", "sign in again", "not logged in"]),
    (503, &["stream disconnected", "connection failed", "error sending request", "timed out"]),
];

#[derive(Debug)]
pub struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn meters(&self) -> Meters {
        Meters { tokens: true, cost: false }
    }

    fn launch(&self, start: &Start<'_>) -> Result<Launch> {
        let mut command = Command::new(self.name());
        let writable = host::prepare(&mut command, start)?;
        let server =
            start.checks_server.as_deref().map_or(WITHOUT_WHETSTONE.into(), only_run_checks);
        command.args(["exec", "--json", "-c", &server, "-C"]).arg(start.turn.dir);
        command.args(WITHOUT_EXCEPTIONS);
        command.args(["-s", "workspace-write", "-c"]);
        command.arg(format!("sandbox_workspace_write.network_access={}", start.around.network));
        for folder in writable {
            command.arg("--add-dir").arg(folder);
        }
        if start.turn.role == Role::Reviewer {
            // Beside the transcripts, since a worker can write to the temporary directory.
            let schema = start.turn.transcript.with_file_name("verdicts.schema.json");
            files::write(&schema, verdicts::schema(&verdicts::ALL_FIELDS))?;
            command.arg("--output-schema").arg(schema);
        }
        command.args(start.args);
        if let Some(thread) = &start.conversation.id {
            command.args(["resume", thread]);
        }
        command.arg("-");
        Ok(Launch { command, jail: None, services: None })
    }

    fn read_line(&self, line: &[u8], before: Usage) -> Option<Vec<Event>> {
        Some(match json_object(line)? {
            Line::ThreadStarted { thread_id } => vec![Event::Began(thread_id)],
            Line::ItemStarted { item: Item::CommandExecution { command, .. } } => {
                vec![Event::Did(command)]
            }
            Line::ItemCompleted { item } => Vec::from_iter(completed(item)),
            Line::TurnCompleted { usage } => {
                let used = Usage {
                    input_tokens: usage.input_tokens.saturating_sub(before.input_tokens),
                    output_tokens: usage.output_tokens.saturating_sub(before.output_tokens),
                    cost_usd: None,
                };
                vec![Event::Used(used), Event::Ended(End::Finished)]
            }
            Line::TurnFailed { error: Failure { message } } => {
                let limit = limit_end(&message, &ZonedDateTime::now()).map(Event::LimitEnds);
                let end = End::of_failure(status(&message), &message);
                limit.into_iter().chain([Event::Ended(end)]).collect()
            }
            Line::Error { message } => vec![Event::Saw(message)],
            Line::ItemStarted { .. } | Line::Other => Vec::new(),
        })
    }
}

/// Puts the server that `words` start in place of Whetstone's usual one. Strings and lists in JSON
/// are also TOML.
fn only_run_checks(words: &[String]) -> String {
    let (program, args) = (json!(words[0]), json!(words[1..]));
    format!(
        "mcp_servers.whetstone={{command={program},args={args},enabled=true,required=true,\
         enabled_tools=[\"run_checks\"],default_tools_approval_mode=\"approve\",tool_timeout_sec=86400}}"
    )
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Line {
    #[serde(rename = "thread.started")]
    ThreadStarted { thread_id: String },
    #[serde(rename = "item.started")]
    ItemStarted { item: Item },
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "turn.completed")]
    TurnCompleted { usage: Tokens },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: Failure },
    #[serde(rename = "error")]
    Error { message: String },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage {
        text: String,
    },
    CommandExecution {
        command: String,
        #[serde(default)]
        aggregated_output: String,
    },
    FileChange {
        changes: Vec<Change>,
    },
    McpToolCall {
        server: String,
        tool: String,
    },
    Error {
        message: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Change {
    path: String,
}

/// For the whole thread so far.
#[derive(Deserialize)]
struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

fn completed(item: Item) -> Option<Event> {
    Some(match item {
        Item::AgentMessage { text } => Event::Said(text),
        Item::CommandExecution { aggregated_output, .. } => Event::Saw(aggregated_output),
        Item::FileChange { changes } => {
            let paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
            Event::Did(format!("edit {}", paths.join(", ")))
        }
        Item::McpToolCall { server, tool } => Event::Did(format!("{server}: {tool}")),
        Item::Error { message } => Event::Saw(message),
        Item::Other => return None,
    })
}

/// The HTTP status of a failure, which Codex gives only in prose.
fn status(message: &str) -> Option<u16> {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| regex(r"status:? (\d{3})\b"));
    status_by_wording(message, WORDINGS).or_else(|| STATUS.captures(message)?[1].parse().ok())
}

/// Reads "try again at 3:45 PM" and "try again at Jan 2nd, 2027 3:45 PM", which are in local time.
fn limit_end(message: &str, now: &ZonedDateTime) -> Option<SystemTime> {
    static WHEN: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i)try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)"));
    let found = WHEN.captures(message)?;
    let date = match found.get(1) {
        Some(day) => Date::strptime("%b %d %Y", format!("{} {}", day.as_str(), &found[2])).ok()?,
        None => now.date(),
    };
    let time = Time::strptime("%I:%M %p", &found[3]).ok()?;
    let minute = jiff::civil::DateTime::from_parts(date, time)
        .to_zoned_datetime(now.time_zone().clone())
        .ok()?;
    // The seconds are left out, so the limit may last to the end of that minute.
    minute.checked_add(1.minute()).ok()?.try_into().ok()
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[cfg(test)]
mod tests;
