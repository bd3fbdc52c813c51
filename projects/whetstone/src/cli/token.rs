use std::process::ExitCode;

use serde_json::json;
use whetstone_core::Result;
use whetstone_server::app::App;
use whetstone_tasks::team::tokens::{self, Role, Token};

use super::terminal::{Terminal, table};

/// Make, list and revoke the tokens that `serve --http` asks for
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
    /// Print a new token; it cannot be shown again
    Create {
        /// The actor of its calls. Give each agent its own, or they cannot review each other
        name: String,
        /// agent (the task tools), reviewer (reads and reviews), bridge (a worker) or viewer (the board)
        #[arg(long)]
        role: Role,
    },
    /// List the tokens' names and roles
    List,
    /// Stop a token from working, at once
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
