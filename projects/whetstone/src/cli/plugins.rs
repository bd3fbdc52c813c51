use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::{Cancel, Result};
use whetstone_plugins::{Overview, Scope, State, TestedPlugin};
use whetstone_server::app::App;

use super::terminal::{Terminal, table};

/// List plugins, or run their examples
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone plugins
  whetstone plugins test --scope project")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// project or scratch [default: both]
    #[arg(long, global = true, value_parser = scope)]
    scope: Option<Scope>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each plugin with its state and tools (the default)
    List,
    /// Load the plugins and run their examples; exits 1 if any fails
    Test {
        /// Only this plugin
        name: Option<String>,
    },
}

#[derive(Serialize)]
struct Listing {
    packages: Vec<Overview>,
}

#[derive(Serialize)]
struct Tested {
    ok: bool,
    passed: usize,
    failed: usize,
    packages: Vec<TestedPlugin>,
}

pub fn scope(word: &str) -> Result<Scope, serde_json::Error> {
    serde_json::from_value(word.into())
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let cancel = Cancel::new();
    match args.command.unwrap_or(Command::List) {
        Command::List => {
            let packages = super::runtime::block_on(app.plugins.overview(args.scope, &cancel))?;
            terminal.show(&Listing { packages }, listing)
        }
        Command::Test { name } => {
            let packages =
                super::runtime::block_on(app.plugins.test(name.as_deref(), args.scope, &cancel))?;
            let examples = packages.iter().flat_map(|package| &package.examples);
            let passed = examples.filter(|example| example.failure.is_none()).count();
            let failed = packages.iter().map(|package| package.failures().len()).sum();
            terminal.show(&Tested { ok: failed == 0, passed, failed, packages }, report)?;
            Ok(super::terminal::exit_code(failed == 0))
        }
    }
}

fn listing(Listing { packages }: &Listing) -> String {
    if packages.is_empty() {
        return "There are no plugins. `whetstone init` adds two starter plugins.".to_owned();
    }
    let rows = packages.iter().map(|Overview { package, tools }| {
        let tools: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
        let last = package.error.clone().unwrap_or_else(|| tools.join(", "));
        [package.name.clone(), package.scope.to_string(), package.state.to_string(), last]
    });
    table(["PLUGIN", "SCOPE", "STATE", "TOOLS"], rows)
}

fn report(tested: &Tested) -> String {
    let rows = tested.packages.iter().map(|package| {
        let result = match (package.failures(), package.examples.len()) {
            (failures, _) if !failures.is_empty() => format!("FAILED: {}", failures.join("\n")),
            _ if package.state == State::Disabled => "disabled".to_owned(),
            (_, 0) => "loads; no examples".to_owned(),
            (_, count) => format!("{count} passed"),
        };
        [package.name.clone(), package.scope.to_string(), result]
    });
    let table = table(["PLUGIN", "SCOPE", "EXAMPLES"], rows);
    format!("{table}\n\n{} passed, {} failed", tested.passed, tested.failed)
}
