//! An MCP client on stdio that holds every reply to the conventions and to its output schema.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use jsonschema::Validator;
use serde_json::{Value, json};

use super::{PATIENCE, binary, stdout, wait_for};

/// What `whetstone contract` prints.
pub static CONTRACT: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(&stdout(Command::new(binary()).arg("contract"))).unwrap()
});

pub static OUTPUT_SCHEMAS: LazyLock<HashMap<&str, Validator>> = LazyLock::new(|| {
    let tools = CONTRACT["tools"].as_array().unwrap().iter();
    let validator = |tool: &Value| jsonschema::validator_for(&tool["outputSchema"]).unwrap();
    tools.map(|tool| (tool["name"].as_str().unwrap(), validator(tool))).collect()
});

pub struct Client {
    /// Sent as `_meta.threadId`.
    pub thread: Option<String>,
    /// The notifications that have arrived so far.
    pub notifications: Vec<Value>,
    server: Child,
    incoming: Receiver<Value>,
    early: HashMap<u64, Value>,
    last_id: u64,
}

/// A call that has been sent.
pub struct Pending {
    id: u64,
    tool: String,
}

impl Client {
    pub fn start(command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (sender, incoming) = mpsc::channel();
        std::thread::spawn(move || {
            // Only a killed server's last line may fail to be JSON.
            lines
                .map_while(|line| serde_json::from_str(&line).ok())
                .try_for_each(|message| sender.send(message))
        });
        let (notifications, early) = Default::default();
        let mut client = Self { thread: None, notifications, server, incoming, early, last_id: 0 };
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        });
        client.request("initialize", hello);
        client.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send_request(method, params);
        self.response(id).expect("the server has gone")
    }

    /// Calls a tool and gives its reply, ok or not.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let pending = self.send(tool, arguments);
        self.receive(pending).expect("the server has gone")
    }

    /// Calls a tool that must answer `ok`.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let reply = self.call(tool, arguments);
        assert_eq!(reply["ok"], true, "{tool}: {reply}");
        reply
    }

    /// Starts a call without waiting for it.
    pub fn send(&mut self, tool: &str, arguments: Value) -> Pending {
        let mut meta = json!({"progressToken": self.last_id + 1});
        if let Some(thread) = &self.thread {
            meta["threadId"] = json!(thread);
        }
        let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
        Pending { id: self.send_request("tools/call", params), tool: tool.to_owned() }
    }

    /// The reply to a call, or `None` if the server went without giving one.
    #[track_caller]
    pub fn receive(&mut self, pending: Pending) -> Option<Value> {
        self.receive_result(pending).map(|mut result| result["structuredContent"].take())
    }

    /// As [`Self::receive`], but the whole MCP result, which has `isError`.
    #[track_caller]
    pub fn receive_result(&mut self, pending: Pending) -> Option<Value> {
        let result = self.response(pending.id)?;
        let reply = &result["structuredContent"];
        assert_eq!(result["content"], json!([{"type": "text", "text": reply.to_string()}]));
        let failed = reply["ok"] == false && reply.get("error").is_some();
        assert_eq!(result["isError"] == true, failed, "{result}");
        if let Some(schema) = OUTPUT_SCHEMAS.get(pending.tool.as_str()) {
            assert!(schema.is_valid(reply), "{} breaks its schema: {reply}", pending.tool);
        }
        Some(result)
    }

    pub fn cancel(&mut self, pending: Pending) {
        let params = json!({"requestId": pending.id});
        self.write(
            &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        );
    }

    pub fn close_input(&mut self) {
        self.server.stdin.take();
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_for("the server to exit", || self.server.try_wait().unwrap())
    }

    /// Ends the server with SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }

    fn send_request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    fn write(&mut self, message: &Value) {
        // If the server has gone, waiting for the response shows it.
        let _ = self
            .server
            .stdin
            .as_mut()
            .map(|stdin| stdin.write_all(format!("{message}\n").as_bytes()));
    }

    #[track_caller]
    fn response(&mut self, id: u64) -> Option<Value> {
        while !self.early.contains_key(&id) {
            let message = match self.incoming.recv_timeout(PATIENCE) {
                Ok(message) => message,
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => panic!("request {id} was never answered"),
            };
            match message["id"].as_u64() {
                Some(id) => drop(self.early.insert(id, message)),
                None => self.notifications.push(message),
            }
        }
        let mut message = self.early.remove(&id)?;
        assert!(message.get("error").is_none(), "{message}");
        Some(message["result"].take())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.kill();
    }
}
