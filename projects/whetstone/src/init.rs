//! Setting up a repository. Running it again changes nothing.

mod checks;
pub mod hosts;

use std::path::PathBuf;

use whetstone_core::{Result, Workspace, files};

pub use hosts::Host;

const SETTINGS: &str = include_str!("init/config.toml");

/// Writes the settings, the starter plugins and the registration with each of `hosts`, and gives
/// the files that changed. With `approve`, the hosts run Whetstone's tools without asking.
pub fn set_up(workspace: &Workspace, hosts: &[Host], approve: bool) -> Result<Vec<PathBuf>> {
    // Every file is read before any is written, so that a mistake in one changes nothing.
    workspace.settings()?;
    let mut planned = Vec::new();
    if !workspace.settings_path().exists() {
        let gate = checks::propose(workspace.root())?;
        planned.push((workspace.settings_path(), SETTINGS.replace("# {gate}\n", &gate)));
    }
    for host in hosts {
        planned.extend(host.registration(workspace.root(), approve)?);
    }
    let mut changed = whetstone_plugins::install_starters(workspace)?;
    for (path, text) in planned {
        files::write(&path, text)?;
        changed.push(path);
    }
    changed.sort();
    Ok(changed)
}
