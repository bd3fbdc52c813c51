//! A team's server: the task tools, the Bridge and the board. It keeps nothing between requests.

mod auth;
mod bridge;
pub mod listen;
mod mcp;
mod protocol;
mod reply;

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use whetstone_core::{Cancel, Code, Context, Error, Result};
use whetstone_tasks::Tasks;
use whetstone_tasks::team::tokens::Role;

use crate::app::App;
use reply::{answer, failure, unavailable};

/// How long requests in flight may go on after a signal.
const DRAIN: Duration = Duration::from_millis(800);
/// A store that takes longer than this to answer counts as down.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(3);

/// Serves the team's routes and the `board` at `address`, until a signal asks the process to stop.
pub async fn serve(app: Arc<App>, board: Router, address: &str) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::internal)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::internal)?;
    let listener = TcpListener::bind(address).await.cannot("listen on", address)?;
    let bound = listener.local_addr().cannot("listen on", address)?;
    let _ = writeln!(io::stderr(), "Listening on http://{bound}");

    let stopping = Cancel::new();
    let serving = listen::answer_all(listener, routes(&app, board, &stopping), &stopping);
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

/// Every route but `/health` goes through [`auth::only`], which names the roles that it is for.
/// The board asks for its own token, since it answers browsers.
fn routes(app: &Arc<App>, board: Router, stopping: &Cancel) -> Router {
    let unknown = Router::new()
        .fallback(async || failure(Error::new(Code::NotFound, "there is no such route.")));
    Router::new()
        .route("/health", get(health))
        .with_state(app.clone())
        .merge(auth::only(&[Role::Agent, Role::Reviewer], app, mcp::routes(app, stopping)))
        .merge(auth::only(&[Role::Agent], app, protocol::same_only(bridge::shift_routes(app))))
        .merge(auth::only(&[Role::Reviewer], app, protocol::same_only(bridge::review_routes(app))))
        .merge(auth::only(&[Role::Bridge], app, protocol::same_only(bridge::routes(app))))
        .merge(board)
        .fallback_service(auth::only(
            &[Role::Agent, Role::Bridge, Role::Reviewer, Role::Viewer],
            app,
            unknown,
        ))
}

async fn health(State(app): State<Arc<App>>) -> Response {
    let ping = tokio::time::timeout(HEALTH_TIMEOUT, app.with_tasks(Tasks::ping)).await;
    match ping
        .unwrap_or_else(|_| Err(Error::new(Code::StoreUnavailable, "the database timed out.")))
    {
        Ok(()) => answer(Ok(serde_json::json!({}))),
        Err(error) => unavailable(&error),
    }
}
