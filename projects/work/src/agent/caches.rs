//! Caches that a host's sandbox can write.
//!
//! Those in the home directory are read-only there, and the gate's checks rely on them. So tools
//! that must write one get the shift's own, and an agent cannot leave anything for a check to find.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use whetstone_core::{Context, Result};

use super::Surroundings;

/// The variables that move a cache without which its tool still finds what `gate.setup` installed.
const MOVED: [&str; 5] =
    ["GOCACHE", "npm_config_cache", "UV_CACHE_DIR", "PIP_CACHE_DIR", "CCACHE_DIR"];

/// Points the tools of `command` at the caches, and gives the folders that it must be able to write.
pub fn provide(command: &mut Command, around: &Surroundings<'_>) -> Result<Vec<PathBuf>> {
    let caches = around.scratch.join("caches");
    fs::create_dir_all(&caches).cannot("create", &caches)?;
    for variable in MOVED {
        command.env(variable, caches.join(variable.to_lowercase()));
    }
    let mut writable = vec![caches.clone()];
    if around.network {
        command.env("GOMODCACHE", caches.join("gomodcache"));
        writable.extend(cargo_downloads());
    }
    Ok(writable)
}

/// Cargo cannot move these without its settings, which may name the only registry in reach.
fn cargo_downloads() -> impl Iterator<Item = PathBuf> {
    let usual = || Some(env::home_dir()?.join(".cargo"));
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(usual);
    let folders = home.into_iter().flat_map(|home| [home.join("registry"), home.join("git")]);
    folders.filter(|folder| folder.is_dir())
}
