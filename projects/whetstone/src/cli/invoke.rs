use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Map, Value, json};
use whetstone_core::{Cancel, Error, Result};
use whetstone_plugins::{InvokeRequest, ListToolsRequest, Scope};
use whetstone_server::app::App;

use super::terminal::Terminal;

/// Call a plugin's tool and print its result
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone invoke git_worktree log limit=3
  whetstone invoke repo_context search pattern='fn main' context=2")]
pub struct Args {
    /// The plugin
    package: String,
    /// Its tool
    tool: String,
    /// Arguments. A value is text where the tool's schema says so, and otherwise JSON if it can be
    #[arg(value_name = "KEY=VALUE")]
    arguments: Vec<String>,
    /// project or scratch; needed only if the name is in both
    #[arg(long, value_parser = super::plugins::scope)]
    scope: Option<Scope>,
    /// How long the tool may take [default: 30000]
    #[arg(long, value_name = "MS")]
    timeout_ms: Option<u64>,
    /// Run it in another worktree of this repository
    #[arg(long, value_name = "DIR")]
    worktree: Option<PathBuf>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let Args { package, tool, arguments, scope, timeout_ms, worktree } = args;
    let worktree = worktree.map(|dir| std::path::absolute(&dir).unwrap_or(dir));
    let cancel = Cancel::new();
    let result = super::runtime::block_on(async {
        let query = Some(tool.clone());
        let wanted =
            ListToolsRequest { scope, package: Some(package.clone()), query, ..Default::default() };
        let listed = app.plugins.list_tools(wanted, &cancel).await?.tools;
        let schema =
            listed.into_iter().find(|found| found.name == tool).map(|found| found.input_schema);
        let arguments = parse(&arguments, &schema.unwrap_or_default().into())?;
        let request = InvokeRequest {
            package,
            tool,
            arguments,
            scope,
            timeout_ms,
            catalog_version: None,
            worktree,
        };
        app.plugins.invoke_whole(&request, &cancel).await
    })?;
    let result: Value = serde_json::from_str(&result).unwrap_or(Value::String(result));
    terminal.show(&json!({"result": result}), |reply| match &reply["result"] {
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    })
}

fn parse(words: &[String], schema: &Value) -> Result<Map<String, Value>> {
    let argument = |word: &String| {
        let (key, text) = word.split_once('=').ok_or_else(|| {
            Error::invalid_arguments(format!("{word:?} is not of the form KEY=VALUE"))
        })?;
        let wants_text = schema["properties"][key]["type"] == "string";
        let json = serde_json::from_str(text).ok().filter(|_| !wants_text);
        Ok((key.to_owned(), json.unwrap_or_else(|| text.into())))
    };
    words.iter().map(argument).collect()
}

#[cfg(test)]
mod tests;
