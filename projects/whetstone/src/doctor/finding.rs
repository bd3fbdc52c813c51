//! One line of the doctor's report.

use serde::Serialize;
use whetstone_core::Error;

/// The state of one thing that the doctor checks.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: Subject,
    pub status: Status,
    /// A stable name for the problem, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<&'static str>,
    pub message: String,
    /// The command that fixes the problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Subject {
    Git,
    #[serde(rename = "confinement")]
    Sandbox,
    State,
    Settings,
    Store,
    Team,
    Forge,
    Node,
    Plugins,
    Loop,
    Hosts,
    Gate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Whetstone works, but does less than it could.
    Warning,
    /// Some commands and tools will fail.
    Error,
}

impl Subject {
    pub fn ok(self, message: impl Into<String>) -> Finding {
        Finding { check: self, status: Status::Ok, code: None, message: message.into(), fix: None }
    }

    pub fn warning(self, code: &'static str, message: impl Into<String>) -> Finding {
        Finding { status: Status::Warning, code: Some(code), ..self.ok(message) }
    }

    pub fn error(self, Error { code, message, .. }: Error) -> Finding {
        Finding { status: Status::Error, ..self.warning(code.as_str(), message) }
    }
}

impl Finding {
    pub fn fixed_by(self, command: impl Into<String>) -> Self {
        Self { fix: Some(command.into()), ..self }
    }
}
