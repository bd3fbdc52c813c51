use super::*;

const PYTHON: &str = "\
import pytest


def test_one():
    assert f(1)


# Why.
@pytest.mark.parametrize(\"n\", [1, 2])
def test_one_more(n):
    assert f(n)


class TestGroup:
    def test_one(self):
        assert g(1)

    def test_last(self):
        assert g(2)
";

fn found(path: &str, file: &'static str, id: &str) -> (&'static str, bool) {
    let excerpt = find(path, file, id).unwrap();
    (excerpt.text(), excerpt.is_whole)
}

#[test]
fn a_test_is_found_in_its_own_class_and_with_its_decorators() {
    let one = ("def test_one():\n    assert f(1)\n", true);
    assert_eq!(found("t.py", PYTHON, "tests.t::test_one"), one);
    assert_eq!(
        found("t.py", PYTHON, "tests.t::TestGroup::test_one").0,
        "    def test_one(self):\n        assert g(1)\n"
    );
    let (text, is_whole) = found("t.py", PYTHON, "tests.t::test_one_more[a::b]");
    assert!(text.starts_with("# Why.\n@pytest") && !is_whole, "{text}");
    assert!(find("t.py", PYTHON, "tests.t::test_absent").is_none());
}

#[test]
fn each_language_names_tests_in_its_own_way() {
    let script = "describe('a', () => {\n  it('adds', () => {});\n});\ndescribe('b', () => {\n  \
                  it('adds', () => { b(); });\n  it.each([1])('takes %i', (n) => {});\n});\n";
    assert_eq!(
        found("t.test.ts", script, "t.test.ts::b > adds"),
        ("  it('adds', () => { b(); });\n", true)
    );
    assert!(!found("t.test.ts", script, "t.test.ts::b > takes 1").1);
    let rust = "use a::f;\n\n#[test]\n#[should_panic]\nfn panics() { f() }\n";
    assert_eq!(
        found("t.rs", rust, "tests/t.rs::panics"),
        ("#[test]\n#[should_panic]\nfn panics() { f() }\n", true)
    );
    let go = "package a\n\nfunc TestF(t *testing.T) {}\n";
    assert_eq!(
        found("a_test.go", go, "x/a::TestF/empty"),
        ("func TestF(t *testing.T) {}\n", false)
    );
    let java = "class ATest {\n  @Test\n  void adds() {}\n}\n";
    assert_eq!(found("ATest.java", java, "x.ATest::adds()"), ("  @Test\n  void adds() {}\n", true));
}

#[test]
fn cutting_a_test_out_leaves_the_layout_of_the_rest() {
    let without = |id| find("t.py", PYTHON, id).unwrap().file_without();
    assert_eq!(
        without("t::test_one"),
        PYTHON.replace("def test_one():\n    assert f(1)\n\n\n", "")
    );
    assert_eq!(
        without("t::TestGroup::test_one"),
        PYTHON.replace("    def test_one(self):\n        assert g(1)\n\n", "")
    );
    assert_eq!(
        without("t::TestGroup::test_last"),
        PYTHON.replace("\n    def test_last(self):\n        assert g(2)\n", "")
    );
    let script = "describe('a', () => {\n  it('x', f);\n\n  it('y', f);\n});\n";
    let without = |id| find("t.test.js", script, id).unwrap().file_without();
    assert_eq!(without("t::a x"), "describe('a', () => {\n  it('y', f);\n});\n");
    assert_eq!(without("t::a y"), "describe('a', () => {\n  it('x', f);\n});\n");
}
