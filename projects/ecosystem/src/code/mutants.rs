//! Small wrong versions of the lines that a change has added or altered.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;
use whetstone_core::text;

use super::changed::Changed;
use super::faults::{self, Fault};
use super::silent::{is_generated, is_silent};
use super::{Source, ancestors, is_comment, is_kind, walk};

/// The most of a line that is shown.
const SHOWN_BYTES: usize = 200;

/// A file with one fault in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutant {
    /// The file.
    pub path: String,
    /// From 1.
    pub line: usize,
    /// The name of the function that it is in, if it is in one.
    pub function: String,
    /// The code as the change has it.
    pub before: String,
    /// The same, with the fault.
    pub after: String,
    place: Range<usize>,
    text: String,
}

impl Mutant {
    /// The `file` that it was found for, with the fault.
    pub fn applied_to(&self, file: &str) -> String {
        [&file[..self.place.start], &self.text, &file[self.place.end..]].concat()
    }
}

/// At most one mutant for each line in which `new` differs from `old`.
pub fn of(path: &str, old: &str, new: &str) -> Vec<Mutant> {
    let Some(source) = Source::read(path, new).filter(|_| !is_generated(path, new)) else {
        return Vec::new();
    };
    let changed = Changed::between(old, new);
    let is_passed_over = |node: Node<'_>| {
        let rows = node.start_position().row..=node.end_position().row;
        changed.rows.range(rows).next().is_none() || is_comment(node) || is_silent(&source, node)
    };
    let (passed_over, nodes): (Vec<_>, Vec<_>) =
        walk(source.root(), is_passed_over).into_iter().partition(|it| is_passed_over(*it));
    let is_heard =
        |fault: &Fault| !passed_over.iter().any(|it| it.byte_range().contains(&fault.aim.start));

    let mut found: Vec<_> =
        nodes.iter().flat_map(|it| faults::of(&source, *it, &changed)).collect();
    found.extend(
        changed.replaced.iter().filter_map(|it| faults::undoing(&source, it)).filter(is_heard),
    );
    // A fault in what was there before says nothing about the tests of the change.
    found.retain(|fault| changed.rows.contains(&fault.row) && changed.touches(&fault.aim));
    found.sort_by_key(|fault| (fault.row, fault.kind));
    found.dedup_by_key(|fault| fault.row);
    found.into_iter().map(|fault| mutant(path, &source, fault)).collect()
}

/// `mutants` in the order in which to try them: one from each function, then another, and so on.
pub fn in_turns(mutants: Vec<Mutant>) -> Vec<Mutant> {
    let mut counts = BTreeMap::<_, usize>::new();
    let with_turn = |mutant: Mutant| {
        let count = counts.entry((mutant.path.clone(), mutant.function.clone())).or_default();
        *count += 1;
        (*count, mutant)
    };
    let mut turns: Vec<_> = mutants.into_iter().map(with_turn).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, mutant)| mutant).collect()
}

/// Whether the `log` of a command says that the code did not compile.
pub fn fails_to_build(log: &str) -> bool {
    ["could not compile", "[build failed]", "COMPILATION ERROR", "Compilation failed", "error TS"]
        .iter()
        .any(|mark| log.contains(mark))
}

fn mutant(path: &str, source: &Source<'_>, Fault { place, text, row, .. }: Fault) -> Mutant {
    let file = source.text;
    let start = file[..place.start].rfind('\n').map_or(0, |it| it + 1);
    let end = file[place.end..].find('\n').map_or(file.len(), |it| place.end + it);
    let shown =
        |code: &str| text::clip(&Vec::from_iter(code.split_whitespace()).join(" "), SHOWN_BYTES);
    let node = source.root().descendant_for_byte_range(place.start, place.end);
    let functions =
        node.into_iter().flat_map(ancestors).filter(|it| is_kind(*it, source.anatomy.functions));
    let function = functions.map(|it| source.field(it, "name")).find(|name| !name.is_empty());
    Mutant {
        path: path.to_owned(),
        line: row + 1,
        function: function.unwrap_or_default().to_owned(),
        before: shown(&file[start..end]),
        after: shown(&[&file[start..place.start], &text, &file[place.end..end]].concat()),
        place,
        text,
    }
}
