//! A place in the [`Line`] of a branch, which all processes of a clone share through a file.
//!
//! Whoever has a seat holds a lock, which the system frees after a crash.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use whetstone_core::files::{self, Lock};
use whetstone_core::{Code, Error, Result};
use whetstone_gate::Watcher;
use whetstone_repo::Tree;

use super::line::{Entry, Line, Standing};
use crate::model::ids::TaskId;

/// How often a seat looks at the line.
const PAUSE: Duration = Duration::from_millis(15);

/// Dropping it leaves the line without having landed.
pub struct Seat {
    dir: PathBuf,
    pub name: String,
    /// The seat of the last candidate that it was merged with.
    pub ahead: Option<String>,
    _is_alive: Lock,
}

impl Seat {
    /// Joins the line in `dir`. `merge` is given those ahead, and gives the tree that is to follow theirs.
    pub fn take(
        dir: &Path,
        task: &TaskId,
        merge: impl FnOnce(&[&Entry]) -> Result<Option<Tree>>,
    ) -> Result<Self> {
        let name = uuid::Uuid::new_v4().simple().to_string();
        let is_alive = Lock::acquire(&dir.join(&name))?;
        let mut seat = Self { dir: dir.to_owned(), name, ahead: None, _is_alive: is_alive };
        seat.ahead = seat.change(|line| {
            let ahead: Vec<_> = line.hopefuls().collect();
            let (tree, last) = (merge(&ahead)?, ahead.last().map(|entry| entry.seat.clone()));
            line.join(Entry { seat: seat.name.clone(), task: task.clone(), tree });
            Ok(last)
        })?;
        Ok(seat)
    }

    /// Does `work`, and cancels it as soon as this seat is out of the line.
    pub fn while_in_line<T>(&self, watcher: Watcher<'_>, work: impl FnOnce(Watcher<'_>) -> T) -> T {
        let (cancel, (working, finished)) = (&watcher.cancel.child_token(), mpsc::channel::<()>());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while finished.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                    if self.look().is_ok_and(|line| line.standing(&self.name) == Standing::Out) {
                        return cancel.cancel();
                    }
                }
            });
            let _working = working;
            work(Watcher { cancel, ..watcher })
        })
    }

    /// Waits for those ahead. True if they have all landed, and false if one will not.
    pub fn reaches_the_front(&self, watcher: Watcher<'_>) -> Result<bool> {
        let mut has_told = false;
        while !watcher.cancel.is_cancelled() {
            match self.look()?.standing(&self.name) {
                Standing::Front => return Ok(true),
                Standing::Out => return Ok(false),
                Standing::Behind(Entry { task, .. }) if !has_told => {
                    (watcher.progress)(&format!("waiting for {task} to land"));
                    has_told = true;
                }
                Standing::Behind(_) => std::thread::sleep(PAUSE),
            }
        }
        Err(Error::new(Code::Cancelled, "the landing was cancelled."))
    }

    /// Says that its tree will not land, so that those behind are judged again without it.
    pub fn give_up(&self) -> Result<()> {
        self.change(|line| {
            line.give_up(&self.name);
            Ok(())
        })
    }

    /// Says that the branch has its tree.
    pub fn leave_as_landed(self) -> Result<()> {
        self.change(|line| {
            line.leave(&self.name);
            Ok(())
        })
    }

    /// The line as it is, once the seat ahead has been seen to be alive.
    fn look(&self) -> Result<Line> {
        let line = self.read()?;
        match line.standing(&self.name) {
            Standing::Behind(ahead) if self.is_dead(&ahead.seat)? => {
                self.change(|_| Ok(()))?;
                self.read()
            }
            _ => Ok(line),
        }
    }

    /// Changes the line, after taking out the seats of processes that have died.
    fn change<T>(&self, change: impl FnOnce(&mut Line) -> Result<T>) -> Result<T> {
        let _lock = Lock::acquire(&self.dir.join("lock"))?;
        let mut line = self.read()?;
        for seat in line.seats() {
            if self.is_dead(&seat)? {
                line.give_up(&seat);
                line.leave(&seat);
                files::remove(&self.dir.join(seat))?;
            }
        }
        let result = change(&mut line)?;
        files::write(&self.file(), serde_json::to_vec(&line).map_err(Error::internal)?)?;
        Ok(result)
    }

    /// A line that cannot be read is as good as none: whoever was in it joins again.
    fn read(&self) -> Result<Line> {
        let bytes = files::read(&self.file())?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    fn is_dead(&self, seat: &str) -> Result<bool> {
        let file = self.dir.join(seat);
        Ok(!file.exists() || Lock::try_share(&file)?.is_some())
    }

    fn file(&self) -> PathBuf {
        self.dir.join("line.json")
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        // Without its file it counts as dead, so whoever looks next would take it out too.
        let _ = files::remove(&self.dir.join(&self.name)).and_then(|()| self.change(|_| Ok(())));
    }
}
