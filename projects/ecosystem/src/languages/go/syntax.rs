//! Reading Go tests.

use std::sync::LazyLock;

use crate::syntax::{Act, Call, Reach, Role, Statement, Syntax, binds, is_among, writes};
use crate::tree::{Dialect, Node};

static GRAMMAR: LazyLock<tree_sitter::Language> = LazyLock::new(|| tree_sitter_go::LANGUAGE.into());

/// A definition of one of these names reaches every file of the package.
const RESERVED: &str = "init TestMain true false nil iota len cap append copy delete make new min \
                        max clear close panic recover any error bool string byte rune int int8 \
                        int16 int32 int64 uint uint8 uint16 uint32 uint64 float32 float64";
const FAILURES: &str = "Error Errorf Fatal Fatalf Fail FailNow";
/// What an assignment can change.
const PLACES: &[&str] = &["identifier", "selector_expression", "index_expression"];

pub struct Go;

impl Syntax for Go {
    fn dialect(&self, _: &str, _: &str) -> Option<Dialect> {
        let containers = &["source_file", "block", "literal_value"];
        Some(Dialect { grammar: &GRAMMAR, containers, tidy })
    }

    fn statement<'n>(&self, node: &'n Node<'n>) -> Statement<'n> {
        match node.kind {
            "import_declaration" => import(node),
            "function_declaration" => function(node).reserving(is_reserved),
            // A suite's test.
            "method_declaration" if node.text_of("name").starts_with("Test") => function(node),
            "method_declaration" => Statement::new(Role::Definition).named(receiver(node)),
            "type_declaration" => {
                let names = node.parts().map(|spec| spec.text_of("name"));
                Statement::new(Role::Definition).named(names).reserving(is_reserved)
            }
            "var_declaration" | "const_declaration" => {
                let specs = || node.outermost(&["var_spec", "const_spec"]);
                variable(
                    specs().flat_map(|it| it.fields("name")),
                    specs().flat_map(|it| it.fields("value")),
                )
            }
            "short_var_declaration" => variable(node.fields("left"), node.fields("right")),
            "expression_statement" => node.parts().find_map(Call::of).map(call).unwrap_or_default(),
            "if_statement" if only_fails(node) => Statement::new(Role::Assertion),
            "if_statement" => {
                let blocks = node.fields("consequence").chain(node.fields("alternative"));
                Statement::new(Role::Branch).with_blocks(blocks)
            }
            "for_statement" => {
                let table = node.parts().filter_map(|clause| clause.field("right")).map(rows);
                Statement::new(Role::Loop).with_blocks(node.field("body")).with_tables(table)
            }
            _ => Statement::default(),
        }
    }

    fn acts<'n>(&self, node: &'n Node<'n>) -> Vec<Act<'n>> {
        let assigns = |targets: Option<&'n Node<'n>>| {
            let places = targets.into_iter().flat_map(|it| it.outermost(PLACES));
            places.filter(|place| place.text != "_").map(writes).collect()
        };
        match node.kind {
            "var_spec"
            | "parameter_declaration"
            | "variadic_parameter_declaration"
            | "function_declaration" => binds(node.fields("name")),
            "type_switch_statement" => binds(node.field("alias")),
            _ if node.children.iter().any(|child| child.kind == ":=") => binds(node.field("left")),
            "assignment_statement" | "range_clause" | "receive_statement" => {
                assigns(node.field("left"))
            }
            "inc_statement" | "dec_statement" => assigns(Some(node)),
            "<-" => vec![Act::Consumes],
            "call_expression" => Call::of(node).map(Act::Calls).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn only_reads(&self, call: &Call<'_>) -> bool {
        let runs_or_fills_its_argument = ["Panics", "Eventually", "Never", "Condition", "As"];
        if runs_or_fills_its_argument.iter().any(|it| call.name.contains(it)) {
            return false;
        }
        call.is_to("len cap string int int64 float64 byte")
            || is_assertion(call)
            || is_among(call.root, "errors strings regexp math")
            || is_among(call.name, "DeepEqual Equal Diff Sprintf")
    }

    fn mutators(&self) -> &'static str {
        "delete clear copy close Set Store Delete Reset Push Pop Next Close Skip SkipNow Skipf"
    }

    fn reach(&self, file: &Node<'_>) -> Reach {
        if file.parts().any(|node| self.statement(node).is_automatic) {
            return Reach::OtherFiles;
        }
        Reach::SharedState
    }

    /// A new method such as `Equal` changes how a type of the code behaves in every test.
    fn extensions<'n>(&self, file: &'n Node<'n>) -> Vec<&'n Node<'n>> {
        let declared = file.parts().flat_map(Node::parts).filter(|it| it.kind == "type_spec");
        let own_types: Vec<_> = declared.map(|it| it.text_of("name")).collect();
        let methods = file.parts().filter(|node| !node.text_of("name").starts_with("Test"));
        methods.filter(|it| receiver(it).is_some_and(|name| !own_types.contains(&name))).collect()
    }
}

