//! The task pages on a team's server, for whoever has a token.
//!
//! A browser cannot send a bearer token when it follows a link, so it signs in, and the token goes
//! into a cookie. The server keeps no session: the store is asked at each request.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, Query, Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use maud::html;
use serde::{Deserialize, Serialize};
use whetstone_core::{Error, Result};
use whetstone_tasks::Tasks;
use whetstone_tasks::team::tokens::{self, Token};

use super::{guard, table};
use crate::address::Address;
use crate::layout::{self, Page};
use crate::visit::{Place, Visit};

const COOKIE_START: &str = "whetstone_token=";
/// How long the sign-in form may take to arrive. Anybody can send one, and each holds a connection.
const FORM_TIMEOUT: Duration = Duration::from_secs(10);

/// Where to go after signing in.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Destination {
    to: String,
}

impl Address for Destination {
    const PATH: &str = "sign-in";
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
}

/// The board of a team's server: everything under `/board`, and a redirect to it from `/`.
pub fn team_routes(tasks: Arc<Tasks>) -> Router {
    let pages = table::pages()
        .fallback(table::no_such_page)
        .layer(middleware::from_fn_with_state(tasks.clone(), admit))
        .route("/sign-in", post(sign_in).with_state(tasks))
        .route(
            "/sign-out",
            post(async |headers: HeaderMap| with_cookie(&headers, "; Max-Age=0", "tasks")),
        )
        .merge(table::assets())
        .merge(table::no_kept_drafts());
    Router::new()
        .route("/", get(Redirect::to("board/tasks")))
        .route("/board", get(Redirect::to("board/tasks")))
        .route("/board/", get(Redirect::to("tasks")))
        .nest("/board", pages)
        .layer(middleware::from_fn(guard::protect))
}

async fn admit(State(tasks): State<Arc<Tasks>>, mut request: Request, next: Next) -> Response {
    let secret = bearer(request.headers()).or_else(|| cookie(request.headers()));
    match token_of(&tasks, secret).await {
        Ok(Some(token)) => {
            let visit = Visit { tasks, actor: token.actor(), place: Place::Team(token.role) };
            request.extensions_mut().insert(visit);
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
    State(tasks): State<Arc<Tasks>>,
    Query(destination): Query<Destination>,
    headers: HeaderMap,
    request: Request,
) -> Response {
    let form = tokio::time::timeout(FORM_TIMEOUT, Form::from_request(request, &())).await;
    let Credentials { token } = match form {
        Ok(Ok(Form(credentials))) => credentials,
        Ok(Err(_)) => return ask_for_token(destination, "No token arrived. Try again."),
        Err(_) => return StatusCode::REQUEST_TIMEOUT.into_response(),
    };
    let given = token.trim();
    match token_of(&tasks, Some(given.to_owned())).await {
        Ok(Some(_)) => with_cookie(&headers, given, &destination.to),
        Ok(None) => ask_for_token(destination, "That token is unknown or revoked."),
        Err(error) => unavailable(&error),
    }
}

/// Sets the cookie and leads to `page`, which cannot be on another site.
fn with_cookie(request: &HeaderMap, value: &str, page: &str) -> Response {
    let is_https = request.get(ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"));
    let secure = if is_https { "; Secure" } else { "" };
    // With no `Path`, it is sent only to the board's folder, wherever a proxy has put that.
    let cookie = format!("{COOKIE_START}{value}; HttpOnly; SameSite=Lax{secure}");
    let page = if format!("/{page}").parse::<Uri>().is_ok() { page } else { "tasks" };
    ([(SET_COOKIE, cookie)], Redirect::to(&format!("./{page}"))).into_response()
}

/// The cause goes only to the log, since the visitor has not been let in.
fn unavailable(cause: &Error) -> Response {
    tracing::warn!("{cause}");
    (StatusCode::SERVICE_UNAVAILABLE, "The database cannot be reached. Try again.\n")
        .into_response()
}

async fn token_of(tasks: &Arc<Tasks>, secret: Option<String>) -> Result<Option<Token>> {
    let (tasks, Some(secret)) = (tasks.clone(), secret) else { return Ok(None) };
    table::blocking(move || tokens::authenticate(&tasks, &secret)).await
}

fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim().to_owned())
}

fn cookie(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE_START)).map(str::to_owned)
}

fn ask_for_token(destination: Destination, why: &str) -> Response {
    let body = html! {
        form.empty.sign-in method="post" action=(destination.href()) {
            h1 { "Sign in" }
            p #error { (why) }
            input type="password" name="token" aria-label="Token" placeholder="wst_…" required autofocus;
            button { "Sign in" }
            p { "To create a token, run " code { "whetstone token create NAME --role viewer" } }
        }
    };
    let page = Html(layout::document(&html! {}, &Page::fixed("Sign in", body)));
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], page).into_response()
}
