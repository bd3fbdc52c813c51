//! What every feature of Whetstone stands on: the repository, its settings and state, and the one
//! way to shape an error, write a file, call git and run a confined child.

pub mod files;
pub mod git;
pub mod page;
pub mod process;
pub mod sandbox;
pub mod settings;
pub mod text;

mod caller;
mod digest;
mod error;
mod frozen;
mod os;
mod root;
mod state;

pub use caller::{Actor, ActorKind, Caller, Cancel};
pub use digest::{Digest, canonical_json};
pub use error::{Context, Error, Result};
pub use frozen::Frozen;
pub use root::Workspace;
pub use state::State;
