//! Running work that blocks, away from the one thread that serves.

use whetstone_core::{Error, Result};

/// Runs `work` on a thread of its own, in the caller's span. A panic comes back as an error.
///
/// It takes a box because Tokio compiles a whole task for each type of closure that it is given.
pub async fn run<T: Send + 'static>(work: Box<dyn FnOnce() -> Result<T> + Send>) -> Result<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await.map_err(Error::internal)?
}
