//! `codex exec`: its flags and its events.

use std::process::Command;
use std::sync::LazyLock;
use std::time::SystemTime;

use jiff::civil::{Date, Time};
use jiff::{ToSpan, ZonedDateTime};
use regex::Regex;
use serde::Deserialize;
use whetstone_core::{Result, files};

use super::{Event, Role, Start, verdicts_schema};
use crate::Usage;

/// MCP servers run outside the sandbox, and with Whetstone's an agent could review its own work.
/// Codex refuses a server that has no command, even one that is off.
const WITHOUT_WHETSTONE: &str = r#"mcp_servers.whetstone={command="true",enabled=false}"#;

pub fn add_arguments(command: &mut Command, start: &Start<'_>) -> Result<()> {
    command.args(["exec", "--json", "-c", WITHOUT_WHETSTONE, "-C"]).arg(start.turn.dir);
    match start.turn.role {
        Role::Worker => {
            let network = start.around.network;
            command.args(["-s", "workspace-write", "-c"]);
            command.arg(format!("sandbox_workspace_write.network_access={network}"));
            for folder in start.writable {
                command.arg("--add-dir").arg(folder);
            }
        }
        Role::Reviewer => {
            // Beside the transcripts, since a worker can write to the temporary directory.
            let schema = start.turn.transcript.with_file_name("verdicts.schema.json");
            files::write(&schema, verdicts_schema())?;
            command.args(["-s", "read-only", "--output-schema"]).arg(schema);
        }
    }
    command.args(start.args);
    if let Some(thread) = &start.conversation.id {
        command.args(["resume", thread]);
    }
    command.arg("-");
    Ok(())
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

/// What `line` means in a thread that had used `before`, or `None` if it is no event of Codex's.
pub fn events(line: &[u8], before: Usage) -> Option<Vec<Event>> {
    Some(match serde_json::from_slice(line).ok()? {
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
            vec![Event::Used(used), Event::Finished(None)]
        }
        Line::TurnFailed { error: Failure { message } } => {
            let limit = limit_end(&message, &ZonedDateTime::now()).map(Event::LimitEnds);
            limit.into_iter().chain([Event::Failed { status: status(&message), message }]).collect()
        }
        Line::Error { message } => vec![Event::Saw(message)],
        Line::ItemStarted { .. } | Line::Other => Vec::new(),
    })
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

/// Codex tells why a turn failed only in prose.
fn status(message: &str) -> Option<u16> {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| regex(r"status:? (\d{3})\b"));
    let says = |phrases: &[&str]| phrases.iter().any(|it| message.to_lowercase().contains(it));
    if says(&["hit your usage limit", "rate limit"]) {
        return Some(429);
    }
    if says(&["log in again", "sign in again", "quota exceeded"]) {
        return Some(401);
    }
    STATUS.captures(message)?[1].parse().ok()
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
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::*;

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
}
