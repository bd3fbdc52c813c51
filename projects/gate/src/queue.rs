//! The one queue in which the checks of all of a repository's servers wait, so that they do not
//! slow each other into timeouts. It is made of file locks, which the system frees after a crash.
//!
//! The machine has one place for every two cores. A place is split into shares, and checks that are
//! known to leave cores idle take only some of those.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use whetstone_core::files::{self, Lock};
use whetstone_core::{Code, Error, Result, State};

use crate::judge::Judge;
use crate::pace::Pace;
use crate::watcher::Watcher;

const JOBS_VARIABLE: &str = "WHETSTONE_JOBS";
const PAUSE: Duration = Duration::from_millis(10);
const CORES_OF_A_PLACE: usize = 2;
const SHARES_OF_A_PLACE: usize = 8;

/// The right to run commands, until this is dropped.
#[derive(Debug)]
pub struct Place {
    /// How long it took to get.
    pub waited: Duration,
    _locks: Vec<Lock>,
}

/// A wish to run the gate's checks. It keeps its rank in the queue however often it is used.
pub struct Need {
    dir: PathBuf,
    since: SystemTime,
    shares: usize,
    all_shares: usize,
}

impl Need {
    pub fn of(judge: &Judge) -> Result<Self> {
        let (gate, set) = (&judge.frozen.gate, places_set()?);
        // What a service uses is not measured.
        let may_share = set.is_none() && judge.keeps_runs_apart() && gate.services.is_empty();
        let pace = Pace::of_all(&judge.state, &gate.checks)?.filter(|_| may_share);
        Ok(Self {
            dir: home(&judge.state),
            since: SystemTime::now(),
            shares: pace.map_or(SHARES_OF_A_PLACE, |pace| shares_for(pace.cores)),
            all_shares: set.unwrap_or_else(places_of_machine) * SHARES_OF_A_PLACE,
        })
    }

    /// Waits until there is room, and nobody runs alone.
    pub fn wait(&self, watcher: Watcher<'_>) -> Result<Place> {
        wait(&self.dir, self.since, watcher, || self.try_enter())
    }

    /// A place, if there is room that nobody is waiting for.
    pub fn take_spare_room(&self) -> Result<Option<Place>> {
        let locks = if is_anyone_before(&self.dir, None)? { None } else { self.try_enter()? };
        Ok(locks.map(|locks| Place { waited: Duration::ZERO, _locks: locks }))
    }

    fn try_enter(&self) -> Result<Option<Vec<Lock>>> {
        let Some(machine) = Lock::try_share(&self.dir.join("machine"))? else { return Ok(None) };
        let mut locks = Vec::new();
        for number in 0..self.all_shares {
            locks.extend(Lock::try_acquire(&self.dir.join(number.to_string()))?);
            if locks.len() == self.shares {
                locks.push(machine);
                return Ok(Some(locks));
            }
        }
        Ok(None)
    }
}

impl Place {
    /// Waits until nothing else runs, and lets nothing start. For a measurement.
    pub fn alone(state: &State, watcher: Watcher<'_>) -> Result<Self> {
        let dir = home(state);
        wait(&dir, SystemTime::now(), watcher, || {
            Ok(Lock::try_acquire(&dir.join("machine"))?.map(|machine| vec![machine]))
        })
    }
}

/// Only whoever has waited longest tries, so that a wish for much room is not starved.
fn wait(
    dir: &Path,
    since: SystemTime,
    watcher: Watcher<'_>,
    try_enter: impl Fn() -> Result<Option<Vec<Lock>>>,
) -> Result<Place> {
    let (began, rank) = (Instant::now(), since.duration_since(SystemTime::UNIX_EPOCH));
    let name = format!("{:024}-{}", rank.unwrap_or_default().as_nanos(), uuid::Uuid::new_v4());
    let mark = dir.join("waiting").join(name);
    let _is_waiting = Lock::acquire(&mark)?;
    for tries in 0_u64.. {
        if !is_anyone_before(dir, Some(&mark))?
            && let Some(locks) = try_enter()?
        {
            files::remove(&mark)?;
            return Ok(Place { waited: began.elapsed(), _locks: locks });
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

/// Whether anyone waits ahead of `own`, or with `None`, at all. Clears the marks of those who have gone.
fn is_anyone_before(dir: &Path, own: Option<&Path>) -> Result<bool> {
    let marks = fs::read_dir(dir.join("waiting")).into_iter().flatten().flatten();
    for mark in marks.map(|entry| entry.path()).filter(|it| own.is_none_or(|own| **it < *own)) {
        match Lock::try_acquire(&mark)? {
            Some(_unheld) => files::remove(&mark)?,
            None => return Ok(true),
        }
    }
    Ok(false)
}

fn shares_for(cores: f64) -> usize {
    let shares = cores * (SHARES_OF_A_PLACE / CORES_OF_A_PLACE) as f64;
    (shares.round() as usize).clamp(1, SHARES_OF_A_PLACE)
}

fn places_of_machine() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| (cores.get() / CORES_OF_A_PLACE).max(1))
}

fn places_set() -> Result<Option<usize>> {
    let Some(set) = std::env::var(JOBS_VARIABLE).ok().filter(|set| !set.is_empty()) else {
        return Ok(None);
    };
    set.trim().parse().map(|it: NonZeroUsize| Some(it.get())).map_err(|_| {
        let message = format!("{JOBS_VARIABLE} is {set:?}. Give a whole number, 1 or more.");
        Error::new(Code::ConfigInvalid, message)
    })
}

fn home(state: &State) -> PathBuf {
    state.dir().join("queue")
}
