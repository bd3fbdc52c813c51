//! Finding what is wrong with a repository or its machine, and the command that fixes each problem.

pub mod finding;
pub mod gate;
pub mod machine;

mod forge;
mod hosts;

mod repository;

use whetstone_core::Code;
use whetstone_core::settings::Toolset;
use whetstone_server::app::App;

use finding::{Finding, Status, Subject};

/// Looks at everything. It loads the plugins, and changes neither the repository nor its state.
pub async fn examine(app: &App) -> Vec<Finding> {
    let workspace = &app.workspace;
    let toolsets = workspace.settings().unwrap_or_default().server.toolsets;
    let mut found = vec![machine::git(workspace), machine::sandbox(workspace)];
    found.push(repository::state(workspace));
    found.extend(machine::state_file_system(workspace));
    found.extend(repository::settings(app));
    found.push(repository::store(workspace));
    found.extend(repository::team(workspace).await);
    found.extend(forge::examine(workspace));
    if toolsets.contains(&Toolset::Plugins) {
        found.push(machine::node());
        // Plugins cannot be loaded without Node or the settings, and once is enough to say so.
        let is_needed = |it: &&Finding| {
            it.code == Some(Code::ConfigInvalid.as_str()) || it.check == Subject::Node
        };
        if found.iter().filter(is_needed).all(|it| it.status != Status::Error) {
            found.extend(repository::plugins(app).await);
        }
    }
    if toolsets.contains(&Toolset::Evolve) {
        found.extend(repository::evolution(app));
    }
    found.extend(hosts::examine(workspace.root()));
    found
}
