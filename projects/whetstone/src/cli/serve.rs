use std::process::ExitCode;
use std::sync::Arc;

use whetstone_workspace::Result;

use crate::app::App;
use crate::mcp::{Server, stdio};
use crate::tools::Tools;

/// Speak MCP on standard input and output; this is what an agent's host runs
#[derive(clap::Args)]
pub struct Args {}

pub fn run(app: &Arc<App>, _: Args) -> Result<ExitCode> {
    // A host may drop a server that fails to start without a word, so bad settings wait for the
    // first call that needs them, whose reply can name the mistake.
    let settings = app.workspace.settings().unwrap_or_default();
    let server = Server::new(app.clone(), Tools::of(&settings.server.toolsets));
    super::block_on(stdio::serve(server))?;
    Ok(ExitCode::SUCCESS)
}
