//! Source code as a syntax tree, with its layout and its ordinary comments taken out.

use std::hash::{BuildHasher, Hash, RandomState};
use std::ops::ControlFlow;
use std::sync::LazyLock;

use tree_sitter::{Language as Grammar, ParseOptions, ParseState, Parser, TreeCursor};

/// A deeper tree counts as unreadable, so that code which walks a tree may recurse.
const MAX_DEPTH: usize = 500;

/// Keyed at random, so that nobody can write two different trees with one fingerprint.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// How the text of one file becomes a tree.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub grammar: &'static Grammar,
    /// The kinds of node that are a list of statements or of values, to which an edit can add.
    pub containers: &'static [&'static str],
    /// Called on each node after its children. It drops those that cannot affect a run, and
    /// attaches those that belong to the next one.
    pub tidy: fn(&mut Node<'_>),
}

/// A piece of source code. Kinds and fields have the names that the grammar gives them.
#[derive(Clone, Default)]
pub struct Node<'s> {
    pub kind: &'static str,
    pub text: &'s str,
    pub children: Vec<Node<'s>>,
    /// The attributes and directive comments before it.
    pub attributes: Vec<Node<'s>>,
    /// Its documentation, in a language that runs the examples in that.
    pub documentation: String,
    /// False for keywords and punctuation.
    pub is_named: bool,
    /// Whether every character of it counts, as in a string.
    pub is_verbatim: bool,
    pub is_container: bool,
    /// The same for two nodes only if they mean the same.
    pub fingerprint: u64,
    /// The same for two nodes only if they differ at most in what their containers hold.
    pub outline: u64,
    field: Option<&'static str>,
}

impl Dialect {
    /// The tree of `text`, unless that has a syntax error or is nested too deeply.
    pub fn parse<'s>(&self, text: &'s str) -> Option<Node<'s>> {
        let mut root = self.build(&mut self.parse_as_written(text)?.walk(), text, 0)?;
        self.seal(&mut root);
        Some(root)
    }

    /// The grammar's own tree of `text`, with nothing taken out.
    pub fn parse_as_written(&self, text: &str) -> Option<tree_sitter::Tree> {
        let mut parser = Parser::new();
        parser.set_language(self.grammar).expect("the grammar fits this version of tree-sitter");
        // Recovering from errors can take quadratic time.
        let mut stop_at_error = |state: &ParseState| {
            if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut stop_at_error);
        let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        (!tree.root_node().has_error()).then_some(tree)
    }

    fn build<'s>(
        &self,
        cursor: &mut TreeCursor<'_>,
        text: &'s str,
        depth: usize,
    ) -> Option<Node<'s>> {
        if depth > MAX_DEPTH {
            return None;
        }
        let parsed = cursor.node();
        let kind = self.grammar.node_kind_for_id(parsed.kind_id())?;
        let mut node = Node {
            kind,
            text: text.get(parsed.byte_range())?,
            is_named: parsed.is_named(),
            is_verbatim: kind.contains("string"),
            field: cursor.field_id().and_then(|id| self.grammar.field_name_for_id(id.get())),
            ..Node::default()
        };
        if cursor.goto_first_child() {
            let mut covered = parsed.start_byte();
            loop {
                let range = cursor.node().byte_range();
                node.add_gap(text.get(covered..range.start)?);
                node.children.push(self.build(cursor, text, depth + 1)?);
                covered = range.end;
                if !cursor.goto_next_sibling() {
                    break;
                }
            }
            node.add_gap(text.get(covered..parsed.end_byte())?);
            cursor.goto_parent();
        } else {
            node.is_verbatim = depth > 0;
        }
        (self.tidy)(&mut node);
        node.drop_trailing_comma();
        Some(node)
    }

    fn seal(&self, node: &mut Node<'_>) {
        node.attributes.iter_mut().chain(&mut node.children).for_each(|it| self.seal(it));
        let attributes: Vec<_> = node.attributes.iter().map(|it| it.fingerprint).collect();
        let hash = |part: fn(&Node<'_>) -> u64| {
            let children: Vec<_> = node.children.iter().map(part).collect();
            HASHER.hash_one((node.kind, &attributes, children))
        };
        if node.is_verbatim {
            node.fingerprint = HASHER.hash_one((node.kind, &attributes, with_one_quote(node.text)));
            node.outline = node.fingerprint;
        } else if self.containers.contains(&node.kind) {
            node.fingerprint = hash(|child| child.fingerprint);
            node.outline = HASHER.hash_one((node.kind, &attributes));
            node.is_container = true;
        } else {
            (node.fingerprint, node.outline) = (hash(|it| it.fingerprint), hash(|it| it.outline));
        }
    }
}

