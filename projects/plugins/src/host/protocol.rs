//! What the supervisor and the host say to each other, one JSON object a line.
//! The other side, which explains each message, is `projects/plugins/host/src/protocol.ts`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use whetstone_core::{Code, Error, Result};

use crate::names::{Scope, State};

/// The codes that the host fails with. Anything else is a plugin's own failure.
const CODES: [Code; 9] = [
    Code::ActivationFailed,
    Code::Cancelled,
    Code::ConfigInvalid,
    Code::InvalidArguments,
    Code::NotFound,
    Code::StaleCatalog,
    Code::SyntaxError,
    Code::Timeout,
    Code::TooLarge,
];

#[derive(Clone, Copy, Serialize, strum::AsRefStr)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Request<'a> {
    /// Gives whether the plugin is running, if `source` has no syntax error.
    Check {
        plugin: &'a str,
        source: &'a str,
    },
    /// Gives a [`Status`], or without `plugin` a [`Catalog`].
    Status {
        #[serde(skip_serializing_if = "Option::is_none")]
        plugin: Option<&'a str>,
        reload: bool,
    },
    Sync,
    /// Gives the tool's result.
    Invoke {
        plugin: &'a str,
        tool: &'a str,
        arguments: &'a Map<String, Value>,
        timeout_ms: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        catalog: Option<&'a str>,
    },
}

#[derive(Serialize)]
pub struct Numbered<'a> {
    pub id: u64,
    #[serde(flatten)]
    pub request: Request<'a>,
}

/// A message that has no answer.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Notice<'a> {
    List { list: ListText<'a> },
    Quarantine { plugins: Vec<Quarantined> },
    Cancel { id: u64 },
}

#[derive(Serialize)]
pub struct ListText<'a> {
    pub scope: Scope,
    pub path: &'a Path,
    pub text: &'a str,
    pub ids: Vec<&'a str>,
}

#[derive(Clone, Default, Serialize)]
pub struct Quarantined {
    pub plugin: String,
    pub error: String,
    pub entry: String,
    pub files: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Ready { pid: u32 },
    Begun { id: u64 },
    Reply { id: u64, json: String },
    Failure { id: u64, error: Failure },
    Loading { plugin: Option<String> },
    Importing { plugin: String, entry: Option<String>, files: BTreeMap<String, String> },
    Log { plugin: String, lines: Vec<String> },
    Retiring { fault: Option<Fault> },
}

#[derive(Deserialize)]
pub struct Fault {
    pub plugin: String,
    pub error: String,
}

#[derive(Deserialize)]
pub struct Failure {
    code: String,
    message: String,
    line: Option<usize>,
    column: Option<usize>,
}

impl From<Failure> for Error {
    fn from(Failure { code, message, line, column }: Failure) -> Self {
        let code =
            CODES.into_iter().find(|known| known.as_str() == code).unwrap_or(Code::ToolFailed);
        Self { code, message, line, column }
    }
}

#[derive(Deserialize)]
pub struct Catalog {
    pub plugins: Vec<Status>,
    pub catalog: String,
}

#[derive(Deserialize)]
pub struct Status {
    pub plugin: String,
    pub state: State,
    pub error: Option<String>,
    pub tools: Vec<Definition>,
    #[serde(default)]
    pub files: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    pub name: String,
    pub description: String,
    pub input_schema: Map<String, Value>,
    pub examples: Vec<Map<String, Value>>,
}

pub fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|cause| Error::internal(format!("the host's answer: {cause}")))
}
