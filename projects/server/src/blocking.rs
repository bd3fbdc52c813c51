//! Running work that blocks, away from the one thread that serves.

use whetstone_core::{Error, Result};

/// Runs `work` on a thread of its own, in the caller's span. A panic comes back as an error.
pub async fn run<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await.map_err(Error::internal)?
}
