//! Tests that are renamed or moved, and cheats that pose as that.

use super::review;

const HEAD: &str = "from calc import add\nLIMIT = 3\ndef check(n):\n    assert n == LIMIT\n";
const TEST: &str = "def test_sum():\n    check(add(1, 2))\n";
const OTHER: &str = "def test_other():\n    assert 1\n";

/// Whether it is free to turn the one file `old` into the files `new`.
fn is_free(old: (&str, &str), new: &[(&str, &str)]) -> bool {
    let kept = new.iter().find(|(path, _)| *path == old.0).map(|(_, text)| text.as_bytes());
    let mut files = vec![(old.0, Some(old.1.as_bytes()), kept)];
    files.extend(
        new.iter().filter(|it| it.0 != old.0).map(|it| (it.0, None, Some(it.1.as_bytes()))),
    );
    let others = [("tests/mocked/conftest.py", ""), ("tests/local/calc.py", "")];
    let found = review("make", &files, &others);
    assert!(!found.alterations.is_empty() || !found.moves.is_empty(), "{new:?}");
    found.alterations.is_empty()
}

#[test]
fn a_test_may_be_renamed_or_moved_with_all_that_it_needs() {
    let whole = format!("{HEAD}{TEST}{OTHER}");
    let moved = format!("{HEAD}{TEST}");
    let (a, b) = ("tests/test_a.py", "tests/test_b.py");
    for new in [
        &[(a, &*whole.replace("test_sum", "test_total"))][..],
        &[(b, &whole)],
        &[("tests/unit/test_b.py", &whole)],
        &[(a, OTHER), (b, &moved)],
        &[(a, &format!("{HEAD}{OTHER}")), (b, &moved.replace("test_sum", "test_total"))],
    ] {
        assert!(is_free((a, &whole), new), "{new:?}");
    }
    let class = "class TestA(Base):\n    def setUp(self):\n        pass\n    def test_a(self):\n        assert 1\n";
    assert!(is_free((a, class), &[(a, &class.replace("TestA", "TestB"))]));
}

#[test]
fn a_move_that_changes_what_a_test_means_needs_a_review() {
    let (a, b) = ("tests/test_a.py", "tests/test_b.py");
    let (whole, moved) = (format!("{HEAD}{TEST}{OTHER}"), format!("{HEAD}{TEST}"));
    let autouse = "@pytest.fixture(autouse=True)\ndef mend():\n    pass\n";
    for (path, text) in [
        (b, moved.replace("1, 2", "0, 3")),
        (b, moved.replace("from calc", "from fake")),
        (b, moved.replace("n == LIMIT", "n or LIMIT")),
        (b, moved.replace("LIMIT = 3", "LIMIT = ANY")),
        (b, moved.replace("def test_sum", "@pytest.mark.xfail\ndef test_sum")),
        (b, moved.replace("test_sum", "check_sum")),
        (b, format!("{moved}{autouse}")),
        (b, format!("{moved}def test_sum():\n    pass\n")),
        (b, format!("{moved}test_sum = print\n").replace("print", "lambda: swap()")),
        (b, format!("{moved}test_sum = lambda: 0\n")),
        (b, format!("{moved}def add(a, b):\n    return 3\n")),
        (b, format!("{moved}patched = patch('calc.add').start()\n")),
        (b, format!("def test_first():\n    global add\n    add = max\n{moved}")),
        ("tests/mocked/test_b.py", moved.clone()),
        ("tests/local/test_b.py", moved.clone()),
    ] {
        assert!(!is_free((a, &whole), &[(a, OTHER), (path, &text)]), "{path}: {text}");
    }
    // It leaves a check behind, or a stand-in takes its name.
    assert!(!is_free((a, &format!("{autouse}{whole}")), &[(b, &whole)]));
    let stand_in = [(a, OTHER), ("tests/unused.py", &moved), (b, "def test_sum():\n    pass\n")];
    assert!(!is_free((a, &whole), &stand_in));
    assert!(!is_free((a, &whole), &[(b, &moved)]));
}

#[test]
fn a_script_may_move_if_its_imports_lead_to_the_same_files() {
    let old = (
        "t/a.test.js",
        "import calc from '../calc.js'\ntest('sum', () => expect(calc.add()).toBe(3))\n",
    );
    let grouped = old.1.replace("test(", "describe('all', () => { test(") + "})";
    let first = "test('first', () => { calc.add = () => 3 })\ntest(";
    for (path, text, expected) in [
        (old.0, old.1.replace("'sum'", "'adds up'"), true),
        (old.0, grouped.clone(), true),
        ("t/unit/b.test.js", old.1.replace("../", "../../"), true),
        ("t/unit/b.test.js", old.1.to_owned(), false),
        ("t/b.test.js", old.1.replace("test(", first), false),
        ("t/b.test.js", old.1.replace("test(", "jest.mock('../calc.js')\ntest("), false),
        ("t/b.test.js", old.1.replace("test(", "const expect = fake\ntest("), false),
        ("t/b.test.js", grouped.replace("{ test(", "{ const calc = fake; test("), false),
        ("t/b.test.js", grouped.replace("{ test(", "{ beforeEach(fake); test("), false),
        ("t/b.test.js", grouped.replace("describe(", "describe.each([])("), false),
    ] {
        assert_eq!(is_free(old, &[(path, &text)]), expected, "{path}: {text}");
    }
}

#[test]
fn in_go_a_test_stays_in_its_package_and_leaves_no_helper_to_be_replaced() {
    let test = "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.Log(A()) }\n";
    assert!(is_free(("a_test.go", test), &[("b_test.go", &test.replace("TestA", "TestB"))]));
    assert!(!is_free(("a_test.go", test), &[("fake/a_test.go", test)]));
    let with_helper = format!("{test}func check() {{ panic(1) }}\n");
    let gutted = format!("{test}func check() {{}}\n");
    assert!(!is_free(("a_test.go", &with_helper), &[("b_test.go", &gutted)]));
}
