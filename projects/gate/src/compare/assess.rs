//! Step three: what the runs show. Pure, and the only place that decides it.
//!
//! `lists` sorts the tests by how they went on each side, `swaps` reads the runs with swapped
//! tests, `named` and `exam` answer the criteria that name tests, `proof` says what counts as proof, and
//! `stalemate` when a failure says nothing about the change.

pub mod lists;
pub mod proof;
pub mod stalemate;
pub mod swaps;

mod exam;
mod named;
mod verdict;

use std::collections::BTreeMap;

use super::observations::{Observations, Observed};
use super::request::Named;
use crate::command_id::CommandId;
use crate::comparison::Compared;
pub use verdict::passes;

/// How the exam with the tests `ids` stands.
pub fn assess_exam(seen: &Observations, ids: &[String]) -> (CommandId, Compared) {
    (CommandId::Task(crate::exam::CRITERION.to_owned()), exam::answer(seen, ids))
}

/// How each command that has run, and each of the criteria `named`, stands.
pub fn assess(seen: &Observations, named: &[Named<'_>]) -> BTreeMap<CommandId, Compared> {
    let commands = seen.commands.iter().map(|it| (it.id.clone(), assess_command(seen, it)));
    let named = named
        .iter()
        .map(|it| (CommandId::Task(it.criterion.to_owned()), named::answer(seen, it.globs)));
    commands.chain(named).collect()
}

fn assess_command(seen: &Observations, command: &Observed) -> Compared {
    let verdict::Judged { evidence, mut tests, findings } = verdict::on_candidate(seen, command);
    if let Some(tests) = &mut tests {
        swaps::add_to(tests, command);
    }
    let (on_base, proves) = (verdict::on_base(command), proof::by_command(seen, command));
    let stalemate = stalemate::of(seen, command);
    Compared { evidence, on_base, tests, proves, findings, stalemate }
}
