//! Reading Rust tests.

use std::sync::LazyLock;

use crate::syntax::{Act, Call, Reach, Role, Statement, Syntax, binds, is_among, writes};
use crate::tree::{Dialect, Node};

static GRAMMAR: LazyLock<tree_sitter::Language> =
    LazyLock::new(|| tree_sitter_rust::LANGUAGE.into());

const ASSERTIONS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne";
/// The attributes that give an item an effect although nothing names it.
const AUTOMATIC: &str = "macro_use macro_export ctor dtor global_allocator no_mangle export_name \
                         link_section";

pub fn dialect() -> Dialect {
    let containers = &["source_file", "declaration_list", "block", "array_expression"];
    Dialect { grammar: &GRAMMAR, containers, tidy }
}

pub struct Rust;

impl Syntax for Rust {
    fn dialect(&self, _: &str, _: &str) -> Option<Dialect> {
        Some(dialect())
    }

    fn statement<'n>(&self, node: &'n Node<'n>) -> Statement<'n> {
        let (body, value) = (node.field("body"), node.field("value").map(rows));
        let item =
            |role| Statement::new(role).named([node.text_of("name")]).titled(node.field("name"));
        let statement = match node.kind {
            "use_declaration" => import(node),
            "function_item" if has_attribute(node, "should_panic") => item(Role::Test),
            "function_item" if node.attributes.iter().any(marks_test) => {
                item(Role::Test).with_blocks(body)
            }
            "mod_item" => item(Role::Group).with_blocks(body),
            "function_item" | "struct_item" | "enum_item" | "type_item" => item(Role::Definition),
            "const_item" | "static_item" => item(Role::Variable).with_tables(value),
            "let_declaration" => {
                let names = node.fields("pattern").flat_map(Node::names);
                Statement::new(Role::Variable).named(names).with_tables(value)
            }
            "macro_invocation" if node.text_of("macro").contains("assert") => {
                Statement::new(Role::Assertion)
            }
            "for_expression" => Statement::new(Role::Loop).with_blocks(body).with_tables(value),
            "if_expression" => Statement::new(Role::Branch).with_blocks(node.field("consequence")),
            _ => Statement::default(),
        };
        // `r#double` is a second spelling of `double`.
        statement.automatic_if(has_attribute(node, AUTOMATIC)).reserving(|it| it.starts_with("r#"))
    }

