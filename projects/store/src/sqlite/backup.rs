//! Keeping a recent copy of the embedded store, and putting it in the place of a damaged one.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use whetstone_core::files;
use whetstone_core::{Code, Context, Result};

use super::Sqlite;
use super::files::{Files, sync};
use crate::connection::Connection;
use crate::timestamp::Timestamp;

/// Copies are spaced by the store's size, which holds them to about 100 kB of writing a second.
const SPACING_PER_MB: Duration = Duration::from_secs(10);
const SHORTEST_DELAY: Duration = Duration::from_secs(5);
/// A store up to this size takes so little time to copy that it is copied whenever it is closed.
const SMALL_BYTES: u64 = 8 << 20;

/// A thread that copies the store some time after it has changed, and when this is dropped.
pub(crate) struct Backups {
    changes: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Backups {
    pub fn start(files: Files) -> Self {
        let (changes, received) = mpsc::channel();
        let thread = std::thread::spawn(move || copy_after_changes(&files, &received));
        Self { changes: Some(changes), thread: Some(thread) }
    }

    pub fn note_change(&self) {
        self.changes.iter().for_each(|changes| changes.send(()).unwrap_or_default());
    }
}

impl Drop for Backups {
    fn drop(&mut self) {
        self.changes = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn copy_after_changes(files: &Files, changes: &Receiver<()>) {
    let size_of = |file: &PathBuf| fs::metadata(file).map_or(0, |it| it.len());
    loop {
        let size_before = size_of(&files.database);
        let Ok(()) = changes.recv() else { return };
        let last_size = size_of(&files.backup);
        let made_at = fs::metadata(&files.backup).and_then(|it| it.modified()).ok();
        let age = made_at.and_then(|time| time.elapsed().ok()).unwrap_or(Duration::MAX);
        let rest = SPACING_PER_MB.mul_f64(last_size as f64 / 1e6).saturating_sub(age);

        let due = Instant::now() + rest.max(SHORTEST_DELAY);
        let mut is_closing = false;
        while !is_closing && let Some(left) = due.checked_duration_since(Instant::now()) {
            is_closing = changes.recv_timeout(left) == Err(RecvTimeoutError::Disconnected);
        }
        // A large import is worth a copy, however recent the last one is.
        let has_grown = size_of(&files.database) > size_before + size_before / 10;
        let is_wanted = !is_closing || rest.is_zero() || has_grown || last_size <= SMALL_BYTES;
        if is_wanted && let Err(error) = copy(files) {
            // A store that is lost or damaged is reported to whoever uses it.
            if error.code != Code::StateDamaged {
                tracing::warn!("the database could not be backed up: {error}");
            }
        }
    }
}

/// A damaged store fails to copy, and so never replaces a good backup.
fn copy(files: &Files) -> Result<()> {
    let sqlite = Sqlite::reconnect(files)?;
    let _lock = files.lock()?;
    let draft = files.dir.join("store.backup.new");
    files::remove(&draft)?;
    sqlite.copy_to(&draft)?;
    sync(&draft)?;
    fs::rename(&draft, &files.backup).cannot("write", &files.backup)
}

/// What a repair did.
#[derive(Debug)]
pub struct Repair {
    /// When the backup was made that is now the store. `None` if there was no usable one, and the
    /// store is empty.
    pub restored: Option<Timestamp>,
    /// The folder that holds what was left of the old store.
    pub remains: PathBuf,
}

/// Moves the store's files aside together, and puts the backup in their place. The caller holds
/// [`Files::lock`].
pub(crate) fn restore(files: &Files) -> Result<Repair> {
    let now = Timestamp::from(SystemTime::now()).to_string().replace(':', "");
    let remains = files.dir.join(format!("damaged-{now}"));
    fs::create_dir(&remains).cannot("create", &remains)?;
    let move_aside = |file: &PathBuf| match file.file_name().filter(|_| file.exists()) {
        Some(name) => fs::rename(file, remains.join(name)).cannot("move", file),
        None => Ok(()),
    };

    let draft = files.dir.join("store.restored");
    files::remove(&draft)?;
    let made_at = fs::metadata(&files.backup).and_then(|it| it.modified()).ok();
    if made_at.is_some() {
        fs::copy(&files.backup, &draft).cannot("copy", &files.backup)?;
    }
    let is_sound = made_at.is_some() && Sqlite::open(files, &draft)?.is_sound_copy()?;
    if !is_sound {
        move_aside(&files.backup)?;
        files::remove(&draft)?;
        Sqlite::open(files, &draft)?.migrate()?;
    }
    sync(&draft)?;

    // The database goes first, so that nobody opens it without its log.
    [&files.database, &files.log, &files.log_index].into_iter().try_for_each(move_aside)?;
    fs::rename(&draft, &files.database).cannot("write", &files.database)?;
    sync(&files.dir)?;
    Ok(Repair { restored: made_at.filter(|_| is_sound).map(Timestamp::from), remains })
}

impl Sqlite {
    fn is_sound_copy(&self) -> Result<bool> {
        match self.check().and_then(|()| self.has_table("migrations")) {
            Err(error) if error.code == Code::StateDamaged => Ok(false),
            outcome => outcome,
        }
    }
}
