//! The numbered places where checkouts are made. Each keeps its caches for its next job.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use whetstone_core::files::{self, Lock};
use whetstone_core::{Context, Error, Result, State};
use whetstone_repo::Mirror;

/// Longer than the programs of a killed server outlive it.
const AFTER_A_CRASH: Duration = Duration::from_millis(500);

/// A place that no other job has while this lives.
#[derive(Debug)]
pub(crate) struct Slot {
    dir: PathBuf,
    /// Where its checkout is.
    pub tree: PathBuf,
    _lock: Lock,
}

impl Slot {
    /// The directory of all slots. Those that see sealed data are as hidden as the data itself.
    pub fn home(state: &State, sealed: bool) -> PathBuf {
        if sealed { state.sealed_dir().join("checkouts") } else { state.checkouts_dir() }
    }

    /// Takes the first free slot in `home` whose name begins with `lane`.
    pub fn take(home: &Path, lane: &str) -> Result<Self> {
        let mut number = 0;
        let slot = loop {
            if let Some(slot) = Self::try_take(&home.join(format!("{lane}-{number}")))? {
                break slot;
            }
            number += 1;
        };
        if slot.busy_mark().exists() {
            std::thread::sleep(AFTER_A_CRASH);
        }
        fs::create_dir_all(&slot.dir).cannot("create", &slot.dir)?;
        let touched = File::open(&slot.dir).and_then(|dir| dir.set_modified(SystemTime::now()));
        touched.cannot("touch", &slot.dir)?;
        Ok(slot)
    }

    /// Waits for the slot in `dir`, whose checkout is elsewhere.
    pub fn for_tree(dir: &Path, tree: &Path) -> Result<Self> {
        let _lock = Lock::acquire(&dir.with_extension("lock"))?;
        Ok(Self { dir: dir.to_owned(), tree: tree.to_owned(), _lock })
    }

    /// Takes the slot in `dir` if no job has it.
    pub fn try_take(dir: &Path) -> Result<Option<Self>> {
        let lock = Lock::try_acquire(&dir.with_extension("lock"))?;
        Ok(lock.map(|lock| Self { dir: dir.to_owned(), tree: dir.join("tree"), _lock: lock }))
    }

    /// Where it notes what the gate's `setup` has left in its checkout.
    pub fn setup_record(&self) -> PathBuf {
        self.dir.join("setup.json")
    }

    /// The `HOME` of its commands.
    pub fn home_dir(&self) -> PathBuf {
        self.dir.join("home")
    }

    /// Where its tools keep what they have built. As with `gate.cache`, that stays for the next job.
    pub fn caches(&self) -> PathBuf {
        self.dir.join("caches")
    }

    pub fn mirror(&self) -> Mirror {
        Self::mirror_of(&self.tree, &self.dir)
    }

    /// The checkout in `tree`, whose slot is `dir`.
    pub fn mirror_of(tree: &Path, dir: &Path) -> Mirror {
        Mirror::new(tree.to_owned(), dir.join("control"))
    }

    /// Runs `work`, which starts programs here. If the server dies in it, the next job will know.
    pub fn while_busy<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        File::create(self.busy_mark()).cannot("write", self.busy_mark())?;
        let outcome = work();
        files::remove(&self.busy_mark())?;
        outcome
    }

    fn busy_mark(&self) -> PathBuf {
        self.dir.join("busy")
    }
}
