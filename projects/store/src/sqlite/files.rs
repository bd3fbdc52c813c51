//! The files of the embedded store, and noticing when they are no longer the ones in use.

use std::fmt::Display;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use whetstone_core::files::Lock;
use whetstone_core::{Code, Context, Error, Result, State};

#[derive(Clone)]
pub(crate) struct Files {
    pub dir: PathBuf,
    pub database: PathBuf,
    /// The latest changes are only here, until SQLite copies them into the database.
    pub log: PathBuf,
    pub log_index: PathBuf,
    pub backup: PathBuf,
    /// Made once the store exists, and never removed, so that a lost store is not taken for a new
    /// one. It has this name because every version has left such a file.
    marker: PathBuf,
}

/// `None` if the file is not there.
pub(super) type Inode = Option<u64>;

impl Files {
    pub fn of(state: &State) -> Self {
        let dir = state.dir().to_owned();
        Self {
            database: dir.join("store.sqlite"),
            log: dir.join("store.sqlite-wal"),
            log_index: dir.join("store.sqlite-shm"),
            backup: dir.join("store.backup"),
            marker: dir.join("store.lock"),
            dir,
        }
    }

    /// Keeps other processes from creating, migrating, copying or repairing the store meanwhile.
    pub fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.dir)
    }

    pub fn was_created(&self) -> bool {
        self.marker.exists()
    }

    pub fn mark_created(&self) -> Result<()> {
        if self.was_created() {
            return Ok(());
        }
        File::create(&self.marker).map(drop).cannot("create", &self.marker)
    }

    /// `None` if the database is missing or empty.
    pub fn database_inode(&self) -> Inode {
        fs::metadata(&self.database).ok().filter(|it| it.len() > 0).map(|it| it.ino())
    }

    pub fn log_inode(&self) -> Inode {
        fs::metadata(&self.log).ok().map(|it| it.ino())
    }

    pub fn lost(&self) -> Error {
        let how = if self.database.exists() { "emptied" } else { "moved or deleted" };
        self.unusable(format!("has been {how}"))
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        self.unusable(format!("is damaged: {cause}"))
    }

    fn unusable(&self, why: String) -> Error {
        let repair = match self.backup.exists() {
            true => "restores its backup",
            false => "starts an empty one, because there is no backup",
        };
        let path = self.database.display();
        let message = format!(
            "the database {path} {why}. Put it back, or run `whetstone doctor --repair`, which {repair}."
        );
        Error::new(Code::StateDamaged, message)
    }
}

/// Makes a file, or the names in a folder, survive a power cut.
pub(super) fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).cannot("write", path)
}
