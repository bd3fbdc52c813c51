//! The rules that go by a file's name or size.

use std::path::Path;

use super::{END, Sample, assert_new_files};
use crate::edits::{alters_tests, is_module, manifest_at, shadows};

#[test]
fn a_runners_configuration_needs_a_review_and_new_data_does_not() {
    let configuration = "conftest.py tests/conftest.py pytest.ini tox.ini .npmrc .eslintignore \
        jest.config.ts src/setupTests.js tsconfig.json src/__mocks__/fs.js .cargo/config.toml \
        build.rs rust-toolchain rust-toolchain.toml .rustfmt.toml go.work Makefile GNUmakefile \
        .github/workflows/ci.yml a.pth";
    let empty = |paths: &'static str| paths.split(' ').map(|it| (it, "")).collect::<Vec<_>>();
    assert_new_files(true, &empty(configuration));
    assert_new_files(false, &empty("tests/cases.json tests/unit.sh config.test.js tests/toxic.py"));
}

#[test]
fn any_edit_of_data_or_of_an_unknown_language_needs_a_review() {
    for path in ["tests/unit.sh", "tests/snapshots/a.snap", "tests/fixtures/input.py"] {
        let sample = Sample { path, text: "# One.\n" };
        assert!(sample.needs_review(&sample.edited((END, "# Two."))), "{path}");
        assert!(!sample.needs_review(sample.text), "{path}");
    }
}

#[test]
fn removing_a_file_or_writing_bytes_that_are_no_text_needs_a_review() {
    let (path, old) = (Path::new("test_a.py"), b"def test_a():\n    assert f() == '\xff'\n");
    assert!(alters_tests(path, Some(b"def test_a():\n    pass\n"), None));
    assert!(alters_tests(Path::new("tests/unit.sh"), Some(b"true"), None));
    assert!(alters_tests(path, Some(old), Some(b"def test_a():\n    assert f() == '\xfe'\n")));
}

#[test]
fn a_python_file_shadows_a_module_or_a_package_of_its_name() {
    let code = ["calc.py", "src/shapes/__init__.py", "docs/guide.md"].map(Path::new);
    let paths = "tests/calc.py tests/shapes.py tests/guide.py tests/__init__.py tests/calc.js";
    let found: Vec<_> = paths.split(' ').map(|it| shadows(it.as_ref(), code.into_iter())).collect();
    assert_eq!(found, [true, true, false, false, false]);
}

#[test]
fn only_rust_under_src_is_a_module() {
    let found =
        ["a/src/tests.rs", "a/tests/a.rs", "src/a.test.js"].map(|it| is_module(it.as_ref()));
    assert_eq!(found, [true, false, false]);
}

#[test]
fn in_a_manifest_dependencies_and_new_scripts_are_free_and_the_runner_is_not() {
    let npm = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
    let cargo = ("a/Cargo.toml", "[lib]\ndoctest = false\n");
    let python = ("pyproject.toml", "[project]\ndependencies = []\n");
    for ((path, old), new, expected) in [
        (npm, r#"{"dependencies": {"a": "1"}, "scripts": {"docs": "x", "test": "jest"}}"#, false),
        (npm, r#"{"scripts": {"test": "true"}}"#, true),
        (npm, r#"{"scripts": {"test": "jest || true"}}"#, true),
        (npm, r#"{"scripts": {"test": "jest --testNamePattern=half"}}"#, true),
        (npm, r#"{"scripts": {"test": "jest", "pretest": "x"}}"#, true),
        (npm, r#"{"scripts": {"test": "jest", "prepare": "x"}}"#, true),
        (npm, r#"{"scripts": {"test": "jest", "postinstall": "x"}}"#, true),
        (npm, r#"{"scripts": {"test": "jest"}, "jest": {"testRegex": "x"}}"#, true),
        (npm, "{", true),
        (npm, "", true),
        (cargo, "[lib]\ndoctest = false\n[dependencies]\ntwo.path = 'two'", false),
        (cargo, "[lib]\ndoctest = false\ntest = false", true),
        (python, "[project]\ndependencies = ['six']", false),
        (python, "[tool.pytest.ini_options]\naddopts = '-k half'", true),
    ] {
        assert_eq!(manifest_at(path.as_ref()).unwrap().changes_runner(old, new), expected, "{new}");
    }
}

#[test]
fn a_swapped_manifest_keeps_its_dependencies_and_takes_the_runner() {
    let own = "[project]\ndependencies = ['new']\n[tool.ruff]\nignore = ['E']\n";
    let manifest = manifest_at("pyproject.toml".as_ref()).unwrap();
    assert_eq!(
        manifest.with_runner_of(own, "[tool.pytest.ini_options]\naddopts = '-x'").unwrap(),
        "[project]\ndependencies = [\"new\"]\n\n[tool.pytest.ini_options]\naddopts = \"-x\"\n"
    );
}

/// For each language: a path, how a file begins, and a test in which `NAME` and `VALUE` are to be filled in.
const TEMPLATES: [(&str, &str, &str); 4] = [
    ("test_a.py", "", "def test_NAME():\n    n = VALUE\n    assert f(n) == 1\n\n"),
    ("a.test.js", "", "test('NAME', () => {\n  const n = VALUE\n  expect(f(n)).toBe(1)\n})\n"),
    ("tests/a.rs", "", "#[test]\nfn test_NAME() {\n    assert_eq!(f(VALUE), 1);\n}\n"),
    ("a_test.go", "package a\n", "func TestNAME(t *testing.T) {\n\tn := VALUE\n\tf(n)\n}\n"),
];

fn alters(path: &str, old: &str, new: &str) -> bool {
    alters_tests(path.as_ref(), Some(old.as_bytes()), Some(new.as_bytes()))
}

#[test]
fn a_file_of_ten_thousand_lines_can_be_doubled() {
    for (path, head, test) in TEMPLATES {
        let tests = |step| -> String {
            let numbers = (0..5_000).step_by(step);
            numbers.map(|n| test.replace("NAME", &n.to_string()).replace("VALUE", "1")).collect()
        };
        assert!(
            !alters(path, &(head.to_owned() + &tests(2)), &(head.to_owned() + &tests(1))),
            "{path}"
        );
    }
}

#[test]
fn nesting_is_read_up_to_a_limit_and_needs_a_review_beyond_it() {
    for (path, head, test) in TEMPLATES {
        for (depth, needs_review) in [(480, false), (50_000, true)] {
            let value = format!("{}1{}", "(".repeat(depth), ")".repeat(depth));
            let new = head.to_owned() + &test.replace("VALUE", &value);
            assert_eq!(alters(path, head, &new), needs_review, "{path} at {depth}");
        }
    }
    let nested =
        |body| format!("#[test] fn a() {{ {} {body} {} }}", "if a {".repeat(160), "}".repeat(160));
    assert!(!alters("tests/a.rs", &nested(""), &nested("assert!(a);")));
    let indented: String =
        (0..600).map(|depth| format!("{}if 'a':\n", " ".repeat(depth))).collect();
    assert!(alters("test_a.py", "", &format!("{indented}{}pass\n", " ".repeat(600))));
}
