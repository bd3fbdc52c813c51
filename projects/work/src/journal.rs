//! The record of a shift: a folder in the state directory, with its transcripts and a line of JSON
//! for each thing that happened.
//!
//! The journal holds only what the store does not: turns, their cost, and why the shift ended.
//! Whether a task has landed is always read from the store.

pub mod entry;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use whetstone_core::files::Lock;
use whetstone_core::{Code, Context, Error, Result, State, text};
use whetstone_gate::AgentWorkspace;

use entry::{Entry, Line};

const JOURNAL: &str = "journal.jsonl";
const LOCK: &str = "lock";
const ACTOR_PREFIX: &str = "shift-";

/// The folder of a shift, running or not.
#[derive(Clone, Debug)]
pub struct Folder {
    /// When it began, in local time, and a few letters that tell it from another machine's.
    pub id: String,
    pub dir: PathBuf,
}

/// The journal of this process's shift. Others see the shift as running while this lives.
pub struct Journal {
    pub folder: Folder,
    file: File,
    _running: Lock,
}

impl Journal {
    pub fn begin(state: &State, first: Entry) -> Result<Self> {
        let letters = uuid::Uuid::new_v4().simple().to_string();
        let id =
            format!("{}-{}", jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M"), &letters[..4]);
        let folder = Folder { dir: home(state).join(&id), id };
        let running = Lock::acquire(&folder.dir.join(LOCK))?;
        let path = folder.dir.join(JOURNAL);
        let file =
            File::options().create_new(true).append(true).open(&path).cannot("write", path)?;
        let journal = Self { folder, file, _running: running };
        journal.add(first)?;
        Ok(journal)
    }

    /// Appends in one write, so that the lines of several threads do not mix.
    pub fn add(&self, entry: Entry) -> Result<()> {
        let line = Line { at: SystemTime::now().into(), entry };
        let line = serde_json::to_string(&line).map_err(Error::internal)? + "\n";
        (&self.file).write_all(line.as_bytes()).cannot("write", self.folder.dir.join(JOURNAL))
    }
}

impl Folder {
    /// Every shift of this clone, oldest first.
    pub fn all(state: &State) -> Vec<Self> {
        let entries = fs::read_dir(home(state)).into_iter().flatten().flatten();
        let mut found: Vec<_> = entries
            .filter_map(|entry| {
                let folder = Self { id: entry.file_name().into_string().ok()?, dir: entry.path() };
                let began = folder.lines().ok()?.next()?.at;
                Some((began, folder))
            })
            .collect();
        found.sort_by_key(|(began, _)| *began);
        found.into_iter().map(|(_, folder)| folder).collect()
    }

    /// The shift with this id.
    pub fn named(state: &State, id: &str) -> Result<Self> {
        let all = Self::all(state);
        all.iter().find(|folder| folder.id == id).cloned().ok_or_else(|| {
            let nearest = text::nearest(id, all.iter().map(|folder| &*folder.id));
            let id = text::clip(id, 100);
            Error::new(Code::NotFound, format!("there is no shift {id:?}. {nearest}"))
        })
    }

    /// The shift of this clone that acts as `actor`, if there is one.
    pub fn of_actor(state: &State, actor: &str) -> Option<Self> {
        let id = id_in(actor)?;
        let dir = home(state).join(id);
        dir.join(JOURNAL).exists().then(|| Self { id: id.to_owned(), dir })
    }

    /// The name under which it holds tasks.
    pub fn actor(&self) -> String {
        format!("{ACTOR_PREFIX}{}", self.id)
    }

    /// Holds the workspaces of its reviewers and examiners, which are outside the user's checkout.
    pub fn side_workspaces(&self, state: &State) -> PathBuf {
        AgentWorkspace::folder_for_shifts(state).join(self.actor())
    }

    pub fn is_running(&self) -> bool {
        // Shared, so that two processes that ask at once do not mistake each other for the shift.
        File::open(self.dir.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// Its journal. A line that a crash cut short, or that a later version wrote, is skipped.
    pub fn lines(&self) -> Result<impl Iterator<Item = Line> + use<>> {
        let path = self.dir.join(JOURNAL);
        let lines = BufReader::new(File::open(&path).cannot("read", &path)?).split(b'\n');
        Ok(lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok()))
    }
}

/// Whether `actor` is a shift, of this clone or another.
pub fn is_a_shift(actor: &str) -> bool {
    id_in(actor).is_some()
}

/// A team's server puts the name of the token before that of the shift.
fn id_in(actor: &str) -> Option<&str> {
    actor.rsplit('/').next()?.strip_prefix(ACTOR_PREFIX)
}

/// The folder that holds all that shifts keep.
pub fn home(state: &State) -> PathBuf {
    state.dir().join("shifts")
}

#[cfg(test)]
mod tests;
