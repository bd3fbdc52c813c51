//! Lets a request through only if its token has the right role.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::middleware::{self, Next};
use axum::response::Response;
use whetstone_core::{Code, Error, Result};
use whetstone_tasks::team::tokens::{self, Role, Token};

use super::reply::{failure, unavailable};
use crate::app::App;

/// `routes`, for tokens that have one of `roles`. Handlers find the token's `Actor` and `Role` among the
/// request's extensions. The store is asked each time, so that a revoked token stops at once.
pub fn only(roles: &'static [Role], app: &Arc<App>, routes: Router) -> Router {
    let app = app.clone();
    routes.layer(middleware::from_fn(move |request, next| admit(roles, app.clone(), request, next)))
}

async fn admit(roles: &[Role], app: Arc<App>, mut request: Request, next: Next) -> Response {
    match token_of(app, request.headers()).await {
        Ok(Some(token)) if roles.contains(&token.role) => {
            request.extensions_mut().insert(token.actor());
            request.extensions_mut().insert(token.role);
            next.run(request).await
        }
        Ok(Some(token)) => failure(Error::new(
            Code::Forbidden,
            format!(
                "the token {} has the role {}, but this needs the role {}.",
                token.name, token.role, roles[0]
            ),
        )),
        Ok(None) => failure(Error::new(
            Code::Unauthorized,
            "the token is missing, unknown or revoked. Create one with `whetstone token create`.",
        )),
        Err(error) => unavailable(&error),
    }
}

async fn token_of(app: Arc<App>, headers: &HeaderMap) -> Result<Option<Token>> {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let bearer = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let Some(secret) = bearer.map(|(_, secret)| secret.trim().to_owned()) else { return Ok(None) };
    app.with_tasks(move |tasks| tokens::authenticate(tasks, &secret)).await
}
