//! Finding one test in its file, by the id that its runner gives it.

#[cfg(test)]
mod tests;

use std::ops::Range;

use tree_sitter::Node;

use super::{Source, ancestors, is_comment, is_kind, parts, walk, words};
use crate::syntax::is_among;

/// The functions that declare a test, or a group of them, by a title.
const TESTS: &str = "it test specify";
const GROUPS: &str = "describe suite context";

/// The source of one test.
#[derive(Debug)]
pub struct Excerpt<'s> {
    file: &'s str,
    /// Whole lines, with the comments and attributes before it.
    range: Range<usize>,
    /// False if the id names only one of the cases that this source runs.
    pub is_whole: bool,
}

/// The test `id`, if the file at `path` has it.
pub fn find<'s>(path: &str, file: &'s str, id: &str) -> Option<Excerpt<'s>> {
    let source = Source::read(path, file)?;
    let fits = walk(source.root(), |_| false).into_iter().filter_map(|node| {
        let (title, is_whole) = fit(&source, node, id)?;
        let groups = ancestors(node).filter_map(|it| group_name(&source, it));
        let is_in_its_groups = groups.into_iter().all(|name| id.contains(name));
        Some(((is_in_its_groups, is_whole, title.len()), node))
    });
    let ((_, is_whole, _), node) = fits.max_by_key(|(rank, _)| *rank)?;
    Some(Excerpt { file, range: lines_of(&source, node), is_whole })
}

impl<'s> Excerpt<'s> {
    /// Its source.
    pub fn text(&self) -> &'s str {
        &self.file[self.range.clone()]
    }

    /// The file without it, and without the empty lines that a formatter would then object to.
    pub fn file_without(&self) -> String {
        let (before, after) = (&self.file[..self.range.start], &self.file[self.range.end..]);
        let is_last = after.trim_start().chars().next().is_none_or(|next| next == '}');
        let gap = |text: &str| text.len() - text.trim_start_matches(['\r', '\n']).len();
        if is_last {
            let kept = before.trim_end().len();
            let line_end = before[kept..].find('\n').map_or(before.len(), |it| kept + it + 1);
            return format!("{}{}", &before[..line_end], &after[gap(after)..]);
        }
        let gap_before = before.len() - before.trim_end_matches(['\r', '\n']).len();
        // The wider gap stays, as the one between a class and the next.
        if gap(after) >= gap_before && !before.trim_end().ends_with(['{', ':']) {
            return format!("{}\n{after}", before.trim_end_matches(['\r', '\n']));
        }
        format!("{before}{}", &after[gap(after)..])
    }
}

/// The name or title of `node`, if that is the test `id`, and whether it is all of that.
fn fit<'s>(source: &Source<'s>, node: Node<'_>, id: &str) -> Option<(&'s str, bool)> {
    if let Some(title) = title_of(source, node, TESTS) {
        let (fixed, _) = title.split_once(['%', '$']).unwrap_or((title, ""));
        let is_whole = fixed == title;
        let fits = if is_whole { id.ends_with(title) } else { id.contains(fixed) };
        return fits.then_some((fixed, is_whole));
    }
    let name =
        Some(source.field(node, "name")).filter(|_| is_kind(node, source.anatomy.functions))?;
    let without_case = id.split_once('[').map_or(id, |(test, _)| test);
    let last = without_case.rsplit("::").next()?;
    let is_whole = without_case == id && last.trim_end_matches("()") == name;
    (words(last).next() == Some(name)).then_some((name, is_whole))
}

fn group_name<'s>(source: &Source<'s>, node: Node<'_>) -> Option<&'s str> {
    let class = is_kind(node, source.anatomy.containers).then(|| source.field(node, "name"));
    class.or_else(|| title_of(source, node, GROUPS))
}

/// The first argument of a statement that calls one of `functions`, without its quotes.
fn title_of<'s>(source: &Source<'s>, node: Node<'_>, functions: &str) -> Option<&'s str> {
    let call = parts(node).pop().filter(|_| node.kind() == "expression_statement")?;
    words(source.field(call, "function")).next().filter(|name| is_among(name, functions))?;
    let title = *parts(call.child_by_field_name("arguments")?).first()?;
    let quoted = Some(source.of(title)).filter(|_| title.kind().contains("string"))?;
    quoted.get(1..quoted.len() - 1)
}

fn lines_of(source: &Source<'_>, test: Node<'_>) -> Range<usize> {
    let whole = test.parent().filter(|it| is_kind(*it, source.anatomy.wrappers)).unwrap_or(test);
    let mut first = whole;
    while let Some(before) = first.prev_named_sibling().filter(|it| belongs_to(source, *it, first))
    {
        first = before;
    }
    let start = source.text[..first.start_byte()].rfind('\n').map_or(0, |it| it + 1);
    let rest = &source.text[whole.end_byte()..];
    start..whole.end_byte() + rest.find('\n').map_or(rest.len(), |it| it + 1)
}

/// Whether `before` is an attribute of `node`, or a comment on a line of its own just above it.
fn belongs_to(source: &Source<'_>, before: Node<'_>, node: Node<'_>) -> bool {
    let between = &source.text[before.start_byte()..node.start_byte()];
    let is_just_above = between[between.trim_end().len()..].matches('\n').count() <= 1;
    let line = source.text[..before.start_byte()].rsplit('\n').next().unwrap_or_default();
    before.kind() == "attribute_item"
        || (is_comment(before) && is_just_above && line.trim().is_empty())
}
