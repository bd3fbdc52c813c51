//! Caches that a host's sandbox can write.
//!
//! Those in the home directory are read-only there, and the gate's checks rely on them. So tools
//! that must write one get the shift's own, and an agent cannot leave anything for a check to find.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use whetstone_core::{Context, Result};
use whetstone_ecosystem::tools;

use super::turn::Surroundings;

/// Points the tools of `command` at the caches, and gives the folders that it must be able to write.
pub fn provide(command: &mut Command, around: &Surroundings<'_>) -> Result<Vec<PathBuf>> {
    let caches = around.scratch.join("caches");
    fs::create_dir_all(&caches).cannot("create", &caches)?;
    for variable in tools::movable_caches(around.network) {
        command.env(variable, caches.join(variable.to_lowercase()));
    }
    let mut writable = vec![caches.clone(), around.reports()];
    if around.network {
        writable.extend(unmovable_downloads());
    }
    Ok(writable)
}

/// These caches cannot be moved without their tool's settings, which may name the only registry
/// in reach.
fn unmovable_downloads() -> impl Iterator<Item = PathBuf> {
    let caches = tools::package_caches().filter(|cache| cache.holds_settings);
    let parts =
        caches.flat_map(|cache| cache.parts.iter().map(|part| Some(cache.folder()?.join(part))));
    parts.flatten().filter(|folder| folder.is_dir())
}
