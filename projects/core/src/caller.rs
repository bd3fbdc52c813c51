//! Who asks for an operation, and how long they will wait for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Asks work to stop. Blocking code polls `is_cancelled`; async code awaits `cancelled`.
pub type Cancel = tokio_util::sync::CancellationToken;

/// Who is calling. Only a token is authentication; the other kinds are labels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Actor {
    /// What tells this actor from others.
    pub name: String,
    /// Where the name came from.
    pub kind: ActorKind,
}

/// Where an actor's name came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActorKind {
    /// The name of a bearer token.
    Token,
    /// `WHETSTONE_ACTOR`.
    Name,
    /// The host's id for the conversation.
    Thread,
    /// A random id for one server process.
    Process,
    /// The user who is logged in.
    Person,
    /// The same, with no terminal.
    Script,
}

impl Actor {
    /// Whether it is the user themselves, as far as anything shows.
    pub fn is_person(&self) -> bool {
        matches!(self.kind, ActorKind::Person | ActorKind::Script)
    }

    /// Whether it is known to be an agent. A name that someone has given themselves may be either.
    pub fn is_agent(&self) -> bool {
        !self.is_person() && self.kind != ActorKind::Name
    }
}

/// The caller's side of one operation.
#[derive(Clone)]
pub struct Caller {
    /// Who is calling.
    pub actor: Actor,
    /// Set when the caller gives up.
    pub cancel: Cancel,
    /// Whether the caller waits for jobs to end whatever `wait_s` says, as the command line does.
    pub patient: bool,
    /// Takes short notes on long work, for a progress bar or a progress notification.
    pub progress: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Caller {
    /// A patient caller who wants no progress notes.
    pub fn new(actor: Actor) -> Self {
        Self { actor, cancel: Cancel::new(), patient: true, progress: Arc::new(|_| {}) }
    }

    /// When to stop waiting for a job and answer that it is running. `None` is never.
    pub fn deadline(&self, wait_s: u64) -> Option<Instant> {
        if self.patient { None } else { Instant::now().checked_add(Duration::from_secs(wait_s)) }
    }

    /// Tells the caller what is being done now.
    pub fn report(&self, note: &str) {
        (self.progress)(note);
    }
}
