//! The board: pages on which a person sees what the agents did.
//!
//! Each page calls a feature and renders its reply on the server. All pages lie side by side and
//! link to each other relatively, so they work under any prefix and never contain the secret.

mod actions;
mod address;
mod changes;
mod chart;
mod diff;
mod fresh;
mod guard;
mod layout;
pub mod local;
mod log;
mod paging;
mod plugins;
mod report;
mod review;
mod run;
mod runs;
mod task;
mod tasks;
pub mod team;
mod widgets;

use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Router};
use whetstone_core::{Actor, ActorKind, Caller, Code, Error, Result};
use whetstone_tasks::TaskId;
use whetstone_tasks::team::tokens::Role;

use crate::app::App;
use crate::blocking;
use layout::{Page, Section};

const STYLE: &str = concat!(
    include_str!("board/assets/frame.css"),
    include_str!("board/assets/widgets.css"),
    include_str!("board/assets/lists.css"),
    include_str!("board/assets/task.css"),
    include_str!("board/assets/diff.css"),
    include_str!("board/assets/loop.css"),
);

/// A request that was let in. Handlers find it among the request's extensions.
#[derive(Clone)]
struct Visit {
    app: Arc<App>,
    /// Who is looking, and whose name a review will bear.
    actor: Actor,
    /// The role of their token, on a team's server.
    role: Option<Role>,
}

impl Visit {
    /// The caller for reading. It is nobody, so that an open tab renews no lease.
    fn onlooker() -> Caller {
        Caller::new(Actor { name: String::new(), kind: ActorKind::Process })
    }

    /// A token is no person, and nor is whoever started the board under an agent's host.
    fn is_a_person(&self) -> bool {
        !self.actor.is_agent()
    }

    /// A team's server has none.
    fn has_clone(&self) -> bool {
        self.role.is_none()
    }

    /// The name under which the browser keeps what is typed into a `form` about `task`.
    fn draft_key(&self, task: &TaskId, form: &str) -> String {
        format!("draft {} {task} {form}", self.actor.name)
    }

    /// A review here needs what `task_review` needs.
    fn require_reviewer(&self) -> Result<()> {
        let Some(role) = self.role.filter(|role| *role != Role::Agent) else { return Ok(()) };
        let message = format!("a review needs a token with the role agent, and yours has {role}.");
        Err(Error::new(Code::Forbidden, message))
    }

    /// Runs blocking `work` on a thread of its own.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let visit = self.clone();
        blocking::run(Box::new(move || work(&visit))).await
    }

    /// The page that blocking `work` makes, or one that tells why it failed.
    async fn show(
        self,
        section: Section,
        work: impl FnOnce(&Self) -> Result<Page> + Send + 'static,
    ) -> Response {
        layout::respond(&self, section, self.run(work).await)
    }
}

fn task_pages() -> Router {
    Router::new()
        .route("/tasks", get(tasks::page))
        .route("/task", get(task::page))
        .route("/history", get(task::history::page))
        .route("/changes", get(changes::page))
        .route("/log", get(log::page))
        .route("/review", post(review::submit))
        .route("/waive", post(actions::waive))
        .route("/retry", post(actions::retry))
        .route("/land", post(actions::land))
        .method_not_allowed_fallback(no_such_page)
}

async fn no_such_page(Extension(visit): Extension<Visit>) -> Response {
    let error = Error::new(Code::NotFound, "there is no such page.");
    layout::respond(&visit, Section::Tasks, Err(error))
}

fn assets() -> Router {
    let file = |kind: &'static str, text: &'static str| {
        get(move || async move { ([(CONTENT_TYPE, kind)], text) })
    };
    Router::new()
        .route("/board.css", file("text/css", STYLE))
        .route("/board.mjs", file("text/javascript", include_str!("board/assets/board.mjs")))
        .route("/drafts.mjs", file("text/javascript", include_str!("board/assets/drafts.mjs")))
        .route("/patch.mjs", file("text/javascript", include_str!("board/assets/patch.mjs")))
        .route("/icon.svg", file("image/svg+xml", include_str!("board/assets/icon.svg")))
}
