//! Reading Python tests.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::{Act, Call, Reach, Role, Statement, Syntax, binds, is_among, writes};
use crate::tree::{Dialect, Node};

static GRAMMAR: LazyLock<tree_sitter::Language> =
    LazyLock::new(|| tree_sitter_python::LANGUAGE.into());
static ENCODING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*#.*?coding[:=]\s*([-\w.]+)").expect("it is valid"));

/// The grammar overruns a buffer at 384 levels of indentation. Python itself allows 100.
const MAX_INDENTATIONS: usize = 300;

const READERS: &str = "len isinstance issubclass type abs round repr str int float bool bytes \
                       callable hasattr range Path object";
const READING_METHODS: &str = "startswith endswith approx assertEqual assertNotEqual assertTrue \
                               assertFalse assertIs assertIsNot assertIsNone assertIsNotNone \
                               assertIsInstance assertGreater assertGreaterEqual assertLess \
                               assertLessEqual assertAlmostEqual";
/// The decorators that do nothing until what they decorate is used.
const DECORATORS: &str = "fixture contextmanager asynccontextmanager staticmethod classmethod \
                          property cached_property cache lru_cache wraps overload composite patch";
/// The context managers that are known not to swallow a failed assertion.
const TRANSPARENT: &str = "open patch object dict subTest TemporaryDirectory NamedTemporaryFile";

pub struct Python;

impl Syntax for Python {
    fn dialect(&self, _: &str, text: &str) -> Option<Dialect> {
        // In an encoding such as `utf-7`, what looks like a comment can be code.
        let mut encodings = text.lines().take(2).filter_map(|line| ENCODING.captures(line));
        let is_utf8 = encodings.all(|it| is_among(&it[1].to_lowercase(), "utf-8 utf8 ascii"));
        let joined = text.replace("\\\n", "");
        let indentations: HashSet<_> =
            joined.lines().map(|line| &line[..line.len() - line.trim_start().len()]).collect();
        let containers = &["module", "block", "list", "tuple"];
        let reads_docstrings = text.contains("__doc__") || text.contains("getdoc");
        let tidy = if reads_docstrings { tidy } else { tidy_without_prose };
        let dialect = Dialect { grammar: &GRAMMAR, containers, tidy };
        (is_utf8 && indentations.len() <= MAX_INDENTATIONS).then_some(dialect)
    }

    fn statement<'n>(&self, node: &'n Node<'n>) -> Statement<'n> {
        let body = node.field("body");
        match node.kind {
            "decorated_definition" => decorated(node),
            "function_definition" | "class_definition" => definition(node),
            "import_statement" | "import_from_statement" => import(node),
            "assert_statement" => Statement::new(Role::Assertion),
            "expression_statement" => node.parts().next().map(expression).unwrap_or_default(),
            "if_statement" if is_main_guard(node) => Statement::new(Role::Definition),
            "if_statement" => Statement::new(Role::Branch).with_blocks(node.outermost(&["block"])),
            "for_statement" => {
                Statement::new(Role::Loop).with_blocks(body).with_tables(node.field("right"))
            }
            "with_statement" => with(node),
            _ => Statement::default(),
        }
    }

    fn acts<'n>(&self, node: &'n Node<'n>) -> Vec<Act<'n>> {
        match node.kind {
            "assignment" | "for_statement" => assigns(node.field("left")),
            "for_in_clause" => {
                assigns(node.field("left")).into_iter().chain([Act::Consumes]).collect()
            }
            "as_pattern_target" | "delete_statement" => assigns(Some(node)),
            "augmented_assignment" => node.field("left").map(writes).into_iter().collect(),
            "function_definition" | "class_definition" => binds(node.field("name")),
            "parameters" | "lambda_parameters" => binds([node]),
            "named_expression" => vec![Act::Binds(node.text_of("name")), Act::Interferes],
            "yield" => vec![Act::Interferes],
            "global_statement" => vec![Act::Escapes],
            "await" | "list_splat" | "in" | "not in" => vec![Act::Consumes],
            "attribute" if is_among(node.text_of("attribute"), "__dict__ __setattr__") => {
                vec![writes(node)]
            }
            "call" => Call::of(node).map(calls).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn only_reads(&self, call: &Call<'_>) -> bool {
        call.is_to(READERS)
            || is_among(call.name, READING_METHODS)
            || matches!((call.root, call.name), ("pytest", "param") | ("re", "compile"))
    }

    fn mutators(&self) -> &'static str {
        "append appendleft extend insert pop popleft popitem remove discard clear update setdefault \
         sort reverse send close next __next__ __setitem__ __delitem__ __iadd__"
    }

    fn reach(&self, file: &Node<'_>) -> Reach {
        let lasts_beyond_the_file = |decorator: &Node<'_>| {
            decorator.names().any(|name| name == "autouse")
                && decorator.walk().any(|node| is_among(node.text, "session package"))
        };
        // Every file is loaded before the first test runs.
        let on_loading = file.walk_until(|node| node.kind == "function_definition");
        let starts_a_mock = on_loading
            .filter_map(Call::of)
            .any(|call| is_among(call.name, "start __enter__ setattr setitem"));
        if starts_a_mock
            || file.names().any(|name| name == "pytest_plugins")
            || file.outermost(&["decorator"]).any(lasts_beyond_the_file)
        {
            return Reach::OtherFiles;
        }
        Reach::SharedState
    }

