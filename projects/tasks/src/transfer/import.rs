//! Storing the tasks of other trackers, which `whetstone_trackers` reads, or of an export.

mod store;

use std::path::Path;

use whetstone_core::{Caller, Result};
use whetstone_trackers::SkipList;
pub use whetstone_trackers::Skipped;

pub use super::report::{ImportReport, Imported};
use crate::tasks::Tasks;
use crate::transfer::export::Export;

/// Imports a file, or all the task files in a folder. Every file is read and checked first, so a
/// mistake imports nothing. If the import is interrupted, running it again adds the rest.
pub fn import(tasks: &Tasks, caller: &Caller, path: &Path, dry_run: bool) -> Result<ImportReport> {
    let mut skipped = SkipList::default();
    let root = tasks.workspace.root();
    let found = whetstone_trackers::read(root, path, Export::recognises, &mut skipped)?;
    let exports = found.exports.into_iter().map(|(file, text)| Export::parse(&file, text));

    let mut report = ImportReport { dry_run, ..ImportReport::default() };
    for export in exports.collect::<Result<Vec<_>>>()? {
        export.restore(tasks, caller, &mut report)?;
    }
    let mut plan = tasks.read(|db| whetstone_trackers::plan(db, &found.files, &mut skipped))?;
    if !dry_run {
        store::store_all(tasks, caller, &mut plan)?;
    }
    report.existing += plan.tasks.len() - plan.order.len();
    report.imported.extend(store::new_tasks(plan, &mut skipped));
    report.skipped = skipped.finish();
    Ok(report)
}
