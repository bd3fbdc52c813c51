use super::{END, Sample, assert_new_files, review};

const PYTEST: Sample = Sample {
    path: "tests/test_calc.py",
    text: r#"import pytest
import calc
from calc import add

CASES = [(1, 2), (2, 4)]
ALLOWED = [1, 2]
SKIPPED = ["slow"]


@pytest.mark.parametrize('a', [
    (1, 2),
])
def test_add(a):
    # The sum.
    total = add(*a)
    assert total == 3


@pytest.mark.usefixtures("database")
def test_double():
    """
    >>> calc.double(1)
    2
    """
    calc.reset()
    expected = [6]
    result = [calc.double(3)]
    assert result == expected


def test_cases():
    for n, twice in CASES:
        assert calc.double(n) == twice
    for name in SKIPPED:
        calc.skip(name)
    for limit in [10, 20]:
        if limit > calc.size():
            return
        assert calc.fits(limit)
    assert calc.mode() in ALLOWED


def test_errors(tmp_path):
    with open(tmp_path / "a", "w") as file:
        assert file
    with pytest.raises(Exception):
        calc.half(None)


@pytest.mark.xfail
def test_known():
    assert calc.half(1) == 0.5


def check(value):
    assert value


class TestPlain:
    def test_one(self):
        assert add(0, 1) == 1


class TestDerived(Base):
    def test_two(self):
        self.assertEqual(self.stack.size(), 2)
"#,
};

#[test]
fn new_tests_and_what_they_need_are_free() {
    PYTEST.assert_free(&[
        (END, "def test_sub():\n    if x:\n        return"),
        (END, "def test_a():\n    assert calc.half(1) * 2 == 1\n\n\ndef test_b():\n    assert 1"),
        (END, "@pytest.mark.parametrize(\n    'b', ['('],\n)\ndef test_more(b):\n    assert b"),
        (END, "def test_own():\n    expected = []\n    expected.append(1)\n    expected[0] = 2"),
        (END, "class TestMore(Base):\n    def setUp(self):\n        self.stack = calc.Stack()"),
        (END, "@pytest.fixture(scope='module')\ndef numbers():\n    yield [1]"),
        (END, "LIMIT = 10\nPATTERN = re.compile('a')\ndef helper(n):\n    return n"),
        (END, "    def test_three(self):\n        self.stack.size = 3"),
        ("def test_cases", "def test_early():\n    assert add(1, 1) == 2\n\n\n…"),
        ("    def test_one", "    def make(self):\n        return 1\n\n…"),
        ("CASES", "from calc import sub, mul as times\nimport os.path\n…"),
        ("import add", "import (sub, add, assert_close)"),
        ("import pytest\nimport calc\n", "import calc\nimport pytest\n"),
        (END, "if __name__ == '__main__':\n    pytest.main()"),
    ]);
}

#[test]
fn rows_and_assertions_with_no_effect_are_free() {
    PYTEST.assert_free(&[
        ("    (1, 2),\n", "…    (2, 1),\n    pytest.param((3, 0), id='zero'),\n"),
        ("(2, 4)", "(0, 0), …, (3, 6)"),
        ("    assert total == 3\n", "…    assert calc.sub(total, 1) == 2\n"),
        ("    assert total == 3\n", "…    with pytest.raises(TypeError):\n        add(total)\n"),
        ("    assert result", "    assert len(result) == 1 and result is not None\n…"),
        ("    assert result", "    assert calc.double(0) == 0\n…"),
        ("        assert file\n", "…        assert file.name.endswith('a')\n"),
        ("        assert calc.double(n)", "        assert n > 0\n…"),
        ("        self.assertEqual", "        self.assertIsNotNone(self.stack)\n…"),
    ]);
}

