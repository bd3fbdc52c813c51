use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use whetstone_core::{Code, Error, Result, files};
use whetstone_server::app::App;
use whetstone_server::tools::Tools;

use super::terminal::{self, Terminal};

const CHECKED_IN: &str = "projects/whetstone/contracts/mcp-tools.json";

/// Print every tool with its schemas, as JSON
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone contract > mcp-tools.json
  whetstone contract --check mcp-tools.json")]
pub struct Args {
    /// Instead, fail unless FILE holds the same [default: the file in Whetstone's own repository]
    #[arg(long, value_name = "FILE")]
    #[allow(clippy::option_option, reason = "clap's form for a flag whose value is optional")]
    check: Option<Option<PathBuf>>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let contract = json!({"tools": Tools::all().describe()});
    let Some(file) = args.check else {
        terminal::print_json(&contract);
        return Ok(ExitCode::SUCCESS);
    };
    let file = file.unwrap_or_else(|| app.workspace.root().join(CHECKED_IN));
    let stored = files::read_text(&file)?.and_then(|text| serde_json::from_str(&text).ok());
    let file = file.display();
    if stored != Some(contract) {
        let message =
            format!("{file} is missing or out of date. Run `whetstone contract > {file}`.");
        return Err(Error::new(Code::ContractOutdated, message));
    }
    terminal.show(&json!({}), |_| format!("{file} is up to date."))
}
