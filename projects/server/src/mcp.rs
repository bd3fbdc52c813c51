//! The MCP server. It lists the tools and forwards calls to them, whatever the transport.

pub(crate) mod message;
pub mod stdio;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use whetstone_core::{Actor, Caller};

use crate::actor;
use crate::app::App;
use crate::tools::Tools;

/// Hosts show a model only the first 250 characters or so, and repeat the text for each tool.
const INSTRUCTIONS: &str = "Use to write a reusable tool for this repository and call it at once \
    (cordis_define, cordis_invoke, cordis_list_tools), to take a task and prove it done \
    (task_claim with isolate, task_submit), or to improve the code in a measured loop (swarm_boot).";

/// The MCP server, on any transport.
pub struct Server {
    app: Arc<App>,
    tools: Tools,
    has_replied: AtomicBool,
}

impl Server {
    /// A server that offers `tools`.
    pub fn new(app: Arc<App>, tools: Tools) -> Self {
        Self { app, tools, has_replied: AtomicBool::new(false) }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        info(INSTRUCTIONS)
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
        let first = !self.has_replied.swap(true, Ordering::Relaxed);
        let notice = first.then(|| self.app.workspace.lost_state_notice()).flatten();
        let arguments = request.arguments.unwrap_or_default();
        let reply =
            self.tools.call(&self.app, caller(context, None), &request.name, arguments).await;
        Ok(CallToolResult::from(reply.with_notice(notice)).into())
    }
}

/// What a server says of itself.
pub fn info(instructions: &str) -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new("whetstone", env!("CARGO_PKG_VERSION")))
        .with_instructions(instructions)
}

/// The caller of a tool. One who came over HTTP is whoever the token names.
pub fn caller(context: RequestContext<RoleServer>, bearer: Option<Actor>) -> Caller {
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
