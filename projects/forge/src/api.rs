//! What Whetstone asks of a forge.
//!
//! Gitea's API follows GitHub's, so `rest` has the routes that are the same on both. [`Forge`] has
//! those that differ, and `github` and `gitea` each implement it.

pub mod forge;
pub mod model;
pub mod rest;

mod gitea;
mod github;

use whetstone_core::settings::ForgeKind;

pub use forge::Forge;
use rest::Rest;

pub fn client(kind: ForgeKind, rest: Rest) -> Box<dyn Forge> {
    match kind {
        ForgeKind::GitHub => Box::new(github::GitHub(rest)),
        ForgeKind::Gitea => Box::new(gitea::Gitea(rest)),
    }
}
