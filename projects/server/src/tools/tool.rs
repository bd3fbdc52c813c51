//! One tool: a typed function, and what a host is told about it.

use std::pin::Pin;
use std::sync::Arc;

use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use whetstone_core::{Caller, Error, Result};

use super::{arguments, schema};
use crate::app::App;
use crate::blocking;

/// What a tool does, which decides whether a host asks before it runs it.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    /// Changes nothing.
    Reads,
    /// Adds to Whetstone's own records, destroys nothing and runs none of the agent's code.
    Records,
    /// May replace or delete something.
    Destroys,
    /// Runs the agent's code, which may reach the network.
    RunsCode,
}

type RunningCall = Pin<Box<dyn Future<Output = Result<Value>> + Send>>;

/// One tool, with its schemas and the function that it forwards to.
pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    effect: Effect,
    input: fn() -> JsonObject,
    output: fn() -> JsonObject,
    pub run: Box<dyn Fn(Arc<App>, Caller, JsonObject) -> RunningCall + Send + Sync>,
}

impl Tool {
    /// A tool whose schemas come from the request and reply types of `run`.
    pub fn new<Request, Response, Running>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        run: impl Fn(Arc<App>, Caller, Request) -> Running + Copy + Send + Sync + 'static,
    ) -> Self
    where
        Request: DeserializeOwned + JsonSchema + Send + 'static,
        Response: Serialize + JsonSchema,
        Running: Future<Output = Result<Response>> + Send,
    {
        let run = move |app, caller, arguments| -> RunningCall {
            Box::pin(async move {
                let response = run(app, caller, arguments::parse(arguments)?).await?;
                serde_json::to_value(response).map_err(Error::internal)
            })
        };
        let (input, output) = (schema::input::<Request>, schema::output::<Response>);
        Self { name, description, effect, input, output, run: Box::new(run) }
    }

    /// As [`Tool::new`], for a function that blocks. It gets a thread of its own.
    pub fn blocking<Request, Response>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        run: fn(&App, &Caller, Request) -> Result<Response>,
    ) -> Self
    where
        Request: DeserializeOwned + JsonSchema + Send + 'static,
        Response: Serialize + JsonSchema + Send + 'static,
    {
        Self::new(name, effect, description, move |app, caller, request| {
            blocking::run(move || run(&app, &caller, request))
        })
    }

    pub fn describe(&self) -> rmcp::model::Tool {
        let (read_only, destructive, open_world) = match self.effect {
            Effect::Reads => (true, false, false),
            Effect::Records => (false, false, false),
            Effect::Destroys => (false, true, false),
            Effect::RunsCode => (false, true, true),
        };
        let hints = ToolAnnotations::new().read_only(read_only).destructive(destructive);
        rmcp::model::Tool::new(self.name, self.description, (self.input)())
            .with_raw_output_schema(Arc::new((self.output)()))
            .with_annotations(hints.open_world(open_world))
    }
}
