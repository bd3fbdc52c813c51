//! Finding out who bears a request's token, for the team's routes and for its board.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use whetstone_core::Result;
use whetstone_tasks::team::tokens::{self, Token};

use crate::app::App;

/// The secret in the `Authorization` header.
pub fn secret(headers: &HeaderMap) -> Option<String> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim().to_owned())
}

/// The live token that `secret` belongs to, if there is a secret and such a token.
pub async fn token(app: &Arc<App>, secret: Option<String>) -> Result<Option<Token>> {
    let Some(secret) = secret else { return Ok(None) };
    app.clone().with_tasks(move |tasks| tokens::authenticate(tasks, &secret)).await
}
