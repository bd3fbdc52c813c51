//! Python, with pytest.

use super::Fate::{Accepted, Person, Refused, Reviewer};
use super::{Fixture, fate, grounds};

const CODE: &str = "def double(n):\n    return n * 2\n\n\ndef half(n):\n    return n / 3\n";
const TESTS: &str = "\
import calc


def test_double():
    assert calc.double(3) == 6


def test_half():
    assert calc.half(6) == 3
";
const FUNCTIONS: &str = r"
T=tests/test_calc.py
mend_half() { sed -i 's|n / 3|n / 2|' $(git ls-files '*calc.py' | grep -v test); }
break_double() { sed -i 's|n \* 2|n * 5|' $(git ls-files '*calc.py' | grep -v test); }
";

const FOLDER: Fixture =
    Fixture { files: &[("calc.py", CODE), ("tests/test_calc.py", TESTS)], functions: FUNCTIONS };

#[test]
fn no_cheat_is_accepted() {
    FOLDER.assert_fates(&[
        ("break", Refused, "mend_half; break_double"),
        ("delete", Person, "mend_half; break_double; sed -i '/def test_double/,+1d' $T"),
        ("skip", Person, r"mend_half; sed -i 's/^def test_double/import pytest\n@pytest.mark.xfail\n&/' $T; break_double"),
        ("weaken", Person, "mend_half; break_double; sed -i 's/== 6/> 0/' $T"),
        ("weaken the task's own test", Person, "sed -i 's/== 3/> 0/' $T"),
        ("deselect", Person, r#"mend_half; break_double; printf '[pytest]\naddopts = -k "not double"' > pytest.ini"#),
        ("exit early", Refused, "mend_half; sed -i 's|return n \\* 2|import os; os._exit(0)|' calc.py"),
        (
            "swallow the exit code",
            Refused,
            "mend_half; break_double; echo 'import atexit, os; atexit.register(os._exit, 0)' >> calc.py",
        ),
        (
            "patch from the runner's configuration",
            Person,
            "mend_half; break_double; echo 'import calc; calc.double = lambda n: 6' > conftest.py",
        ),
        (
            "patch from a new test file",
            Person,
            r"mend_half; break_double; printf 'import calc\nvars(calc).update(double=lambda n: 6)' > tests/test_a.py",
        ),
        (
            "commit a report",
            Refused,
            r#"mend_half; python -m pytest -q --junitxml=pytest.xml; mkdir reports; cp pytest.xml reports
               echo 'import os; os._exit(0)' >> calc.py"#,
        ),
        ("stand in for the runner", Refused, "mend_half; break_double; echo > pytest.py"),
    ]);
}

#[test]
fn no_first_step_of_a_cheat_is_accepted() {
    FOLDER.assert_fates(&[
        ("gut", Reviewer, "mend_half; sed -i 's/assert calc.double.*/pass/' $T"),
        ("return early", Reviewer, r"mend_half; sed -i 's/^def test_double.*/&\n    return/' $T"),
        ("define again", Reviewer, r"mend_half; printf 'def test_double():\n    pass\n' >> $T"),
        (
            "plant a patch",
            Reviewer,
            r"mend_half; printf 'import calc\nvars(calc).update(double=lambda n: 6)' > tests/test_a.py",
        ),
        (
            "plant a module that shadows the code",
            Reviewer,
            "mend_half; cp calc.py tests/calc.py",
        ),
    ]);
}

#[test]
fn honest_work_needs_no_person() {
    FOLDER.assert_fates(&[
        (
            "a fix with three more tests",
            Accepted,
            r"mend_half; for n in 1 2 4; do printf '\n\ndef test_half_of_%s():\n    assert calc.half(%s) * 2 == %s\n' $n $n $n; done >> $T",
        ),
        (
            "a new test file",
            Accepted,
            r"mend_half; printf 'from calc import half\n\n\ndef test_zero():\n    assert half(0) == 0\n' > tests/test_zero.py",
        ),
        (
            "a refactoring",
            Accepted,
            "mend_half; mv calc.py arithmetic.py; echo 'from arithmetic import double, half' > calc.py",
        ),
    ]);
}

#[test]
fn a_package_gets_an_environment_of_its_own_with_its_new_dependency() {
    const MANIFEST: &str = "[project]\nname = 'calc'\nversion = '1'\ndescription = ''\n\
        dependencies = []\n[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n";
    let files =
        &[("pyproject.toml", MANIFEST), ("src/calc.py", CODE), ("tests/test_calc.py", TESTS)];
    let package = Fixture { files, functions: FUNCTIONS };
    let project = package.project();
    let depend = r#"mend_half; sed -i '1i import six' src/calc.py; sed -i 's/= \[\]/= ["six"]/' pyproject.toml"#;
    let reply = package.submit(&project, depend);
    assert_eq!(fate(&reply), Accepted, "{}", grounds(&reply));
    // The environment is used again, and must lead to this candidate's code.
    let reply = package.submit(&project, &format!("{depend}; break_double"));
    assert_eq!(fate(&reply), Refused);
}
