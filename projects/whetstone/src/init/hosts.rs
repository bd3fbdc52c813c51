//! Registering the server with an agent's host, in that host's own file and keeping what is there.

pub mod program;

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstObject;
use jsonc_parser::json;
use serde::Serialize;
use toml_edit::{Array, Item, Table, value};
use whetstone_core::{Error, Result, text};
use whetstone_ecosystem::{shell, tools};

use super::edit::{change, parse_json, parse_toml};

/// Codex passes a server only a handful of variables unless it is told of more.
const FORWARDED: [&str; 18] = [
    "WHETSTONE_STATE_DIR",
    "WHETSTONE_NODE",
    "WHETSTONE_ACTOR",
    "WHETSTONE_DATABASE_URL",
    "WHETSTONE_LOG",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "PGHOST",
    "PGPORT",
    "PGDATABASE",
    "PGUSER",
    "PGPASSWORD",
    "PGPASSFILE",
    "PGSSLMODE",
    "PGSSLROOTCERT",
    "PGSSLCERT",
    "PGSSLKEY",
];

/// What a host is to be told.
pub struct Wanted {
    /// Whetstone's name, or its path.
    pub program: PathBuf,
    /// Run its tools without asking.
    pub approve: bool,
    /// Run `whetstone hook stop` when the agent wants to stop.
    pub hooks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Host {
    Codex,
    Claude,
    Cursor,
}

impl Host {
    pub const ALL: [Self; 3] = [Self::Codex, Self::Claude, Self::Cursor];

    /// Its word on the command line, which is also the name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Claude => "claude",
            Self::Cursor => "cursor",
        }
    }

    /// What people call it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Codex => "Codex",
            Self::Claude => "Claude Code",
            Self::Cursor => "Cursor",
        }
    }

    /// The file, from the top of the workspace, that lists its servers.
    pub fn file(self) -> &'static str {
        match self {
            Self::Codex => ".codex/config.toml",
            Self::Claude => ".mcp.json",
            Self::Cursor => ".cursor/mcp.json",
        }
    }

    /// Whether the repository or the machine shows signs of it.
    pub fn is_in_use(self, root: &Path) -> bool {
        let dir = format!(".{}", self.name());
        root.join(self.file()).exists()
            || root.join(&dir).exists()
            || std::env::home_dir().is_some_and(|home| home.join(&dir).exists())
            || which::which(self.name()).is_ok()
    }

    /// The files that must change for it to start the server, with their new text.
    pub fn registration(self, root: &Path, wanted: &Wanted) -> Result<Vec<(PathBuf, String)>> {
        let program = &wanted.program.to_string_lossy();
        let server = change(root.join(self.file()), &|path, text| match self {
            Self::Codex => codex(path, text, program, wanted.approve),
            Self::Claude => mcp_json(path, text, program, &["serve"]),
            // Cursor does not start a server in the project's directory.
            Self::Cursor => {
                mcp_json(path, text, program, &["serve", "--workspace", "${workspaceFolder}"])
            }
        })?;
        let settings = match self {
            Self::Codex if wanted.hooks => {
                change(root.join(".codex/hooks.json"), &|path, text| {
                    stop_hook(path, text, &wanted.program)
                })?
            }
            Self::Claude if wanted.approve || wanted.hooks => {
                change(root.join(".claude/settings.json"), &|path, text| {
                    claude_settings(path, text, wanted)
                })?
            }
            _ => None,
        };
        Ok(server.into_iter().chain(settings).collect())
    }

    /// What a person still has to do in the host itself.
    pub fn next_step(self) -> &'static str {
        match self {
            Self::Codex => {
                "Start Codex here and trust the project. Until you do, it ignores .codex/config.toml."
            }
            Self::Claude => "Start Claude Code here and approve the `whetstone` MCP server.",
            Self::Cursor => {
                "Enable the `whetstone` server in Cursor's MCP settings. You can also let its tools run automatically there."
            }
        }
    }
}

