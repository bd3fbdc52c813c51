//! Reading JavaScript and TypeScript tests.

use std::iter::successors;
use std::sync::LazyLock;

use tree_sitter::Language as Grammar;

use super::runners::{
    FUNCTIONS, GROUPS, TESTS, callback_body, has_hook_outside, is_escaped, is_hook, is_reserved,
};
use super::wrappers::{self, Wrappers};
use crate::syntax::{Act, Call, Reach, Role, Statement, Syntax, binds, is_among, writes};
use crate::tree::{Dialect, Node};

static JAVASCRIPT: LazyLock<Grammar> = LazyLock::new(|| tree_sitter_javascript::LANGUAGE.into());
static TYPESCRIPT: LazyLock<Grammar> =
    LazyLock::new(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into());
static TSX: LazyLock<Grammar> = LazyLock::new(|| tree_sitter_typescript::LANGUAGE_TSX.into());

/// What an assignment can change.
const PLACES: &[&str] = &[
    "identifier",
    "shorthand_property_identifier_pattern",
    "member_expression",
    "subscript_expression",
];
/// The comments that a runner or a compiler obeys hold one of these.
const DIRECTIVES: [&str; 7] =
    ["@jest-", "@vitest-", "@module-tag", "@ts-", "@jsx", "@flow", "<reference"];

pub struct JavaScript;

impl Syntax for JavaScript {
    fn dialect(&self, path: &str, _: &str) -> Option<Dialect> {
        let grammar = match path.rsplit('.').next()? {
            "ts" | "cts" | "mts" => &TYPESCRIPT,
            "tsx" => &TSX,
            _ => &JAVASCRIPT,
        };
        Some(Dialect { grammar, containers: &["program", "statement_block", "array"], tidy })
    }

    fn statement<'n>(&self, node: &'n Node<'n>) -> Statement<'n> {
        let statement = match node.kind {
            "import_statement" => import(node),
            "export_statement" => {
                node.field("declaration").map(|it| self.statement(it)).unwrap_or_default()
            }
            "function_declaration"
            | "class_declaration"
            | "interface_declaration"
            | "type_alias_declaration"
            | "enum_declaration" => Statement::new(Role::Definition)
                .named([node.text_of("name")])
                .reserving(is_reserved),
            "lexical_declaration" | "variable_declaration" => declaration(node),
            "expression_statement" => node.parts().next().map(expression).unwrap_or_default(),
            "if_statement" => {
                let otherwise = node.field("alternative").and_then(|it| it.parts().next());
                Statement::new(Role::Branch)
                    .with_blocks(node.fields("consequence").chain(otherwise))
            }
            "for_statement" | "for_in_statement" => {
                let table = node.field("right").map(without_type);
                Statement::new(Role::Loop).with_blocks(node.field("body")).with_tables(table)
            }
            _ => Statement::default(),
        };
        let hides_hook = statement.role == Role::Definition && node.walk().any(is_hook);
        statement.automatic_if(hides_hook).reserving(is_escaped)
    }

