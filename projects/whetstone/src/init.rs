//! Setting up a repository. Running it again changes nothing.

pub mod edit;
mod files;
pub mod hosts;

use std::path::PathBuf;

use whetstone_core::{Result, Workspace};
use whetstone_ecosystem::Files;
use whetstone_ecosystem::proposal::{self, Proposal};
use whetstone_ecosystem::style::{self, Exemption};
use whetstone_repo::{Commit, Repository};

use hosts::{Host, Wanted};

/// The settings that `init` would have written at `commit`.
pub fn propose_at(repository: &Repository, commit: &Commit) -> Result<String> {
    Ok(propose(&files::in_commit(repository, commit)?)?.unread_settings)
}

fn propose(files: &Files) -> Result<Proposal> {
    proposal::propose(files, &|program| which::which(program).is_ok())
}

/// Writes the settings, the starter plugins and the registration with each of `hosts`, and gives
/// the files that changed, and the settings that it proposed if there were none.
pub fn set_up(
    workspace: &Workspace,
    hosts: &[Host],
    wanted: &Wanted,
) -> Result<(Vec<PathBuf>, Option<Proposal>)> {
    // Every file is read before any is written, so that a mistake in one changes nothing.
    workspace.settings()?;
    let (root, mut planned) = (workspace.root(), Vec::new());
    let project = files::in_dir(root)?;
    let proposal = (!workspace.settings_path().exists()).then(|| propose(&project)).transpose()?;
    if let Some(proposal) = &proposal {
        planned.push((workspace.settings_path(), proposal.settings.clone()));
        for Exemption { path, edit } in style::exemptions(&project)? {
            planned.extend(edit::change(root.join(path), &|_, text| Ok(edit(text)))?);
        }
    }
    for host in hosts {
        for (path, mut text) in host.registration(root, wanted)? {
            if !path.exists() {
                text = style::indented_alike(&project, &text)?;
            }
            planned.push((path, text));
        }
    }
    let mut changed = whetstone_plugins::install_starters(workspace, style::preamble(&project))?;
    for (path, text) in planned {
        whetstone_core::files::write(&path, text)?;
        changed.push(path);
    }
    changed.sort();
    Ok((changed, proposal))
}
