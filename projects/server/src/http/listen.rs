//! Accepting connections, and closing those that say nothing.

use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use whetstone_core::Cancel;

/// How long a connection may stay open without sending the headers of its next request. Each one
/// takes a file, and anybody can open one.
pub const HEADER_TIMEOUT: Duration = Duration::from_secs(10);

/// Answers by `routes` until `stopping`, and then until the requests in flight have ended.
pub async fn answer_all(mut listener: TcpListener, routes: Router, stopping: &Cancel) {
    let mut connections = JoinSet::new();
    // axum's `accept` waits and tries again while the process has no file to spare.
    while let Some((socket, _)) =
        stopping.run_until_cancelled(Listener::accept(&mut listener)).await
    {
        let _ = socket.set_nodelay(true);
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .serve_connection(TokioIo::new(socket), TowerToHyperService::new(routes.clone()));
        let stopping = stopping.clone();
        connections.spawn(async move {
            let mut connection = std::pin::pin!(connection);
            if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
        while connections.try_join_next().is_some() {}
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}
