//! `whetstone board`: every page, on loopback, for whoever has the secret address.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::HOST;
use axum::http::uri::Authority;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Router};
use tokio::net::TcpListener;
use whetstone_core::{Actor, Context, Digest, Result, Workspace, files};
use whetstone_evolve::Evolution;
use whetstone_plugins::Plugins;
use whetstone_tasks::Tasks;

use super::{guard, table};
use crate::visit::{Local, Place, Visit};

/// A board for one clone, ready to be served.
pub struct LocalBoard {
    /// Bound to a port on 127.0.0.1.
    pub listener: TcpListener,
    /// What answers there.
    pub routes: Router,
    /// The address of the first page, which contains the secret.
    pub url: String,
}

impl LocalBoard {
    /// Binds `port`, or any free port for 0. Reviews, waivers and landings are made as `actor`.
    pub async fn bind(
        workspace: &Workspace,
        tasks: Arc<Tasks>,
        actor: Actor,
        port: Option<u16>,
    ) -> Result<Self> {
        let listener = listen(workspace, port).await?;
        // The secret goes in the path: a cookie would also be sent to this machine's other ports.
        let secret: Arc<str> = uuid::Uuid::new_v4().simple().to_string().into();
        let url = format!("http://{}/{secret}/tasks", address_of(&listener)?);
        let local = Local {
            workspace: workspace.clone(),
            evolution: Evolution::new(workspace.clone()),
            plugins: Plugins::new(workspace),
        };
        let routes = Router::new()
            .nest("/{secret}", table::pages().merge(table::assets()).merge(table::kept_drafts()))
            .fallback(table::no_such_page)
            .layer(Extension(Visit { tasks, actor, place: Place::Local(Arc::new(local)) }))
            .layer(middleware::from_fn_with_state(secret, admit))
            .layer(middleware::from_fn(guard::protect));
        Ok(Self { listener, routes, url })
    }
}

/// Without a `port`, tries the last one first, because a browser stores drafts per port.
async fn listen(workspace: &Workspace, port: Option<u16>) -> Result<TcpListener> {
    let record = workspace.state()?.dir().join("board-port");
    let last = files::read_text(&record)?.and_then(|text| text.parse().ok());
    let listener = match (port, last) {
        (None, Some(last)) => match listen_on(last).await {
            Ok(listener) => listener,
            // Another board may be using it and will want it again, so the record stays.
            Err(_) => return listen_on(0).await,
        },
        _ => listen_on(port.unwrap_or(0)).await?,
    };
    files::write(&record, address_of(&listener)?.port().to_string())?;
    Ok(listener)
}

async fn listen_on(port: u16) -> Result<TcpListener> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    TcpListener::bind(address).await.cannot("listen on", address.to_string())
}

fn address_of(listener: &TcpListener) -> Result<SocketAddr> {
    listener.local_addr().cannot("find", "the board's port")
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
            "The board gets a new address each time it starts. Open the one that \
             `whetstone board` printed: what you have typed is kept.",
        );
    }
    if page.is_empty() {
        return Redirect::to(&format!("/{secret}/tasks")).into_response();
    }
    next.run(request).await
}

/// Anyone can point a name of their own at 127.0.0.1. The port may differ, to allow tunnels.
fn names_loopback(request: &Request) -> bool {
    let host = request.headers().get(HOST).map(|host| Authority::try_from(host.as_bytes()));
    matches!(host, Some(Ok(host)) if matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]"))
}