    fn acts<'n>(&self, node: &'n Node<'n>) -> Vec<Act<'n>> {
        match node.kind {
            "let_declaration" | "let_condition" | "parameter" | "for_expression" | "match_arm" => {
                binds(node.field("pattern"))
            }
            "closure_parameters" | "self_parameter" => binds([node]),
            "function_item" | "static_item" => binds(node.field("name")),
            "assignment_expression" | "compound_assignment_expr" => {
                node.fields("left").map(writes).collect()
            }
            "attribute_item" if node.names().any(|it| is_among(it, AUTOMATIC)) => {
                vec![Act::Escapes]
            }
            "call_expression" => Call::of(node).map(Act::Calls).into_iter().collect(),
            "macro_invocation" => {
                let call = node.field("macro").zip(node.children.last());
                call.map(|(name, tokens)| Act::Calls(Call::to(name, tokens))).into_iter().collect()
            }
            "token_tree" => {
                (0..node.children.len()).filter_map(|it| token(&node.children, it)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn only_reads(&self, call: &Call<'_>) -> bool {
        let readers = "matches vec format len is_empty is_ok is_err is_some is_none contains \
                       starts_with ends_with as_str as_ref to_string to_owned";
        let is_constructor = call.name.starts_with(char::is_uppercase);
        call.is_to(ASSERTIONS) || is_constructor || is_among(call.name, readers)
    }

    fn mutators(&self) -> &'static str {
        "push push_str pop insert remove clear extend drain retain truncate sort swap take replace \
         next set store borrow_mut get_mut iter_mut"
    }

    /// Each file of integration tests is a program of its own.
    fn reach(&self, _: &Node<'_>) -> Reach {
        Reach::Itself
    }
}

/// Whether an attribute makes an item a test, or has it compiled for tests.
pub fn marks_test(attribute: &Node<'_>) -> bool {
    let Some(attribute) = attribute.parts().find(|it| it.kind == "attribute") else { return false };
    let names: Vec<_> = attribute.names().collect();
    match attribute.parts().next().and_then(|path| path.names().last()) {
        Some("cfg") => names.windows(2).any(|pair| pair[0] != "not" && pair[1] == "test"),
        name => name.is_some_and(|name| is_among(name, "test rstest test_case")),
    }
}

fn has_attribute(node: &Node<'_>, wanted: &str) -> bool {
    node.attributes.iter().flat_map(Node::names).any(|name| is_among(name, wanted))
}

fn tidy(node: &mut Node<'_>) {
    let is_comment = |it: &Node<'_>| it.kind.ends_with("_comment");
    if is_comment(node) {
        return;
    }
    node.documentation = documentation(&node.children, "inner");
    node.children.retain(|child| !is_comment(child) || child.field("outer").is_some());
    node.attach(|child| child.kind == "attribute_item" || child.kind.ends_with("_comment"));
    for item in &mut node.children {
        item.documentation.insert_str(0, &documentation(&item.attributes, "outer"));
        // A derive macro can read the documentation of a type, but nothing reads that of these.
        if matches!(item.kind, "function_item" | "mod_item") {
            item.attributes.retain(|attribute| !is_comment(attribute));
        }
    }
    // What matters of a statement is its expression.
    if node.kind == "expression_statement" {
        let mut parts = std::mem::take(&mut node.children).into_iter();
        let (expression, semicolon) = (parts.next().unwrap_or_default(), parts.next());
        if matches!(expression.kind, "macro_invocation" | "for_expression" | "if_expression") {
            *node = expression;
        } else {
            node.children.extend([expression].into_iter().chain(semicolon));
        }
    }
    // An assertion before a closing `Ok(())` is still at the end of its test.
    if let ("block", [.., last, _]) = (node.kind, &mut node.children[..]) {
        last.is_named &= last.text != "Ok(())";
    }
}

/// The text of the documentation comments among `nodes` that have the marker `side`.
fn documentation(nodes: &[Node<'_>], side: &str) -> String {
    let comments =
        nodes.iter().filter(|it| it.kind.ends_with("_comment") && it.field(side).is_some());
    comments
        .map(|comment| comment.text_of("doc"))
        .map(|it| it.strip_prefix(' ').unwrap_or(it))
        .collect()
}

fn import<'n>(node: &'n Node<'n>) -> Statement<'n> {
    Statement::import(node.field("argument").map(|it| imported(it, "")).unwrap_or_default())
        .reserving(|name| name == "_")
        .automatic_if(node.walk().any(|it| it.kind == "use_wildcard"))
}

/// Each name that `path` imports, with its whole path. `prefix` stands before it.
fn imported<'n>(path: &'n Node<'n>, prefix: &str) -> Vec<(&'n str, String)> {
    let whole = |path: &Node<'_>| format!("{prefix}{}", path.spelling().replace(' ', ""));
    match path.kind {
        "use_as_clause" => {
            path.fields("path").map(|it| (path.text_of("alias"), whole(it))).collect()
        }
        "use_list" => path.parts().flat_map(|item| imported(item, prefix)).collect(),
        "scoped_use_list" => {
            let module = path.field("path").map_or(prefix.to_owned(), whole);
            let name = path.fields("path").flat_map(Node::names).last().unwrap_or_default();
            let items = path.fields("list").flat_map(|list| imported(list, &format!("{module}::")));
            items.map(|it| if it.0 == "self" { (name, module.clone()) } else { it }).collect()
        }
        _ => path.names().last().map(|name| (name, whole(path))).into_iter().collect(),
    }
}

/// `value` without a `&` before it or an `.iter()` after it.
fn rows<'n>(value: &'n Node<'n>) -> &'n Node<'n> {
    let iterated = value.field("function").filter(|callee| callee.text_of("field") == "iter");
    let borrowed = Some(value).filter(|it| it.kind == "reference_expression");
    iterated.or(borrowed).and_then(|it| it.field("value")).unwrap_or(value)
}

/// What the token at `index` does. The arguments of a macro are not parsed any further than that.
fn token<'n>(tokens: &'n [Node<'n>], index: usize) -> Option<Act<'n>> {
    let token = &tokens[index];
    let assigns = token.text.ends_with('=') && !is_among(token.text, "== != <= >= ..=");
    if (assigns && !token.is_named) || is_among(token.text, "mut return break continue unsafe") {
        return Some(Act::Interferes);
    }
    if token.text == "await" {
        return Some(Act::Consumes);
    }
    let (callee, is_macro) = match &tokens[..index] {
        _ if token.kind != "token_tree" => return None,
        [.., name, bang] if bang.text == "!" && name.is_name() => (&tokens[..index - 1], true),
        before => (before, false),
    };
    let last = callee.last()?;
    let is_callable = last.is_name() || last.kind == "token_tree" || last.text == ">";
    let is_call = is_macro || (is_callable && token.text.starts_with('('));
    if !is_call {
        return None;
    }
    // After another call, as in `f().g()`, the root is not known.
    let is_of_path = |it: &&Node<'_>| it.is_name() || matches!(it.text, "." | "::");
    let root = callee.iter().rev().take_while(is_of_path).last();
    let name = |node: Option<&Node<'n>>| node.filter(|it| it.is_name()).map_or("", |it| it.text);
    Some(Act::Calls(Call { root: name(root), name: name(Some(last)), arguments: token }))
}
