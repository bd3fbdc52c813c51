use std::process::ExitCode;
use std::sync::Arc;

use serde_json::json;
use whetstone_core::Result;
use whetstone_server::actor;
use whetstone_server::app::App;
use whetstone_server::board::local::Board;

use super::terminal::Terminal;

/// Serve a local page that shows the tasks, the loop and the plugins, and takes reviews
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone board
  whetstone board --port 7700")]
pub struct Args {
    /// The port on 127.0.0.1 [default: the last one, or any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub fn run(app: &Arc<App>, args: Args, terminal: Terminal) -> Result<ExitCode> {
    super::block_on(async {
        let board = Board::bind(&app.workspace, args.port).await?;
        let url = board.url();
        terminal.show(&json!({"url": url}), |_| url.clone())?;
        eprintln!(
            "Whoever has this address can review, waive and land in your name. Ctrl-C stops the board."
        );
        board.serve(app.clone(), actor::of_command()).await?;
        Ok(ExitCode::SUCCESS)
    })
}
