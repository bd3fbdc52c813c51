//! What every other crate stands on: errors, text and files, and the workspace with its settings
//! and its state directory.

pub mod files;
pub mod page;
pub mod settings;
pub mod temp;
pub mod text;

mod caller;
mod code;
mod digest;
mod error;
mod fault;
mod state;
mod workspace;

pub use caller::{Actor, ActorKind, Caller, Cancel};
pub use code::Code;
pub use digest::{Digest, canonical_json, is_lower_hex};
pub use error::{Context, Error, Result};
pub use fault::{Blame, Fault};
pub use state::State;
pub use workspace::{GitDirs, Workspace};
