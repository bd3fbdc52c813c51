//! What a file declares, without the bodies, values and comments that would tell how it works.

#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::{Source, is_comment, is_kind, parts, walk, words};

/// Containers within containers are read down to this depth.
const MOST_DEPTH: usize = 20;

/// One function, type or variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    /// Its file.
    pub path: String,
    /// The first lines of the classes or modules that it is in, outermost first.
    pub within: Vec<String>,
    /// What it is called.
    pub name: String,
    /// Its source, with `...` for each body and value.
    pub text: String,
}

/// All that the file at `path` declares, other than tests.
pub fn of(path: &str, text: &str) -> Vec<Declaration> {
    with_sources(path, text).into_iter().map(|(declaration, _)| declaration).collect()
}

/// What `new` declares, and `old` lacks or has in another form or with another body.
pub fn changed(path: &str, old: &str, new: &str) -> Vec<Declaration> {
    let before = with_sources(path, old);
    let after = with_sources(path, new).into_iter().filter(|it| !before.contains(it));
    after.map(|(declaration, _)| declaration).collect()
}

/// `declarations` as they would stand in their files, each file under its path.
pub fn render(declarations: &[Declaration]) -> String {
    let (mut text, mut path, mut open) = (String::new(), "", Vec::<&str>::new());
    for declaration in declarations {
        if declaration.path != path {
            (path, open) = (&declaration.path, Vec::new());
            text += &format!("\n{path}\n");
        }
        let lines: Vec<_> =
            declaration.within.iter().chain([&declaration.text]).map(String::as_str).collect();
        let shared = open.iter().zip(&lines).take_while(|(one, other)| one == other).count();
        for (depth, part) in lines.iter().enumerate().skip(shared) {
            text.extend(part.lines().map(|line| format!("{}{line}\n", "    ".repeat(depth + 1))));
        }
        open = lines;
    }
    text.trim_start().to_owned()
}

/// Each declaration, with its whole source.
fn with_sources(path: &str, text: &str) -> Vec<(Declaration, String)> {
    let Some(source) = Source::read(path, text) else { return Vec::new() };
    let mut found = Vec::new();
    Reader { source: &source, path }.add_members(source.root(), &[], &mut found);
    found
}

struct Reader<'a> {
    source: &'a Source<'a>,
    path: &'a str,
}

impl Reader<'_> {
    fn add_members(
        &self,
        body: Node<'_>,
        within: &[String],
        found: &mut Vec<(Declaration, String)>,
    ) {
        let Self { source, path } = *self;
        let anatomy = source.anatomy;
        for outer in parts(body).into_iter().filter(|it| !source.is_for_tests(*it)) {
            let inner = self.unwrapped(outer);
            let members =
                inner.child_by_field_name("body").filter(|_| is_kind(inner, anatomy.containers));
            let declares =
                [anatomy.functions, anatomy.declarations].iter().any(|it| is_kind(inner, it));
            if members.is_none() && !declares {
                continue;
            }
            let text = self.bare(outer, members.map_or(outer.end_byte(), |it| it.start_byte()));
            let whole = if members.is_some() { text.clone() } else { source.of(outer).to_owned() };
            let (path, name) = (path.to_owned(), self.name(inner));
            found.push((
                Declaration { path, within: within.to_vec(), name, text: text.clone() },
                whole,
            ));
            if let Some(members) = members.filter(|_| within.len() < MOST_DEPTH) {
                self.add_members(members, &[within, &[text]].concat(), found);
            }
        }
    }

    fn unwrapped<'t>(&self, node: Node<'t>) -> Node<'t> {
        let anatomy = self.source.anatomy;
        let inside = parts(node).pop().filter(|_| is_kind(node, anatomy.wrappers));
        let lists = [anatomy.functions, anatomy.containers, anatomy.declarations];
        inside.filter(|it| lists.iter().any(|kinds| is_kind(*it, kinds))).unwrap_or(node)
    }

    fn name(&self, declaration: Node<'_>) -> String {
        let nodes = walk(declaration, |it| self.is_hidden(it)).into_iter();
        let mut names =
            nodes.flat_map(|it| ["name", "left"].map(|field| self.source.field(it, field)));
        names.find_map(|text| words(text).last()).unwrap_or_default().to_owned()
    }

    /// The source of `node` up to `end`, with its attributes, and without what is hidden.
    fn bare(&self, node: Node<'_>, end: usize) -> String {
        let source = self.source;
        let is_cut = |it: Node<'_>| is_comment(it) || self.is_hidden(it);
        let cuts = walk(node, is_cut).into_iter().filter(|it| is_cut(*it) && it.start_byte() < end);
        let (mut text, mut copied) = (String::new(), node.start_byte());
        for cut in cuts {
            let Range { start, end: after } = cut.byte_range();
            text += source.text[copied..start].trim_end();
            if !is_comment(cut) {
                text += if source.of(cut).starts_with('{') { " { ... }" } else { " ..." };
            }
            // A comment may include the end of its line.
            copied = start + source.text[start..after].trim_end().len();
        }
        text += &source.text[copied..end.max(copied)];

        let indent = node.start_position().column;
        let attributes = source.attributes(node).into_iter().map(|it| source.of(it));
        let lines = attributes.filter(|it| !it.starts_with("#[doc")).chain(text.lines());
        let lines =
            lines.map(|line| &line[(line.len() - line.trim_ascii_start().len()).min(indent)..]);
        Vec::from_iter(lines.map(str::trim_end).filter(|line| !line.is_empty())).join("\n")
    }

    /// A value that is itself a function keeps its parameters.
    fn is_hidden(&self, node: Node<'_>) -> bool {
        let anatomy = self.source.anatomy;
        let is_value = |parent: Node<'_>| {
            let fields = anatomy.values.iter().filter(|(kind, _)| *kind == parent.kind());
            fields.filter_map(|(_, field)| parent.child_by_field_name(field)).any(|it| it == node)
        };
        is_kind(node, anatomy.blocks)
            || (!is_kind(node, anatomy.functions) && node.parent().is_some_and(is_value))
    }
}
