//! What Codex and Claude Code are both given. Each confines its commands in a sandbox of its own.

use std::path::PathBuf;
use std::process::Command;

use whetstone_core::Result;
use whetstone_gate::Environment;

use super::adapter::Start;

/// Sets the gate's variables, and points the tools at caches that they may use. Gives the folders
/// that the host's sandbox must be able to write.
pub fn prepare(command: &mut Command, start: &Start<'_>) -> Result<Vec<PathBuf>> {
    let environment = environment(start);
    command.envs(environment.caches().variables()?).envs(environment.variables());
    Ok(vec![environment.caches().own.clone(), start.around.reports()])
}

pub fn environment<'a>(start: &Start<'a>) -> Environment<'a> {
    start.around.environment(start.turn, start.around.network)
}
