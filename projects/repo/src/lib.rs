//! Git: commits, snapshots of working trees, merges, refs and clean checkouts.
//!
//! Everything goes through the `git` program, by way of [`Git`].

mod branches;
mod changes;
mod filters;
mod git;
mod ids;
mod ignored;
mod lfs;
mod limits;
mod links;
mod local_config;
mod locks;
mod merge;
mod mirror;
mod objects;
mod output;
mod part;
mod patches;
mod repository;
mod snapshot;
mod submodule_commits;
mod submodules;

pub use branches::{Status, branch_at, branch_in};
pub use changes::{Change, Diff};
pub use git::Git;
pub use ids::{Commit, Tree};
pub use limits::{Growth, check_growth};
pub use merge::Merged;
pub use mirror::Mirror;
pub use objects::{FileChange, Object, index_info};
pub use part::{Listing, Part};
pub use patches::{ChangedFile, Content};
pub use repository::{Entry, Repository, Worktree, subject};
pub use snapshot::{Snapshot, snapshot};
pub use submodule_commits::{MovedSubmodule, SubmoduleCommit};
pub use submodules::Remote;
