use std::process::ExitCode;

use serde_json::json;
use whetstone_core::Result;
use whetstone_server::app::App;
use whetstone_tasks::team::tokens::{self, Role, Token};

use super::terminal::{Terminal, table};

/// Create, list and revoke access tokens for a team's server
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone token create laptop-1 --role agent
  whetstone token revoke laptop-1")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Create a token and print it; it cannot be shown again
    Create {
        /// Who uses it. Give each agent its own token, or they cannot review each other's work
        name: String,
        /// agent (works on tasks), reviewer (reads and reviews), bridge (runs checks) or viewer (reads the board)
        #[arg(long)]
        role: Role,
    },
    /// List the tokens' names and roles
    List,
    /// Revoke a token, with immediate effect
    Revoke { name: String },
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let tasks = app.tasks()?;
    match args.command {
        Command::Create { name, role } => {
            let token = tokens::create(tasks, &name, role)?;
            terminal.show(&json!({"name": name, "role": role, "token": token}), |_| token)
        }
        Command::List => {
            let tokens = tokens::list(tasks)?;
            let row = |Token { name, role, created_at, revoked_at }: &Token| {
                let revoked = revoked_at.map(|time| time.to_string()).unwrap_or_default();
                [name.clone(), role.to_string(), created_at.to_string(), revoked]
            };
            let header = ["NAME", "ROLE", "CREATED", "REVOKED"];
            terminal.show(&json!({"tokens": tokens}), |_| table(header, tokens.iter().map(row)))
        }
        Command::Revoke { name } => {
            tokens::revoke(tasks, &name)?;
            terminal.show(&json!({"name": name}), |_| format!("Revoked {name}."))
        }
    }
}
