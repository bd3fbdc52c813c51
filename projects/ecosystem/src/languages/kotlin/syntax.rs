//! Reading Kotlin tests. Its grammar names few fields, so parts are found by their kinds.

use std::sync::LazyLock;

use crate::languages::java::annotations;
use crate::syntax::{Act, Call, Reach, Role, Statement, Syntax, binds, is_among, writes};
use crate::tree::{Dialect, Node};

static GRAMMAR: LazyLock<tree_sitter::Language> =
    LazyLock::new(|| tree_sitter_kotlin_ng::LANGUAGE.into());

pub struct Kotlin;

impl Syntax for Kotlin {
    fn dialect(&self, _: &str, _: &str) -> Option<Dialect> {
        let containers = &["source_file", "class_body", "block", "collection_literal"];
        Some(Dialect { grammar: &GRAMMAR, containers, tidy })
    }

    fn statement<'n>(&self, node: &'n Node<'n>) -> Statement<'n> {
        let name = node.text_of("name").trim_matches('`');
        let named = |role| Statement::new(role).named([name]).titled(node.field("name"));
        let statement = match node.kind {
            "import" => import(node),
            "function_declaration"
                if marks(node).any(|it| annotations::marks_test(name_of(it))) =>
            {
                return test(node, named(Role::Test));
            }
            "class_declaration" => {
                let inherits = part(node, "delegation_specifiers").is_some();
                named(if inherits { Role::Subclass } else { Role::Group })
                    .with_blocks(part(node, "class_body"))
            }
            "function_declaration" | "object_declaration" => named(Role::Definition),
            "type_alias" => Statement::new(Role::Definition).named([node.text_of("type")]),
            "property_declaration" => {
                let declared = node.parts().filter(|it| it.kind.ends_with("variable_declaration"));
                let variables = declared.flat_map(|it| it.outermost(&["variable_declaration"]));
                Statement::new(Role::Variable)
                    .named(variables.filter_map(|it| part(it, "identifier")).map(|it| it.text))
            }
            "call_expression" if call(node).is_some_and(|it| annotations::is_assertion(&it)) => {
                Statement::new(Role::Assertion)
            }
            "for_statement" => Statement::new(Role::Loop).with_blocks(part(node, "block")),
            _ => Statement::default(),
        };
        // An operator is called by no name, and a name in backticks is a second spelling.
        let modifiers = part(node, "modifiers").into_iter().flat_map(Node::walk);
        let is_implicit = modifiers.into_iter().any(|it| is_among(it.text, "operator override"));
        statement
            .automatic_if(is_implicit || marks(node).any(|it| !annotations::is_inert(name_of(it))))
            .reserving(|name| name.starts_with('`'))
    }

    fn acts<'n>(&self, node: &'n Node<'n>) -> Vec<Act<'n>> {
        match node.kind {
            "variable_declaration" | "parameter" | "class_parameter" => {
                binds(part(node, "identifier"))
            }
            "function_declaration" => binds(node.field("name")),
            "this_expression" => vec![Act::Binds("this")],
            "assignment" => node.fields("left").map(writes).collect(),
            "unary_expression" if is_among(node.text_of("operator"), "++ --") => vec![writes(node)],
            // A lambda can return from the function around it, and an infix call has no brackets.
            "return_expression" | "infix_expression" => vec![Act::Interferes],
            "callable_reference" | "spread_expression" => vec![Act::Consumes],
            _ => call(node).map(Act::Calls).into_iter().collect(),
        }
    }

    fn only_reads(&self, call: &Call<'_>) -> bool {
        annotations::only_reads(call)
    }

    fn mutators(&self) -> &'static str {
        annotations::MUTATORS
    }

    fn reach(&self, file: &Node<'_>) -> Reach {
        let package = file.outermost(&["package_header"]).flat_map(Node::names);
        let has_operator = file
            .parts()
            .any(|node| node.kind == "function_declaration" && self.statement(node).is_automatic);
        if has_operator {
            return Reach::OtherFiles;
        }
        annotations::reach(
            &package.collect::<Vec<_>>().join("."),
            file.outermost(&["annotation"]).map(name_of),
        )
    }

    /// What is declared in the same package comes before what is imported with a wildcard.
    fn shared_names<'n>(&self, _: &str, file: &'n Node<'n>) -> Vec<&'n str> {
        let is_shared = |node: &&Node<'_>| node.kind != "import" && !is_private(node);
        let names = file.parts().filter(is_shared).flat_map(|node| self.statement(node).names);
        names.map(|name| name.trim_matches('`')).collect()
    }

    fn namespace(&self) -> &'static [&'static str] {
        annotations::NAMESPACE
    }

    /// One that overrides has to say so.
    fn is_new_method(&self, _: &Node<'_>, _: &Node<'_>) -> bool {
        true
    }
}

fn tidy(node: &mut Node<'_>) {
    node.children.retain(|child| !child.kind.ends_with("_comment"));
}

fn import<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let binding = node.names().last().map(|name| (name, node.spelling().replace(' ', "_")));
    let is_operator =
        |name: &str| is_among(name, "plus minus times div compareTo contains invoke get set");
    Statement::import(binding).automatic_if(node.text.contains('*')).reserving(is_operator)
}

fn test<'n>(node: &'n Node<'n>, statement: Statement<'n>) -> Statement<'n> {
    let is_hook = |name: &str| name.starts_with("Before") || name.starts_with("After");
    let must_throw = marks(node).flat_map(Node::names).any(|name| name.starts_with("expected"));
    let body = part(node, "function_body").and_then(|body| part(body, "block"));
    let sources = marks(node).filter(|it| annotations::holds_rows(name_of(it)));
    statement
        .with_blocks(body.filter(|_| !must_throw))
        .with_tables(sources.flat_map(|it| it.outermost(&["collection_literal"])))
        .automatic_if(marks(node).map(name_of).any(is_hook))
}

fn part<'n>(node: &'n Node<'n>, kind: &str) -> Option<&'n Node<'n>> {
    node.parts().find(|part| part.kind == kind)
}

fn is_private(node: &Node<'_>) -> bool {
    part(node, "modifiers").is_some_and(|it| it.parts().any(|modifier| modifier.text == "private"))
}

/// The annotations of a declaration.
fn marks<'n>(node: &'n Node<'n>) -> impl Iterator<Item = &'n Node<'n>> {
    part(node, "modifiers").into_iter().flat_map(|it| it.outermost(&["annotation"]))
}

fn name_of<'n>(annotation: &Node<'n>) -> &'n str {
    annotation.outermost(&["user_type"]).next().and_then(|it| it.names().last()).unwrap_or_default()
}

fn call<'n>(node: &'n Node<'n>) -> Option<Call<'n>> {
    let [callee, .., arguments] = &node.children[..] else { return None };
    (node.kind == "call_expression").then(|| Call::to(callee, arguments))
}
