//! Setting up a repository. Running it again changes nothing.

pub mod edit;
mod exemptions;
mod files;
pub mod hosts;
mod proposal;

use std::path::PathBuf;

use whetstone_core::{Result, Workspace};

pub use files::Files;
pub use hosts::{Host, Wanted};
pub use proposal::propose;

/// Writes the settings, the starter plugins and the registration with each of `hosts`, and gives
/// the files that changed.
pub fn set_up(workspace: &Workspace, hosts: &[Host], wanted: &Wanted) -> Result<Vec<PathBuf>> {
    // Every file is read before any is written, so that a mistake in one changes nothing.
    workspace.settings()?;
    let (root, mut planned) = (workspace.root(), Vec::new());
    let project = Files::in_dir(root)?;
    if !workspace.settings_path().exists() {
        planned.push((workspace.settings_path(), propose(&project)?));
        planned.extend(exemptions::settings(root, &project)?);
    }
    for host in hosts {
        for (path, mut text) in host.registration(root, wanted)? {
            if !path.exists() {
                text = exemptions::indented_alike(&project, &text)?;
            }
            planned.push((path, text));
        }
    }
    let mut changed =
        whetstone_plugins::install_starters(workspace, exemptions::preamble(&project))?;
    for (path, text) in planned {
        whetstone_core::files::write(&path, text)?;
        changed.push(path);
    }
    changed.sort();
    Ok(changed)
}
