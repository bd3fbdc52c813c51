//! Running the `examples` of a plugin's tools.

use serde::Serialize;
use serde_json::{Map, Value};
use whetstone_core::{Cancel, Code, Result, text};

use crate::disk::View;
use crate::host::protocol::{Request, Status, decode};
use crate::invoke::DEFAULT_TIMEOUT_MS;
use crate::names::{Scope, State};
use crate::plugins::Plugins;
use crate::supervisor::Supervisor;

/// The result of loading one plugin and running its examples.
#[derive(Debug, Serialize)]
pub struct TestedPlugin {
    /// Where it lives.
    pub scope: Scope,
    /// Its name.
    pub name: String,
    /// Its state.
    pub state: State,
    /// Why it failed, or which service it waits for.
    pub error: Option<String>,
    /// Each of its examples.
    pub examples: Vec<ExampleResult>,
    /// The files that it imported.
    #[serde(skip)]
    pub(crate) files: Vec<std::path::PathBuf>,
}

/// The result of one example.
#[derive(Debug, Serialize)]
pub struct ExampleResult {
    /// Its tool.
    pub tool: String,
    /// Its place among the tool's examples, from 1.
    pub number: usize,
    /// What went wrong, if anything did.
    pub failure: Option<String>,
}

impl TestedPlugin {
    /// Every failure. A disabled plugin has none.
    pub fn failures(&self) -> Vec<String> {
        let examples =
            self.examples.iter().filter_map(|ExampleResult { tool, number, failure }| {
                Some(format!("example {number} of {tool}: {}", failure.as_ref()?))
            });
        self.error.iter().cloned().chain(examples).collect()
    }
}

impl Plugins {
    /// Runs the examples of the plugin `name`, or of all, in `scope` or in both.
    pub async fn test(
        &self,
        name: Option<&str>,
        scope: Option<Scope>,
        cancel: &Cancel,
    ) -> Result<Vec<TestedPlugin>> {
        let view = self.disk.view()?;
        let found = name.map(|name| view.find(name, scope)).transpose()?;
        let scope = found.map(|(scope, _)| scope).or(scope);
        let mut tested = Vec::new();
        for (scope, list) in view.lists(scope)? {
            for entry in list.plugins().filter(|entry| name.is_none_or(|name| name == entry.id)) {
                tested.push(run(&self.supervisor, &view, scope, &entry.id, cancel).await?);
            }
        }
        Ok(tested)
    }
}

pub(crate) async fn run(
    host: &Supervisor,
    view: &View,
    scope: Scope,
    id: &str,
    cancel: &Cancel,
) -> Result<TestedPlugin> {
    let plugin = &scope.key(id);
    let request = Request::Status { plugin: Some(plugin), reload: false };
    let status = async || decode::<Status>(&host.ask(view, request, cancel).await?);
    let Status { state, error, tools, .. } = status().await?;
    let mut examples = Vec::new();
    for tool in &tools {
        for (example, number) in tool.examples.iter().zip(1..) {
            let none = Map::new();
            let arguments = example.get("arguments").and_then(Value::as_object).unwrap_or(&none);
            let call = Request::Invoke {
                plugin,
                tool: &tool.name,
                arguments,
                timeout_ms: DEFAULT_TIMEOUT_MS,
                catalog: None,
            };
            let expected = example.get("expect");
            let failure = match host.ask(view, call, cancel).await.and_then(|json| decode(&json)) {
                Ok(result) => expected.and_then(|it| mismatch(it, Some(&result), "result")),
                Err(error) if error.code == Code::Cancelled => return Err(error),
                Err(error) => Some(format!("{}: {error}", error.code)),
            };
            examples.push(ExampleResult { tool: tool.name.clone(), number, failure });
        }
    }
    // Asked last, since a handler may import more as it runs.
    let files = status().await?.files;
    Ok(TestedPlugin { scope, name: id.to_owned(), state, error, examples, files })
}

/// Where `actual` first fails to contain `expected`. Objects may have more keys; arrays may not be longer.
fn mismatch(expected: &Value, actual: Option<&Value>, path: &str) -> Option<String> {
    match (expected, actual) {
        (Value::Object(expected), Some(Value::Object(actual))) => expected
            .iter()
            .find_map(|(key, value)| mismatch(value, actual.get(key), &format!("{path}.{key}"))),
        (Value::Array(expected), Some(Value::Array(actual))) if expected.len() == actual.len() => {
            let mut items = expected.iter().enumerate();
            items.find_map(|(index, value)| {
                mismatch(value, actual.get(index), &format!("{path}[{index}]"))
            })
        }
        _ if Some(expected) == actual => None,
        _ => {
            let show = |value: &Value| text::clip(&value.to_string(), 300);
            let actual = actual.map_or("missing".to_owned(), show);
            Some(format!("{path} is {actual}, expected {}", show(expected)))
        }
    }
}

#[cfg(test)]
mod tests;
