//! The upkeep that every call begins with, so that no process has to run for time to take effect.

use whetstone_core::{Caller, Result};

use crate::ledger::Ledger;
use crate::records::EventKind;
use crate::state::Step;
use crate::{TaskId, Tasks};

impl Tasks {
    /// Reopens the tasks whose leases have run out, renews the caller's, and takes up the jobs of
    /// servers that have died.
    pub(crate) fn tend(&self, caller: &Caller) -> Result<()> {
        let holder = &caller.actor.name;
        let (lapsed, due): (Vec<TaskId>, Vec<u32>) = self.read(|Ledger { tx, .. }| {
            let lapsed = "SELECT task FROM executions WHERE lease_expires_at <= $1";
            let due =
                "SELECT DISTINCT lease_s FROM executions WHERE holder = $1 AND renew_after <= $2";
            Ok((tx.values(lapsed, [tx.now()])?, tx.values(due, (holder, tx.now()))?))
        })?;
        for some in lapsed.chunks(100) {
            let all = |ledger: &Ledger| some.iter().try_for_each(|id| expire(ledger, id));
            self.store.write(|tx| Ledger::write(tx, None, all))?;
        }
        for lease_s in due {
            self.write(caller, |ledger| renew(ledger, holder, lease_s))?;
        }
        // A command exits too soon to finish a job that it does not wait for.
        match &self.local {
            Some(local) if !caller.patient => local.runner.revive(),
            _ => Ok(()),
        }
    }
}

fn expire(ledger: &Ledger, id: &TaskId) -> Result<()> {
    let mut task = ledger.task(id)?;
    if ledger.execution_of(&task)?.is_some_and(|execution| ledger.has_lapsed(&execution)) {
        ledger.let_go(&mut task, Step::Expire, EventKind::Expired, None)?;
    }
    Ok(())
}

fn renew(ledger: &Ledger, holder: &str, lease_s: u32) -> Result<()> {
    let sql = "UPDATE executions SET lease_expires_at = $4, renew_after = $5 WHERE seq IN (
                 SELECT seq FROM executions
                 WHERE holder = $1 AND lease_s = $2 AND renew_after <= $3 AND lease_expires_at > $3
                 FOR UPDATE SKIP LOCKED)";
    let (expires_at, renew_after) = ledger.lease_from_now(lease_s);
    ledger.tx.execute(sql, (holder, lease_s, ledger.tx.now(), expires_at, renew_after)).map(drop)
}