/// A registration that is there already is the user's own, and only ever gains the approval.
fn codex(path: &Path, typed: &str, program: &str, approve: bool) -> Result<String> {
    let mut document = parse_toml(path, typed)?;
    let not_a_table = || {
        Error::config_invalid(
            path,
            line_of(typed, "mcp_servers"),
            "cannot add Whetstone, because `mcp_servers` or an entry in it is not a table",
        )
    };
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(implicit));
    let servers = servers.as_table_like_mut().ok_or_else(not_a_table)?;
    if !servers.contains_key("whetstone") {
        let mut server = Table::new();
        server["command"] = value(program);
        server["args"] = value(Array::from_iter(["serve"]));
        server["env_vars"] =
            value(Array::from_iter(FORWARDED.into_iter().chain(tools::home_variables())));
        servers.insert("whetstone", Item::Table(server));
    }
    let server =
        servers.get_mut("whetstone").and_then(Item::as_table_like_mut).ok_or_else(not_a_table)?;
    let mode = "default_tools_approval_mode";
    if approve && server.get(mode).and_then(Item::as_str) != Some("approve") {
        server.insert(mode, value("approve"));
    }
    Ok(document.to_string())
}

fn mcp_json(path: &Path, typed: &str, program: &str, args: &[&str]) -> Result<String> {
    edit_json(path, typed, "mcpServers", |servers| {
        if servers.get("whetstone").is_none() {
            servers.append("whetstone", json!({"command": program, "args": (args.to_vec())}));
        }
        Some(())
    })
}

fn claude_settings(path: &Path, typed: &str, wanted: &Wanted) -> Result<String> {
    let mut text = typed.to_owned();
    if wanted.approve {
        text = claude_approval(path, &text)?;
    }
    if wanted.hooks {
        text = stop_hook(path, &text, &wanted.program)?;
    }
    Ok(text)
}

/// Codex and Claude Code list their hooks in the same form.
fn stop_hook(path: &Path, typed: &str, program: &Path) -> Result<String> {
    // A version without the command would exit with 2, which both hosts take for a block.
    let command = format!("{} hook stop || true", shell::quote(&program.to_string_lossy()));
    edit_json(path, typed, "hooks", |hooks| {
        let groups = hooks.array_value_or_create("Stop")?;
        let listed = groups.to_serde_value()?.to_string();
        if !(listed.contains("whetstone") && listed.contains(" hook stop")) {
            groups.append(json!({"hooks": [{"type": "command", "command": (command.as_str())}]}));
        }
        Some(())
    })
}

fn claude_approval(path: &Path, typed: &str) -> Result<String> {
    edit_json(path, typed, "permissions", |permissions| {
        let allowed = permissions.array_value_or_create("allow")?;
        let rule = "mcp__whetstone";
        if !allowed
            .elements()
            .iter()
            .any(|item| item.to_serde_value().is_some_and(|item| item == rule))
        {
            allowed.append(json!(rule));
        }
        Some(())
    })
}

/// Runs `edit` on the object under `key`. It gives `None` if that holds something unexpected.
fn edit_json(
    path: &Path,
    typed: &str,
    key: &str,
    edit: impl Fn(CstObject) -> Option<()>,
) -> Result<String> {
    let root = parse_json(path, typed)?;
    let edited = root
        .object_value_or_create()
        .and_then(|top| top.object_value_or_create(key))
        .and_then(edit);
    let cause = || {
        format!("cannot add Whetstone, because `{key}` or an entry in it has an unexpected type")
    };
    edited.ok_or_else(|| Error::config_invalid(path, line_of(typed, key), cause()))?;
    Ok(format!("{}\n", root.to_string().trim_end()))
}

fn line_of(typed: &str, word: &str) -> usize {
    text::line_at(typed, typed.find(word).unwrap_or(0))
}