    fn acts<'n>(&self, node: &'n Node<'n>) -> Vec<Act<'n>> {
        let assigns =
            |field| node.fields(field).flat_map(|it| it.outermost(PLACES)).map(writes).collect();
        match node.kind {
            "variable_declarator" if is_required(node) => Vec::new(),
            "variable_declarator" | "function_declaration" | "class_declaration" => {
                binds(node.field("name"))
            }
            "formal_parameters" => binds([node]),
            "arrow_function" | "catch_clause" => binds(node.field("parameter")),
            "for_in_statement" if node.field("kind").is_some() => binds(node.field("left")),
            "assignment_expression" if snapshot_key(node).is_some() => Vec::new(),
            "for_in_statement" | "assignment_expression" | "augmented_assignment_expression" => {
                assigns("left")
            }
            "update_expression" => assigns("argument"),
            "unary_expression" if node.text_of("operator") == "delete" => assigns("argument"),
            "this" => vec![Act::Binds("this")],
            "await_expression" | "spread_element" => vec![Act::Consumes],
            "yield_expression" => vec![Act::Interferes],
            "identifier" if node.text == "eval" => vec![Act::Escapes],
            "member_expression" if is_focus(node) => vec![Act::Escapes],
            "new_expression" => {
                let call = |callee| Call::to(callee, node.field("arguments").unwrap_or(callee));
                node.fields("constructor").map(call).map(Act::Calls).collect()
            }
            "call_expression" => Call::of(node).map(calls).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn only_reads(&self, call: &Call<'_>) -> bool {
        // These run the function that they are given, or count their own calls.
        let runs_or_counts = ["throw", "reject", "snapshot", "satisfy"];
        let name = call.name.to_lowercase();
        let asserts = is_among(call.root, "expect assert") || is_assertion_of_context(call);
        (asserts && !runs_or_counts.iter().any(|part| name.contains(part)))
            || call.is_to("String Number Boolean BigInt Symbol Date Error RegExp")
            || is_among(call.name, "isArray isNaN stringify includes startsWith endsWith")
    }

    fn mutators(&self) -> &'static str {
        "push pop shift unshift splice sort reverse fill copyWithin set delete clear next \
         mockClear mockReset mockRestore mockImplementation mockReturnValue"
    }

    /// Mocha runs all files in one process, and the other runners give each its own.
    fn reach(&self, file: &Node<'_>) -> Reach {
        let statements: Vec<_> = file.parts().map(|node| self.statement(node)).collect();
        let imports = statements.iter().filter(|it| it.role == Role::Import);
        let imported: Vec<_> = imports.flat_map(|import| &import.names).collect();
        let is_helper = !statements.iter().any(|it| matches!(it.role, Role::Test | Role::Group));
        let patches = |act| matches!(act, Act::Writes(name) if imported.contains(&&name));
        // That happens in each test file that imports anything from it.
        let patches_on_loading = file
            .walk_until(|node| node.kind == "statement_block" || FUNCTIONS.contains(&node.kind))
            .flat_map(|node| self.acts(node))
            .any(patches);
        if file.walk().any(is_focus) || (is_helper && patches_on_loading) {
            return Reach::OtherFiles;
        }
        Reach::Itself
    }

    fn is_bound_to_folder(&self) -> bool {
        false
    }
}

fn tidy(node: &mut Node<'_>) {
    // Spaces between tags are rendered.
    node.is_verbatim |= node.kind == "jsx_element";
    if node.kind == "program" {
        mark_top(&mut node.children);
        Wrappers { syntax: &JavaScript, expression }.mark_calls(node);
    }
    node.children.retain(|child| child.kind != "comment" || is_directive(child));
    node.attach(|child| child.kind == "comment");
    if node.children.len() > 1 {
        node.children.pop_if(|last| last.kind == ";");
    }
}

/// A docblock counts only as the first comment of a file, and "use strict" only before all code.
/// There they get kinds of their own, so that putting something before them changes them.
fn mark_top(nodes: &mut [Node<'_>]) {
    if let Some(code) = nodes.iter_mut().find(|node| node.kind != "comment")
        && code.text.starts_with(['"', '\''])
    {
        code.kind = "prologue";
    }
    if let Some(first) = nodes.first_mut().filter(|it| it.kind == "comment" && is_directive(it)) {
        first.kind = "docblock";
    }
}

fn is_directive(comment: &Node<'_>) -> bool {
    DIRECTIVES.iter().any(|directive| comment.text.contains(directive))
}

fn import<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let bindings = node.outermost(&["identifier", "import_specifier"]);
    let module = node.text_of("source").trim_matches(['"', '\'']);
    let is_of_namespace = |it: &Node<'_>| {
        node.outermost(&["namespace_import"]).any(|all| all.names().any(|name| name == it.text))
    };
    let binding = |it: &'n Node<'n>| {
        let form = if is_of_namespace(it) { "*" } else { it.kind };
        let source = format!("{module} {form} {}", it.spelling().trim_start_matches("type "));
        Some((it.field("alias").unwrap_or(it).names().next()?, source))
    };
    let mut import = Statement::import(bindings.filter_map(binding));
    // Such as `import a = require('a')`, or one with attributes.
    if module.is_empty() || node.parts().any(|part| part.kind == "import_attribute") {
        import.sources.clear();
    }
    let is_for_its_effect = import.names.is_empty();
    import.automatic_if(is_for_its_effect)
}

fn declaration<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let names = node.parts().flat_map(|it| it.fields("name")).flat_map(Node::names);
    let values = || node.parts().filter_map(|it| it.field("value")).map(without_type);
    if node.parts().all(is_required) {
        let bindings: Option<Vec<_>> = node.parts().map(required).collect();
        let unusual = || Statement::new(Role::Import).named(names);
        return bindings.map_or_else(unusual, |it| Statement::import(it.concat()));
    }
    let is_function = values().all(|value| FUNCTIONS.contains(&value.kind));
    let role =
        if is_function && values().next().is_some() { Role::Definition } else { Role::Variable };
    let tables = values().filter(|_| role == Role::Variable);
    Statement::new(role).named(names).with_tables(tables).reserving(is_reserved)
}

/// What `a = require('m')` or `{ a, b: c } = require('m')` imports. `None` for any other pattern.
fn required<'n>(declarator: &'n Node<'n>) -> Option<Vec<(&'n str, String)>> {
    let (pattern, value) = (declarator.field("name")?, declarator.field("value")?);
    let module = value.outermost(&["string_fragment"]).next()?.text;
    let members = value.names().collect::<Vec<_>>().join(".");
    let binding = |item: &'n Node<'n>| {
        let name = Some(item.field("value").unwrap_or(item)).filter(|it| it.is_name())?;
        Some((name.text, format!("{module} {members} {} {}", pattern.kind, item.spelling())))
    };
    match pattern.kind {
        _ if value.walk().any(|node| node.kind == "subscript_expression") => None,
        "object_pattern" => pattern.parts().map(binding).collect(),
        _ => binding(pattern).map(|it| vec![it]),
    }
}

