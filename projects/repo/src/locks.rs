//! Clearing the lock files that a killed git leaves behind.

use std::path::Path;
use std::time::{Duration, Instant};

use whetstone_core::{Result, files};

/// Git holds a ref's lock for a few milliseconds.
const REF_LOCK_LIFE: Duration = Duration::from_secs(2);
/// These cover every ref, and the user's own `git gc` may hold one for a long while.
const SHARED_LOCKS: [&str; 2] = ["packed-refs.lock", "reftable/tables.list.lock"];
const SHARED_LOCK_LIFE: Duration = Duration::from_secs(600);

/// Makes way for a change to `reference`, which must be one of Whetstone's own.
pub(crate) fn clear_stale(git_dir: &Path, reference: &str) -> Result<()> {
    let age_of = |name: &str| {
        let modified = git_dir.join(name).metadata().ok()?.modified().ok()?;
        Some(modified.elapsed().unwrap_or_default())
    };
    let (own, began) = (format!("{reference}.lock"), Instant::now());
    while let Some(age) = age_of(&own) {
        if age.max(began.elapsed()) >= REF_LOCK_LIFE {
            files::remove(&git_dir.join(&own))?;
        } else {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    for name in SHARED_LOCKS {
        if age_of(name).is_some_and(|age| age >= SHARED_LOCK_LIFE) {
            files::remove(&git_dir.join(name))?;
        }
    }
    Ok(())
}
