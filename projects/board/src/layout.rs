//! The frame around every page.

use maud::{DOCTYPE, Markup, html};
use whetstone_core::{Code, Error};

use crate::visit::{Place, Visit};
use crate::widgets::parts::sentence;

/// A part of the board, with a link in its header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Tasks,
    Review,
    Shifts,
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
            Self::Review => ("landed", "Review"),
            Self::Shifts => ("shifts", "Shifts"),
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

    /// It is live, so that the page that was asked for replaces it once the cause is fixed.
    pub fn of_error(error: &Error) -> Self {
        let title = if error.code == Code::NotFound { "Not found" } else { "That did not work" };
        let body = html! {
            .empty {
                h1 { (title) }
                p #error .prose { (sentence(&error.message)) }
                p { a href="tasks" { "Show the tasks" } }
            }
        };
        Self::live(title, body)
    }
}

/// A whole document, with `header` beside the logo.
pub fn document(header: &Markup, page: &Page) -> String {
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
    document.into_string()
}

/// Links to the sections, and where or who the visitor is.
pub fn header(visit: &Visit, current: Section) -> Markup {
    let sections = match visit.place {
        Place::Local(_) => {
            &[Section::Tasks, Section::Review, Section::Shifts, Section::Loop, Section::Plugins][..]
        }
        Place::Team(_) => &[Section::Tasks],
    };
    html! {
        nav aria-label="Sections" {
            @for &section in sections {
                @let (href, name) = section.link();
                a href=(href) aria-current=[(section == current).then_some("page")] { (name) }
            }
        }
        @match &visit.place {
            Place::Local(local) => {
                span.where { (local.workspace.root().file_name().unwrap_or_default().display()) }
            }
            Place::Team(role) => {
                form.where method="post" action="sign-out" { (visit.actor.name) " (" (role) ")" button { "Sign out" } }
            }
        }
    }
}
