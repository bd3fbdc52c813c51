//! The task tools over streamable HTTP, without sessions.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult,
    PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use whetstone_core::settings::Toolset;
use whetstone_core::{Actor, Cancel, Code, Error};
use whetstone_tasks::team::tokens::Role;

use super::failure;
use crate::app::App;
use crate::mcp;
use crate::mcp::message::{Incoming, Refusal};
use crate::tools::{Reply, Tools};

const INSTRUCTIONS: &str = "Use to take one of the team's tasks and prove it done: task_claim with \
    base (the full id of the pushed commit that you start from), work, commit, push, then \
    task_submit with commit.";

const REVIEWERS_TOOLS: [&str; 3] = ["task_list", "workflow_get", "task_review"];

/// Room for the largest contract, even where a client escapes all its text.
const BODY_BYTES: usize = 4 << 20;

#[derive(Clone)]
struct TeamServer {
    app: Arc<App>,
    tools: Arc<Tools>,
    stopping: Cancel,
}

pub fn routes(app: &Arc<App>, stopping: &Cancel) -> Router {
    let tools = Arc::new(Tools::of(&[Toolset::Tasks]));
    let server = TeamServer { app: app.clone(), tools, stopping: stopping.clone() };
    // A proxy may forward any host's name. No page from elsewhere has business here.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(BODY_BYTES)
        .disable_allowed_hosts()
        .with_allowed_origins(["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"]);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
    Router::new().route_service("/mcp", service).route_layer(middleware::from_fn(hold_to_limits))
}

/// Holds a request to the limits that standard input has.
async fn hold_to_limits(request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    let Ok(bytes) = axum::body::to_bytes(body, BODY_BYTES).await else {
        return failure(Error::new(Code::TooLarge, "the request is over 4 MiB, or broke off."));
    };
    let mut message = Incoming::new(BODY_BYTES);
    message.push(&bytes);
    match message.finish() {
        Ok(json) => next.run(Request::from_parts(parts, json.into())).await,
        Err(Refusal(answer)) => {
            (StatusCode::BAD_REQUEST, answer.map(Json).ok_or(())).into_response()
        }
    }
}

impl ServerHandler for TeamServer {
    fn get_info(&self) -> ServerConfig {
        mcp::info(INSTRUCTIONS)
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
        let bearer = context.extensions.get::<Parts>().and_then(|it| it.extensions.get::<Actor>());
        let bearer = bearer.cloned().ok_or_else(|| ErrorData::internal_error("no token", None))?;
        let role = context.extensions.get::<Parts>().and_then(|it| it.extensions.get::<Role>());
        if role != Some(&Role::Agent) && !REVIEWERS_TOOLS.contains(&&*request.name) {
            let message =
                format!("a reviewer's token can call only {}.", REVIEWERS_TOOLS.join(", "));
            return Ok(
                CallToolResult::from(Reply::of(Err(Error::new(Code::Forbidden, message)))).into()
            );
        }
        let mut caller = mcp::caller(context, Some(bearer));
        caller.cancel = caller.cancel.child_token();
        let stop_waiting = caller.cancel.clone();
        let arguments = request.arguments.unwrap_or_default();
        let mut call = std::pin::pin!(self.tools.call(&self.app, caller, &request.name, arguments));
        // When the server stops, a call that waits for a job answers that it is running.
        let reply = tokio::select! {
            reply = &mut call => reply,
            () = self.stopping.cancelled() => {
                stop_waiting.cancel();
                call.await
            }
        };
        Ok(CallToolResult::from(reply).into())
    }
}