impl<'s> Node<'s> {
    /// The child that the grammar calls `name`.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.field == Some(name))
    }

    /// Every child that the grammar calls `name`.
    pub fn fields(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.field == Some(name))
    }

    /// The text of the child `name`, or nothing.
    pub fn text_of(&self, name: &str) -> &'s str {
        self.field(name).map_or("", |child| child.text)
    }

    /// The children that are not keywords or punctuation.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(|child| child.is_named)
    }

    /// This node and all below it, in the order of the source.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        self.walk_until(|_| false)
    }

    /// The same, but not into the nodes for which `is_end` holds.
    pub fn walk_until(&self, is_end: impl Fn(&Self) -> bool) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let node = waiting.pop()?;
            if !is_end(node) {
                waiting.extend(node.attributes.iter().chain(&node.children).rev());
            }
            Some(node)
        })
    }

    /// The outermost nodes of these `kinds`, which may be this one.
    pub fn outermost(&self, kinds: &'static [&str]) -> impl Iterator<Item = &Self> {
        let is_wanted = |node: &Self| kinds.contains(&node.kind);
        self.walk_until(is_wanted).filter(move |node| is_wanted(node))
    }

    pub fn is_name(&self) -> bool {
        let is_keyword = matches!(self.kind, "this" | "self" | "super" | "crate");
        self.children.is_empty() && (is_keyword || self.kind.contains("identifier"))
    }

    /// Every name in it, in order.
    pub fn names(&self) -> impl Iterator<Item = &'s str> {
        self.walk().filter(|node| node.is_name()).map(|node| node.text)
    }

    /// Its words with a space between each, whatever its layout was.
    pub fn spelling(&self) -> String {
        let leaves = self.walk().filter(|node| node.children.is_empty());
        leaves.map(|leaf| leaf.text).collect::<Vec<_>>().join(" ")
    }

    /// What its fingerprint would be without the nodes `left_out`.
    pub fn fingerprint_without(&self, left_out: &[&Self]) -> u64 {
        let range = self.text.as_bytes().as_ptr_range();
        if left_out.iter().any(|node| std::ptr::eq(*node, self)) {
            0
        } else if left_out.iter().any(|node| range.contains(&node.text.as_ptr())) {
            let parts = self.attributes.iter().chain(&self.children);
            hash(&(self.kind, parts.map(|it| it.fingerprint_without(left_out)).collect::<Vec<_>>()))
        } else {
            self.fingerprint
        }
    }

    /// Moves each child for which `is_prefix` holds into the attributes of the next other child.
    pub fn attach(&mut self, is_prefix: fn(&Self) -> bool) {
        let mut waiting = Vec::new();
        for mut child in std::mem::take(&mut self.children) {
            if is_prefix(&child) {
                waiting.push(child);
            } else {
                child.attributes.append(&mut waiting);
                self.children.push(child);
            }
        }
        self.children.append(&mut waiting);
    }

    /// Grammars hide some tokens. Their text must count all the same.
    fn add_gap(&mut self, gap: &'s str) {
        let text = gap.trim_ascii();
        if !text.is_empty() {
            self.children.push(Self { kind: "text", text, is_verbatim: true, ..Self::default() });
        }
    }

    /// Formatters add and remove the comma before a closing bracket. If it is the only one, it may
    /// be what makes a tuple.
    fn drop_trailing_comma(&mut self) {
        let [earlier @ .., item, comma, bracket] = &self.children[..] else { return };
        if comma.kind != "," || !matches!(bracket.kind, ")" | "]" | "}") || !item.is_named {
            return;
        }
        let may_be_tuple = ["tuple", "subscript", "token"].iter().any(|it| self.kind.contains(it));
        if !may_be_tuple || earlier.iter().any(|child| child.kind == ",") {
            self.children.remove(self.children.len() - 2);
        }
    }
}

/// A hash that nobody can make two values share.
pub fn hash(value: &impl Hash) -> u64 {
    HASHER.hash_one(value)
}

/// Formatters also swap the quotes around a string that holds none itself.
fn with_one_quote(text: &str) -> String {
    let is_plain = text.ends_with('\'') && text.matches(['\'', '"']).count() == 2;
    if is_plain { text.replace('\'', "\"") } else { text.to_owned() }
}
