//! The task tools over streamable HTTP, without sessions.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use whetstone_core::{Cancel, Code, Error};

use super::reply::failure;
use crate::app::App;
use crate::mcp::Server;
use crate::mcp::message::{self, Refusal};

/// Room for the largest contract, even where a client escapes all its text.
const BODY_BYTES: usize = 4 << 20;

pub fn routes(app: &Arc<App>, stopping: &Cancel) -> Router {
    let server = Server::for_team(app.clone(), stopping.clone());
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
    // A client asks with GET whether there is a stream of events, and needs rmcp's own answer.
    if request.method() != Method::POST {
        return next.run(request).await;
    }
    let (parts, body) = request.into_parts();
    let Ok(bytes) = axum::body::to_bytes(body, BODY_BYTES).await else {
        return failure(Error::new(Code::TooLarge, "the request is over 4 MiB, or broke off."));
    };
    match message::parse::<serde_json::Value>(&bytes, BODY_BYTES) {
        Ok(json) => next.run(Request::from_parts(parts, json.to_string().into())).await,
        Err(Refusal(answer)) => {
            (StatusCode::BAD_REQUEST, answer.map(Json).ok_or(())).into_response()
        }
    }
}
