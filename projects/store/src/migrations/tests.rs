use whetstone_core::Workspace;

use super::*;
use crate::connection::Access;
use crate::sqlite::{Files, Sqlite};
use crate::transaction::transact;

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
