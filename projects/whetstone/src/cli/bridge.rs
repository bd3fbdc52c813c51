use std::path::PathBuf;
use std::process::ExitCode;

use whetstone_core::{Code, Error, Result};
use whetstone_gate::Frozen;
use whetstone_server::app::App;
use whetstone_server::bridge::{Bridge, Client};
use whetstone_tasks::team::origin::Origin;
use whetstone_tasks::team::worker::Worker;

/// Run a team's checks on this machine, as a worker
///
/// The worker takes jobs from the team's server, using the token in WHETSTONE_TOKEN. It runs the
/// repository's code in a sandbox. That code can write only to its checkout, to --writable paths,
/// and to the paths allowed by the [sandbox] settings frozen in this directory.
#[derive(clap::Args)]
#[command(after_help = "Example:
  WHETSTONE_TOKEN=... whetstone bridge --server https://tasks.example.com --repo git@example.com:shop.git")]
pub struct Args {
    /// The team's server; repeat it to add fallbacks
    #[arg(long, value_name = "URL", required = true)]
    server: Vec<String>,
    /// The git repository to fetch commits from
    #[arg(long, value_name = "GIT_URL")]
    repo: String,
    /// Let checks write to this path too; may be repeated
    #[arg(long, value_name = "PATH")]
    writable: Vec<PathBuf>,
    /// If this worker is silent for N seconds, its job goes to another worker
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=3600))]
    lease_s: u32,
    /// Exit when there are no more jobs
    #[arg(long)]
    until_idle: bool,
}

pub fn run(app: &App, args: Args) -> Result<ExitCode> {
    let token = std::env::var("WHETSTONE_TOKEN").unwrap_or_default();
    if token.trim().is_empty() || !token.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
        let message = "WHETSTONE_TOKEN is not set to a token. Create one with \
                       `whetstone token create NAME --role bridge`.";
        return Err(Error::new(Code::Unauthorized, message));
    }
    let client = Client::new(&args.server, &token)?;
    let mut sandbox = Frozen::load(&app.workspace)?.unwrap_or_default().sandbox;
    sandbox.writable.extend(args.writable);
    let worker = Worker { origin: Origin::new(&app.workspace, &args.repo)?, sandbox };
    eprintln!("Waiting for jobs.");
    Bridge { client, worker, lease_s: args.lease_s }.run(args.until_idle)?;
    Ok(ExitCode::SUCCESS)
}
