//! The routes that Bridge workers and shifts call.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Router};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use whetstone_core::{Actor, Caller, Code, Error, Result};
use whetstone_tasks::team::bridge::{self, Selection};
use whetstone_tasks::team::shift;
use whetstone_tasks::{TaskId, Tasks};

use super::reply::answer;
use crate::app::App;

/// Room for the evidence of the most criteria that a contract can have, with their logs.
const BODY_BYTES: usize = 8 << 20;

pub fn routes(app: &Arc<App>) -> Router {
    Router::new()
        .route("/bridge/v1/jobs/lease", action(bridge::lease_job))
        .route(
            "/bridge/v1/jobs/renew",
            action(|tasks, caller, it| bridge::renew_job(tasks, caller, it).map(|()| json!({}))),
        )
        .route(
            "/bridge/v1/jobs/finish",
            action(|tasks, caller, it| bridge::finish_job(tasks, caller, it).map(|()| json!({}))),
        )
        .route("/bridge/v1/records", action(bridge::records))
        .route("/bridge/v1/workflows/{task}", get(workflow))
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .with_state(app.clone())
}

/// For the supervisor of a shift on another machine.
pub fn shift_routes(app: &Arc<App>) -> Router {
    Router::new().route("/bridge/v1/shifts/call", action(shift::call)).with_state(app.clone())
}

/// For its reviewer.
pub fn review_routes(app: &Arc<App>) -> Router {
    Router::new().route("/bridge/v1/shifts/review", action(shift::review)).with_state(app.clone())
}

/// A route that takes a request as JSON, and answers with what `run` makes of it.
fn action<Request, Reply>(
    run: fn(&Tasks, &Caller, Request) -> Result<Reply>,
) -> MethodRouter<Arc<App>>
where
    Request: DeserializeOwned + 'static,
    Reply: Serialize + Send + 'static,
{
    post(move |State(app): State<Arc<App>>, Extension(actor): Extension<Actor>, body| async move {
        answer(app.with_tasks(move |tasks| run(tasks, &Caller::new(actor), parse(body)?)).await)
    })
}

async fn workflow(
    State(app): State<Arc<App>>,
    Extension(actor): Extension<Actor>,
    Path(task): Path<TaskId>,
    part: Result<Query<Selection>, QueryRejection>,
) -> Response {
    let read = move |tasks: &Tasks| {
        let Query(part) = part.map_err(|refusal| Error::invalid_arguments(refusal.body_text()))?;
        bridge::whole_workflow(tasks, &Caller::new(actor), task, part)
    };
    answer(app.with_tasks(read).await)
}

fn parse<Request: DeserializeOwned>(body: Result<Bytes, BytesRejection>) -> Result<Request> {
    let body = body.map_err(|refusal| match refusal.status() {
        StatusCode::PAYLOAD_TOO_LARGE => Error::new(Code::TooLarge, "the request is over 8 MiB."),
        _ => Error::invalid_arguments(refusal.body_text()),
    })?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&body))
        .map_err(|cause| Error::invalid_arguments(cause.to_string()))
}
