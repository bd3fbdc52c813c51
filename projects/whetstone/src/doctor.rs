//! Finding what is amiss in a repository or on its machine, and the command that mends each thing.

mod hosts;
mod machine;
mod repository;

use serde::Serialize;
use whetstone_core::Error;
use whetstone_core::settings::Toolset;
use whetstone_server::app::App;

/// How one thing stands.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// What was looked at.
    pub check: &'static str,
    pub status: Status,
    /// A stable name for what is amiss.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<&'static str>,
    pub message: String,
    /// The command that mends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Whetstone works, but does less than it could.
    Warning,
    /// Some tools fail.
    Error,
}

/// Looks at everything. It loads the plugins, and changes neither the repository nor its state.
pub async fn examine(app: &App) -> Vec<Finding> {
    let workspace = &app.workspace;
    let toolsets = workspace.settings().unwrap_or_default().server.toolsets;
    let mut found = vec![machine::git(workspace), machine::confinement(workspace)];
    found.push(repository::state(workspace));
    found.extend(machine::state_file_system(workspace));
    found.extend(repository::settings(app));
    found.push(repository::store(workspace));
    found.extend(repository::team(workspace).await);
    if toolsets.contains(&Toolset::Plugins) {
        found.push(machine::node());
        // Plugins cannot be loaded without Node or the settings, and once is enough to say so.
        let is_needed =
            |it: &&Finding| matches!(it.code, Some("config_invalid")) || it.check == "node";
        if found.iter().filter(is_needed).all(|it| it.status != Status::Error) {
            found.extend(repository::plugins(app).await);
        }
    }
    if toolsets.contains(&Toolset::Evolve) {
        found.extend(repository::evolution(app));
    }
    found.extend(hosts::examine(workspace));
    found
}

impl Finding {
    fn ok(check: &'static str, message: impl Into<String>) -> Self {
        Self { check, status: Status::Ok, code: None, message: message.into(), fix: None }
    }

    fn warning(check: &'static str, code: &'static str, message: impl Into<String>) -> Self {
        Self { status: Status::Warning, code: Some(code), ..Self::ok(check, message) }
    }

    fn error(check: &'static str, Error { code, message, .. }: Error) -> Self {
        Self { status: Status::Error, ..Self::warning(check, code.as_str(), message) }
    }

    /// No candidate can be accepted unless it mends `check`.
    pub fn gate_fails(check: &str, explanation: &str) -> Self {
        let message = format!("HEAD cannot pass {check}: {explanation}");
        Self { status: Status::Error, ..Self::warning("gate", "gate_fails", message) }
    }

    fn fixed_by(self, command: impl Into<String>) -> Self {
        Self { fix: Some(command.into()), ..self }
    }
}

/// `path` as one word of a shell command.
pub fn quoted(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    let is_plain = path.chars().all(|letter| letter.is_alphanumeric() || "/._-".contains(letter));
    if is_plain { path.into_owned() } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
