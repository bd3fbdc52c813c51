//! Answering the calls of a team's agents, each of which bears a token.

use axum::http::request::Parts;
use rmcp::model::CallToolRequestParams;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use whetstone_core::{Actor, Cancel, Code, Error};
use whetstone_tasks::team::tokens::Role;

use super::{Server, caller};
use crate::tools::Reply;

pub const INSTRUCTIONS: &str = "Use to take one of the team's tasks and prove it done: task_claim \
    with base (the full id of the pushed commit that you start from), work, commit, push, then \
    task_submit with commit.";

const REVIEWERS_TOOLS: [&str; 3] = ["task_list", "workflow_get", "task_review"];

/// Calls a tool in the name of the request's token, if its role allows that.
pub async fn call(
    server: &Server,
    stopping: &Cancel,
    request: CallToolRequestParams,
    context: RequestContext<RoleServer>,
) -> Result<Reply, ErrorData> {
    let bearer = context.extensions.get::<Parts>().and_then(|it| it.extensions.get::<Actor>());
    let bearer = bearer.cloned().ok_or_else(|| ErrorData::internal_error("no token", None))?;
    let role = context.extensions.get::<Parts>().and_then(|it| it.extensions.get::<Role>());
    if role != Some(&Role::Agent) && !REVIEWERS_TOOLS.contains(&&*request.name) {
        let message = format!("a reviewer's token can call only {}.", REVIEWERS_TOOLS.join(", "));
        return Ok(Reply::of(Err(Error::new(Code::Forbidden, message))));
    }
    let mut caller = caller(context, Some(bearer));
    caller.cancel = caller.cancel.child_token();
    let stop_waiting = caller.cancel.clone();
    let mut call = std::pin::pin!(server.call(caller, request));
    // When the server stops, a call that waits for a job answers that it is running.
    tokio::select! {
        reply = &mut call => Ok(reply),
        () = stopping.cancelled() => {
            stop_waiting.cancel();
            Ok(call.await)
        }
    }
}