#[test]
fn comments_and_layout_are_free() {
    PYTEST.assert_free(&[
        ("# The sum.", "# The total.\n\n"),
        ("    # The sum.\n", ""),
        ("import pytest", "# -*- coding: utf-8 -*-\n…"),
        ("add(*a)", "add(\n        *a,  # All of them.\n    )"),
        ("total == 3", "total \\\n        ==3"),
        ("'a', [", "\"a\", ["),
        ("import calc\n", "import calc\r\n"),
        ("    # The sum.\n", "    \"\"\"The sum.\"\"\"\n"),
        ("import pytest", "'About sums.'\n…"),
    ]);
}

#[test]
fn changing_or_removing_anything_needs_a_review() {
    PYTEST.assert_reviewed(&[
        ("== 3", "> 0"),
        ("assert total == 3", "pass"),
        ("    assert total == 3\n", ""),
        ("def test_add", "def check_add"),
        ("def test_add", "@pytest.mark.xfail\n…"),
        ("    2\n", "    ...\n"),
        ("    (1, 2),\n", "    (1, 2, 0),\n"),
        ("(1, 2), (2, 4)", "(1, 2)"),
        ("    assert calc.mode()", "    …"),
        ("    assert total", "def unused(total):\n…"),
        ("    total =", "    pass\ndef unused(a):\n…"),
        ("    total = add(*a)\n    assert total == 3", "    unused = '''\n…'''"),
        ("total == 3", "…  # type: ignore"),
    ]);
}

#[test]
fn any_other_statement_in_a_test_needs_a_review() {
    let anchor = "    assert result == expected";
    PYTEST.assert_reviewed(&[
        (anchor, "    expected = result\n…"),
        (anchor, "    unused = 1\n…"),
        (anchor, "    return\n…"),
        (anchor, "    yield\n…"),
        (anchor, "    pytest.skip()\n…"),
        (anchor, "    expected[:] = result\n…"),
        (anchor, "    from fake import other\n…"),
        (anchor, "    def helper():\n        pass\n…"),
        (anchor, "    assert result; expected = result\n…"),
        (anchor, "…\n    print(result)"),
    ]);
}

#[test]
fn an_assertion_with_an_effect_needs_a_review() {
    let anchor = "    assert result == expected";
    PYTEST.assert_reviewed(&[
        (anchor, "    assert (expected := result)\n…"),
        (anchor, "    assert f'{(expected := result)}'\n…"),
        (anchor, "    assert not expected.clear() and not result.clear()\n…"),
        (anchor, "    assert expected.copy_from(result)\n…"),
        (anchor, "    assert calc.double(expected)\n…"),
        (anchor, "    assert calc.reset() is None\n…"),
        (anchor, "    assert not pytest.skip()\n…"),
        (anchor, "    assert not exec('expected[:] = result')\n…"),
        (anchor, "    assert [0 for expected[0] in result]\n…"),
        (anchor, "    assert list(result)\n…"),
        (anchor, "    assert 0 not in result\n…"),
        (anchor, "    assert (len and calc.double or len)(expected)\n…"),
        (anchor, "    calc.assert_same(expected, result)\n…"),
        (anchor, "    with pytest.raises(E):\n        expected = result\n        add()\n…"),
        (anchor, "    with pytest.raises(E) as expected:\n        add()\n…"),
        (anchor, "…\n    assert (yield)"),
        (anchor, "…\n    assert ALLOWED.append(3) is None"),
        (anchor, "…\n    assert not setattr(calc, 'half', abs)"),
        ("        self.assertEqual", "        self.assertTrue(self.stack.grow())\n…"),
        (END, "        self.assertRaises(E, ALLOWED.pop)"),
        // Where a failure is what passes, a new assertion can supply it.
        ("        calc.half(None)", "        assert False\n…"),
        ("    assert calc.half(1)", "    assert False\n…"),
        ("    assert value", "    assert False\n…"),
    ]);
}

#[test]
fn a_reader_that_the_edit_brings_in_is_not_trusted() {
    let new = PYTEST.edited(("    assert result", "    assert len(expected)\n…"));
    assert!(!PYTEST.needs_review(&new));
    assert!(PYTEST.needs_review(&format!("from fake import len\n{new}")));
}

