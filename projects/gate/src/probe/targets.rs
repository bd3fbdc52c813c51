//! The mutants of a change, in the order in which they are tried.

use std::collections::BTreeMap;
use std::path::Path;

use whetstone_core::Result;
use whetstone_ecosystem::code::mutants::{self, Mutant};
use whetstone_repo::{Commit, Object};

use super::hunt;
use crate::judge::Judge;
use crate::sources::{SourceEdit, source_edits};

/// Every fault that could be planted in a change.
pub struct Targets {
    pub(super) mutants: Vec<Mutant>,
    files: BTreeMap<String, SourceEdit>,
}

impl Targets {
    /// There are none if the gate runs no tests.
    pub fn find(judge: &Judge, base: &Commit, candidate: &Commit) -> Result<Self> {
        let has_tests = !hunt::test_places(&judge.frozen.gate.checks).is_empty();
        let edits = if has_tests { source_edits(judge, base, candidate)? } else { Vec::new() };
        let all = edits.iter().flat_map(|it| mutants::of(&it.path, &it.old, &it.new)).collect();
        let files = edits.into_iter().map(|edit| (edit.path.clone(), edit)).collect();
        Ok(Self { mutants: mutants::in_turns(all), files })
    }

    /// Whether there is nothing to probe.
    pub fn is_empty(&self) -> bool {
        self.mutants.is_empty()
    }

    /// `candidate` with the fault of `mutant`.
    pub(super) fn commit(
        &self,
        judge: &Judge,
        candidate: &Commit,
        mutant: &Mutant,
    ) -> Result<Commit> {
        let (repository, edit) = (judge.repository(), &self.files[&mutant.path]);
        let stored = repository.store_file(mutant.applied_to(&edit.new).as_bytes())?;
        let file = Object { mode: edit.mode.clone(), ..stored };
        repository.with_files(candidate, &[(Path::new(&mutant.path), Some(file))], "Plant a fault")
    }
}
