//! Which function answers at which address, and how its result becomes a response.

use axum::extract::rejection::FormRejection;
use axum::extract::{RawQuery, Request};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Form, Router};
use maud::html;
use whetstone_core::{Code, Digest, Error, Result};

use crate::actions::{self, Done, Fields};
use crate::address::Address;
use crate::layout::{self, Page, Section};
use crate::visit::Visit;
use crate::widgets::parts::sentence;
use crate::{drafts, pages};

const KEPT_DRAFTS: &str = "/kept-drafts.mjs";

const STYLE: &str = concat!(
    include_str!("../../assets/frame.css"),
    include_str!("../../assets/widgets.css"),
    include_str!("../../assets/lists.css"),
    include_str!("../../assets/task.css"),
    include_str!("../../assets/diff.css"),
    include_str!("../../assets/reading.css"),
    include_str!("../../assets/loop.css"),
    include_str!("../../assets/touch.css"),
);

/// Every page and form. They expect a [`Visit`] among the request's extensions.
pub fn pages() -> Router {
    let plugins = async |Extension(visit): Extension<Visit>| {
        respond(&visit, Section::Plugins, pages::plugins::page(&visit).await)
    };
    Router::new()
        .merge(page(Section::Tasks, pages::tasks::page))
        .merge(page(Section::Tasks, pages::task::page))
        .merge(page(Section::Tasks, pages::history::page))
        .merge(page(Section::Tasks, pages::changes::page))
        .merge(page(Section::Tasks, pages::log::page))
        .merge(page(Section::Review, pages::landed::page))
        .merge(page(Section::Shifts, pages::shifts::page))
        .merge(page(Section::Shifts, pages::report::page))
        .merge(page(Section::Shifts, pages::transcript::page))
        .merge(page(Section::Loop, pages::runs::page))
        .merge(page(Section::Loop, pages::run::page))
        .route("/plugins", get(plugins))
        .merge(action(actions::review))
        .merge(action(actions::waive))
        .merge(action(actions::retry))
        .merge(action(actions::land))
        .merge(action(actions::keep))
        .merge(action(actions::reject))
        .method_not_allowed_fallback(no_such_page)
        .layer(middleware::from_fn(unless_unchanged))
}

/// The style sheet, the scripts and the icon. They contain nothing private.
pub fn assets() -> Router {
    Router::new()
        .route("/board.css", file("text/css", STYLE))
        .route("/board.mjs", file("text/javascript", include_str!("../../assets/board.mjs")))
        .route("/drafts.mjs", file("text/javascript", include_str!("../../assets/drafts.mjs")))
        .route("/patch.mjs", file("text/javascript", include_str!("../../assets/patch.mjs")))
        .route("/icon.svg", file("image/svg+xml", include_str!("../../assets/icon.svg")))
}

/// The board's copy of the visitor's drafts, which it keeps only in a clone.
pub fn kept_drafts() -> Router {
    let read = async |Extension(visit): Extension<Visit>| {
        let module = blocking(move || drafts::module(&visit)).await.map_err(|it| status_of(&it));
        module.map(|module| ([(CONTENT_TYPE, "text/javascript")], module))
    };
    let save = async |Extension(visit): Extension<Visit>, Form(edit)| {
        blocking(move || drafts::save(&visit, edit)).await.map_err(|it| status_of(&it))
    };
    Router::new().route(KEPT_DRAFTS, get(read).post(save))
}

/// What stands in for that on a team's server, whose address stays the same.
pub fn no_kept_drafts() -> Router {
    Router::new().route(KEPT_DRAFTS, file("text/javascript", "export default null\n"))
}

fn file(kind: &'static str, text: &'static str) -> MethodRouter {
    get(([(CONTENT_TYPE, kind)], text))
}

pub async fn no_such_page(Extension(visit): Extension<Visit>) -> Response {
    respond(&visit, Section::Tasks, Err(Error::new(Code::NotFound, "there is no such page.")))
}

/// Runs `work` on a thread of its own. A panic comes back as an error.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}

fn page<A: Address>(section: Section, render: fn(&Visit, A) -> Result<Page>) -> Router {
    let handler = move |Extension(visit): Extension<Visit>, RawQuery(query)| async move {
        let visitor = visit.clone();
        let work = move || render(&visitor, A::parse(&query.unwrap_or_default())?);
        respond(&visit, section, blocking(work).await)
    };
    Router::new().route(&format!("/{}", A::PATH), get(handler))
}

fn action<A: Address>(act: fn(&Visit, A, &Fields) -> Result<Done>) -> Router {
    let handler = move |Extension(visit): Extension<Visit>, RawQuery(query), form| async move {
        let visitor = visit.clone();
        let work = move || act(&visitor, A::parse(&query.unwrap_or_default())?, &fields(form)?);
        match blocking(work).await {
            Ok(done) if done.warnings.is_empty() => Redirect::to(&done.next).into_response(),
            other => respond(&visit, Section::Tasks, other.map(|done| warnings(&done))),
        }
    };
    Router::new().route(&format!("/{}", A::PATH), post(handler))
}

fn fields(form: Result<Form<Fields>, FormRejection>) -> Result<Fields> {
    let message = "the form was too long, or was cut off. Nothing was recorded.";
    form.map(|Form(fields)| fields).map_err(|_| Error::invalid_arguments(message))
}

fn warnings(Done { next, warnings }: &Done) -> Page {
    let body = html! {
        .heading { h1 { "Done, with a warning" } }
        @for warning in warnings { p.notice.waiting { (sentence(warning)) } }
        a href=(next) { "Go on" }
    };
    Page::fixed("Done", body)
}

/// The page in its frame, or the error in its place.
fn respond(visit: &Visit, section: Section, page: Result<Page>) -> Response {
    let (status, page) = match page {
        Ok(page) => (StatusCode::OK, page),
        Err(error) => (status_of(&error), Page::of_error(&error)),
    };
    let document = layout::document(&layout::header(visit, section), &page);
    let tag = format!("\"{}\"", Digest::of(&document).hex());
    (status, [(ETAG, tag)], Html(document)).into_response()
}

fn status_of(error: &Error) -> StatusCode {
    StatusCode::from_u16(error.code.http_status()).expect("the status is valid")
}

/// Answers 304 if the browser already has the page. An open page asks every two seconds.
async fn unless_unchanged(request: Request, next: Next) -> Response {
    let shown = request.headers().get(IF_NONE_MATCH).cloned();
    let response = next.run(request).await;
    match shown {
        Some(tag) if response.headers().get(ETAG) == Some(&tag) => {
            (StatusCode::NOT_MODIFIED, [(ETAG, tag)]).into_response()
        }
        _ => response,
    }
}
