//! The real Codex CLI, kept on loopback, with a script in the place of its model.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::{Repo, binary, installed, stdout};

/// How the model calls tools.
#[derive(Clone, Copy, Debug)]
pub enum Mode {
    /// One function call for each.
    Direct,
    /// From JavaScript that Codex runs.
    Code,
}

/// The model's next call, given the replies that it has seen. `None` ends the turn.
pub type Script<'a> = dyn FnMut(&[Value]) -> Option<(&'static str, Value)> + Send + 'a;

pub struct Codex {
    /// `codex exec`, for a test to change its directory or environment.
    pub command: Command,
    model: Server,
    mode: Mode,
}

impl Codex {
    /// Codex in `repo`, which it trusts, with the server registered in its own settings.
    pub fn with_server(repo: &Repo, mode: Mode) -> Self {
        let registration = format!(
            "[mcp_servers.whetstone]\ncommand = {:?}\nargs = [\"serve\"]\nrequired = true\n\
             env_vars = [\"WHETSTONE_STATE_DIR\"]\ndefault_tools_approval_mode = \"approve\"\n",
            binary()
        );
        Self::new(repo, mode, &registration)
    }

    /// Codex in `repo`, which it trusts, with `more` added to its settings.
    pub fn new(repo: &Repo, mode: Mode, more: &str) -> Self {
        let model = Server::http("127.0.0.1:0").unwrap();
        let home = repo.outer.join("codex");
        fs::create_dir_all(&home).unwrap();
        let settings = settings(&model.server_addr().to_string(), &repo.root, mode);
        fs::write(home.join("config.toml"), settings + more).unwrap();
        let mut command = repo.command(installed("npm/node_modules/.bin/codex"));
        command.args(["exec", "--json", "go"]).env("CODEX_HOME", home);
        Self { command, model, mode }
    }

    /// Runs one turn in a new thread, and gives the replies as the model saw them.
    pub fn run(self, script: &mut Script<'_>) -> Vec<Value> {
        let Self { mut command, model, mode } = self;
        let (events, seen) = std::thread::scope(|scope| {
            let playing = scope.spawn(|| play(&model, mode, script));
            let codex = scope.spawn(|| stdout(&mut command)).join();
            model.unblock();
            (codex.unwrap(), playing.join().unwrap())
        });
        // Codex exits 0 even when calls fail, so its own record has to agree.
        let items = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let recorded: Vec<_> = items
            .filter(|event| {
                event["type"] == "item.completed" && event["item"]["type"] == "mcp_tool_call"
            })
            .map(|event| event["item"]["result"]["structured_content"].clone())
            .collect();
        assert_eq!(recorded, seen, "{events}");
        seen
    }
}

fn play(model: &Server, mode: Mode, script: &mut Script<'_>) -> Vec<Value> {
    let mut seen = Vec::new();
    for mut request in model.incoming_requests() {
        if request.url() != "/v1/responses" {
            request.respond(Response::empty(404)).unwrap();
            continue;
        }
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap();
        let outputs =
            body["input"].as_array().unwrap().iter().filter_map(|item| item.get("output"));
        seen = outputs.map(reply_in).collect();
        let item = next_item(mode, seen.len(), script(&seen));
        let events = [
            json!({"type": "response.created", "response": {"id": "r1"}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": "r1"}}),
        ];
        let stream = events.map(|event| format!("data: {event}\n\n")).concat();
        let header = Header::from_bytes("Content-Type", "text/event-stream").unwrap();
        request.respond(Response::from_string(stream).with_header(header)).unwrap();
    }
    seen
}

fn next_item(mode: Mode, step: usize, call: Option<(&str, Value)>) -> Value {
    let id = format!("c{step}");
    match (call, mode) {
        (None, _) => json!({
            "type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}],
        }),
        (Some((tool, arguments)), Mode::Direct) => json!({
            "type": "function_call", "call_id": id, "namespace": "mcp__whetstone", "name": tool,
            "arguments": arguments.to_string(),
        }),
        (Some((tool, arguments)), Mode::Code) => json!({
            "type": "custom_tool_call", "call_id": id, "name": "exec",
            "input": format!("text((await tools.mcp__whetstone__{tool}({arguments})).structuredContent)"),
        }),
    }
}

/// The reply in a tool's output, which Codex gives as text or as parts, after a few lines of its own.
fn reply_in(output: &Value) -> Value {
    let text = match output.as_array() {
        Some(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        None => output.as_str().unwrap().to_owned(),
    };
    let json = text.find('{').and_then(|start| serde_json::from_str(&text[start..]).ok());
    json.unwrap_or(Value::String(text))
}

pub fn settings(address: &str, trusted: &Path, mode: Mode) -> String {
    let model = match mode {
        Mode::Direct => "model = \"mock-model\"",
        Mode::Code => "",
    };
    let features_off = [
        "apps",
        "plugins",
        "remote_plugin",
        "daemon_auto_start",
        "daemon_updates",
        "api_key_model_discovery",
        "unbounded_connection_retries",
        "shell_snapshot",
    ];
    let features = features_off.map(|name| format!("features.{name} = false\n")).concat();
    format!(
        r#"{model}
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
chatgpt_base_url = "http://{address}/"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
{features}
[model_providers.mock]
name = "mock"
base_url = "http://{address}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects."{}"]
trust_level = "trusted"
"#,
        trusted.display()
    )
}
