//! The tests inside a source file: `#[test]` functions, `#[cfg(test)]` items and examples in
//! documentation.

use std::collections::HashMap;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::syntax::{Rust, dialect, marks_test};
use crate::additions::only_adds_assertions;
use crate::language::Inline;
use crate::syntax::is_among;
use crate::tree::Node;

pub const INLINE: Inline = Inline { items: test_items, count, keeps_the_rest };

fn count(file: &Node<'_>) -> usize {
    count_tests(file) + examples(file).len()
}

fn keeps_the_rest(old: &Node<'_>, new: &Node<'_>) -> bool {
    keeps_examples(&examples(old), &examples(new))
        && count_redefined_assertions(new) <= count_redefined_assertions(old)
}

/// A file of only the items that are for tests, wherever in `file` they stand.
fn test_items<'s>(file: &Node<'s>) -> Node<'s> {
    if is_for_tests(file) {
        return file.clone();
    }
    let mut items = Node::default();
    items.children.extend(file.walk_until(is_for_tests).filter(|it| is_for_tests(it)).cloned());
    items
}

fn is_for_tests(node: &Node<'_>) -> bool {
    let is_macro = matches!(node.kind, "macro_invocation" | "macro_definition");
    let inner = node.children.iter().filter(|child| child.kind == "inner_attribute_item");
    node.attributes.iter().chain(inner).any(marks_test) || (is_macro && count_tests(node) > 0)
}

/// Counts the test functions, also those in the tokens of a macro.
fn count_tests(code: &Node<'_>) -> usize {
    let is_attribute =
        |pair: &&[Node<'_>]| pair[0].text == "#" && pair[1].names().any(|it| it == "test");
    let in_macros = code.walk().filter(|it| it.kind == "token_tree");
    let in_macros = in_macros.flat_map(|tokens| tokens.children.windows(2).filter(is_attribute));
    let is_test =
        |it: &&Node<'_>| it.kind == "function_item" && it.attributes.iter().any(marks_test);
    in_macros.count() + code.walk().filter(is_test).count()
}

/// A macro of such a name takes the place of the assertion in all the code after it.
fn count_redefined_assertions(file: &Node<'_>) -> usize {
    let names = file.walk().map(|node| match node.kind {
        "macro_definition" => node.text_of("name"),
        _ => node.text_of("alias"),
    });
    names.filter(|name| is_among(name, "assert assert_eq assert_ne panic")).count()
}

/// A block of code in documentation that `cargo test` runs.
#[derive(PartialEq, Eq, Hash)]
struct Example {
    /// The words after its opening fence, such as `should_panic`.
    flags: String,
    code: String,
}

fn examples(file: &Node<'_>) -> Vec<Example> {
    let mut examples = Vec::new();
    for node in file.walk().filter(|node| !node.documentation.is_empty()) {
        let mut events = Parser::new(&node.documentation);
        while let Some(event) = events.next() {
            let flags = match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(flags))) => flags.to_string(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => String::new(),
                _ => continue,
            };
            let text =
                |event| if let Event::Text(text) = event { Some(text.to_string()) } else { None };
            examples.push(Example { flags, code: events.by_ref().map_while(text).collect() });
        }
    }
    examples.retain(|example| !example.flags.starts_with("text") && example.flags != "ignore");
    examples
}

/// Whether each old example is still there, wherever it has moved, with at most more assertions.
fn keeps_examples(old: &[Example], new: &[Example]) -> bool {
    let mut written = without(new, old).into_iter();
    without(old, new).into_iter().all(|old| written.any(|new| only_extends(old, new)))
}

/// What is left of `examples` after taking out one copy of each of `others`.
fn without<'a>(examples: &'a [Example], others: &'a [Example]) -> Vec<&'a Example> {
    let mut copies = HashMap::<_, isize>::new();
    others.iter().for_each(|other| *copies.entry(other).or_default() += 1);
    let is_left = |example: &&'a Example| {
        copies.get_mut(*example).is_none_or(|count| {
            *count -= 1;
            *count < 0
        })
    };
    examples.iter().filter(is_left).collect()
}

fn only_extends(old: &Example, new: &Example) -> bool {
    let must_pass = is_among(&old.flags, "rust no_run") || old.flags.is_empty();
    if old.flags != new.flags {
        return false;
    }
    let (old, new) = (with_hidden_lines(&old.code), with_hidden_lines(&new.code));
    let trees = dialect().parse(&old).zip(dialect().parse(&new));
    trees.is_some_and(|(old, new)| {
        old.fingerprint == new.fingerprint || (must_pass && only_adds_assertions(&Rust, &old, &new))
    })
}

/// Rustdoc runs a line that begins with `# `, but does not show it.
fn with_hidden_lines(code: &str) -> String {
    let lines = code.lines().map(|line| line.trim_start().strip_prefix("# ").unwrap_or(line));
    lines.flat_map(|line| [line, "\n"]).collect()
}
