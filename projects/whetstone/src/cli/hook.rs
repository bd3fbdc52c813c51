use std::cell::LazyCell;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Deserialize;
use serde_json::{Value, json};
use whetstone_core::{Caller, Context, Digest, Result, files, text};
use whetstone_server::actor;
use whetstone_server::app::{App, database_url};
use whetstone_tasks::evidence::Verdict;
use whetstone_tasks::history::History;
use whetstone_tasks::{State, list};

use super::terminal;

/// Codex has no limit of its own, so an agent that cannot finish would be sent back for ever.
const MAX_BLOCKS_IN_A_ROW: u32 = 3;
const GROUNDS_BYTES: usize = 200;

/// Handle a Codex or Claude Code hook; `whetstone init --hooks` sets this up
#[derive(clap::Args)]
#[command(after_help = "Example:
  echo '{\"session_id\": \"ID\"}' | whetstone hook stop")]
pub struct Args {
    #[command(subcommand)]
    event: Event,
}

#[derive(clap::Subcommand)]
enum Event {
    /// Keep an agent working while a task that it claimed is unsubmitted or failing
    #[command(after_help = "Example:
  echo '{\"session_id\": \"ID\"}' | whetstone hook stop")]
    Stop,
}

/// What both hosts write to a Stop hook's standard input.
#[derive(Deserialize)]
struct Stopping {
    /// The id by which the server knows the agent, unless the server is older than the conversation.
    session_id: String,
    transcript_path: Option<PathBuf>,
    /// False unless a hook blocked the stop before this one.
    stop_hook_active: Option<bool>,
}

/// Always succeeds: a fault here is no reason to disturb the agent or its host.
pub fn run(app: &App, Args { event: Event::Stop }: Args) -> ExitCode {
    match reason_to_block(app) {
        Ok(Some(reason)) => {
            terminal::print(&json!({"decision": "block", "reason": reason}).to_string())
        }
        Ok(None) => {}
        Err(error) => {
            eprintln!(
                "whetstone: could not check for unfinished tasks, so the agent may stop: {}",
                text::inert(&error.message)
            )
        }
    }
    ExitCode::SUCCESS
}

fn reason_to_block(app: &App) -> Result<Option<String>> {
    let input = serde_json::from_reader(std::io::stdin().lock()).map_err(std::io::Error::from);
    let stopping: Stopping = input.cannot("read", "the hook's input")?;
    // In a shift, the supervisor submits what the agent leaves.
    let is_in_shift = std::env::var_os("WHETSTONE_ROLE").is_some();
    if is_in_shift || (app.workspace.existing_state()?.is_none() && database_url().is_none()) {
        return Ok(None);
    }
    let caller = Caller::new(actor::of_call(Some(&stopping.session_id)));
    let reasons = unfinished_tasks(app, &caller, stopping.transcript_path.as_deref())?;

    let session = Digest::of(&stopping.session_id);
    let counter = app.workspace.state()?.dir().join("blocked-stops").join(session.hex());
    if reasons.is_empty() {
        return files::remove(&counter).map(|()| None);
    }
    let saved = files::read_text(&counter)?.filter(|_| stopping.stop_hook_active != Some(false));
    let blocks = saved.and_then(|count| count.parse().ok()).unwrap_or(0);
    if blocks >= MAX_BLOCKS_IN_A_ROW {
        return Ok(None);
    }
    files::write(&counter, (blocks + 1).to_string())?;
    Ok(Some(reasons.join("\n")))
}

/// What is left to do on each task that `caller` has claimed.
fn unfinished_tasks(app: &App, caller: &Caller, transcript: Option<&Path>) -> Result<Vec<String>> {
    let tasks = app.tasks()?;
    let other_names = LazyCell::new(|| transcript.map(holders_in).unwrap_or_default());
    let is_caller = |name: &String| *name == caller.actor.name || other_names.contains(name);
    let mut request = list::Request { state: Some(State::Claimed), ..Default::default() };
    let mut reasons = Vec::new();
    loop {
        let page = list(tasks, caller, request.clone())?;
        for task in page.tasks.iter().filter(|task| task.holder.as_ref().is_some_and(is_caller)) {
            reasons.extend(what_is_left(&whetstone_tasks::history(tasks, caller, &task.id)?));
        }
        request.cursor = page.next_cursor;
        if request.cursor.is_none() {
            return Ok(reasons);
        }
    }
}

/// The names under which a conversation of Claude Code's has claimed tasks. After `/clear` or
/// `/resume` it has a new id, while its server goes on using the one that it was started with.
fn holders_in(transcript: &Path) -> Vec<String> {
    let Ok(file) = File::open(transcript) else { return Vec::new() };
    let lines = BufReader::new(file).lines().map_while(Result::ok);
    let (mut claims, mut holders) = (Vec::new(), Vec::new());
    for line in lines.filter(|line| line.contains("task_claim") || line.contains("holder")) {
        let entry: Value = serde_json::from_str(&line).unwrap_or_default();
        for block in entry["message"]["content"].as_array().into_iter().flatten() {
            if block["name"].as_str().is_some_and(|tool| tool.ends_with("__task_claim")) {
                claims.push(block["id"].clone());
            } else if claims.contains(&block["tool_use_id"]) {
                holders.extend(holder_in(&block["content"]));
            }
        }
    }
    holders
}

/// The holder in a reply of `task_claim`, after which Claude Code may have added words of its own.
fn holder_in(content: &Value) -> Option<String> {
    let text = content.as_str().or(content[0]["text"].as_str())?;
    let reply: Value = serde_json::Deserializer::from_str(text).into_iter().next()?.ok()?;
    reply["task"]["holder"].as_str().map(str::to_owned)
}

fn what_is_left(history: &History) -> Option<String> {
    let execution = &history.live()?.id;
    let evidence = history.in_hand().into_iter().flat_map(|(_, attempt)| &attempt.evidence);
    let failures: Vec<_> = evidence
        .filter(|item| {
            matches!(item.verdict, Verdict::Fail | Verdict::Error) && item.waiver.is_none()
        })
        .map(|item| format!("{} ({})", item.criterion, text::clip(&item.grounds(), GROUNDS_BYTES)))
        .collect();
    let standing = if failures.is_empty() {
        "its work is not submitted. Finish it".to_owned()
    } else {
        format!("your last submission fails {}. Fix that", failures.join(", "))
    };
    Some(format!(
        "You claimed task {}, and {standing}, then call task_submit with execution {execution}. \
         If you cannot, call task_note with the reason and release: true.",
        history.task.id
    ))
}