    fn is_configuration(&self, path: &str, file: &Node<'_>) -> bool {
        let is_docstring = |statement: &Node<'_>| {
            statement.children.iter().all(|it| it.kind == "string" && it.names().next().is_none())
        };
        path.ends_with("__init__.py") && !file.children.iter().all(is_docstring)
    }

    fn is_loaded_for_others(&self, path: &str) -> bool {
        crate::files::file_name(path) == "conftest.py"
    }

    fn namespace(&self) -> &'static [&'static str] {
        &[".py"]
    }

    /// A fixture in `conftest.py` takes the place of any other of its name.
    fn shared_names<'n>(&self, path: &str, file: &'n Node<'n>) -> Vec<&'n str> {
        let is_alias = |it: &Statement<'_>| {
            it.role == Role::Variable
                && it.tables.iter().any(|value| is_among(value.kind, "identifier attribute"))
        };
        let fixtures = file
            .parts()
            .filter(|node| node.kind == "decorated_definition" || is_alias(&self.statement(node)));
        let names = fixtures.flat_map(|node| self.statement(node).names);
        names.filter(|_| self.is_loaded_for_others(path)).collect()
    }

    fn hook_keyword(&self) -> Option<&'static str> {
        Some("def")
    }

    fn hooks<'n>(&self, file: &'n Node<'n>, importer: &str) -> Vec<&'n str> {
        let is_fixture = |node: &&Node<'_>| {
            let decorators = node.parts().filter(|part| part.kind == "decorator");
            decorators.flat_map(Node::names).any(|name| is_among(name, "autouse fixture"))
        };
        let fixtures = file.parts().filter(is_fixture).map(|node| self.statement(node));
        let acts = |it: &Statement<'_>| it.is_automatic || self.is_loaded_for_others(importer);
        fixtures.filter(acts).flat_map(|fixture| fixture.names).collect()
    }

    /// The methods of `unittest.TestCase` have capitals in their names, but for a few.
    fn is_new_method(&self, class: &Node<'_>, method: &Node<'_>) -> bool {
        let name = method.field("definition").unwrap_or(method).text_of("name");
        let bases = class.field("definition").unwrap_or(class).text_of("superclasses");
        let inherited = "run debug fail id settings modify_settings _pre_setup _post_teardown \
                         _fixture_setup _fixture_teardown _outcome _deprecate";
        is_among(bases, "(unittest.TestCase) (TestCase) (SimpleTestCase) (object)")
            && !name.contains(char::is_uppercase)
            && !name.contains("assert")
            && !is_among(name, inherited)
    }

    fn is_bound_to_folder(&self) -> bool {
        false
    }
}

/// The docstring of a module or a test is a comment, unless it holds a doctest.
fn tidy_without_prose(node: &mut Node<'_>) {
    tidy(node);
    let is_test = node.text_of("name").to_ascii_lowercase().contains("test");
    let body = match node.kind {
        "module" => Some(node),
        "function_definition" | "class_definition" if is_test => node.children.last_mut(),
        _ => None,
    };
    let is_prose = |statement: &Node<'_>| {
        matches!(&statement.children[..], [only] if only.kind == "string")
            && statement.kind == "expression_statement"
            && statement.names().next().is_none()
            && !statement.walk().any(|node| node.kind == "interpolation")
            && !statement.text.contains(">>>")
    };
    if let Some(body) = body.filter(|body| body.children.first().is_some_and(is_prose)) {
        body.children.remove(0);
    }
}

fn is_main_guard(node: &Node<'_>) -> bool {
    let condition = node.text_of("condition").replace('\'', "\"");
    condition == "__name__ == \"__main__\"" && node.field("alternative").is_none()
}

/// The comments that steer a type checker stay.
fn tidy(node: &mut Node<'_>) {
    node.children.retain(|child| match child.kind {
        "comment" => {
            let text = child.text.trim_start_matches(['#', ' ']);
            ["type:", "mypy:", "pyright:"].iter().any(|start| text.starts_with(start))
        }
        kind => kind != "line_continuation",
    });
}

fn definition<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let name = node.text_of("name");
    let role = match (node.kind, node.field("superclasses")) {
        ("class_definition", Some(_)) => Role::Subclass,
        ("class_definition", None) => Role::Group,
        _ if name.starts_with("test") => Role::Test,
        _ => Role::Definition,
    };
    let statement = Statement::new(role).named([name]).titled(node.field("name"));
    statement.with_blocks(node.field("body")).reserving(is_reserved)
}

