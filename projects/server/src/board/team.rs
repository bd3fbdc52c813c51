//! The task pages on a team's server, for whoever has a token.
//!
//! A browser cannot send a bearer token when it follows a link, so it signs in, and the token goes
//! into a cookie. The server keeps no session: the store is asked at each request.

use std::sync::Arc;

use axum::extract::{FromRequest, Query, Request, State};
use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use maud::html;
use serde::{Deserialize, Serialize};
use whetstone_core::Error;
use whetstone_tasks::team::tokens::Token;

use super::layout::{self, Page};
use super::widgets::link;
use super::{Visit, assets, fresh, guard, no_such_page, task_pages};
use crate::app::App;
use crate::bearer;
use crate::http::listen::HEADER_TIMEOUT;

const COOKIE_START: &str = "whetstone_token=";

/// Where to go after signing in.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Destination {
    to: String,
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
}

/// All that is under `/board`, and the way there from `/`.
pub fn routes(app: &Arc<App>) -> Router {
    let pages = task_pages()
        .fallback(no_such_page)
        .layer(middleware::from_fn_with_state(app.clone(), admit))
        .route("/sign-in", post(sign_in).with_state(app.clone()))
        .route(
            "/sign-out",
            post(async |headers: HeaderMap| with_cookie(&headers, "; Max-Age=0", "tasks")),
        )
        .merge(assets());
    Router::new()
        .route("/", get(Redirect::to("board/tasks")))
        .route("/board", get(Redirect::to("board/tasks")))
        .route("/board/", get(Redirect::to("tasks")))
        .nest("/board", pages)
        .layer(middleware::from_fn(fresh::unless_unchanged))
        .layer(middleware::from_fn(guard::protect))
}

async fn admit(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let secret = bearer::secret(request.headers()).or_else(|| cookie(request.headers()));
    match bearer::token(&app, secret).await {
        Ok(Some(token @ Token { role, .. })) => {
            request.extensions_mut().insert(Visit { app, actor: token.actor(), role: Some(role) });
            next.run(request).await
        }
        Ok(None) => {
            let wanted = request.uri().path_and_query().filter(|_| request.method() == Method::GET);
            let to = wanted.map_or("tasks", |it| it.as_str().trim_start_matches('/')).to_owned();
            ask_for_token(Destination { to }, "Sign in with a token to see the team's tasks.")
        }
        Err(error) => unavailable(&error),
    }
}

async fn sign_in(
    State(app): State<Arc<App>>,
    Query(destination): Query<Destination>,
    headers: HeaderMap,
    request: Request,
) -> Response {
    // This is the only body that is read for someone who has shown no token.
    let form = tokio::time::timeout(HEADER_TIMEOUT, Form::from_request(request, &())).await;
    let Credentials { token } = match form {
        Ok(Ok(Form(credentials))) => credentials,
        Ok(Err(_)) => return ask_for_token(destination, "No token arrived. Try again."),
        Err(_) => return StatusCode::REQUEST_TIMEOUT.into_response(),
    };
    let given = token.trim();
    match bearer::token(&app, Some(given.to_owned())).await {
        Ok(Some(_)) => with_cookie(&headers, given, &destination.to),
        Ok(None) => ask_for_token(destination, "That token is unknown or revoked."),
        Err(error) => unavailable(&error),
    }
}

/// Sets the cookie and leads to `page`, which cannot be on another site.
fn with_cookie(request: &HeaderMap, value: &str, page: &str) -> Response {
    let is_https = request.get(ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"));
    let secure = if is_https { "; Secure" } else { "" };
    // With no `Path`, it goes to the board's folder alone, wherever a proxy has put that.
    let cookie = format!("{COOKIE_START}{value}; HttpOnly; SameSite=Lax{secure}");
    let page = if format!("/{page}").parse::<Uri>().is_ok() { page } else { "tasks" };
    ([(SET_COOKIE, cookie)], Redirect::to(&format!("./{page}"))).into_response()
}

/// The cause goes to the log alone, since the visitor has not been let in.
fn unavailable(cause: &Error) -> Response {
    tracing::warn!("{cause}");
    (StatusCode::SERVICE_UNAVAILABLE, "The store cannot be reached. Try again.\n").into_response()
}

fn cookie(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE_START)).map(str::to_owned)
}

fn ask_for_token(destination: Destination, why: &str) -> Response {
    let body = html! {
        form.empty.sign-in method="post" action=(link("sign-in", destination)) {
            h1 { "Sign in" }
            p #error { (why) }
            input type="password" name="token" aria-label="Token" placeholder="wst_…" required autofocus;
            button { "Sign in" }
            p { code { "whetstone token create NAME --role viewer" } " makes one." }
        }
    };
    let page = layout::document(&html! {}, &Page::fixed("Sign in", body));
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], page).into_response()
}
