//! The code in which a fault that no test notices would teach nothing.

use std::path::Path;

use tree_sitter::Node;

use super::{Source, is_kind, parts, words};
use crate::syntax::is_among;

/// The words by which a call is known to log, to warn, or to check what cannot happen.
const LOGGING: &str = "log logs logger logging slog logrus klog console warnings warn warning debug \
    trace tracing eprint eprintln dbg debug_assert debug_assert_eq unreachable todo printstacktrace";

/// Macros of these names log, and functions may do anything.
const LOGGING_MACROS: &str = "info error";

/// Calls whose numbers only say how much room to set aside.
const CAPACITIES: &str = "with_capacity reserve reserve_exact shrink_to grow ensurecapacity lru_cache \
    arraylist hashmap hashset stringbuilder";

const CALLS: &str =
    "call call_expression method_invocation macro_invocation object_creation_expression";

/// Files that a program has written, or that are another project's.
const GENERATED_ENDINGS: &str =
    ".min.js .d.ts .pb.go _pb2.py _pb2_grpc.py .gen.go _gen.go _generated.go";
const GENERATED_FOLDERS: &str =
    "vendor vendored _vendor third_party node_modules dist generated __generated__ migrations";
const GENERATED_MARKS: [&str; 4] =
    ["code generated", "@generated", "do not edit", "auto-generated"];

pub fn is_generated(path: &str, text: &str) -> bool {
    let top = text.lines().take(10).collect::<String>().to_lowercase();
    GENERATED_ENDINGS.split(' ').any(|ending| path.ends_with(ending))
        || path.split('/').any(|folder| is_among(folder, GENERATED_FOLDERS))
        || GENERATED_MARKS.iter().any(|mark| top.contains(mark))
        || crate::edits::is_configuration(Path::new(path))
}

/// Whether nothing in `node` is worth a fault.
pub fn is_silent(source: &Source<'_>, node: Node<'_>) -> bool {
    is_kind(node, source.anatomy.inert)
        || source.is_for_tests(node)
        || only_logs(source, node)
        || is_capacity(source, node)
        || is_message(source, node)
        || is_label(source, node)
}

fn only_logs(source: &Source<'_>, node: Node<'_>) -> bool {
    let all_log =
        |nodes: Vec<Node<'_>>| !nodes.is_empty() && nodes.iter().all(|it| only_logs(source, *it));
    if is_kind(node, source.anatomy.branches) {
        let never_runs =
            words(source.field(node, "condition")).any(|it| is_among(it, "TYPE_CHECKING __name__"));
        let arms =
            ["consequence", "alternative"].iter().flat_map(|it| node.child_by_field_name(it));
        return never_runs || all_log(arms.collect());
    }
    if is_kind(node, source.anatomy.blocks)
        || is_kind(node, "expression_statement statement_list else_clause")
    {
        return all_log(parts(node));
    }
    let callee = callee(source, node);
    let is_math = words(&callee).any(|word| is_among(word, "math np numpy torch"));
    (words(&callee).any(|word| is_among(word, LOGGING)) && !is_math)
        || (node.kind() == "macro_invocation" && is_among(&callee, LOGGING_MACROS))
}

fn is_capacity(source: &Source<'_>, node: Node<'_>) -> bool {
    let Some((list, call)) = node.parent().and_then(|list| Some((list, list.parent()?))) else {
        return false;
    };
    let callee = callee(source, call);
    let is_capacity_of_slice = callee == "make" && parts(list).get(2) == Some(&node);
    let is_argument = call.child_by_field_name("arguments") == Some(list);
    is_argument && (is_capacity_of_slice || words(&callee).any(|word| is_among(word, CAPACITIES)))
}

/// Words for a person: a string with several of them, or the arguments of an exception.
fn is_message(source: &Source<'_>, node: Node<'_>) -> bool {
    let is_raised = node.parent().is_some_and(|it| is_kind(it, "raise_statement throw_statement"));
    let is_prose = || source.of(node).split_whitespace().count() > 2;
    is_raised || (node.is_named() && node.kind().contains("string") && is_prose())
}

/// What a module says about itself, such as its version.
fn is_label(source: &Source<'_>, node: Node<'_>) -> bool {
    let name = ["left", "name"].map(|field| source.field(node, field)).concat();
    is_among(&name.trim_matches('_').to_lowercase(), "version all slots")
        && !is_kind(node, source.anatomy.functions)
        && !super::ancestors(node).any(|it| is_kind(it, source.anatomy.functions))
}

/// What `node` calls, in lower case, without the arguments of calls before it in a chain.
fn callee(source: &Source<'_>, node: Node<'_>) -> String {
    if !is_kind(node, CALLS) {
        return String::new();
    }
    source.of(node).split(['(', '!']).next().unwrap_or_default().to_lowercase()
}
