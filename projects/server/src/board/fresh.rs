//! Sparing an open page the transfer of what it shows already.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{ETAG, IF_NONE_MATCH};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

/// Answers 304 to a request that names the tag of the page that it would get.
pub async fn unless_unchanged(request: Request, next: Next) -> Response {
    let shown = request.headers().get(IF_NONE_MATCH).cloned();
    let response = next.run(request).await;
    match shown {
        Some(tag) if response.headers().get(ETAG) == Some(&tag) => {
            (StatusCode::NOT_MODIFIED, [(ETAG, tag)]).into_response()
        }
        _ => response,
    }
}
