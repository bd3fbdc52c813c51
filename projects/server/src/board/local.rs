//! `whetstone board`: every page, on loopback, for whoever has the secret address.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::HOST;
use axum::http::uri::Authority;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Extension, Router};
use tokio::net::TcpListener;
use whetstone_core::{Actor, Cancel, Context, Digest, Result, Workspace, files};

use super::{Visit, assets, fresh, guard, no_such_page, plugins, report, run, runs, task_pages};
use crate::app::App;
use crate::http::listen;

/// A board that has its address, and does not answer yet.
pub struct Board {
    listener: TcpListener,
    address: SocketAddr,
    /// It stays in the path. A cookie would also be sent to every other port of this machine.
    secret: Arc<str>,
}

impl Board {
    /// Takes `port` on loopback or, for 0, any that is free. With none, it first tries the port
    /// that it had last, since a browser keeps drafts for each port apart.
    pub async fn bind(workspace: &Workspace, port: Option<u16>) -> Result<Self> {
        let record = workspace.state()?.dir().join("board-port");
        let last = files::read_text(&record)?.and_then(|text| text.parse().ok());
        let board = match (port, last) {
            (None, Some(last)) => match Self::bind_to(last).await {
                Ok(board) => board,
                // Another board may have it, and will want it again.
                Err(_) => return Self::bind_to(0).await,
            },
            _ => Self::bind_to(port.unwrap_or(0)).await?,
        };
        files::write(&record, board.address.port().to_string())?;
        Ok(board)
    }

    async fn bind_to(port: u16) -> Result<Self> {
        let wanted = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let listener = TcpListener::bind(wanted).await.cannot("listen on", wanted.to_string())?;
        let address = listener.local_addr().cannot("listen on", wanted.to_string())?;
        Ok(Self { listener, address, secret: uuid::Uuid::new_v4().simple().to_string().into() })
    }

    /// The address of the first page.
    pub fn url(&self) -> String {
        format!("http://{}/{}/tasks", self.address, self.secret)
    }

    /// Answers for as long as the process lives. Reviews are made as `actor`.
    pub async fn serve(self, app: Arc<App>, actor: Actor) -> Result<()> {
        let pages = task_pages()
            .route("/report", get(report::page))
            .route("/transcript", get(report::transcript))
            .route("/loop", get(runs::page))
            .route("/run", get(run::page))
            .route("/plugins", get(plugins::page))
            .merge(assets());
        let routes = Router::new()
            .nest("/{secret}", pages)
            .fallback(no_such_page)
            .layer(Extension(Visit { app, actor, role: None }))
            .layer(middleware::from_fn_with_state(self.secret, admit))
            .layer(middleware::from_fn(fresh::unless_unchanged))
            .layer(middleware::from_fn(guard::protect));
        listen::answer_all(self.listener, routes, &Cancel::new()).await;
        Ok(())
    }
}

async fn admit(State(secret): State<Arc<str>>, request: Request, next: Next) -> Response {
    if !names_loopback(&request) {
        return guard::refuse("The board answers only at 127.0.0.1 and localhost.");
    }
    let path = request.uri().path().trim_start_matches('/');
    let (given, page) = path.split_once('/').unwrap_or((path, ""));
    // The time that it takes to compare digests tells nothing about the secret.
    if Digest::of(given) != Digest::of(&*secret) {
        return guard::refuse(
            "The board has a new address at each start. Open the one that `whetstone board` \
             printed: what you have typed is kept.",
        );
    }
    if page.is_empty() {
        return Redirect::to(&format!("/{secret}/tasks")).into_response();
    }
    next.run(request).await
}

/// Anyone can point a name of their own at 127.0.0.1. The port is free to differ, for tunnels.
fn names_loopback(request: &Request) -> bool {
    let host = request.headers().get(HOST).map(|host| Authority::try_from(host.as_bytes()));
    matches!(host, Some(Ok(host)) if matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]"))
}
