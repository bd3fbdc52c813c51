use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use whetstone_core::Result;
use whetstone_server::app::App;
use whetstone_server::http;
use whetstone_server::mcp::{Server, stdio};
use whetstone_server::tools::Tools;

/// Speak MCP on standard input and output; this is what an agent's host runs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone serve
  WHETSTONE_DATABASE_URL=postgres://... whetstone serve --http 127.0.0.1:8420")]
pub struct Args {
    /// Instead, offer the task tools to a team at http://ADDR/mcp; see `whetstone token`
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Offer only `run_checks`, for a worker of the shift that listens on SOCKET
    #[arg(long, value_name = "SOCKET", hide = true, conflicts_with = "http")]
    checks: Option<PathBuf>,
}

pub fn run(app: &Arc<App>, args: Args) -> Result<ExitCode> {
    if let Some(address) = args.http {
        app.workspace.settings()?;
        app.open_for_remote_agents()?;
        let board = whetstone_board::team_routes(app.shared_tasks()?.clone());
        super::runtime::block_on(http::serve(app.clone(), board, &address))?;
        return Ok(ExitCode::SUCCESS);
    }
    // A host may drop a server that fails to start without a word, so bad settings wait for the
    // first call that needs them, whose reply can name the mistake.
    let settings = app.workspace.settings().unwrap_or_default();
    let server = match args.checks {
        Some(socket) => Server::for_worker(app.clone(), Tools::for_worker(socket.leak())),
        None => Server::for_host(app.clone(), Tools::of(&settings.server.toolsets)),
    };
    super::runtime::block_on(stdio::serve(server))?;
    Ok(ExitCode::SUCCESS)
}