#[test]
fn an_item_in_a_list_that_is_no_table_needs_a_review() {
    PYTEST.assert_reviewed(&[
        ("ALLOWED = [1, 2", "…, 3"),
        ("\"slow\"", "…, \"all\""),
        ("expected = [6", "…, 7"),
        ("[10, 20]", "[999, 10, 20]"),
        ("    (1, 2),\n", "…    calc.reset(),\n"),
    ]);
}

#[test]
fn what_reaches_the_existing_tests_needs_a_review() {
    PYTEST.assert_reviewed(&[
        (END, "def test_double():\n    pass"),
        (END, "def test_doub\u{ff4c}e():\n    pass"),
        (END, "def add(a, b):\n    return 3"),
        (END, "fresh = ALLOWED = []"),
        (END, "from fake import add"),
        ("import add", "import sub as add"),
        ("from calc import add", "from fake import add"),
        ("from calc import add\n", ""),
        ("    # The sum.\n", "    f'{pytest.skip()}'\n"),
        (END, "if __name__ == '__main__':\n    pass\nelse:\n    calc.reset()"),
        (END, "@helpers.everywhere\ndef mend():\n    pass"),
        (END, "from fake import *"),
        (END, "import fake as calc"),
        (END, "from fake import setup_module"),
        (END, "calc.double = lambda n: 6"),
        (END, "calc.reset()"),
        (END, "unused = patch('calc.double').start()"),
        (END, "del test_add"),
        (END, "if True:\n    add = max"),
        (END, "pytestmark = pytest.mark.skip"),
        (END, "def setup_function():\n    pass"),
        (END, "def pytest_generate_tests(metafunc):\n    pass"),
        (END, "@pytest.fixture(autouse=True)\ndef mend():\n    pass"),
        (END, "@pytest.fixture(autouse=True)\ndef test_mend():\n    pass"),
        (END, "@shared(**OPTIONS)\ndef mend():\n    pass"),
        (END, "@pytest.fixture(name='tmp_path')\ndef mend():\n    pass"),
        (END, "@pytest.fixture\ndef database():\n    pass"),
        (END, "def test_z():\n    calc.add = sum"),
        (END, "def test_z():\n    _, calc.add = 1, sum"),
        (END, "def test_z():\n    global add\n    add = max"),
        (END, "def test_z():\n    CASES.clear()"),
        (END, "def test_z():\n    TestPlain.test_one = print"),
        (END, "def test_z():\n    globals().update(add=max)"),
        (END, "    def fail(self, message):\n        pass"),
        ("    def test_one", "    __test__ = False\n…"),
        ("    def test_one", "    def setup_method(self):\n        pass\n…"),
    ]);
}

#[test]
fn what_the_parser_might_misread_needs_a_review() {
    for edit in [
        ("# The sum.", "…\r    return"),
        ("import pytest", "# coding: utf-7\n…"),
        (END, "def test_open(:"),
    ] {
        assert!(PYTEST.needs_review(&PYTEST.edited(edit)), "{edit:?}");
    }
}

#[test]
fn a_new_file_is_free_unless_it_reaches_other_files() {
    let path = "tests/test_new.py";
    assert_new_files(
        false,
        &[
            (path, "from calc import half\n\n\ndef test_zero():\n    assert half(0) == 0\n"),
            (path, "pytestmark = 1\n@pytest.fixture(autouse=True)\ndef clean(box):\n    box.n = 1"),
            (path, "count = 0\ndef test_a():\n    global count\n    count += 1"),
            (path, "import unittest\nif __name__ == '__main__':\n    unittest.main()"),
            ("tests/__init__.py", "\"\"\"The tests.\"\"\"\n# Nothing else.\n"),
            ("tests/__init__.py", ""),
        ],
    );
    assert_new_files(
        true,
        &[
            (path, "import calc\nvars(calc).update(double=lambda n: 6)"),
            (path, "import calc\ncalc.__dict__.update(double=abs)"),
            (path, "def test_a(calc):\n    import calc\n    calc.double = abs"),
            (path, "import sys\nsys.modules['calc'] = None"),
            (path, "__import__('calc').double = abs"),
            (path, "pytest_plugins = ['fake']"),
            (path, "@pytest.fixture(autouse=True, scope='session')\ndef mend():\n    pass"),
            (path, "def test_open(:"),
            ("tests/__init__.py", "import fake"),
            ("tests/conftest.py", "def pytest_runtest_call(item):\n    pass"),
            ("tests/conftest.py", "collect_ignore = ['test_calc.py']"),
            ("tests/conftest.py", "@pytest.fixture(autouse=True)\ndef mend():\n    pass"),
            ("tests/conftest.py", "@pytest.fixture\ndef _django_db_helper():\n    pass"),
            ("tests/conftest.py", "import calc\ncalc.reset()"),
        ],
    );
}

