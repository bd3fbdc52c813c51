//! Source code, as the exam and the probe need it: what it declares, where a test is, and how a line
//! could be wrong.
//!
//! `edits` must be sure what code means, so it refuses a file with a syntax error. These only need to
//! be useful, so they read whatever the parser makes of a file.

pub mod excerpt;
pub mod mutants;
pub mod outline;

mod changed;
mod faults;
mod silent;

use std::path::Path;

use tree_sitter::{Node, Parser, Tree};

use crate::anatomy::Anatomy;
pub use crate::anatomy::words;
use crate::languages;
use crate::syntax::is_among;

/// A longer file is data, or was written by a program.
const MOST_BYTES: usize = 1 << 20;

/// A file with its syntax tree.
pub(crate) struct Source<'s> {
    pub text: &'s str,
    pub anatomy: &'static Anatomy,
    tree: Tree,
}

impl<'s> Source<'s> {
    /// `None` if the file at `path` is in no language whose anatomy is known.
    pub fn read(path: &str, text: &'s str) -> Option<Self> {
        let anatomy =
            languages::of(Path::new(path))?.anatomy.filter(|_| text.len() <= MOST_BYTES)?;
        let mut parser = Parser::new();
        parser.set_language(&(anatomy.grammar)(path)).ok()?;
        Some(Self { text, anatomy, tree: parser.parse(text, None)? })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn of(&self, node: Node<'_>) -> &'s str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of the child `field`, or nothing.
    pub fn field(&self, node: Node<'_>, field: &str) -> &'s str {
        node.child_by_field_name(field).map_or("", |child| self.of(child))
    }

    /// The attributes that stand before `node`, as its siblings.
    pub fn attributes<'t>(&self, node: Node<'t>) -> Vec<Node<'t>> {
        let before = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
        let attached = before.take_while(|it| is_comment(*it) || it.kind() == "attribute_item");
        let mut attributes: Vec<_> = attached.filter(|it| !is_comment(*it)).collect();
        attributes.reverse();
        attributes
    }

    /// Whether `node` is a test, or only for tests, though it stands among the code.
    pub fn is_for_tests(&self, node: Node<'_>) -> bool {
        let marks_test = |attribute: &Node<'_>| {
            let words: Vec<_> = words(self.of(*attribute)).collect();
            words.iter().any(|word| is_among(word, "test rstest")) && !words.contains(&"not")
        };
        node.kind().ends_with("_item") && self.attributes(node).iter().any(marks_test)
    }
}

pub(crate) fn is_kind(node: Node<'_>, kinds: &str) -> bool {
    node.is_named() && is_among(node.kind(), kinds)
}

pub(crate) fn is_comment(node: Node<'_>) -> bool {
    node.kind().ends_with("comment")
}

/// The children of `node` that are not keywords, punctuation or comments.
pub(crate) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

pub(crate) fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

/// `top` and what is below it, in the order of the source, but not below a node that `is_end`.
pub(crate) fn walk<'t>(top: Node<'t>, is_end: impl Fn(Node<'t>) -> bool) -> Vec<Node<'t>> {
    let (mut found, mut waiting) = (Vec::new(), vec![top]);
    while let Some(node) = waiting.pop() {
        found.push(node);
        if !is_end(node) {
            let children: Vec<_> = node.children(&mut node.walk()).collect();
            waiting.extend(children.into_iter().rev());
        }
    }
    found
}
