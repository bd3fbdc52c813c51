mod edit;
mod land;
mod list;
mod reject;
mod review;
mod show;
mod transfer;
mod words;

use std::process::ExitCode;

use serde_json::json;
use whetstone_core::Result;
use whetstone_server::app::App;
use whetstone_tasks::{TaskId, workflow};

use super::terminal::Terminal;
use words::standing;

/// List, add, review and merge tasks
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone tasks add 'Parse dates' --check 'npm test -- dates'
  whetstone tasks list --state review
  whetstone tasks land t-4f7k2mq")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    List(list::List),
    Show(show::Show),
    Add(edit::Add),
    Revise(Box<edit::Revise>),
    /// Cancel a task; an agent that has claimed it loses the claim
    Cancel {
        task: TaskId,
    },
    /// Reopen a cancelled task
    Reopen {
        task: TaskId,
    },
    /// Let `whetstone work` try again on a task that it set aside
    #[command(after_help = "Example:\n  whetstone tasks retry t-4f7k2mq --note 'Use the ISO week'")]
    Retry {
        task: TaskId,
        /// A note for the next agent
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Wait for a task's checks to finish, and restart them if they were interrupted
    Wait {
        task: TaskId,
    },
    Review(review::Review),
    Waive(review::Waive),
    Land(land::Land),
    Reject(reject::Reject),
    /// Print a task's evidence as Markdown, for a pull request
    #[command(
        after_help = "Example:\n  whetstone tasks report t-4f7k2mq | gh pr create --body-file -"
    )]
    Report {
        task: TaskId,
    },
    Import(transfer::Import),
    Export(transfer::Export),
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let (tasks, caller) = (app.tasks()?, &terminal.caller());
    match args.command.unwrap_or_else(|| Command::List(list::List::brief())) {
        Command::List(args) => args.run(tasks, caller, terminal),
        Command::Show(args) => args.run(tasks, caller, terminal),
        Command::Add(args) => args.run(tasks, caller, terminal),
        Command::Revise(args) => args.run(tasks, caller, terminal),
        Command::Cancel { task } => edit::set_cancelled(tasks, caller, task, true, terminal),
        Command::Reopen { task } => edit::set_cancelled(tasks, caller, task, false, terminal),
        Command::Retry { task, note } => {
            let summary = whetstone_tasks::retry(tasks, caller, &task, note.as_deref(), None)?;
            terminal
                .show(&summary, |it| format!("The next `whetstone work` will try {} again.", it.id))
        }
        Command::Wait { task } => {
            let reply = workflow(tasks, caller, workflow::Request::of(task))?;
            terminal
                .show(&reply, |reply| format!("{} {}.", reply.task.id, standing(reply.task.state)))
        }
        Command::Review(args) => args.run(tasks, caller, terminal),
        Command::Waive(args) => args.run(tasks, caller, terminal),
        Command::Land(args) => args.run(tasks, caller, terminal),
        Command::Reject(args) => args.run(tasks, caller, terminal),
        Command::Report { task } => {
            let report = whetstone_tasks::report(&whetstone_tasks::history(tasks, caller, &task)?)?;
            terminal.show(&json!({"report": report}), |_| report)
        }
        Command::Import(args) => args.run(tasks, caller, terminal),
        Command::Export(args) => args.run(tasks, caller, terminal),
    }
}
