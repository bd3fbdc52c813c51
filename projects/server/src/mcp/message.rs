//! Parsing a JSON-RPC message.
//!
//! rmcp drops a message that it cannot parse, which leaves the host waiting for ever. Here such a
//! request gets an error under its id.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde::de::DeserializeOwned;

use crate::tools::limits::ValueBudget;

/// The `id` and `method` of a message lie within this many bytes of its start or its end.
pub const EDGE_BYTES: usize = 1024;

/// A message that was not accepted, with the answer to send if it needs one.
pub struct Refusal(pub Option<Box<ServerJsonRpcMessage>>);

/// Parses a message of at most `max_bytes`. serde_json limits its depth to 127.
pub fn parse<Message: DeserializeOwned>(json: &[u8], max_bytes: usize) -> Result<Message, Refusal> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let invalid = |cause| refuse(json, ErrorData::invalid_request(cause, None));
    if json.len() > max_bytes {
        return Err(invalid(format!("the request is over the limit of {} MiB.", max_bytes >> 20)));
    }
    ValueBudget::default().spend(json).map_err(|error| invalid(error.message))?;
    serde_json::from_slice(&replace_lone_surrogates(json)).map_err(|cause| {
        let message = format!("the request cannot be read: {cause}");
        if cause.is_data() {
            invalid(message)
        } else if member(json, "id").is_some() {
            refuse(json, ErrorData::parse_error(message, None))
        } else {
            // Answering noise could start an endless exchange with a peer that echoes it.
            Refusal(None)
        }
    })
}

fn refuse(json: &[u8], error: ErrorData) -> Refusal {
    let id: Option<RequestId> = member(json, "id").and_then(|id| serde_json::from_slice(id).ok());
    let is_notification = id.is_none() && member(json, "method").is_some();
    Refusal((!is_notification).then(|| Box::new(ServerJsonRpcMessage::error(error, id))))
}

/// The text of a top-level string or number, found without parsing the message.
///
/// Only `params` nests, so every other member comes either before the first bracket within the
/// message or after the last one.
fn member<'a>(json: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let scalar = r#"(?:"(?:[^"\\]|\\.)*"|[\w.+-]+)"#;
    let (wanted, other) =
        (format!(r#""{name}"\s*:\s*({scalar})"#), format!(r#""\w+"\s*:\s*{scalar}"#));
    let find = |pattern: String, edge: &'a [u8]| {
        Some(Regex::new(&format!("(?-u){pattern}")).ok()?.captures(edge)?.get(1)?.as_bytes())
    };
    let start = &json[..json.len().min(EDGE_BYTES)];
    let end = &json[json.len().saturating_sub(EDGE_BYTES)..];
    find(format!(r"^\s*\{{\s*(?:{other}\s*,\s*)*{wanted}"), start)
        .or_else(|| find(format!(r",\s*{wanted}\s*(?:,\s*{other}\s*)*\}}\s*$"), end))
}

/// JavaScript can cut a string in the middle of a character, and then writes the half that is left
/// as an escape. Such a half becomes U+FFFD, as it does when JavaScript itself writes UTF-8.
fn replace_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    // An escaped backslash, a whole pair, or else a lone half.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(?<lone>\\ud[89a-f]\w\w)").unwrap()
    });
    ESCAPE.replace_all(json, |escape: &Captures| match escape.name("lone") {
        Some(_) => br"\ufffd".to_vec(),
        None => escape[0].to_vec(),
    })
}

#[cfg(test)]
mod tests;
