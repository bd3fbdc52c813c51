//! Turning away a worker or a shift of another version, before it takes a job that it would get wrong.

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use whetstone_tasks::team::protocol::{HEADER, NUMBER, UNNUMBERED, require_same};

use super::reply::failure;

/// `routes`, for callers that speak this server's protocol. Every answer has its number.
pub fn same_only(routes: Router) -> Router {
    routes.layer(middleware::from_fn(admit))
}

async fn admit(request: Request, next: Next) -> Response {
    let mut response = match require_same(NUMBER, number_of_caller(request.headers())) {
        Ok(()) => next.run(request).await,
        Err(error) => failure(error),
    };
    response.headers_mut().insert(HEADER, NUMBER.into());
    response
}

/// People's own programs need not send a number. A Whetstone that sends none is told from those by
/// the name of its HTTP library.
fn number_of_caller(headers: &HeaderMap) -> u32 {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    match (text(HEADER), text(header::USER_AGENT.as_str())) {
        (Some(number), _) => number.parse().unwrap_or(UNNUMBERED),
        (None, Some(program)) if program.starts_with("ureq/") => UNNUMBERED,
        (None, _) => NUMBER,
    }
}
