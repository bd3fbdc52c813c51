//! How long each check takes and how much of the machine it uses, as its last runs have shown.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use whetstone_core::settings::Check;
use whetstone_core::{Digest, Error, Result, State, files};
use whetstone_exec::process::Usage;

use crate::watcher::Watcher;

/// How often a watcher hears how far a command is.
const TICK: Duration = Duration::from_secs(1);

/// What a whole run of one check costs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pace {
    /// How long the last one took.
    pub time: Duration,
    /// How many cores it keeps busy. This is the most ever seen, since it gets fewer on a busy machine.
    pub cores: f64,
}

impl Pace {
    /// `None` if it has not run here yet.
    pub fn of(state: &State, check: &Check) -> Result<Option<Self>> {
        let stored = files::read(&file(state, check)?)?;
        Ok(stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    /// That of all `checks`, one after another. `None` unless each has run here.
    pub fn of_all(state: &State, checks: &[Check]) -> Result<Option<Self>> {
        let (mut time, mut busy) = (Duration::ZERO, Duration::ZERO);
        for check in checks {
            let Some(pace) = Self::of(state, check)? else { return Ok(None) };
            time += pace.time;
            busy += pace.time.mul_f64(pace.cores);
        }
        Ok((!time.is_zero()).then(|| Self { time, cores: busy.div_duration_f64(time) }))
    }

    /// Notes what a whole run of `check` has used.
    pub fn note(state: &State, check: &Check, used: Usage) -> Result<()> {
        let before = Self::of(state, check)?.map_or(0.0, |it| it.cores);
        let pace =
            Self { time: used.wall, cores: used.cpu.div_duration_f64(used.wall).max(before) };
        files::write(&file(state, check)?, serde_json::to_vec(&pace).map_err(Error::internal)?)
    }
}

/// Does `work`, and tells `watcher` each second how far `what` is, if it takes as long as is `usual`.
pub fn with_progress<T>(
    watcher: Watcher<'_>,
    what: &str,
    usual: Option<Duration>,
    work: impl FnOnce() -> T,
) -> T {
    (watcher.progress)(what);
    let ((working, finished), began) = (mpsc::channel::<()>(), Instant::now());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                (watcher.progress)(&format!("{what} ({})", how_far(began.elapsed(), usual)));
            }
        });
        let _working = working;
        work()
    })
}

fn how_far(elapsed: Duration, usual: Option<Duration>) -> String {
    match usual {
        None => format!("{} so far", roughly(elapsed)),
        Some(usual) if elapsed >= usual => {
            format!("{} so far; it took {} last time", roughly(elapsed), roughly(usual))
        }
        Some(usual) => {
            let percent = (100.0 * elapsed.div_duration_f64(usual)).floor();
            format!("{percent}%, about {} left", roughly(usual - elapsed))
        }
    }
}

fn roughly(time: Duration) -> String {
    match time.as_secs_f64().round().max(1.0) {
        seconds if seconds < 100.0 => format!("{seconds} s"),
        seconds => format!("{} min", (seconds / 60.0).round()),
    }
}

fn file(state: &State, check: &Check) -> Result<PathBuf> {
    let name = Digest::of_json(&(&check.run, &check.dir))?;
    Ok(state.dir().join("paces").join(&name.hex()[..32]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_is_told_by_the_last_run() {
        let rows = [
            (3, None, "3 s so far"),
            (3, Some(12), "25%, about 9 s left"),
            (60, Some(600), "10%, about 9 min left"),
            (15, Some(12), "15 s so far; it took 12 s last time"),
        ];
        for (elapsed, usual, expected) in rows {
            assert_eq!(
                how_far(Duration::from_secs(elapsed), usual.map(Duration::from_secs)),
                expected
            );
        }
    }
}
