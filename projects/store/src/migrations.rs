//! The schema, as numbered steps. A step that has shipped never changes: add another.

use whetstone_core::{Code, Error, Result};

use crate::transaction::Transaction;

const STEPS: &[&str] = &[
    include_str!("../migrations/0001_jobs.sql"),
    include_str!("../migrations/0002_tasks.sql"),
    include_str!("../migrations/0003_evolve.sql"),
    include_str!("../migrations/0004_tokens.sql"),
    include_str!("../migrations/0005_refusals.sql"),
    include_str!("../migrations/0006_phases.sql"),
    include_str!("../migrations/0007_exams.sql"),
];

/// Whether the store has had every step. One that has had more is refused.
pub(crate) fn is_current(tx: &Transaction) -> Result<bool> {
    Ok(version_of(tx)? == STEPS.len())
}

/// How many steps the store has had. One that has had too many is refused.
pub(crate) fn version_of(tx: &Transaction) -> Result<usize> {
    version(tx, STEPS)
}

/// Takes the steps that the store has not had. The caller keeps other processes from doing so too.
pub(crate) fn apply(tx: &Transaction) -> Result<()> {
    apply_steps(tx, STEPS)
}

fn apply_steps(tx: &Transaction, steps: &[&str]) -> Result<()> {
    let done = version(tx, steps)?;
    tx.connection.script(
        "CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY, applied_at TEXT NOT NULL)",
    )?;
    for (index, step) in steps.iter().enumerate().skip(done) {
        tx.connection.script(step)?;
        tx.execute("INSERT INTO migrations VALUES ($1, $2)", (index + 1, tx.now()))?;
    }
    Ok(())
}

fn version(tx: &Transaction, steps: &[&str]) -> Result<usize> {
    if !tx.connection.has_table("migrations")? {
        return Ok(0);
    }
    let found = tx.value("SELECT max(version) FROM migrations", ())?.flatten().unwrap_or(0);
    if found > steps.len() {
        let message = format!(
            "a newer Whetstone wrote this database: its schema is version {found}, and this one \
             reads up to {}. Nothing was changed. Upgrade Whetstone.",
            steps.len()
        );
        return Err(Error::new(Code::StoreTooNew, message));
    }
    Ok(found)
}

#[cfg(test)]
mod tests;