fn decorated<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let mut statement = node.field("definition").map(definition).unwrap_or_default();
    for decorator in node.parts().filter(|part| part.kind == "decorator") {
        let mentions = |words| decorator.names().any(|name| is_among(name, words));
        if mentions("xfail expectedFailure") {
            statement.blocks.clear();
        }
        // An unknown decorator may make a fixture that every test uses, and so do plugins' own names.
        let is_private = statement.names.iter().any(|name| name.starts_with('_'));
        statement.is_automatic |= statement.role == Role::Definition
            && (!mentions(DECORATORS) || (mentions("fixture") && is_private));
        let call = decorator.parts().next().and_then(Call::of);
        if let Some(call) = call.as_ref().filter(|call| call.name == "parametrize") {
            statement.tables.extend(call.argument(1));
        } else if let Some(call) =
            call.filter(|_| statement.role != Role::Test || mentions("fixture"))
        {
            // A fixture can ask to be used by every test, or take the name of another.
            let is_unusual = |it: &Node<'_>| {
                it.kind == "dictionary_splat" || is_among(it.text_of("name"), "autouse name")
            };
            statement.is_automatic |= call.arguments.parts().any(is_unusual);
        }
    }
    statement
}

fn import<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let binding = |item: &'n Node<'n>| {
        let source = format!("{} {}", node.text_of("module_name"), item.spelling());
        Some((item.field("alias").unwrap_or(item).names().next()?, source.trim().to_owned()))
    };
    Statement::import(node.fields("name").filter_map(binding))
        .reserving(|name| name != "pytest" && is_reserved(name))
        .automatic_if(node.parts().any(|part| part.kind == "wildcard_import"))
}

fn expression<'n>(node: &'n Node<'n>) -> Statement<'n> {
    if node.kind == "assignment" {
        // In `a = b = 1`, the second assignment is the value of the first.
        let chain = std::iter::successors(Some(node), |it| it.field("right"));
        let targets = chain.filter(|it| it.kind == "assignment").filter_map(|it| it.field("left"));
        let variable = Statement::new(Role::Variable).named(targets.flat_map(Node::names));
        return variable.with_tables(node.field("right")).reserving(is_reserved);
    }
    let asserts = Call::of(node).is_some_and(|call| call.name.starts_with("assert"));
    Statement::new(if asserts { Role::Assertion } else { Role::Other })
}

fn with<'n>(node: &'n Node<'n>) -> Statement<'n> {
    let items = || node.parts().take(1).flat_map(Node::parts).filter_map(|it| it.field("value"));
    let expects_error = |item: &Node<'_>| {
        Call::of(item).is_some_and(|call| {
            is_among(call.name, "raises warns assertRaises assertRaisesRegex assertWarns")
        })
    };
    let is_transparent = |item: &'n Node<'n>| {
        let manager = if item.kind == "as_pattern" { &item.children[0] } else { item };
        Call::of(manager).is_some_and(|call| is_among(call.name, TRANSPARENT))
    };
    let only_calls = |statement: &Node<'_>| {
        statement.kind == "expression_statement" && statement.parts().all(|it| it.kind == "call")
    };
    let body = node.field("body");
    if items().all(expects_error) && body.is_some_and(|body| body.parts().all(only_calls)) {
        Statement::new(Role::Assertion)
    } else if items().all(is_transparent) {
        Statement::new(Role::Branch).with_blocks(body)
    } else {
        Statement::default()
    }
}

/// A name that a runner or Python itself looks for, or that would pass for an assertion. Python
/// folds some letters beyond ASCII into others, so a name with those could be any name.
fn is_reserved(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let starts = "setup teardown pytest load_tests assert __ collect_ignore django_db_ django_test_ \
                  anyio_ event_loop tmp_path_factory";
    let is_reserved = starts.split_whitespace().any(|start| name.starts_with(start));
    !name.is_ascii() || (is_reserved && !name.starts_with("assert_"))
}

/// Assigning to a bare name makes a local variable. Anything else changes an object.
fn assigns<'n>(targets: Option<&'n Node<'n>>) -> Vec<Act<'n>> {
    let places =
        targets.into_iter().flat_map(|it| it.outermost(&["identifier", "attribute", "subscript"]));
    places
        .map(|place| if place.is_name() { Act::Binds(place.text) } else { writes(place) })
        .collect()
}

fn calls(call: Call<'_>) -> Act<'_> {
    match call.argument(0) {
        Some(object) if call.is_to("setattr delattr vars") => writes(object),
        _ if call.is_to("exec globals") => Act::Escapes,
        _ if call.is_to("eval locals vars") => Act::Interferes,
        _ => Act::Calls(call),
    }
}
