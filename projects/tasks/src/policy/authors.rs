//! Who wrote a task's criteria, and whether an agent has made them easier.

use whetstone_core::Actor;

use crate::model::contract::{Contract, Criterion};
use crate::model::history::History;

pub fn revised_question(history: &History) -> Option<String> {
    let reviser = weakeners(history).into_iter().next()?;
    Some(format!(
        "The agent {reviser} edited this task's criteria. Check that it did not make them easier."
    ))
}

/// The agents who have taken away criteria that are still gone: someone else's, or as a holder, their own.
/// A person who changes the criteria afterwards has seen them, and settles that.
pub fn weakeners(history: &History) -> Vec<&str> {
    let task = &history.task;
    let has_held = |name: &str| task.holders.iter().any(|holder| holder == name);
    // The oldest records have only the names of revisers, and not what each one changed.
    let unrecorded = task.authors.len().saturating_sub(task.writers.len());
    let mut names: Vec<_> = task
        .authors
        .iter()
        .take(unrecorded)
        .skip(1)
        .map(String::as_str)
        .filter(|it| has_held(it))
        .collect();
    let current = &history.current().contract;
    for writer in task.writers.iter().filter(|writer| writer.version > 1) {
        let name = writer.actor.name.as_str();
        if writer.actor.is_person() && !has_held(name) {
            names.clear();
            continue;
        }
        let [old, new] =
            [2, 1].map(|back| &history.versions[writer.version as usize - back].contract);
        let is_lost = |criterion: &&Criterion| {
            !has_criterion(new, criterion) && !has_criterion(current, criterion)
        };
        let is_anothers =
            |criterion: &Criterion| author_of(history, criterion).is_none_or(|it| it.name != name);
        let drops_criterion =
            old.criteria.iter().filter(is_lost).any(|it| has_held(name) || is_anothers(it));
        let frees_tests = new
            .changes_tests
            .iter()
            .any(|glob| !old.changes_tests.contains(glob) && current.changes_tests.contains(glob));
        if drops_criterion
            || (frees_tests && (has_held(name) || task.authors.first().is_none_or(|it| it != name)))
        {
            names.push(name);
        }
    }
    names
}

/// Whether `contract` asks at least what `wanted` does.
fn has_criterion(contract: &Contract, wanted: &Criterion) -> bool {
    contract.criteria.iter().any(|it| {
        (&it.run, it.report) == (&wanted.run, wanted.report)
            && (it.is_automatic() || it.text == wanted.text)
            && it.is_automatic() == wanted.is_automatic()
            && (wanted.must_match.is_none() || it.must_match == wanted.must_match)
            && wanted.tests.iter().all(|glob| it.tests.contains(glob))
    })
}

/// Who first wrote `criterion`, if that is on record.
fn author_of<'a>(history: &'a History, criterion: &Criterion) -> Option<&'a Actor> {
    let first = history.versions.iter().find(|it| has_criterion(&it.contract, criterion))?;
    history.task.writers.iter().find(|it| it.version == first.contract.version).map(|it| &it.actor)
}

/// Whether an agent added `criterion` to someone else's task. It then binds, but proves nothing, or
/// any agent could spare a task its review.
pub fn is_volunteered(history: &History, criterion: &Criterion) -> bool {
    let creator = history.task.authors.first();
    author_of(history, criterion)
        .is_some_and(|author| !author.is_person() && Some(&author.name) != creator)
}
