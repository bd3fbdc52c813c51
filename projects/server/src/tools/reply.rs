//! The reply of every tool.

use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde::Serialize;
use serde_json::{Value, json};
use whetstone_core::{Error, Result, text};

/// A message may quote a bad value of any size. Escaped as JSON, this much still fits a reply.
const MESSAGE_BYTES: usize = 3_900;

/// One JSON object that has `ok`.
#[derive(Debug, Serialize)]
pub struct Reply(pub(super) JsonObject);

impl Reply {
    /// A success has `ok: true` unless it gives `ok` itself.
    pub fn of(result: Result<Value>) -> Self {
        let mut body = JsonObject::from_iter([("ok".to_owned(), result.is_ok().into())]);
        match result {
            Ok(Value::Object(fields)) => body.extend(fields),
            Ok(other) => {
                return Self::of(Err(Error::internal(format!("{other} is not a JSON object"))));
            }
            Err(error) => {
                let error = Error { message: text::clip(&error.message, MESSAGE_BYTES), ..error };
                body.insert("error".to_owned(), json!(error));
            }
        }
        Self(body)
    }

    /// Adds something that the user should hear of, whatever the call was about.
    pub fn with_notice(mut self, notice: Option<String>) -> Self {
        self.0.extend(notice.map(|notice| ("notice".to_owned(), notice.into())));
        self
    }

    /// Its `ok`.
    pub fn is_ok(&self) -> bool {
        self.0["ok"] == true
    }

    /// MCP's `isError`. The loop has replies that are not `ok` but are not errors.
    pub fn is_error(&self) -> bool {
        !self.is_ok() && self.0.contains_key("error")
    }
}

impl From<Reply> for CallToolResult {
    fn from(reply: Reply) -> Self {
        let is_error = reply.is_error().then_some(true);
        let body = Value::Object(reply.0);
        let mut result = Self::success(vec![ContentBlock::text(body.to_string())]);
        result.structured_content = Some(body);
        result.is_error = is_error;
        result
    }
}
