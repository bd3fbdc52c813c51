//! A team's server: the task tools, the Bridge and the board. It keeps nothing between requests.

mod auth;
mod bridge;
pub(crate) mod listen;
mod mcp;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use whetstone_core::{Cancel, Code, Context, Error, Result};
use whetstone_tasks::Tasks;
use whetstone_tasks::team::tokens::Role;

use crate::app::App;
use crate::board;
use crate::tools::Reply;

/// How long requests in flight may go on after a signal.
const DRAIN: Duration = Duration::from_millis(800);
/// A store that takes longer than this to answer counts as down.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(3);

/// Answers at `address` until a signal asks the process to stop.
pub async fn serve(app: Arc<App>, address: &str) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::internal)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::internal)?;
    let listener = TcpListener::bind(address).await.cannot("listen on", address)?;
    eprintln!("Listening on http://{}", listener.local_addr().cannot("listen on", address)?);

    let stopping = Cancel::new();
    let serving = listen::answer_all(listener, routes(&app, &stopping), &stopping);
    let drained = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        stopping.cancel();
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        () = serving => Ok(()),
        () = drained => Ok(()),
    }
}

/// Every route but the health's goes through [`auth::only`], which names the roles that it is for.
/// The board asks for its own token, since it answers browsers.
fn routes(app: &Arc<App>, stopping: &Cancel) -> Router {
    let unknown = Router::new()
        .fallback(async || failure(Error::new(Code::NotFound, "there is no such route.")));
    Router::new()
        .route("/health", get(health))
        .with_state(app.clone())
        .merge(auth::only(&[Role::Agent, Role::Reviewer], app, mcp::routes(app, stopping)))
        .merge(auth::only(&[Role::Agent], app, bridge::shift_routes(app)))
        .merge(auth::only(&[Role::Reviewer], app, bridge::review_routes(app)))
        .merge(auth::only(&[Role::Bridge], app, bridge::routes(app)))
        .merge(board::team::routes(app))
        .fallback_service(auth::only(
            &[Role::Agent, Role::Bridge, Role::Reviewer, Role::Viewer],
            app,
            unknown,
        ))
}

async fn health(State(app): State<Arc<App>>) -> Response {
    let ping = tokio::time::timeout(HEALTH_TIMEOUT, app.with_tasks(Tasks::ping)).await;
    match ping.unwrap_or_else(|_| Err(Error::new(Code::StoreUnavailable, "the store is silent."))) {
        Ok(()) => answer(Ok(serde_json::json!({}))),
        Err(error) => unavailable(&error),
    }
}

/// A reply in the shape of a tool's, with the status that fits it.
fn answer(outcome: Result<Value>) -> Response {
    match outcome {
        Ok(value) => Json(Reply::of(Ok(value))).into_response(),
        Err(error) => failure(error),
    }
}

/// The status that fits an error, for programs and for the board alike.
pub(crate) fn status_of(error: &Error) -> StatusCode {
    match error.code {
        Code::InvalidArguments => StatusCode::BAD_REQUEST,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::NotIndependent => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::CandidateChanged | Code::InvalidState | Code::LeaseLost => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::StoreUnavailable | Code::StoreConflict => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

fn failure(error: Error) -> Response {
    let status = status_of(&error);
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (status, challenge, Json(Reply::of(Err(error)))).into_response()
}

/// For a caller who has shown no token, and so is told nothing about the store.
fn unavailable(cause: &Error) -> Response {
    tracing::warn!("{cause}");
    failure(Error::new(Code::StoreUnavailable, "the store cannot be reached. Try again."))
}
