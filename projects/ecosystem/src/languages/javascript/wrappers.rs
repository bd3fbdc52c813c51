//! A file's own wrappers for `describe` and `it`, such as this one:
//!
//! ```js
//! function whenEmpty(title, body) {
//!   describe(title, () => { before(clear); body() })
//! }
//! ```
//!
//! A statement is read without the rest of its file. So the calls to a wrapper are marked in the
//! tree, and an edit that makes a function a wrapper, or no longer one, changes every call to it.

use super::runners::{FUNCTIONS, callback_body, has_hook_outside, is_escaped, is_reserved};
use crate::syntax::{Act, Call, Role, Statement, Syntax};
use crate::tree::Node;

/// The kind of a wrapper's name, in a call that declares tests.
const OF_TESTS: &str = "tests_identifier";
/// The same, in a call whose last argument is run as the body of a group.
const OF_GROUP: &str = "group_identifier";

/// Finds a file's wrappers.
pub struct Wrappers {
    pub syntax: &'static dyn Syntax,
    /// Reads an expression as a statement, which the short body of an arrow function is.
    pub expression: for<'n> fn(&'n Node<'n>) -> Statement<'n>,
}

struct Wrapper<'s> {
    name: &'s str,
    /// How many parameters it has, if the last is the body of its group.
    body_at: Option<usize>,
}

impl Wrappers {
    /// Marks each call in `file` to one of its wrappers.
    pub fn mark_calls(&self, file: &mut Node<'_>) {
        let mut wrappers: Vec<_> = file.parts().filter_map(|it| self.wrapper(it)).collect();
        wrappers.retain(|wrapper| is_only_called(wrapper.name, file));
        if !wrappers.is_empty() {
            mark(file, &wrappers);
        }
    }

    /// `definition`, if it is of a function that does nothing but name values and declare tests.
    fn wrapper<'s>(&self, definition: &Node<'s>) -> Option<Wrapper<'s>> {
        let (name, function) = match definition.parts().collect::<Vec<_>>()[..] {
            _ if definition.kind == "function_declaration" => {
                (definition.text_of("name"), definition)
            }
            [only] if only.kind == "variable_declarator" => {
                let value = only.field("value").filter(|it| FUNCTIONS.contains(&it.kind))?;
                (only.text_of("name"), value)
            }
            _ => return None,
        };
        let parameters = function.field("parameters")?;
        let statements: Vec<_> = self.steps(function).into_iter().map(|(_, it)| it).collect();
        let is_harmless = |it: &Statement<'_>| {
            matches!(it.role, Role::Test | Role::Group | Role::Variable) && !it.is_automatic
        };
        let groups = statements.iter().filter(|it| it.role == Role::Group);
        let bodies: Vec<_> = groups.flat_map(|group| group.blocks.iter().copied()).collect();
        let mut acts = function.walk().flat_map(|node| self.syntax.acts(node));
        let is_wrapper = statements.iter().all(is_harmless)
            && statements.iter().any(|it| it.role != Role::Variable)
            && !parameters.names().chain([name]).any(|it| is_reserved(it) || is_escaped(it))
            && !has_hook_outside(function, bodies.iter().copied())
            && !acts.any(|act| matches!(act, Act::Escapes));
        let body_at =
            self.runs_last_parameter_in_group(function).then(|| parameters.parts().count());
        is_wrapper.then_some(Wrapper { name, body_at })
    }

    /// Whether `function` runs its last parameter as the body of a group, and has no other use for it.
    fn runs_last_parameter_in_group(&self, function: &Node<'_>) -> bool {
        let last = function.fields("parameters").flat_map(Node::parts).last();
        let Some(last) = last.map(|it| it.field("pattern").unwrap_or(it)).filter(|it| it.is_name())
        else {
            return false;
        };
        let is_run_by = |group: &Node<'_>| {
            let Some(call) = group.walk().find_map(Call::of) else { return false };
            let inner = callback_body(&call).into_iter().flat_map(Node::parts);
            let inner = inner.filter(|step| step.kind == "expression_statement");
            call.argument(1).is_some_and(|it| it.text == last.text)
                || inner.flat_map(Node::parts).any(|step| is_call_to(last.text, step))
        };
        self.steps(function).iter().any(|(node, it)| it.role == Role::Group && is_run_by(node))
            && function.names().filter(|name| *name == last.text).count() == 2
            && !function.names().any(|name| name == "arguments" || is_escaped(name))
    }

    /// The statements of `function`, or the expression that stands for them.
    fn steps<'n>(&self, function: &'n Node<'n>) -> Vec<(&'n Node<'n>, Statement<'n>)> {
        match function.field("body") {
            Some(body) if body.kind == "statement_block" => {
                body.parts().map(|node| (node, self.syntax.statement(node))).collect()
            }
            body => body.map(|node| (node, (self.expression)(node))).into_iter().collect(),
        }
    }
}

/// Reads a marked call. It has no title, since the wrapper may use any argument to set tests up.
pub fn statement<'n>(node: &'n Node<'n>, call: &Call<'n>) -> Option<Statement<'n>> {
    let (role, body) = match node.field("function")?.kind {
        OF_TESTS => (Role::Test, None),
        OF_GROUP => (Role::Group, callback_body(call)),
        _ => return None,
    };
    Some(Statement::new(role).with_blocks(body).automatic_if(has_hook_outside(node, body)))
}

fn mark(node: &mut Node<'_>, wrappers: &[Wrapper<'_>]) {
    let called = wrappers.iter().find(|it| is_call_to(it.name, node));
    if let Some((wrapper, arguments)) = called.zip(node.field("arguments")) {
        let is_group = wrapper.body_at == Some(arguments.parts().count())
            && arguments.parts().all(|it| it.kind != "spread_element")
            && arguments.parts().next_back().is_some_and(|it| FUNCTIONS.contains(&it.kind));
        node.children[0].kind = if is_group { OF_GROUP } else { OF_TESTS };
    }
    node.children.iter_mut().for_each(|child| mark(child, wrappers));
}

/// Whether `name` is only ever called, but for its one definition. Then it means one thing in `file`.
fn is_only_called(name: &str, file: &Node<'_>) -> bool {
    let calls = file.walk().filter(|node| is_call_to(name, node)).count();
    file.names().filter(|it| *it == name).count() == calls + 1
}

fn is_call_to(name: &str, node: &Node<'_>) -> bool {
    node.kind == "call_expression" && node.text_of("function") == name
}
