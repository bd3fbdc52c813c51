//! The order of a feature's tasks: what its text states, and what its layout implies.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::checklist::{Checklist, Entry, ID};
use crate::markdown::pattern;
use crate::sort;

/// One id, or all from one to another.
static RANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\b({ID})\b(?:\s*(?:-|–|\.\.+|to|through)\s*({ID})\b)?")));
/// What may stand between two ids of one list.
static JOINT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\s*`\]]*(\([^()]*\))?([\s*`\[,+&/]|\band\b)*$"));
const AFTER: &str = r"depend(?:s|ent)?(?: (?:up)?on)?|dependenc(?:y|ies)\W*:|deps|blocked by|requires?|needs?|prerequisites?\W*:|after|waits? for";
const BEFORE: &str = r"before|blocks?|(?:needed|required) by|prerequisites? (?:for|of)|then|→|->";
/// The words that relate the ids after them to something earlier.
static RELATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?i)(?:^|[^a-z])(?:(?<before>{BEFORE})|{AFTER})(?:[^a-z]|$)"))
});
/// What may stand between those words and the ids, in a task's own text.
static FILLER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(?:[\s*`\[(:]|tasks?|both|the|completion of|completing)*$"));
static DENIAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(no|not|none|never|without|independent\w*|parallel)\b|n't"));

/// Makes the dependencies that one line states, such as "T002 depends on T001" or "Tests
/// (T004-T007) before T008". In the text of the task at `own`, the subject may go unsaid. Tells
/// whether the line stated any.
pub fn read_line(line: &str, own: Option<usize>, checklist: &mut Checklist) -> bool {
    let mut has_stated = false;
    for sentence in line.split([';', '|']).flat_map(|part| part.split(". ")) {
        let lists = lists_in(sentence, checklist);
        for (index, list) in lists.iter().enumerate() {
            let previous = index.checked_sub(1).map(|it| &lists[it]);
            let gap = &sentence[previous.map_or(0, |it| it.place.end)..list.place.start];
            let Some(relation) = RELATION.captures_iter(gap).last() else { continue };
            let (lead, rest) =
                (&gap[..relation.get_match().start()], &gap[relation.get_match().end()..]);
            let clause = lead.rsplit(['(', ',', ':']).next().unwrap_or_default();
            let last_words: Vec<_> = clause.split_whitespace().rev().take(2).collect();
            if DENIAL.is_match(&last_words.join(" ")) || DENIAL.is_match(rest) {
                continue;
            }
            let subjects = match (own, previous) {
                (Some(_), _) if !FILLER.is_match(rest) => continue,
                (Some(_), Some(previous)) if lead.trim().is_empty() => previous.ids.clone(),
                (Some(own), _) => vec![checklist.entries[own].task.id.clone()],
                (None, Some(previous)) => previous.ids.clone(),
                (None, None) => continue,
            };
            let (later, earlier) = match relation.name("before") {
                Some(_) => (&list.ids, &subjects),
                None => (&subjects, &list.ids),
            };
            for id in later {
                let Some(place) = checklist.place_of(id) else { continue };
                let others = earlier.iter().filter(|other| *other != id).cloned();
                checklist.entries[place].task.depends_on.extend(others);
                has_stated = true;
            }
        }
    }
    has_stated
}

/// Makes each unfinished task wait for the step before it. A step is one task, or a run of tasks
/// under one heading that are all marked `[P]`. What the text states goes first, so that this
/// closes no cycle.
pub fn chain_steps(checklist: &mut Checklist) {
    let needs_of = |entry: &Entry| {
        entry.task.depends_on.iter().filter_map(|id| checklist.place_of(id)).collect()
    };
    let stated: Vec<Vec<usize>> = checklist.entries.iter().map(needs_of).collect();
    let entries = &mut checklist.entries;
    let order = sort::needs_first(entries.len(), |index| &stated[index]);
    let in_one_step = |a: &usize, b: &usize| {
        let (a, b) = (&entries[*a], &entries[*b]);
        a.is_parallel && b.is_parallel && a.section == b.section
    };
    let steps: Vec<_> = order.chunk_by(in_one_step).collect();

    let mut previous = Vec::new();
    for step in steps {
        let mut unfinished = Vec::new();
        for index in step {
            let task = &mut entries[*index].task;
            if !task.is_done() {
                task.depends_on.extend_from_slice(&previous);
                unfinished.push(task.id.clone());
            }
        }
        if !unfinished.is_empty() {
            previous = unfinished;
        }
    }
}

/// Ids that stand together in a sentence.
struct List {
    place: Range<usize>,
    ids: Vec<String>,
}

fn lists_in(sentence: &str, checklist: &Checklist) -> Vec<List> {
    let mut lists = Vec::<List>::new();
    for range in RANGE.captures_iter(sentence) {
        let (first, last) = (&range[1], range.get(2).map_or(&range[1], |last| last.as_str()));
        let ends = checklist.place_of(first).zip(checklist.place_of(last));
        let ids = match ends.and_then(|(from, to)| checklist.entries.get(from..=to)) {
            Some(between) => between.iter().map(|entry| entry.task.id.clone()).collect(),
            None => vec![first.to_owned(), last.to_owned()],
        };
        let place = range.get_match().range();
        // In "T2 depends on T1, T4 depends on T3", T4 begins a statement of its own.
        let next_words = RELATION.find(&sentence[place.end..]);
        let is_subject = lists.len() > 1
            && next_words.is_some_and(|it| it.start() == 0 && !it.as_str().contains(['→', '>']));
        match lists.last_mut() {
            Some(list) if !is_subject && JOINT.is_match(&sentence[list.place.end..place.start]) => {
                list.place.end = place.end;
                list.ids.extend(ids);
            }
            _ => lists.push(List { place, ids }),
        }
    }
    lists
}
