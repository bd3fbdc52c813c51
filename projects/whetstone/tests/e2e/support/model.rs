//! A scripted model on loopback, for the real Codex and the real Claude Code as a shift starts them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::thread::JoinHandle;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use super::codex::{self, Mode};
use super::{Repo, installed};

/// Every prompt of a shift has these words, and nothing that a host adds does.
const MARK: &str = "Nobody is there to";
const REVIEW_MARK: &str = "Review someone else's work";

/// What the model reports for each answer.
pub const INPUT_TOKENS: u64 = 100;
pub const OUTPUT_TOKENS: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    Codex,
    Claude,
}

/// What the model has been sent in one request.
#[derive(Clone, Debug)]
pub struct Seen {
    /// The shift's prompts in this conversation, oldest first.
    pub prompts: Vec<String>,
    /// What tools have answered since the last of them.
    pub outputs: Vec<String>,
    /// The whole request.
    pub body: String,
}

/// What the model does next.
pub enum Move {
    Run(String),
    Say(String),
    /// Calls one of Whetstone's tools.
    Call(&'static str, Value),
    /// Gives this prompt to a sub-agent of Claude Code's, and waits for it.
    Delegate(String),
    /// Gives a reviewer's answer, in the way that the host asks for.
    Answer(Value),
    /// Fails with this status and this error.
    Refuse(u16, Value),
    /// Never answers.
    Hang,
}

pub struct Model {
    host: Host,
    server: Arc<Server>,
    playing: Option<JoinHandle<Vec<Seen>>>,
}

impl Seen {
    pub fn prompt(&self) -> &str {
        self.prompts.last().unwrap()
    }

    pub fn is_review(&self) -> bool {
        self.prompt().contains(REVIEW_MARK)
    }

    /// Runs `command` at the start of a turn, and then says `words`.
    pub fn run_then_say(&self, command: &str, words: &str) -> Move {
        if self.outputs.is_empty() { Move::Run(command.into()) } else { Move::Say(words.into()) }
    }
}

impl Host {
    pub fn name(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Claude => "claude",
        }
    }

    /// The folders that its programs are in.
    pub fn path(self) -> Vec<PathBuf> {
        match self {
            Self::Codex => vec![installed("npm/node_modules/.bin")],
            Self::Claude => vec![installed("claude/node_modules/.bin"), installed("sandbox/bin")],
        }
    }
}

impl Model {
    pub fn start(host: Host, mut script: impl FnMut(&Seen) -> Move + Send + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let listening = server.clone();
        let playing = std::thread::spawn(move || {
            let (mut all, mut unanswered) = (Vec::new(), Vec::new());
            for mut request in listening.incoming_requests() {
                let Some(seen) = read(&mut request) else {
                    let _ = request.respond(Response::empty(404));
                    continue;
                };
                match respond(host, all.len(), script(&seen)) {
                    Some(response) => drop(request.respond(response)),
                    None => unanswered.push(request),
                }
                all.push(seen);
            }
            all
        });
        Self { host, server, playing: Some(playing) }
    }

    /// Makes the host that `command` starts talk to this model, and to nothing else.
    pub fn connect(&self, repo: &Repo, command: &mut Command) {
        let address = self.server.server_addr().to_string();
        match self.host {
            Host::Codex => {
                let home = repo.outer.join("codex");
                fs::create_dir_all(&home).unwrap();
                let settings = codex::settings(&address, &repo.root, Mode::Direct);
                fs::write(home.join("config.toml"), settings).unwrap();
                command.env("CODEX_HOME", home);
            }
            Host::Claude => {
                command.env("ANTHROPIC_BASE_URL", format!("http://{address}")).envs([
                    ("ANTHROPIC_API_KEY", "none"),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                    ("CLAUDE_CODE_MAX_RETRIES", "0"),
                    ("DISABLE_AUTOUPDATER", "1"),
                ]);
            }
        }
        self.host.path().iter().for_each(|folder| put_first_on_path(command, folder));
    }

