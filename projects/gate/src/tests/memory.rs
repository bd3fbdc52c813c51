//! What earlier runs have shown, kept in the state directory by tree and command.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use whetstone_core::files::{self, Lock};
use whetstone_core::settings::Check;
use whetstone_core::{Digest, Error, Result, State};
use whetstone_repo::{Commit, Tree};

use super::tally::Tally;
use crate::{CommandResult, Judge};

/// A failure on the base excuses a candidate, and may be the machine's and since mended. So it is
/// believed for only this long without being seen again.
const BELIEVED_FOR: Duration = Duration::from_hours(1);

/// The results of one command under one set-up.
pub struct Memory {
    home: PathBuf,
    command: Digest,
}

impl Memory {
    pub fn home(state: &State) -> PathBuf {
        state.dir().join("results")
    }

    pub fn of(judge: &Judge, check: &Check, base: &Commit) -> Result<Self> {
        let setup = &judge.frozen.gate.setup;
        let mut commands = setup.iter().chain([&check.run]);
        let base = commands.any(|it| it.as_str().contains("WHETSTONE_BASE")).then_some(base);
        let what = (&check.run, &check.must_match, check.report, &check.report_files);
        let command = Digest::of_json(&(what, setup, &judge.frozen.sandbox, base))?;
        Ok(Self { home: Self::home(&judge.state), command })
    }

    pub fn tally(&self, tree: &Tree) -> Result<Tally> {
        Ok(read(&self.path(tree.as_str()))?.unwrap_or_default())
    }

    /// Whether the last run on `tree` is too long ago for its failures to be believed.
    pub fn is_stale(&self, tree: &Tree) -> bool {
        self.is_old(tree.as_str())
    }

    fn is_old(&self, name: &str) -> bool {
        let written = self.path(name).metadata().and_then(|file| file.modified());
        written.is_ok_and(|time| time.elapsed().unwrap_or_default() > BELIEVED_FOR)
    }

    pub fn add_runs(&self, tree: &Tree, runs: &Tally) -> Result<()> {
        self.update(tree.as_str(), |tally: &mut Tally| tally.merge(runs))
    }

    /// For a run that left no report: how it ended on `tree`.
    pub fn outcome(&self, tree: &Tree) -> Result<Option<CommandResult>> {
        let name = format!("{tree}-outcome");
        if self.is_old(&name) { Ok(None) } else { read(&self.path(&name)) }
    }

    pub fn set_outcome(&self, tree: &Tree, outcome: &CommandResult) -> Result<()> {
        write(&self.path(&format!("{tree}-outcome")), outcome)
    }

    pub fn flaky(&self) -> Result<BTreeSet<String>> {
        Ok(read(&self.path("flaky"))?.unwrap_or_default())
    }

    pub fn add_flaky<'a>(&self, ids: impl Iterator<Item = &'a String>) -> Result<()> {
        let mut ids = ids.cloned().peekable();
        if ids.peek().is_some() {
            self.update("flaky", |known: &mut BTreeSet<String>| known.extend(ids))?;
        }
        Ok(())
    }

    fn update<T>(&self, name: &str, change: impl FnOnce(&mut T)) -> Result<()>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        let _lock = Lock::acquire(&self.home.with_extension("lock"))?;
        let mut value = read(&self.path(name))?.unwrap_or_default();
        change(&mut value);
        write(&self.path(name), &value)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.join(format!("1-{}-{name}.json", &self.command.hex()[..32]))
    }
}

/// A file that cannot be understood is as good as none: the command is run again.
fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    Ok(files::read(path)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    files::write(path, serde_json::to_vec(value).map_err(Error::internal)?)
}
