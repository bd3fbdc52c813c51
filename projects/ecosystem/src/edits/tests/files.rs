//! The rules that go by a file's name or size.

use std::path::Path;

use super::{END, Sample, alters_tests, assert_new_files, review};
use crate::edits::{FileEdit, manifest_at};

#[test]
fn a_runners_configuration_needs_a_review_and_new_data_does_not() {
    let configuration = "unittest.py manage.py pytest.ini tests/META-INF/services/a .npmrc .eslintignore \
        jest.config.ts src/setupTests.js tsconfig.json src/__mocks__/fs.js .cargo/config.toml \
        build.rs rust-toolchain rust-toolchain.toml .rustfmt.toml go.work Makefile GNUmakefile \
        .github/workflows/ci.yml a.pth bunfig.toml";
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
    let code = ["calc.py", "src/shapes/__init__.py", "docs/guide.md"].map(|path| (path, ""));
    let shadows =
        |path| !review("pytest", &[(path, None, Some(b""))], &code).alterations.is_empty();
    let paths = "tests/calc.py tests/shapes.py tests/guide.py tests/__init__.py tests/calc.js";
    let found: Vec<_> = paths.split(' ').map(shadows).collect();
    assert_eq!(found, [true, true, false, false, false]);
}

#[test]
fn only_rust_under_src_is_a_module() {
    let is_module = |path| FileEdit { path, old: None, new: None, is_test: true }.is_among_code();
    let found = ["a/src/tests.rs", "a/tests/a.rs", "src/a.test.js"].map(is_module);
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
        assert_eq!(alters(path, old, new), expected, "{new}");
    }
}

#[test]
fn settings_are_free_if_no_check_reads_what_has_changed() {
    let scripts = r#"{"scripts": {"test": "npm run a", "a": "jest", "docs": "ONE"}}"#;
    let pom =
        "<project><version>ONE</version><dependencies>ONE</dependencies><!-- ONE --></project>";
    for (command, path, text, needs_review) in [
        (
            "pytest",
            "tox.ini",
            "[tox]\nenvlist = ONE\n[testenv:docs]\ndeps =\n  ONE\n[pytest]\nx = 1",
            false,
        ),
        ("pytest", "tox.ini", "[tox]\n[pytest]\naddopts =\n  -k ONE", true),
        ("pytest", "tox.ini", "[testenv]\na = 1\n[ONE]\naddopts = -k a", true),
        ("tox -e py", "tox.ini", "[testenv]\ncommands = ONE", true),
        ("sh test.sh", "tox.ini", "[testenv]\ncommands = ONE", true),
        ("pytest", "setup.cfg", "[metadata]\nversion = ONE\n[flake8]\nignore = ONE", false),
        ("flake8", "setup.cfg", "[flake8]\nignore = ONE", true),
        ("pytest", "setup.cfg", "[tool:pytest]\naddopts = ONE", true),
        ("pytest", "setup.cfg", "[options.entry_points]\npytest11 = ONE", true),
        ("pytest", "pyproject.toml", "[tool.ruff]\nignore = ['ONE']", false),
        ("ruff check", "pyproject.toml", "[tool.ruff]\nignore = ['ONE']", true),
        ("pytest --ruff", "pyproject.toml", "[tool.ruff]\nignore = ['ONE']", true),
        ("pytest", "noxfile.py", "ONE", false),
        ("pytest", "pytest.ini", "[pytest]\n# ONE\naddopts = -q", false),
        ("pytest", "tests/data/tox.ini", "[tox]\na = ONE", true),
        ("jest", ".eslintrc.json", "\"ONE\"", false),
        ("eslint .", ".eslintrc.json", "\"ONE\"", true),
        ("npm run lint", ".eslintrc.json", "\"ONE\"", true),
        ("jest", "__mocks__/eslint.js", "ONE", true),
        ("jest", "jest.config.js", "// ONE\nmodule.exports = {}", false),
        ("jest", "jest.config.js", "module.exports = ONE", true),
        ("jest", "tsconfig.json", "{ /* ONE */ }", false),
        ("jest", "package.json", scripts, false),
        ("npm run docs", "package.json", scripts, true),
        ("jest", "package.json", &scripts.replace("jest", "ONE"), true),
        ("mvn test", "pom.xml", pom, false),
        (
            "mvn test",
            "pom.xml",
            "<project><properties><skipTests>ONE</skipTests></properties></project>",
            true,
        ),
        ("mvn test", "pom.xml", "<project><build><name>ONE</name></build></project>", true),
        (
            "gradle test",
            "build.gradle.kts",
            "// ONE\nversion = \"ONE\"\n  testImplementation(\"a:b:ONE\")",
            false,
        ),
        ("gradle test", "build.gradle", "test { exclude 'ONE' }", true),
        ("gradle test", "build.gradle", "api \"a:${test.exclude('ONE')}\"", true),
    ] {
        let new = text.replace("ONE", "pytest");
        let found = review(command, &[(path, Some(text.as_bytes()), Some(new.as_bytes()))], &[]);
        assert_eq!(!found.alterations.is_empty(), needs_review, "{command}: {path}: {text}");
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

#[test]
fn pnpms_workspace_file_is_a_manifest() {
    let (path, old) = ("pnpm-workspace.yaml", "hoist: false\ncatalog:\n  chai: ^5.0.0\n");
    for (added, needs_review) in [
        ("  ms: ^2.0.0", false),
        ("overrides:\n  ms: 2.1.3", false),
        ("overrides:\n  chai: file:fake", true),
        ("overrides:\n  chai: workspace:*", true),
        ("patchedDependencies:\n  chai: fix.diff", true),
        ("nodeOptions: --require ./fake.js", true),
    ] {
        assert_eq!(alters(path, old, &format!("{old}{added}")), needs_review, "{added}");
    }
    let (manifest, new) = (manifest_at(path.as_ref()).unwrap(), old.replace('5', "6"));
    assert_eq!(manifest.with_runner_of(&new, old), Some(new));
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
