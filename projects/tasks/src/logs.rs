//! Finding a command's log: in this clone's state if it ran here, and otherwise in the store.

use whetstone_core::{Digest, Result, files, text};
use whetstone_store::Json;

use crate::Tasks;
use crate::evidence::Ran;
use crate::ledger::Ledger;

impl Tasks {
    pub(crate) fn stored_log(&self, ledger: &Ledger, ran: &Ran) -> Result<Option<String>> {
        // The path may have come from another machine, so nothing outside the state is read.
        let is_here = |state: &_| files::resolve(&ran.log_path).starts_with(state);
        if self.local.as_ref().is_some_and(|local| is_here(&local.state.dir()))
            && let Some(bytes) = files::read(&ran.log_path)?
            && Digest::of(&bytes).hex() == ran.log_sha256
        {
            return Ok(Some(text::decode(&bytes).into_owned()));
        }
        let sql = "SELECT body FROM task_logs WHERE sha256 = $1";
        Ok(ledger.tx.value(sql, [&ran.log_sha256])?.map(|Json(log)| log))
    }
}

impl Ledger<'_> {
    pub fn add_log(&self, sha256: &str, log: &str) -> Result<()> {
        let sql = "INSERT INTO task_logs VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.tx.execute(sql, (sha256, self.tx.now(), Json(log))).map(drop)
    }
}
