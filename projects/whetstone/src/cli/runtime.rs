//! Running async code from a command.

use whetstone_core::{Error, Result};

/// Runs async work on this thread. It does not wait for threads that are still blocked at the end.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(Error::internal)?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
