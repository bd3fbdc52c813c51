//! The one queue in which the checks of all of a repository's servers wait, so that they do not
//! slow each other into timeouts. It is made of file locks, which the system frees after a crash.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{Duration, Instant};

use whetstone_core::files::Lock;
use whetstone_core::{Code, Error, Result, State};

use crate::watcher::Watcher;

const JOBS_VARIABLE: &str = "WHETSTONE_JOBS";
const PAUSE: Duration = Duration::from_millis(10);

/// The right to run commands, until this is dropped.
#[derive(Debug)]
pub struct Place {
    /// How long it took to get.
    pub waited: Duration,
    _locks: Vec<Lock>,
}

impl Place {
    /// Waits until fewer than `WHETSTONE_JOBS` others have a place, and nobody runs alone.
    pub fn shared(state: &State, watcher: Watcher<'_>) -> Result<Self> {
        let jobs = jobs()?;
        Self::wait(state, watcher, |dir| {
            let Some(machine) = Lock::try_share(&dir.join("machine"))? else { return Ok(None) };
            for number in 0..jobs {
                if let Some(place) = Lock::try_acquire(&dir.join(number.to_string()))? {
                    return Ok(Some(vec![machine, place]));
                }
            }
            Ok(None)
        })
    }

    /// Waits until nothing else runs, and lets nothing start. For a measurement.
    pub fn alone(state: &State, watcher: Watcher<'_>) -> Result<Self> {
        Self::wait(state, watcher, |dir| {
            Ok(Lock::try_acquire(&dir.join("machine"))?.map(|machine| vec![machine]))
        })
    }

    /// Only whoever is at the head of the queue tries, so that a wish to run alone is not starved.
    fn wait(
        state: &State,
        watcher: Watcher<'_>,
        mut try_enter: impl FnMut(&Path) -> Result<Option<Vec<Lock>>>,
    ) -> Result<Self> {
        let (dir, began) = (state.dir().join("queue"), Instant::now());
        let mut head = None;
        for tries in 0_u64.. {
            if head.is_none() {
                head = Lock::try_acquire(&dir.join("head"))?;
            }
            if head.is_some()
                && let Some(locks) = try_enter(&dir)?
            {
                return Ok(Self { waited: began.elapsed(), _locks: locks });
            }
            if watcher.cancel.is_cancelled() {
                break;
            }
            if tries == 0 {
                (watcher.progress)("waiting for other checks");
            }
            std::thread::sleep(PAUSE);
        }
        Err(Error::new(Code::Cancelled, "the job was cancelled."))
    }
}

fn jobs() -> Result<usize> {
    let Some(set) = std::env::var(JOBS_VARIABLE).ok().filter(|set| !set.is_empty()) else {
        return Ok(std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).max(1)));
    };
    set.trim().parse().map(NonZeroUsize::get).map_err(|_| {
        let message = format!("{JOBS_VARIABLE} is {set:?}. Give a whole number, 1 or more.");
        Error::new(Code::ConfigInvalid, message)
    })
}