    /// Every request that the model has had.
    pub fn finish(mut self) -> Vec<Seen> {
        self.server.unblock();
        self.playing.take().unwrap().join().unwrap()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

pub fn put_first_on_path(command: &mut Command, folder: &Path) {
    let path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path);
    let path = format!("{}:{}", folder.display(), path.unwrap().display());
    command.env("PATH", path);
}

/// `None` for a request that is not about a prompt of the shift's.
fn read(request: &mut Request) -> Option<Seen> {
    let route = request.url().split('?').next()?.to_owned();
    let list = [("/v1/responses", "input"), ("/v1/messages", "messages")];
    let (_, key) = list.into_iter().find(|(known, _)| *known == route)?;
    let body: Value = serde_json::from_reader(request.as_reader()).ok()?;
    let mut seen = Seen { prompts: Vec::new(), outputs: Vec::new(), body: body.to_string() };
    for item in body[key].as_array()? {
        let parts = item["content"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice);
        for part in parts {
            let words =
                text_of(part.get("text").or(part.get("output")).unwrap_or(&part["content"]));
            if matches!(part["type"].as_str(), Some("function_call_output" | "tool_result")) {
                seen.outputs.push(words);
            } else if item["role"] == "user"
                && (words.contains(MARK) || words.contains(REVIEW_MARK))
            {
                seen.prompts.push(words);
                seen.outputs.clear();
            }
        }
    }
    (!seen.prompts.is_empty()).then_some(seen)
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn respond(host: Host, step: usize, next: Move) -> Option<Response<std::io::Cursor<Vec<u8>>>> {
    let typed = |body: String, kind: &str| {
        Response::from_string(body).with_header(Header::from_bytes("Content-Type", kind).unwrap())
    };
    let id = format!("call_{step}");
    let events = match (host, next) {
        (_, Move::Hang) => return None,
        (_, Move::Refuse(status, error)) => {
            let body = json!({"type": "error", "error": error}).to_string();
            return Some(typed(body, "application/json").with_status_code(status));
        }
        (Host::Codex, Move::Run(command)) => responses(json!({
            "type": "function_call", "call_id": id, "name": "exec_command",
            "arguments": json!({"cmd": command, "login": false, "yield_time_ms": 30_000}).to_string(),
        })),
        (Host::Codex, Move::Call(tool, input)) => responses(json!({
            "type": "function_call", "call_id": id, "namespace": "mcp__whetstone", "name": tool,
            "arguments": input.to_string(),
        })),
        (Host::Claude, Move::Call(tool, input)) => {
            tool_use(&id, &format!("mcp__whetstone__{tool}"), &input)
        }
        (_, Move::Delegate(prompt)) => {
            let input =
                json!({"description": "Help", "prompt": prompt, "run_in_background": false});
            tool_use(&id, "Agent", &input)
        }
        (Host::Codex, Move::Say(text)) => responses(codex_message(&text)),
        (Host::Codex, Move::Answer(answer)) => responses(codex_message(&answer.to_string())),
        (Host::Claude, Move::Run(command)) => tool_use(&id, "Bash", &json!({"command": command})),
        (Host::Claude, Move::Answer(answer)) => tool_use(&id, "StructuredOutput", &answer),
        (Host::Claude, Move::Say(text)) => {
            let (block, delta) =
                (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}));
            messages(&id, block, delta, "end_turn")
        }
    };
    let named =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    Some(typed(events.iter().map(named).collect(), "text/event-stream"))
}

fn codex_message(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

fn responses(item: Value) -> Vec<Value> {
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    vec![
        json!({"type": "response.created", "response": {"id": "r1"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "r1", "usage": usage}}),
    ]
}

fn tool_use(id: &str, name: &str, input: &Value) -> Vec<Value> {
    let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
    messages(
        id,
        block,
        json!({"type": "input_json_delta", "partial_json": input.to_string()}),
        "tool_use",
    )
}

fn messages(id: &str, block: Value, delta: Value, stop_reason: &str) -> Vec<Value> {
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "claude-sonnet-4-5",
        "content": [], "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 0},
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
        json!({"type": "message_stop"}),
    ]
}
