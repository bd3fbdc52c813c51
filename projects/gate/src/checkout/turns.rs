//! Taking turns on the machine's loopback, for commands that have none of their own.
//!
//! A command waits for its turn before it starts, so that the wait does not count against its
//! timeout. Most never listen, and once that has been seen, they no longer wait.

use std::path::PathBuf;

use whetstone_core::{Cancel, Digest, Result, State, files};

use crate::services::Services;

/// One command's use of the machine's loopback. Dropping it lets the next job listen.
pub struct Turn<'a> {
    services: &'a Services,
    /// Exists if the command did not listen when it last ran.
    quiet_mark: PathBuf,
}

impl<'a> Turn<'a> {
    pub fn wait(state: &State, run: &str, services: &'a Services, cancel: &Cancel) -> Result<Self> {
        let quiet_mark = state.dir().join("quiet").join(Digest::of(run).hex());
        if !quiet_mark.exists() {
            services.take_turn(cancel)?;
        }
        Ok(Self { services, quiet_mark })
    }

    /// Notes whether the command, which has ended, listened.
    pub fn finish(self) -> Result<()> {
        match self.services.loopback().may_have_listened() {
            true => files::remove(&self.quiet_mark),
            false if self.quiet_mark.exists() => Ok(()),
            false => files::write(&self.quiet_mark, ""),
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.services.loopback().end_turn();
    }
}
