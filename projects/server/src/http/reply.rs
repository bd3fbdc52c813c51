//! Results as HTTP responses, in the same shape as a tool's reply.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use whetstone_core::{Code, Error, Result};

use crate::tools::Reply;

pub fn answer(result: Result<impl Serialize>) -> Response {
    match result.and_then(|value| serde_json::to_value(value).map_err(Error::internal)) {
        Ok(value) => Json(Reply::of(Ok(value))).into_response(),
        Err(error) => failure(error),
    }
}

pub fn failure(error: Error) -> Response {
    let status = status_of(&error);
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (status, challenge, Json(Reply::of(Err(error)))).into_response()
}

/// For a caller without a valid token, who must learn nothing about the database.
pub fn unavailable(cause: &Error) -> Response {
    tracing::warn!("{cause}");
    failure(Error::new(Code::StoreUnavailable, "the database cannot be reached. Try again."))
}

fn status_of(error: &Error) -> StatusCode {
    match error.code {
        Code::InvalidArguments => StatusCode::BAD_REQUEST,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::NotIndependent => StatusCode::FORBIDDEN,
        Code::WorkerTooOld | Code::ServerTooOld => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::CandidateChanged | Code::InvalidState | Code::LeaseLost => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::StoreUnavailable | Code::StoreConflict => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
