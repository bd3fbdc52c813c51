//! The handler that rmcp calls for each request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use whetstone_core::settings::Toolset;
use whetstone_core::{Actor, Caller, Cancel};

use super::team;
use crate::actor;
use crate::app::App;
use crate::tools::{Reply, Tools};

/// Hosts show a model only the first 250 characters or so, and repeat the text for each tool.
const INSTRUCTIONS: &str = "Use to write a reusable tool for this repository and call it at once \
    (cordis_define, cordis_invoke, cordis_list_tools), to take a task and prove it done \
    (task_claim with isolate, task_submit), or to improve the code in a measured loop (swarm_boot).";

/// The MCP server, on any transport.
#[derive(Clone)]
pub struct Server {
    app: Arc<App>,
    tools: Arc<Tools>,
    audience: Audience,
}

/// Whom a server answers.
#[derive(Clone)]
enum Audience {
    /// The agent's host that started this process.
    Host { has_replied: Arc<AtomicBool> },
    /// The same, for a shift's worker, whose prompt says all that it needs.
    Worker,
    /// Agents on other machines, until `stopping`.
    Team { stopping: Cancel },
}

impl Server {
    /// A server that offers `tools` to the host that started it.
    pub fn for_host(app: Arc<App>, tools: Tools) -> Self {
        let audience = Audience::Host { has_replied: Arc::default() };
        Self { app, tools: Arc::new(tools), audience }
    }

    /// A server that offers `tools` to the host of a shift's worker.
    pub fn for_worker(app: Arc<App>, tools: Tools) -> Self {
        Self { app, tools: Arc::new(tools), audience: Audience::Worker }
    }

    /// A server that offers the task tools to agents that have a token.
    pub(crate) fn for_team(app: Arc<App>, stopping: Cancel) -> Self {
        let tools = Arc::new(Tools::of(&[Toolset::Tasks]));
        Self { app, tools, audience: Audience::Team { stopping } }
    }

    async fn call(&self, caller: Caller, request: CallToolRequestParams) -> Reply {
        let arguments = request.arguments.unwrap_or_default();
        self.tools.call(&self.app, caller, &request.name, arguments).await
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let instructions = match self.audience {
            Audience::Host { .. } => INSTRUCTIONS,
            Audience::Worker => "Use to run the checks on your work before you stop.",
            Audience::Team { .. } => team::INSTRUCTIONS,
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("whetstone", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.describe()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let reply = match &self.audience {
            Audience::Host { has_replied } => {
                let first = !has_replied.swap(true, Ordering::Relaxed);
                let notice = first.then(|| self.app.workspace.lost_state_notice()).flatten();
                self.call(caller(context, None), request).await.with_notice(notice)
            }
            Audience::Worker => self.call(caller(context, None), request).await,
            Audience::Team { stopping } => match team::authorize(&context, &request.name) {
                Ok(bearer) => {
                    let call = |caller| self.call(caller, request);
                    team::until_stopping(stopping, caller(context, Some(bearer)), call).await
                }
                Err(error) => Reply::of(Err(error)),
            },
        };
        Ok(CallToolResult::from(reply).into())
    }
}

/// The caller of a tool. Over HTTP, `bearer` is whoever the token names.
fn caller(context: RequestContext<RoleServer>, bearer: Option<Actor>) -> Caller {
    let thread = context.meta.get("threadId").and_then(|id| id.as_str());
    let actor = bearer.unwrap_or_else(|| actor::of_call(thread));
    let token = context.meta.get_progress_token();
    let (peer, runtime) = (context.peer, tokio::runtime::Handle::current());
    let steps = AtomicU32::new(0);
    let progress = move |note: &str| {
        let Some(token) = token.clone() else { return };
        let step = steps.fetch_add(1, Ordering::Relaxed) + 1;
        let progress = ProgressNotificationParam::new(token, step.into()).with_message(note);
        let peer = peer.clone();
        runtime.spawn(async move { peer.notify_progress(progress).await });
    };
    Caller { actor, cancel: context.ct, patient: false, progress: Arc::new(progress) }
}
