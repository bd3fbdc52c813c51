//! The tools: each a name, a description and one typed function of a feature. No logic lives here.

mod arguments;
mod cordis;
mod reply;
mod schema;
mod swarm;
mod tasks;

use std::pin::Pin;
use std::sync::Arc;

use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::Instrument;
use whetstone_core::settings::Toolset;
use whetstone_core::{Caller, Code, Error, Result, text};

use crate::app::App;
use crate::blocking;
pub use reply::Reply;
pub use rmcp::model::JsonObject;

/// The tools of some toolsets, in the order in which they are listed.
pub struct Tools(Vec<Tool>);

impl Tools {
    /// The tools of `toolsets`.
    pub fn of(toolsets: &[Toolset]) -> Self {
        let all = [
            (Toolset::Plugins, cordis::tools()),
            (Toolset::Tasks, tasks::tools()),
            (Toolset::Evolve, swarm::tools()),
        ];
        let chosen = all.into_iter().filter(|(toolset, _)| toolsets.contains(toolset));
        Self(chosen.flat_map(|(_, tools)| tools).collect())
    }

    /// Every tool.
    pub fn all() -> Self {
        Self::of(&[Toolset::Plugins, Toolset::Tasks, Toolset::Evolve])
    }

    /// What `tools/list` answers.
    pub fn describe(&self) -> Vec<rmcp::model::Tool> {
        self.0.iter().map(Tool::describe).collect()
    }

    /// Calls a tool. Whatever goes wrong, a panic included, comes back as a reply.
    pub async fn call(
        &self,
        app: &Arc<App>,
        caller: Caller,
        name: &str,
        arguments: JsonObject,
    ) -> Reply {
        let Some(tool) = self.0.iter().find(|tool| tool.name == name) else {
            let nearest = text::nearest(name, self.0.iter().map(|tool| tool.name));
            let message = format!("there is no tool {:?}. {nearest}", text::clip(name, 100));
            return Reply::of(Err(Error::new(Code::NotFound, message)));
        };
        let span = tracing::debug_span!("call", tool = tool.name);
        let running = (tool.run)(app.clone(), caller, arguments).instrument(span.clone());
        let outcome = tokio::spawn(running).await.map_err(Error::internal).flatten();
        tracing::debug!(parent: &span, error = outcome.as_ref().err().map(|it| it.code.as_str()), "answered");
        Reply::of(outcome)
    }
}

/// What a tool really does, which decides whether a host asks before it runs it.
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

type Outcome = Pin<Box<dyn Future<Output = Result<Value>> + Send>>;

/// One tool, with its schemas and the function that it forwards to.
pub struct Tool {
    name: &'static str,
    description: &'static str,
    effect: Effect,
    input: schema::Type,
    output: schema::Type,
    run: Box<dyn Fn(Arc<App>, Caller, JsonObject) -> Outcome + Send + Sync>,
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
        let run = move |app, caller, arguments| -> Outcome {
            Box::pin(async move { json(run(app, caller, arguments::parse(arguments)?).await) })
        };
        let (input, output) = (schema::of::<Request>, schema::of::<Response>);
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
        Request: DeserializeOwned + JsonSchema + 'static,
        Response: Serialize + JsonSchema + 'static,
    {
        let run = move |app: Arc<App>, caller: Caller, arguments| -> Outcome {
            let work = move || json(run(&app, &caller, arguments::parse(arguments)?));
            Box::pin(blocking::run(Box::new(work)))
        };
        let (input, output) = (schema::of::<Request>, schema::of::<Response>);
        Self { name, description, effect, input, output, run: Box::new(run) }
    }

    fn describe(&self) -> rmcp::model::Tool {
        let (read_only, destructive, open_world) = match self.effect {
            Effect::Reads => (true, false, false),
            Effect::Records => (false, false, false),
            Effect::Destroys => (false, true, false),
            Effect::RunsCode => (false, true, true),
        };
        let hints = ToolAnnotations::new().read_only(read_only).destructive(destructive);
        rmcp::model::Tool::new(self.name, self.description, schema::input(self.input))
            .with_raw_output_schema(Arc::new(schema::output(self.output)))
            .with_annotations(hints.open_world(open_world))
    }
}

/// What a function of a feature gave, as JSON.
pub(crate) fn json(outcome: Result<impl Serialize>) -> Result<Value> {
    serde_json::to_value(outcome?).map_err(Error::internal)
}

#[cfg(test)]
mod tests {
    use whetstone_core::Workspace;

    use super::*;

    #[derive(serde::Deserialize, Serialize, JsonSchema)]
    struct Nothing {}

    #[tokio::test]
    async fn a_panic_becomes_a_reply() {
        let tool =
            Tool::blocking("boom", Effect::Reads, "", |_, _, _: Nothing| -> Result<Nothing> {
                panic!("out of cheese")
            });
        let app = App::new(Workspace::at(&std::env::temp_dir()).unwrap());
        let caller = Caller::new(crate::actor::of_command());
        let reply = Tools(vec![tool]).call(&app, caller, "boom", JsonObject::new()).await;
        assert!(reply.is_error());
        assert!(reply.0["error"]["message"].as_str().unwrap().contains("out of cheese"));
    }
}
