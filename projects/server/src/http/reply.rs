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
    let status = StatusCode::from_u16(error.code.http_status()).expect("the status is valid");
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (status, challenge, Json(Reply::of(Err(error)))).into_response()
}

/// For a caller without a valid token, who must learn nothing about the database.
pub fn unavailable(cause: &Error) -> Response {
    tracing::warn!("{cause}");
    failure(Error::new(Code::StoreUnavailable, "the database cannot be reached. Try again."))
}