/// Whether a declarator's value is `require('module')`, or a member of that.
fn is_required(declarator: &Node<'_>) -> bool {
    let objects = successors(declarator.field("value"), |it| it.field("object"));
    objects.last().and_then(Call::of).is_some_and(|call| {
        call.is_to("require") && call.arguments.parts().all(|it| it.kind == "string")
    })
}

fn expression<'n>(node: &'n Node<'n>) -> Statement<'n> {
    if node.kind == "await_expression" {
        return node.parts().next().map(expression).unwrap_or_default();
    }
    if let Some(key) = snapshot_key(node) {
        return Statement::new(Role::Variable).named([key]);
    }
    if is_assertion(node) {
        return Statement::new(Role::Assertion);
    }
    let Some(call) = Call::of(node) else { return Statement::default() };
    if is_among(call.root, TESTS) || (call.root, call.name) == ("t", "test") {
        test(Role::Test, node, &call)
    } else if is_among(call.root, GROUPS) {
        test(Role::Group, node, &call)
    } else if call.name == "forEach" {
        let table = node.field("function").and_then(|callee| callee.field("object"));
        Statement::new(Role::Loop).with_blocks(callback_body(&call)).with_tables(table)
    } else {
        wrappers::statement(node, &call).unwrap_or_default()
    }
}

/// Goes by the first call of a chain such as `expect(x).not.toBe(1)`.
fn is_assertion(node: &Node<'_>) -> bool {
    let chain = successors(Some(node), |it| it.field("function").or(it.field("object")));
    chain.filter_map(Call::of).last().is_some_and(|call| {
        call.is_to("expect") || call.root == "assert" || is_assertion_of_context(&call)
    })
}

/// Reads `test(title, body)`, `describe.each(table)(title, body)` and the like.
fn test<'n>(role: Role, node: &'n Node<'n>, call: &Call<'n>) -> Statement<'n> {
    let Some(callee) = node.field("function") else { return Statement::default() };
    let mut modifiers = callee.field("function").unwrap_or(callee).names().skip(1);
    if !modifiers.all(|name| is_among(name, "each for concurrent test")) {
        return Statement::default();
    }
    let (body, table) = (callback_body(call), Call::of(callee).and_then(|each| each.argument(0)));
    let adds_hook = has_hook_outside(node, body.filter(|_| role == Role::Group));
    Statement::new(role)
        .titled(call.argument(0).filter(|title| title.kind == "string"))
        .with_blocks(body)
        .with_tables(table.map(without_type))
        .automatic_if(adds_hook)
}

/// The key in ``exports[`key`] = `value` ``, which is how snapshots are stored.
fn snapshot_key<'n>(node: &'n Node<'n>) -> Option<&'n str> {
    let place = node.field("left").filter(|it| it.text_of("object") == "exports")?;
    match &place.field("index")?.children[..] {
        [_, key, _] if key.kind == "string_fragment" => Some(key.text),
        _ => None,
    }
}

/// `value` without an `as const` after it.
fn without_type<'n>(value: &'n Node<'n>) -> &'n Node<'n> {
    if value.kind == "as_expression" { &value.children[0] } else { value }
}

/// Such as `t.assert.equal(..)` of Node's runner, or `t.is(..)` of AVA.
fn is_assertion_of_context(call: &Call<'_>) -> bool {
    let names = "ok equal notEqual strictEqual deepEqual deepStrictEqual is not true false throws";
    call.root == "t" && is_among(call.name, names)
}

/// Whether it keeps all other tests from running.
fn is_focus(node: &Node<'_>) -> bool {
    let is_of_runner = |name| is_among(name, TESTS) || is_among(name, GROUPS);
    node.text_of("property") == "only" && node.names().next().is_some_and(is_of_runner)
}

fn calls(call: Call<'_>) -> Act<'_> {
    let patches = is_among(call.root, "Object Reflect")
        && is_among(
            call.name,
            "assign set defineProperty defineProperties deleteProperty setPrototypeOf",
        );
    // Runners move these to the top of the file, wherever they stand.
    let is_hoisted = is_among(call.root, "jest vi") && is_among(call.name, "mock unmock hoisted");
    match call.argument(0) {
        Some(target) if patches && target.kind != "object" => writes(target),
        _ if is_hoisted || call.is_to("fit fdescribe") => Act::Escapes,
        _ if call.root == "expect" && is_among(call.name, "extend addEqualityTesters") => {
            Act::Escapes
        }
        _ => Act::Calls(call),
    }
}