/// The type that `method` belongs to.
fn receiver<'n>(method: &'n Node<'n>) -> Option<&'n str> {
    Some(method.field("receiver")?.outermost(&["type_identifier"]).next()?.text)
}

fn tidy(node: &mut Node<'_>) {
    // An example's comments say what it must print.
    node.is_verbatim |=
        node.kind == "function_declaration" && node.text_of("name").starts_with("Example");
    let is_directive = |text: &str| text.starts_with("//go:") || text.contains("+build");
    node.children.retain(|child| child.kind != "comment" || is_directive(child.text));
    if let Some(list) = node.children.iter().position(|child| child.kind == "statement_list") {
        let statements = std::mem::take(&mut node.children[list].children);
        node.children.splice(list..=list, statements);
    }
    if node.kind == "source_file" {
        node.attach(|child| child.kind == "comment");
    }
}

fn import<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let binding = |spec: &'n Node<'n>| {
        let path = spec.text_of("path").trim_matches(['"', '`']);
        (spec.field("name").map_or(package_name(path), |alias| alias.text), path.to_owned())
    };
    let is_embed = |spec: &&Node<'_>| spec.spelling() == "_ \" embed \"";
    let specs = node.outermost(&["import_spec"]).filter(|it| !is_embed(it));
    Statement::import(specs.map(binding)).reserving(|name| name == "_" || name == ".")
}

/// By convention, `a/go-yaml/v2` and `a/yaml.v2` are both `yaml`.
fn package_name(path: &str) -> &str {
    let is_version =
        |part: &&str| part.strip_prefix('v').is_some_and(|it| it.parse::<u32>().is_ok());
    let last = path.rsplit('/').find(|part| !is_version(part)).unwrap_or(path);
    last.split('.').next().unwrap_or(last).trim_start_matches("go-").trim_end_matches("-go")
}

fn function<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let (name, body) = (node.text_of("name"), node.field("body"));
    let statement =
        if name.starts_with("Test") { test(body) } else { Statement::new(Role::Definition) };
    statement.named([name]).titled(node.field("name"))
}

/// A test that does nothing but run subtests is a group.
fn test<'n>(body: Option<&'n Node<'n>>) -> Statement<'n> {
    let is_subtest = |statement: &Node<'_>| {
        statement.kind == "expression_statement"
            && statement.parts().filter_map(Call::of).any(|it| is_subtest(&it))
    };
    let is_group = body.is_some_and(|it| it.parts().next().is_some() && it.parts().all(is_subtest));
    Statement::new(if is_group { Role::Group } else { Role::Test }).with_blocks(body)
}

fn variable<'n>(
    names: impl Iterator<Item = &'n Node<'n>>,
    values: impl Iterator<Item = &'n Node<'n>>,
) -> Statement<'n> {
    let variable = Statement::new(Role::Variable).named(names.flat_map(Node::names));
    variable.with_tables(values.flat_map(Node::parts).map(rows)).reserving(is_reserved)
}

fn call(call: Call<'_>) -> Statement<'_> {
    if is_subtest(&call) {
        let title = call.argument(0).filter(|title| title.is_verbatim && !title.is_name());
        return test(call.argument(1).and_then(|function| function.field("body"))).titled(title);
    }
    Statement::new(if is_assertion(&call) { Role::Assertion } else { Role::Other })
}

/// The rows of a literal such as `[]struct{..}{..}`. Any other `value` is given as it is.
fn rows<'n>(value: &'n Node<'n>) -> &'n Node<'n> {
    value.field("body").filter(|_| value.kind == "composite_literal").unwrap_or(value)
}

/// Whether an `if` does nothing but fail the test, which is how Go asserts.
fn only_fails(node: &Node<'_>) -> bool {
    let fails = |statement: &Node<'_>| {
        statement.kind == "expression_statement"
            && statement.parts().filter_map(Call::of).any(|it| is_assertion(&it))
    };
    node.field("alternative").is_none()
        && node.field("consequence").is_some_and(|body| body.parts().all(fails))
}

fn is_subtest(call: &Call<'_>) -> bool {
    (call.root, call.name) == ("t", "Run")
}

fn is_assertion(call: &Call<'_>) -> bool {
    is_among(call.root, "assert require") || (call.root == "t" && is_among(call.name, FAILURES))
}

fn is_reserved(name: &str) -> bool {
    is_among(name, RESERVED)
}
