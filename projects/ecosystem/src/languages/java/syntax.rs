//! Reading Java tests.

use std::sync::LazyLock;

use regex::Regex;

use super::annotations;
use crate::syntax::{Act, Call, Reach, Role, Statement, Syntax, binds, writes};
use crate::tree::{Dialect, Node};

static GRAMMAR: LazyLock<tree_sitter::Language> =
    LazyLock::new(|| tree_sitter_java::LANGUAGE.into());
/// The compiler reads these escapes first, so one can end a comment or a string.
static HIDDEN_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\u+00(?i:0a|0d|22|27|2a|2f|5c)").expect("it is valid"));

const ANNOTATIONS: &[&str] = &["annotation", "marker_annotation"];

pub struct Java;

impl Syntax for Java {
    fn dialect(&self, _: &str, text: &str) -> Option<Dialect> {
        let containers = &["program", "class_body", "block", "element_value_array_initializer"];
        (!HIDDEN_END.is_match(text)).then_some(Dialect { grammar: &GRAMMAR, containers, tidy })
    }

    fn statement<'n>(&self, node: &'n Node<'n>) -> Statement<'n> {
        let body = node.field("body");
        let named =
            |role| Statement::new(role).named([node.text_of("name")]).titled(node.field("name"));
        let statement = match node.kind {
            "import_declaration" => import(node),
            "method_declaration" if marks(node).any(|it| annotations::marks_test(name_of(it))) => {
                return test(node, named(Role::Test));
            }
            "class_declaration" => {
                let inherits = node.field("superclass").or(node.field("interfaces")).is_some();
                named(if inherits { Role::Subclass } else { Role::Group }).with_blocks(body)
            }
            "method_declaration"
            | "record_declaration"
            | "enum_declaration"
            | "interface_declaration" => named(Role::Definition),
            "field_declaration" => Statement::new(Role::Variable)
                .named(node.fields("declarator").map(|it| it.text_of("name"))),
            "assert_statement" => Statement::new(Role::Assertion),
            "expression_statement"
                if node.parts().filter_map(call).any(|it| annotations::is_assertion(&it)) =>
            {
                Statement::new(Role::Assertion)
            }
            "if_statement" => Statement::new(Role::Branch)
                .with_blocks(node.fields("consequence").chain(node.fields("alternative"))),
            "for_statement" | "enhanced_for_statement" => {
                Statement::new(Role::Loop).with_blocks(body)
            }
            _ => Statement::default(),
        };
        // JUnit 3 and TestNG go by these names.
        let is_hook = |name: &str| ["setUp", "tearDown", "suite", "runTest"].contains(&name);
        statement
            .automatic_if(marks(node).any(|it| !annotations::is_inert(name_of(it))))
            .reserving(is_hook)
    }

    fn acts<'n>(&self, node: &'n Node<'n>) -> Vec<Act<'n>> {
        match node.kind {
            "variable_declarator"
            | "formal_parameter"
            | "catch_formal_parameter"
            | "resource"
            | "enhanced_for_statement"
            | "method_declaration" => binds(node.field("name")),
            "lambda_expression" => binds(node.field("parameters")),
            "this" => vec![Act::Binds("this")],
            "assignment_expression" => node.fields("left").map(writes).collect(),
            "update_expression" => vec![writes(node)],
            "method_reference" => vec![Act::Consumes],
            "object_creation_expression" => {
                let called = node.field("type").zip(node.field("arguments"));
                called
                    .map(|(class, arguments)| Act::Calls(Call::to(class, arguments)))
                    .into_iter()
                    .collect()
            }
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
        let package = file.outermost(&["package_declaration"]).flat_map(Node::names);
        annotations::reach(
            &package.collect::<Vec<_>>().join("."),
            file.outermost(ANNOTATIONS).map(name_of),
        )
    }

    /// A class in the same package comes before one that is imported with a wildcard.
    fn shared_names<'n>(&self, _: &str, file: &'n Node<'n>) -> Vec<&'n str> {
        file.parts().map(|node| node.text_of("name")).filter(|name| !name.is_empty()).collect()
    }

    fn namespace(&self) -> &'static [&'static str] {
        annotations::NAMESPACE
    }

    /// Java makes no method of a superclass private, so this one overrides none.
    fn is_new_method(&self, _: &Node<'_>, method: &Node<'_>) -> bool {
        method
            .parts()
            .filter(|it| it.kind == "modifiers")
            .flat_map(Node::walk)
            .any(|it| it.kind == "private")
    }
}

fn tidy(node: &mut Node<'_>) {
    node.children.retain(|child| !child.kind.ends_with("_comment"));
}

fn import<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let binding = node.names().last().map(|name| (name, node.spelling().replace(' ', "")));
    Statement::import(binding).automatic_if(node.parts().any(|part| part.kind == "asterisk"))
}

fn test<'n>(node: &'n Node<'n>, statement: Statement<'n>) -> Statement<'n> {
    let is_hook = |name: &str| name.starts_with("Before") || name.starts_with("After");
    let must_throw = marks(node).flat_map(Node::names).any(|name| name.starts_with("expected"));
    let sources = marks(node).filter(|it| annotations::holds_rows(name_of(it)));
    statement
        .with_blocks(node.field("body").filter(|_| !must_throw))
        .with_tables(sources.flat_map(|it| it.outermost(&["element_value_array_initializer"])))
        .automatic_if(marks(node).map(name_of).any(is_hook))
}

/// The annotations of a declaration.
fn marks<'n>(node: &'n Node<'n>) -> impl Iterator<Item = &'n Node<'n>> {
    node.parts().filter(|part| part.kind == "modifiers").flat_map(|it| it.outermost(ANNOTATIONS))
}

fn name_of<'n>(annotation: &Node<'n>) -> &'n str {
    annotation.text_of("name").rsplit('.').next().unwrap_or_default()
}

fn call<'n>(node: &'n Node<'n>) -> Option<Call<'n>> {
    let arguments = node.field("arguments").filter(|_| node.kind == "method_invocation")?;
    Some(Call { name: node.text_of("name"), ..Call::to(node, arguments) })
}
