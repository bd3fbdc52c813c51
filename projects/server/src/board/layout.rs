//! The frame around every page.

use axum::http::StatusCode;
use axum::http::header::ETAG;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use whetstone_core::{Code, Digest, Error, Result};

use super::Visit;
use crate::http::status_of;

/// A part of the board, with a link in its header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Tasks,
    Loop,
    Plugins,
}

/// What goes into the frame.
pub struct Page {
    pub title: String,
    pub body: Markup,
    /// Whether it can change, so that the browser should keep asking for it.
    pub is_live: bool,
}

impl Section {
    fn link(self) -> (&'static str, &'static str) {
        match self {
            Self::Tasks => ("tasks", "Tasks"),
            Self::Loop => ("loop", "Loop"),
            Self::Plugins => ("plugins", "Plugins"),
        }
    }
}

impl Page {
    pub fn live(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, is_live: true }
    }

    pub fn fixed(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, is_live: false }
    }

    /// It is live, so that it gives way to the page that was asked for once the cause is mended.
    fn of_error(error: &Error) -> Self {
        let title = if error.code == Code::NotFound { "Not found" } else { "That did not work" };
        let body = html! {
            .empty {
                h1 { (title) }
                p #error .prose { (super::widgets::sentence(&error.message)) }
                p { code.muted { (error.code) } }
                p { a href="tasks" { "Show the tasks" } }
            }
        };
        Self::live(title, body)
    }
}

/// The page in its frame, or the error in its place.
pub fn respond(visit: &Visit, section: Section, page: Result<Page>) -> Response {
    let (status, page) = match page {
        Ok(page) => (StatusCode::OK, page),
        Err(error) => (status_of(&error), Page::of_error(&error)),
    };
    let document = document(&header(visit, section), &page);
    let tag = format!("\"{}\"", Digest::of(&document.0).hex());
    (status, [(ETAG, tag)], document).into_response()
}

/// A whole document, with `header` beside the name.
pub fn document(header: &Markup, page: &Page) -> Html<String> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (page.title) " · Whetstone" }
                link rel="icon" href="icon.svg";
                link rel="stylesheet" href="board.css";
                script type="module" src="board.mjs" {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.top {
                    a.brand href="tasks" { img src="icon.svg" alt="" width="22" height="22"; "Whetstone" }
                    (header)
                }
                p #status role="status" {}
                main #main tabindex="-1" data-live[page.is_live] { (page.body) }
            }
        }
    };
    Html(document.into_string())
}

fn header(visit: &Visit, current: Section) -> Markup {
    let repository = visit.app.workspace.root().file_name().unwrap_or_default().to_string_lossy();
    let sections = match visit.role {
        Some(_) => &[Section::Tasks][..],
        None => &[Section::Tasks, Section::Loop, Section::Plugins],
    };
    html! {
        nav aria-label="Sections" {
            @for &section in sections {
                @let (href, name) = section.link();
                a href=(href) aria-current=[(section == current).then_some("page")] { (name) }
            }
        }
        @if let Some(role) = visit.role {
            form.where method="post" action="sign-out" { (visit.actor.name) " (" (role) ")" button { "Sign out" } }
        } @else {
            span.where { (repository) }
        }
    }
}
