use std::path::PathBuf;
use std::process::ExitCode;

use whetstone_core::{Code, Error, Result};
use whetstone_gate::Frozen;
use whetstone_server::app::App;
use whetstone_server::bridge::{Bridge, Client};
use whetstone_tasks::team::worker::Worker;

/// Verify the commits that a team's agents submit; the token is read from WHETSTONE_TOKEN
///
/// This runs the repository's code. That may write only to its checkout, to what --writable names
/// and to what [sandbox] allows as it is frozen in this directory.
#[derive(clap::Args)]
#[command(after_help = "Example:
  WHETSTONE_TOKEN=... whetstone bridge --server https://tasks.example.com --repo git@example.com:shop.git")]
pub struct Args {
    /// The team's server; may be repeated, for those to turn to when it does not answer
    #[arg(long, value_name = "URL", required = true)]
    server: Vec<String>,
    /// Where to fetch commits from
    #[arg(long, value_name = "GIT_URL")]
    repo: String,
    /// A further path that commands may write; may be repeated
    #[arg(long, value_name = "PATH")]
    writable: Vec<PathBuf>,
    /// After how many seconds of silence from this worker its job goes to another
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=3600))]
    lease_s: u32,
    /// Exit when no job waits
    #[arg(long)]
    until_idle: bool,
}

pub fn run(app: &App, args: Args) -> Result<ExitCode> {
    let token = std::env::var("WHETSTONE_TOKEN").unwrap_or_default();
    if token.trim().is_empty() || !token.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
        let message =
            "set WHETSTONE_TOKEN to what `whetstone token create NAME --role bridge` prints.";
        return Err(Error::new(Code::Unauthorized, message));
    }
    let client = Client::new(&args.server, &token)?;
    let mut sandbox = Frozen::load(&app.workspace)?.unwrap_or_default().sandbox;
    sandbox.writable.extend(args.writable);
    let worker = Worker::new(&app.workspace, &args.repo, sandbox)?;
    eprintln!("Waiting for jobs.");
    Bridge { client, worker, lease_s: args.lease_s }.run(args.until_idle)?;
    Ok(ExitCode::SUCCESS)
}
