//! Storing many tasks without keeping other writers out.

use std::time::Duration;

use whetstone_core::{Caller, Result};

use crate::db::Db;
use crate::tasks::Tasks;

/// How many tasks are stored in one transaction. On SQLite, every other writer waits for it.
pub const BATCH: usize = 500;
/// Long enough for a writer that is waiting to get its turn.
const PAUSE: Duration = Duration::from_millis(5);

pub fn write_batch<T>(
    tasks: &Tasks,
    caller: &Caller,
    work: impl FnMut(&Db) -> Result<T>,
) -> Result<T> {
    std::thread::sleep(PAUSE);
    tasks.write(caller, work)
}
