//! The schema, as numbered steps. A step that has shipped never changes: add another.

use whetstone_core::{Code, Error, Result};

use crate::Transaction;

const STEPS: &[&str] = &[
    include_str!("../migrations/0001_jobs.sql"),
    include_str!("../migrations/0002_tasks.sql"),
    include_str!("../migrations/0003_evolve.sql"),
    include_str!("../migrations/0004_tokens.sql"),
    include_str!("../migrations/0005_refusals.sql"),
];

/// Whether the store has had every step. One that has had more is refused.
pub(crate) fn is_current(tx: &Transaction) -> Result<bool> {
    Ok(version_of(tx)? == STEPS.len())
}

/// How many steps the store has had, likewise.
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
            "the store is at version {found}, and this Whetstone knows only {}. Nothing was \
             changed. Upgrade Whetstone.",
            steps.len()
        );
        return Err(Error::new(Code::StoreTooNew, message));
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use whetstone_core::Workspace;

    use super::*;
    use crate::connection::Access;
    use crate::sqlite::{Files, Sqlite};
    use crate::store::transact;

    fn schema_after(stages: &[&[&str]]) -> Vec<Option<String>> {
        let dir = tempfile::tempdir().unwrap();
        let workspace = Workspace::at(dir.path()).unwrap().with_state_home(dir.path());
        let files = Files::of(&workspace.state().unwrap());
        let sqlite = Sqlite::open(&files, &files.database).unwrap();
        for steps in stages {
            let _ = transact(&sqlite, Access::Write, |tx| apply_steps(tx, steps));
        }
        let schema = "SELECT sql FROM sqlite_schema ORDER BY name";
        transact(&sqlite, Access::Read, |tx| tx.values(schema, ())).unwrap()
    }

    #[test]
    fn a_store_of_any_earlier_version_ends_up_like_a_new_one() {
        let new = schema_after(&[STEPS]);
        for version in 0..STEPS.len() {
            assert_ne!(schema_after(&[&STEPS[..version]]), new);
            assert_eq!(schema_after(&[&STEPS[..version], STEPS]), new);
        }
    }

    #[test]
    fn a_step_that_fails_leaves_nothing_behind() {
        let broken = [STEPS, &["CREATE TABLE half (done BIGINT); NONSENSE"]].concat();
        assert_eq!(schema_after(&[STEPS, &broken]), schema_after(&[STEPS]));
    }
}
