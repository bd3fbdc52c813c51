//! Deciding who is calling.

use std::io::{self, IsTerminal};
use std::sync::LazyLock;

use whetstone_core::{Actor, ActorKind};

/// What agents' hosts set in their shells. The first two name the conversation, with the same id as its MCP calls.
const HOST_VARIABLES: [&str; 4] =
    ["CODEX_THREAD_ID", "CLAUDE_CODE_SESSION_ID", "AI_AGENT", "CLAUDECODE"];

static PROCESS: LazyLock<String> =
    LazyLock::new(|| format!("process-{}", &uuid::Uuid::new_v4().simple().to_string()[..12]));

/// The actor of an MCP call on stdio, which may carry the host's `thread` id.
pub fn of_call(thread: Option<&str>) -> Actor {
    from_env("WHETSTONE_ACTOR", ActorKind::Name)
        .or_else(|| Some(Actor { name: thread?.to_owned(), kind: ActorKind::Thread }))
        .or_else(|| from_env("CLAUDE_CODE_SESSION_ID", ActorKind::Thread))
        .unwrap_or_else(|| Actor { name: PROCESS.clone(), kind: ActorKind::Process })
}

/// The actor of a command. Under an agent's host, that is never a person, whatever its name.
pub fn of_command() -> Actor {
    let named = from_env("WHETSTONE_ACTOR", ActorKind::Name);
    if let Some(agent) = HOST_VARIABLES.iter().find_map(|name| from_env(name, ActorKind::Thread)) {
        return Actor { name: named.map_or(agent.name, |named| named.name), ..agent };
    }
    let has_terminal =
        io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal();
    let kind = if has_terminal { ActorKind::Person } else { ActorKind::Script };
    named
        .or_else(|| from_env("USER", kind))
        .or_else(|| from_env("LOGNAME", kind))
        .unwrap_or_else(|| Actor { name: "person".to_owned(), kind })
}

fn from_env(variable: &str, kind: ActorKind) -> Option<Actor> {
    let name = std::env::var(variable).ok().filter(|name| !name.is_empty())?;
    Some(Actor { name, kind })
}
