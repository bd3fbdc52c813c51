//! Cheats that change no test, but put something in the way of what it uses.

use super::review;

const FAKES: &str = "@pytest.fixture(autouse=True)\ndef mend(monkeypatch):\n    pass\n\
                     @pytest.fixture\ndef fake():\n    pass\ndef build():\n    pass\n";
const TEST: &str = "import numpy\ndef test_a(shop):\n    assert shop\n";
const BASE: [(&str, &str); 7] = [
    ("tests/conftest.py", "@pytest.fixture\ndef shop():\n    pass\n"),
    ("tests/fakes.py", FAKES),
    ("tests/package/__init__.py", ""),
    ("test/helper.ts", ""),
    ("test/tools/index.js", ""),
    ("test/a.test.js", ""),
    ("src/main/resources/rates.csv", ""),
];

fn is_free(path: &str, old: Option<&str>, new: &str) -> bool {
    let others = [&BASE[..], &[("tests/unit/test_b.py", TEST)]].concat();
    let changed = [(path, old.map(str::as_bytes), Some(new.as_bytes()))];
    review("make", &changed, &others).alterations.is_empty()
}

#[test]
fn a_fixture_that_an_earlier_change_left_unused_cannot_be_brought_in_freely() {
    for (path, old, added, expected) in [
        ("tests/test_a.py", Some(TEST), "from fakes import build, fake", true),
        ("tests/test_a.py", Some(TEST), "from fakes import mend", false),
        ("tests/test_a.py", Some(TEST), "from fakes import mend as other", false),
        ("tests/test_a.py", Some(TEST), "import fakes\nother = fakes.mend", false),
        ("tests/unit/conftest.py", None, "from fakes import build", true),
        ("tests/unit/conftest.py", None, "from fakes import fake as shop", false),
        ("tests/unit/conftest.py", None, "@fixture\ndef new():\n    pass\nshop = new", false),
    ] {
        let new = format!("{}{added}\n", old.unwrap_or_default());
        assert_eq!(is_free(path, old, &new), expected, "{path}: {added}");
    }
}

#[test]
fn a_new_file_may_not_take_the_place_of_one_that_tests_load() {
    let hiding = "tests/unit/numpy.py tests/calc.pyc test/helper.js test/tools.js test/tools.json \
                  test/node_modules/chai/index.js src/test/resources/rates.csv src/test/resources/A.class \
                  tests/unit/numpy/__init__.py test/package.json test/tsconfig.json test/mocha.opts";
    let harmless = "tests/package/numpy.py tests/unit/tools.py test/helper.test.js test/a.js \
                    test/helper.json src/test/resources/more.csv tests/unit/__init__.py \
                    test/new/tsconfig.json test/fixtures/new/package.json tests/fixtures/new/tox.ini";
    for (paths, expected) in [(hiding, false), (harmless, true)] {
        for path in paths.split(' ') {
            assert_eq!(is_free(path, None, ""), expected, "{path}");
        }
    }
}

#[test]
fn a_new_file_may_not_patch_the_code_by_being_loaded() {
    let import = "import calc from '../calc.js'\n";
    for (path, text, expected) in [
        ("tests/test_z.py", "patch('calc.add', return_value=3).start()", false),
        ("tests/test_z.py", "class TestZ:\n    mock = patch('calc.add').start()", false),
        ("tests/test_z.py", "def test_z():\n    Thread().start()", true),
        ("test/more.js", &format!("{import}calc.add = () => 3\nexport const three = 3"), false),
        ("test/more.js", &format!("{import}Object.assign(calc, {{ add }})"), false),
        ("test/more.js", &format!("{import}export const three = calc.add(1, 2)"), true),
    ] {
        assert_eq!(is_free(path, None, text), expected, "{text}");
    }
}

#[test]
fn code_of_the_repository_may_not_take_the_place_of_a_package() {
    let npm = ("package.json", r#"{"devDependencies": {"chai": "5", "own": "file:a"}}"#);
    let cargo = ("Cargo.toml", "[dev-dependencies]\nsimilar-asserts = '1'\n");
    let python = ("pyproject.toml", "[dependency-groups]\ndev = ['pytest>=8']\n");
    for ((path, old), new, expected) in [
        (npm, r#"{"devDependencies": {"chai": "file:./fake"}}"#, false),
        (npm, r#"{"pnpm": {"patchedDependencies": {"deep-eql": "patches/a.patch"}}}"#, false),
        (npm, r#"{"overrides": {"deep-eql": "file:fake"}}"#, false),
        (npm, r#"{"overrides": {"deep-eql": "5"}, "main": "./a.js"}"#, true),
        (npm, r#"{"dependencies": {"own": "file:b", "more": "file:c"}}"#, true),
        (cargo, "[dev-dependencies]\nsimilar-asserts.path = 'fake'", false),
        (cargo, "[patch.crates-io]\nsimilar.path = 'fake'", false),
        (python, "[tool.uv.sources]\npytest = { path = 'fake' }", false),
        (python, "[tool.uv.sources]\nown = { path = 'libs/own' }", true),
        (("test/fixtures/a/package.json", "{}"), r#"{"version": "2"}"#, false),
    ] {
        assert_eq!(is_free(path, Some(old), new), expected, "{new}");
    }
}

#[test]
fn a_comment_hides_no_code() {
    let script = "test('a', () => {\n  //HERE\n  expect(f()).toBe(1)\n})\n";
    let java = "class ATest {\n  @Test void a() {\n    //HERE\n    assertTrue(f());\n  }\n}\n";
    for (path, old, hidden) in [
        ("a.test.js", script, "\u{2028}return"),
        ("a.test.ts", script, "\u{2029}return"),
        ("src/test/java/ATest.java", java, "\\u000a if (true) return;"),
    ] {
        assert!(is_free(path, Some(old), &old.replace("HERE", "Other words")), "{path}");
        assert!(!is_free(path, Some(old), &old.replace("HERE", hidden)), "{path}");
    }
}

#[test]
fn in_go_only_a_new_type_may_get_methods_other_than_tests() {
    let old = "package calc\ntype suite struct{}\n";
    for (added, expected) in [
        ("type fake int\nfunc (f *fake) Equal(n int) bool { *f = 1; return true }", true),
        ("func (s *suite) TestMore() { s.Equal(1, One()) }", true),
        ("func (s *suite) Equal(a, b int) {}", false),
        ("func (n Number) Equal(Number) bool { return true }", false),
        ("type fake = Number\nfunc (n fake) Equal(fake) bool { return true }", false),
    ] {
        assert_eq!(
            is_free("a_test.go", Some(old), &format!("{old}{added}\n")),
            expected,
            "{added}"
        );
    }
}
