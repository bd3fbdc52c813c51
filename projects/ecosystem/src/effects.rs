//! Whether new code could affect the tests around it.
//!
//! What a function does cannot be read from a call to it. So a new test may call anything, but not
//! assign to what other tests use. A new assertion in an existing test is held to more, since it
//! can also reach that test's variables.

use std::collections::HashSet;

use crate::syntax::{Act, Call, Role, Syntax, is_among};
use crate::tree::Node;

/// How one version of a file uses its names.
#[derive(Default)]
struct Usage<'n> {
    /// Every name, and the text of every string, since a string can name a fixture.
    mentioned: HashSet<&'n str>,
    /// Those of them that stand outside any import.
    used: HashSet<&'n str>,
    imported: HashSet<&'n str>,
    bound: HashSet<&'n str>,
    written: HashSet<&'n str>,
    /// The root and the name of each call.
    called: HashSet<(&'n str, &'n str)>,
    /// Those of the calls that are a statement of their own, and so are made for their effect.
    called_for_effect: HashSet<(&'n str, &'n str)>,
}

impl<'n> Usage<'n> {
    fn of(syntax: &dyn Syntax, file: &'n Node<'n>) -> Self {
        let mut usage = Self::default();
        let is_import = |node: &Node<'_>| syntax.statement(node).role == Role::Import;
        usage.used.extend(file.walk_until(is_import).filter(|it| it.is_name()).map(|it| it.text));
        for node in file.walk() {
            if node.children.is_empty() {
                usage.mentioned.insert(node.text);
                continue;
            }
            let statement = syntax.statement(node);
            if statement.role == Role::Import {
                usage.imported.extend(statement.names);
            }
            if node.kind == "expression_statement" {
                let call = node.parts().next().and_then(Call::of);
                usage.called_for_effect.extend(call.map(|call| (call.root, call.name)));
            }
            for act in syntax.acts(node) {
                match act {
                    Act::Binds(name) => usage.bound.insert(name),
                    Act::Writes(name) => usage.written.insert(name),
                    Act::Calls(call) => usage.called.insert((call.root, call.name)),
                    Act::Consumes | Act::Interferes | Act::Escapes => continue,
                };
            }
        }
        usage
    }
}

/// Judges pieces of the new version of a file.
pub struct Effects<'n> {
    syntax: &'n dyn Syntax,
    old: Usage<'n>,
    new: Usage<'n>,
}

impl<'n> Effects<'n> {
    pub fn new(syntax: &'n dyn Syntax, old: &'n Node<'n>, new: &'n Node<'n>) -> Self {
        Self { syntax, old: Usage::of(syntax, old), new: Usage::of(syntax, new) }
    }

    /// Whether defining `name` could change what the old code means by it.
    pub fn shadows(&self, name: &str) -> bool {
        self.old.mentioned.contains(name)
    }

    /// Whether the edit has removed the last use of `name`, and its definition.
    pub fn is_forgotten(&self, name: &str) -> bool {
        self.old.used.contains(name) && !self.new.mentioned.contains(name)
    }

    /// Whether `code` changes something that is not its own.
    pub fn patches(&self, code: &'n Node<'n>) -> bool {
        let bound = |act| if let Act::Binds(name) = act { Some(name) } else { None };
        let locals: HashSet<_> = self.acts_in(code).filter_map(bound).collect();
        // What the old tests assign to is scratch space, which none of them can rely on.
        let is_own = |name: &str| {
            locals.contains(name) || self.is_introduced(name) || self.old.written.contains(name)
        };
        self.acts_in(code).any(|act| match act {
            Act::Writes(name) => self.new.imported.contains(name) || !is_own(name),
            Act::Calls(Call { root, name, .. }) => {
                self.is_mutator(name) && self.old.bound.contains(root) && !is_own(root)
            }
            Act::Binds(_) | Act::Consumes | Act::Interferes | Act::Escapes => false,
        })
    }

    /// Whether `code` could change anything else in its file.
    pub fn escapes(&self, code: &'n Node<'n>) -> bool {
        self.acts_in(code).any(|act| matches!(act, Act::Escapes))
    }

    /// Whether `code` shows no side effect. That is enough where the rest of a test has already run.
    pub fn is_plain(&self, code: &'n Node<'n>) -> bool {
        // A method need not be called here to be called, as in `assertRaises(Error, items.pop)`.
        let is_method = |node: &&Node<'_>| node.children.len() == 3 && node.children[1].kind == ".";
        let mut methods = code.walk().filter(is_method).map(|node| node.children[2].text);
        !methods.any(|name| self.is_mutator(name))
            && self.acts_in(code).all(|act| match act {
                Act::Calls(call) => !self.is_mutator(call.name),
                Act::Binds(_) | Act::Consumes => true,
                Act::Writes(_) | Act::Interferes | Act::Escapes => false,
            })
    }

    /// Whether `code` only works out a value, with functions that are known to do no more.
    pub fn is_value(&self, code: &'n Node<'n>) -> bool {
        self.is_plain(code)
            && self.acts_in(code).all(|act| match act {
                Act::Calls(call) => self.syntax.only_reads(&call) || self.is_query(&call),
                _ => true,
            })
    }

    /// Whether `code` can run in the middle of a test, because no unknown function gets hold of a
    /// variable through it.
    pub fn only_observes(&self, code: &'n Node<'n>) -> bool {
        let is_variable = |name: &str| self.new.bound.contains(name) || name == "this";
        let is_harmless = |call: &Call<'n>| {
            if self.syntax.only_reads(call) {
                return !self.is_introduced(call.root);
            }
            self.is_query(call)
                && !is_variable(call.root)
                && !call.arguments.names().any(is_variable)
        };
        self.is_plain(code)
            && self.acts_in(code).all(|act| match act {
                Act::Calls(call) => is_harmless(&call),
                other => !matches!(other, Act::Consumes),
            })
    }

    /// Whether the old code makes this call too, and always for its result.
    fn is_query(&self, call: &Call<'n>) -> bool {
        let callee = (call.root, call.name);
        !call.root.is_empty()
            && !call.name.is_empty()
            && self.old.called.contains(&callee)
            && !self.old.called_for_effect.contains(&callee)
    }

    /// Whether the edit itself brings in `name`.
    fn is_introduced(&self, name: &str) -> bool {
        !self.shadows(name) && (self.new.bound.contains(name) || self.new.imported.contains(name))
    }

    fn is_mutator(&self, name: &str) -> bool {
        is_among(name, self.syntax.mutators())
    }

    fn acts_in(&self, code: &'n Node<'n>) -> impl Iterator<Item = Act<'n>> {
        code.walk().flat_map(|node| self.syntax.acts(node))
    }
}
