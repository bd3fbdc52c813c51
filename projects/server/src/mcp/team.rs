//! Answering the calls of a team's agents, each of which has a token.

use axum::http::request::Parts;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use whetstone_core::{Actor, Caller, Cancel, Code, Error, Result};
use whetstone_tasks::team::tokens::Role;

pub const INSTRUCTIONS: &str = "Use to take one of the team's tasks and prove it done: task_claim \
    with base (the full id of the pushed commit that you start from), work, commit, push, then \
    task_submit with commit.";

const REVIEWERS_TOOLS: [&str; 3] = ["task_list", "workflow_get", "task_review"];

/// Whoever the request's token names, if its role may call `tool`.
pub fn authorize(context: &RequestContext<RoleServer>, tool: &str) -> Result<Actor> {
    let http = context.extensions.get::<Parts>().map(|parts| &parts.extensions);
    let role = http.and_then(|extensions| extensions.get::<Role>());
    if role != Some(&Role::Agent) && !REVIEWERS_TOOLS.contains(&tool) {
        let message = format!("a reviewer's token can call only {}.", REVIEWERS_TOOLS.join(", "));
        return Err(Error::new(Code::Forbidden, message));
    }
    let bearer = http.and_then(|extensions| extensions.get::<Actor>());
    bearer.cloned().ok_or_else(|| Error::internal("a request without a token was let in"))
}

/// Runs `call`. If the server stops meanwhile, a call that waits for a job answers that the job is
/// still running.
pub async fn until_stopping<Call: Future>(
    stopping: &Cancel,
    caller: Caller,
    call: impl FnOnce(Caller) -> Call,
) -> Call::Output {
    let cancel = caller.cancel.child_token();
    let mut call = std::pin::pin!(call(Caller { cancel: cancel.clone(), ..caller }));
    tokio::select! {
        reply = &mut call => reply,
        () = stopping.cancelled() => {
            cancel.cancel();
            call.await
        }
    }
}