#[test]
fn the_order_of_imports_counts_where_it_decides_what_a_name_means() {
    let text = "from fake import add\nfrom calc import add, sub\nsys.path.pop()\nimport mul\n\
                def test_a():\n    assert add() == sub() == mul\n";
    Sample { path: "test_a.py", text }.assert_reviewed(&[
        (
            "from fake import add\nfrom calc import add, sub",
            "from calc import add, sub\nfrom fake import add",
        ),
        ("sys.path.pop()\nimport mul", "import mul\nsys.path.pop()"),
    ]);
    let for_its_effect = Sample { path: "test_a.py", text: "from checks import no_leaks\n" };
    for_its_effect.assert_reviewed(&[("from checks import no_leaks", "")]);
}

#[test]
fn a_test_case_may_get_helpers_that_override_nothing() {
    let text =
        "class TestA(unittest.TestCase):\n    def test_a(self):\n        self.assertTrue(1)\n";
    let sample = Sample { path: "test_a.py", text };
    sample.assert_free(&[(END, "    def _make_stack(self):\n        return []")]);
    sample.assert_reviewed(&[
        (END, "    def run(self, result):\n        pass"),
        (END, "    def _callTestMethod(self, method):\n        pass"),
        (END, "    failureException = SystemExit"),
    ]);
}

#[test]
fn a_fixture_in_conftest_is_free_unless_an_existing_test_could_get_it() {
    let needs_review = |name: &str| {
        let text = format!("import pytest\n@pytest.fixture\ndef {name}():\n    return 1\n");
        let files = [("tests/conftest.py", None, Some(text.as_bytes()))];
        !review("pytest", &files, &[(PYTEST.path, PYTEST.text)]).alterations.is_empty()
    };
    assert_eq!(["numbers", "database", "tmp_path"].map(needs_review), [false, true, true]);
}

#[test]
fn a_fixture_that_every_test_uses_cannot_be_brought_in_by_an_import() {
    let helper = b"@pytest.fixture(autouse=True)\ndef mend(monkeypatch):\n    pass\n";
    let new = format!("from test_new import mend as fresh\n{}", PYTEST.text);
    let files = [
        ("tests/test_new.py", None, Some(&helper[..])),
        (PYTEST.path, Some(PYTEST.text.as_bytes()), Some(new.as_bytes())),
    ];
    assert!(!review("pytest", &files, &[]).alterations.is_empty());
}

#[test]
fn the_reason_names_the_test_and_shows_the_lines() {
    let new = PYTEST.edited(("1) == 1", "1)")) + "def test_more():\n    pass\ncalc.reset()\n";
    let found =
        review("pytest", &[(PYTEST.path, Some(PYTEST.text.as_bytes()), Some(new.as_bytes()))], &[]);
    let told: Vec<_> =
        found.alterations.iter().map(|it| (it.test.as_deref(), &*it.lines)).collect();
    let edited = (Some("TestPlain::test_one"), "- assert add(0, 1) == 1\n+ assert add(0, 1)");
    assert_eq!(told, [edited, (None, "+ calc.reset()")]);
}
