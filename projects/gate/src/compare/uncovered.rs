//! The changed source files that no check reaches.

use std::collections::BTreeMap;

use whetstone_core::Result;
use whetstone_core::settings::{Check, ReportFormat};
use whetstone_ecosystem::Files;
use whetstone_ecosystem::coverage::{Scope, is_covered, is_source};
use whetstone_repo::Commit;

use super::changes::Changes;
use crate::command_id::CommandId;
use crate::comparison::{Compared, Stalemate};
use crate::edits::paths;
use crate::judge::Judge;

/// A check that fails alike on both sides reaches nothing.
pub fn find(
    judge: &Judge,
    candidate: &Commit,
    changes: &Changes,
    results: &BTreeMap<CommandId, Compared>,
) -> Result<Vec<String>> {
    let gate = &judge.frozen.gate;
    let shows_something = |check: &&Check| {
        let compared = results.get(&CommandId::of_gate(check));
        compared.is_none_or(|it| it.stalemate != Some(Stalemate::FailsAlike))
    };
    let checks: Vec<_> = gate.checks.iter().filter(shows_something).collect();
    let mut changed: Vec<_> =
        changes.files.iter().map(|it| it.path.display().to_string()).collect();
    changed
        .retain(|it| is_source(it) && !gate.tests.covers(it) && !changes.renames.from.contains(it));
    let reaches_all =
        |check: &&Check| judge.inputs_of(check).is_none() && scope(check).is_everything();
    if changed.is_empty() || checks.is_empty() || checks.iter().any(reaches_all) {
        return Ok(Vec::new());
    }

    let (repository, commit) = (judge.repository().clone(), candidate.clone());
    let files = Files::new(paths(&repository, &commit)?, move |path| {
        Ok(repository.read_at(&commit, path)?.unwrap_or_default())
    });
    // All files of one kind in one folder fare alike, if the same checks can read them.
    let (mut known, mut uncovered) = (BTreeMap::new(), Vec::new());
    for path in &changed {
        let can_read = |check: &&&Check| judge.inputs_of(check).is_none_or(|it| it.covers(path));
        let readers: Vec<_> = checks.iter().filter(can_read).collect();
        let scopes: Vec<_> = readers.iter().map(|check| scope(check)).collect();
        let names: Vec<_> = readers.iter().map(|check| check.id.as_str()).collect();
        let kind = (path.rsplit_once('/').map(|(dir, _)| dir), path.rsplit('.').next(), names);
        // A manifest that cannot be read fails the checks that need it.
        if !*known.entry(kind).or_insert_with(|| is_covered(&files, &scopes, path).unwrap_or(false))
        {
            uncovered.push(path.clone());
        }
    }
    Ok(uncovered)
}

fn scope(check: &Check) -> Scope<'_> {
    Scope {
        dir: check.folder().to_str().unwrap_or_default(),
        run: check.run.as_str(),
        is_checker: check.report == Some(ReportFormat::Findings),
    }
}
