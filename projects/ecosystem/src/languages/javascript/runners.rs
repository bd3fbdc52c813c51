//! What the runners of JavaScript tests give a meaning to.

use crate::syntax::{Call, is_among};
use crate::tree::Node;

pub const TESTS: &str = "it test";
pub const GROUPS: &str = "describe context suite";
const HOOKS: &str = "before after beforeAll afterAll beforeEach afterEach setup teardown \
                     suiteSetup suiteTeardown";
pub const FUNCTIONS: &[&str] = &["arrow_function", "function_expression"];

pub fn callback_body<'n>(call: &Call<'n>) -> Option<&'n Node<'n>> {
    call.arguments.parts().rfind(|it| FUNCTIONS.contains(&it.kind))?.field("body")
}

pub fn is_hook(node: &Node<'_>) -> bool {
    Call::of(node).is_some_and(|call| call.is_to(HOOKS))
}

/// A new definition of one of these names would pass for the runner's own.
pub fn is_reserved(name: &str) -> bool {
    [TESTS, GROUPS, "expect assert require mochaHooks"].iter().any(|names| is_among(name, names))
}

/// With an escape in it, a name can be a second spelling of another.
pub fn is_escaped(name: &str) -> bool {
    name.contains('\\')
}

/// A hook is confined only by the body of a group.
pub fn has_hook_outside<'n>(
    code: &'n Node<'n>,
    bodies: impl IntoIterator<Item = &'n Node<'n>>,
) -> bool {
    let bodies: Vec<_> = bodies.into_iter().collect();
    code.walk_until(|node| bodies.iter().any(|body| std::ptr::eq(*body, node))).any(is_hook)
}
