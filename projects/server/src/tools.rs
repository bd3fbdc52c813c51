//! The tools: each a name, a description and one typed function of a feature. No logic lives here.

mod arguments;
mod cordis;
pub(crate) mod limits;
mod reply;
mod schema;
mod swarm;
mod tasks;
mod tool;

use std::path::Path;
use std::sync::Arc;

use tracing::Instrument;
use whetstone_core::settings::Toolset;
use whetstone_core::{Caller, Code, Error, text};
use whetstone_evolve::NoArguments;
use whetstone_work::run_checks;

use crate::app::App;
use crate::blocking;
pub use reply::Reply;
pub use rmcp::model::JsonObject;
use tool::{Effect, Tool};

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

    /// The one tool of a shift's worker, which asks the shift that listens on `socket`.
    pub fn for_worker(socket: &'static Path) -> Self {
        let description = "Run the task's commands and the project's checks on your files as they \
            are now, exactly as they will be judged. It costs no attempt.";
        let run = move |_, _, _: NoArguments| blocking::run(move || run_checks::ask(socket));
        Self(vec![Tool::new("run_checks", Effect::RunsCode, description, run)])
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
        let result = tokio::spawn(running).await.map_err(Error::internal).flatten();
        tracing::debug!(parent: &span, error = result.as_ref().err().map(|it| it.code.as_str()), "answered");
        Reply::of(result)
    }
}

#[cfg(test)]
mod tests;
