use std::process::ExitCode;
use std::sync::Arc;

use whetstone_core::{Context, Error, Result, text};
use whetstone_server::app::App;
use whetstone_server::tools::{JsonObject, Tools};

use super::terminal::{self, Terminal};

/// Call any tool and print its reply; exits 1 unless the reply is ok
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone call cordis_list
  whetstone call cordis_inspect '{\"name\": \"repo_context\"}'")]
pub struct Args {
    /// The tool's name
    tool: String,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

pub fn run(app: &Arc<App>, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let arguments = match parse(args.arguments) {
        Ok(arguments) => arguments,
        Err(error) => return Ok(Terminal { json: true }.fail(error)),
    };
    let notice = app.workspace.lost_state_notice();
    let tools = Tools::all();
    let call = tools.call(app, terminal.caller(), &args.tool, arguments);
    let reply = super::runtime::block_on(async { Ok(call.await) })?.with_notice(notice);
    terminal::print_json(&reply);
    Ok(super::terminal::exit_code(reply.is_ok()))
}

fn parse(mut json: String) -> Result<JsonObject> {
    if json == "-" {
        json = std::io::read_to_string(std::io::stdin()).cannot("read", "standard input")?;
    }
    serde_json::from_str(&text::plain(&json)).map_err(|cause| {
        Error::invalid_arguments(format!("the arguments are not a JSON object: {cause}"))
    })
}
