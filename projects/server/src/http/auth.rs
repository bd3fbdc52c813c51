//! Letting through only those who bear the right token.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;

use axum::middleware::{self, Next};
use axum::response::Response;
use whetstone_core::{Code, Error};
use whetstone_tasks::team::tokens::Role;

use super::{failure, unavailable};
use crate::app::App;
use crate::bearer;

/// `routes`, for tokens that have one of `roles`. Handlers find the token's `Actor` and `Role` among the
/// request's extensions. The store is asked each time, so that a revoked token stops at once.
pub fn only(roles: &'static [Role], app: &Arc<App>, routes: Router) -> Router {
    let app = app.clone();
    routes.layer(middleware::from_fn(move |request, next| admit(roles, app.clone(), request, next)))
}

async fn admit(roles: &[Role], app: Arc<App>, mut request: Request, next: Next) -> Response {
    match bearer::token(&app, bearer::secret(request.headers())).await {
        Ok(Some(token)) if roles.contains(&token.role) => {
            request.extensions_mut().insert(token.actor());
            request.extensions_mut().insert(token.role);
            next.run(request).await
        }
        Ok(Some(token)) => failure(Error::new(
            Code::Forbidden,
            format!(
                "the token {} has the role {}, and this needs {}.",
                token.name, token.role, roles[0]
            ),
        )),
        Ok(None) => failure(Error::new(
            Code::Unauthorized,
            "the token is missing, unknown or revoked. `whetstone token create` makes one.",
        )),
        Err(error) => unavailable(&error),
    }
}
