//! Whether each agent's host will really start the server.

#[cfg(test)]
mod tests;

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toml_edit::{DocumentMut, Item};
use whetstone_core::{Error, Result, files};
use whetstone_ecosystem::shell::quote;

use super::finding::{Finding, Subject};
use super::machine;
use crate::init::edit::parse_json;
use crate::init::hosts::{Host, Wanted, program};

/// What a host's files say of the server.
struct Registration {
    command: Option<String>,
    /// The file that switches it off, if one does.
    disabled_in: Option<PathBuf>,
}

/// The user's own settings, which apply to every project.
struct UserSettings {
    codex: Option<PathBuf>,
    claude: Option<PathBuf>,
}

impl UserSettings {
    fn find(home: Option<&Path>, codex_home: Option<PathBuf>) -> Self {
        let codex_home = codex_home.or(home.map(|home| home.join(".codex")));
        Self {
            codex: codex_home.map(|folder| folder.join("config.toml")),
            claude: home.map(|home| home.join(".claude/settings.json")),
        }
    }
}

pub fn examine(root: &Path) -> Vec<Finding> {
    let user = UserSettings::find(
        env::home_dir().as_deref(),
        env::var_os("CODEX_HOME").map(PathBuf::from),
    );
    let examine = |host: Host| {
        examine_one(root, &user, host).unwrap_or_else(|error| {
            Subject::Hosts.error(error).fixed_by(format!("$EDITOR {}", host.file()))
        })
    };
    let mut found: Vec<_> =
        Host::ALL.into_iter().filter(|it| it.is_in_use(root)).map(examine).collect();
    found.extend(machine::sandbox_of_claude());
    if !found.is_empty() {
        return found;
    }
    let message = "Found no coding agent: looked for Codex, Claude Code and Cursor.";
    vec![Subject::Hosts.warning("no_host", message).fixed_by("whetstone init --host codex")]
}

fn examine_one(root: &Path, user: &UserSettings, host: Host) -> Result<Finding> {
    let (name, file) = (host.title(), host.file());
    let warning = |code, message, fix| Ok(Subject::Hosts.warning(code, message).fixed_by(fix));
    let only_the_server = Wanted { program: program::NAME.into(), approve: false, hooks: false };
    if !host.registration(root, &only_the_server)?.is_empty() {
        let message = format!("{name} is in use, but {file} does not tell it to start Whetstone.");
        return warning(
            "not_registered",
            message,
            format!("whetstone init --host {}", host.name()),
        );
    }
    let path = root.join(file);
    let Registration { command, disabled_in } = match host {
        Host::Codex => read_codex(path, user),
        Host::Claude => read_claude(root, &path, user)?,
        Host::Cursor => read_cursor(&path)?,
    };
    if let Some(settings) = disabled_in {
        let settings = settings.strip_prefix(root).unwrap_or(&settings);
        let message = format!("Whetstone is disabled for {name} in {}.", settings.display());
        return warning(
            "host_disabled",
            message,
            format!("$EDITOR {}", quote(&settings.to_string_lossy())),
        );
    }
    match command.as_deref() {
        Some(program::NAME) if !program::is_on_hosts_path() => {
            let message = format!("{file} starts `whetstone`, which is not on PATH.");
            let running = env::current_exe().unwrap_or_default();
            let dir = quote(&running.parent().unwrap_or(&running).to_string_lossy());
            warning("not_on_path", message, format!("export PATH={dir}:\"$PATH\""))
        }
        // The host expands a variable in it, perhaps to something else than this shell would.
        Some(command)
            if !command.contains("${")
                && which::which_in(command, env::var_os("PATH"), root).is_err() =>
        {
            let message = format!("{file} starts `{command}`, but there is no such program.");
            warning("program_missing", message, format!("$EDITOR {file}"))
        }
        _ => Ok(Subject::Hosts.ok(format!("{name} is set up to start Whetstone, in {file}."))),
    }
}

/// Codex takes each key from the project's settings, or else from the user's.
fn read_codex(project: PathBuf, user: &UserSettings) -> Registration {
    let layers = [Some(project), user.codex.clone()];
    let setting = |key: &str| -> Option<(&PathBuf, Item)> {
        layers.iter().flatten().find_map(|path| {
            let document: DocumentMut = files::read_text(path).ok()??.parse().ok()?;
            Some((path, document.get("mcp_servers")?.get("whetstone")?.get(key)?.clone()))
        })
    };
    let disabled = setting("enabled").filter(|(_, enabled)| enabled.as_bool() == Some(false));
    Registration {
        command: setting("command").and_then(|(_, command)| Some(command.as_str()?.to_owned())),
        disabled_in: disabled.map(|(path, _)| path.clone()),
    }
}

fn read_claude(root: &Path, path: &Path, user: &UserSettings) -> Result<Registration> {
    let text = files::read_text(path)?.unwrap_or_default();
    let servers: Value = serde_json::from_str(&text).map_err(|error| {
        let cause = "this is not plain JSON, so Claude Code ignores the whole file. Remove any \
                     comments and trailing commas";
        Error::config_invalid(path, error.line(), cause)
    })?;
    let disables = |path: &PathBuf| {
        let text = files::read_text(path).ok().flatten().unwrap_or_default();
        let settings: Value = serde_json::from_str(&text).unwrap_or_default();
        settings["disabledMcpjsonServers"]
            .as_array()
            .is_some_and(|off| off.contains(&"whetstone".into()))
    };
    let project = [".claude/settings.local.json", ".claude/settings.json"].map(|it| root.join(it));
    let disabled_in = project.into_iter().chain(user.claude.clone()).find(disables);
    Ok(Registration { command: command_in(&servers), disabled_in })
}

fn read_cursor(path: &Path) -> Result<Registration> {
    let text = files::read_text(path)?.unwrap_or_default();
    let servers = parse_json(path, &text)?.to_serde_value().unwrap_or_default();
    Ok(Registration { command: command_in(&servers), disabled_in: None })
}

fn command_in(servers: &Value) -> Option<String> {
    servers["mcpServers"]["whetstone"]["command"].as_str().map(str::to_owned)
}
