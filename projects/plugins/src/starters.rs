//! The plugins that a new repository begins with.

use std::path::PathBuf;

use whetstone_core::{Error, Result, Workspace};

use crate::define::with_plugin;
use crate::names::{PluginName, Scope};
use crate::scope::ScopeDir;

const STARTERS: [(&str, &str); 2] = [
    ("repo_context", include_str!("../host/starters/repo_context.mjs")),
    ("git_worktree", include_str!("../host/starters/git_worktree.mjs")),
];
const TYPES: &str = include_str!("../host/whetstone.d.ts");

/// Writes the starter plugins and the type declarations, and gives the files that it changed.
/// Each begins with `preamble`.
///
/// The declarations mark a scope that has had its starters, so those are never written twice:
/// what the user has edited or removed since stays that way.
pub fn install_starters(workspace: &Workspace, preamble: &str) -> Result<Vec<PathBuf>> {
    let project = ScopeDir::new(workspace, &workspace.settings()?.plugins, Scope::Project);
    project.locked(|dir, mut list| {
        let types = dir.path.join("whetstone.d.ts");
        let mut written = Vec::new();
        for (name, source) in STARTERS.into_iter().filter(|_| !types.exists()) {
            let name = PluginName::try_from(name.to_owned()).map_err(Error::internal)?;
            let free = dir.file_for(&list, &name).ok().filter(|file| !file.exists());
            let Some(file) = free.filter(|_| list.get(name.as_str()).is_none()) else { continue };
            list = with_plugin(&list, &name, true, &[])?;
            dir.write(&file, &format!("{preamble}{source}"))?;
            written.push(file);
        }
        if !written.is_empty() {
            dir.save(&list)?;
            written.push(list.path);
        }
        written.extend(dir.write(&types, &format!("{preamble}{TYPES}"))?.then_some(types));
        Ok(written)
    })
}
