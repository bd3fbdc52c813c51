//! `whetstone publish`.

use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::{Code, Error, Result};
use whetstone_forge::{Publication, Published};
use whetstone_gate::Frozen;
use whetstone_server::app::App;
use whetstone_tasks::landing::DEFAULT_BRANCH;

use super::issues;
use super::terminal::Terminal;

/// Push the landing branch, and open or update its pull request
///
/// The pull request says how each task is known to work. The forge is that of the remote `origin`,
/// or [forge] in .whetstone/config.toml. The token is read from WHETSTONE_FORGE_TOKEN, or for GitHub
/// also from GH_TOKEN, GITHUB_TOKEN or `gh auth token`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone work && whetstone publish
  whetstone publish --dry-run")]
pub struct Args {
    /// The landing branch [default: work.onto or gate.land_on, else whetstone/landed]
    branch: Option<String>,
    /// Show the pull request, and change nothing on the forge
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before pushing changes to the CI's files
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct Reply {
    #[serde(flatten)]
    publication: Publication,
    /// Null for a dry run.
    pull_request: Option<Published>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    // SAFETY: a command starts with one thread.
    let connection = unsafe { issues::connect(&app.workspace)? };
    let Frozen { work, gate, .. } = Frozen::load(&app.workspace)?.unwrap_or_default();
    let branch = args.branch.or(work.onto).or(gate.land_on);
    let (branch, caller) = (branch.as_deref().unwrap_or(DEFAULT_BRANCH), terminal.caller());
    let publication =
        Publication::prepare(&connection, &app.workspace, app.tasks()?, &caller, branch)?;
    if args.dry_run {
        return terminal.show(&Reply { publication, pull_request: None }, render);
    }
    if !publication.ci_files.is_empty() {
        let files = publication.ci_files.join(", ");
        let warning =
            format!("{branch} changes {files}, which the forge will run with its secrets.");
        if caller.actor.is_agent() {
            let message =
                format!("{warning} Ask a person to run `whetstone publish` in their own terminal.");
            return Err(Error::new(Code::NotIndependent, message));
        }
        terminal.confirm(&format!("{warning} Push it?"), args.yes)?;
    }
    let pull_request = Some(publication.publish(&connection)?);
    terminal.show(&Reply { publication, pull_request }, render)
}

fn render(Reply { publication, pull_request }: &Reply) -> String {
    let Publication { branch, base, commit, title, body, .. } = publication;
    let pushed = format!("{branch} ({})", commit.short());
    match pull_request {
        Some(Published { url, is_new: true }) => format!("Pushed {pushed}, and opened {url}"),
        Some(Published { url, is_new: false }) => format!("Pushed {pushed}, and updated {url}"),
        None => format!(
            "Would push {pushed}, with this pull request into {base}:\n\n# {title}\n\n{body}"
        ),
    }
}
