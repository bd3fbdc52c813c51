use std::process::ExitCode;
use std::sync::Arc;

use serde_json::json;
use whetstone_board::LocalBoard;
use whetstone_core::{Cancel, Result};
use whetstone_server::actor;
use whetstone_server::app::App;
use whetstone_server::http::listen;

use super::runtime::block_on;
use super::terminal::Terminal;

/// Follow and review the work in your browser
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone board
  whetstone board --port 7700")]
pub struct Args {
    /// The port on 127.0.0.1 [default: the last one used, or any free port]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub fn run(app: &Arc<App>, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let tasks = app.shared_tasks()?.clone();
    block_on(async {
        let LocalBoard { listener, routes, url } =
            LocalBoard::bind(&app.workspace, tasks, actor::of_command(), args.port).await?;
        terminal.show(&json!({"url": url}), |_| url.clone())?;
        eprintln!(
            "Anyone with this address can review, waive and land as you. Press Ctrl-C to stop."
        );
        listen::answer_all(listener, routes, &Cancel::new()).await;
        Ok(ExitCode::SUCCESS)
    })
}
