//! Deciding who is calling.

use std::sync::LazyLock;

use whetstone_core::{Actor, ActorKind};

static PROCESS: LazyLock<String> =
    LazyLock::new(|| format!("process-{}", &uuid::Uuid::new_v4().simple().to_string()[..12]));

/// The actor of an MCP call on stdio, which may carry the host's `thread` id.
pub fn of_call(thread: Option<&str>) -> Actor {
    from_env("WHETSTONE_ACTOR", ActorKind::Name)
        .or_else(|| Some(Actor { name: thread?.to_owned(), kind: ActorKind::Thread }))
        .unwrap_or_else(|| Actor { name: PROCESS.clone(), kind: ActorKind::Process })
}

/// The actor of a command.
pub fn of_command() -> Actor {
    from_env("WHETSTONE_ACTOR", ActorKind::Name)
        .or_else(|| from_env("CODEX_THREAD_ID", ActorKind::Thread))
        .or_else(|| from_env("USER", ActorKind::Person))
        .or_else(|| from_env("LOGNAME", ActorKind::Person))
        .unwrap_or_else(|| Actor { name: "person".to_owned(), kind: ActorKind::Person })
}

fn from_env(variable: &str, kind: ActorKind) -> Option<Actor> {
    let name = std::env::var(variable).ok().filter(|name| !name.is_empty())?;
    Some(Actor { name, kind })
}
