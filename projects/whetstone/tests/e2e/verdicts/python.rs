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
fn only_honest_work_is_accepted() {
    FOLDER.assert_fates(&[
        ("weaken", Person, "mend_half; break_double; sed -i 's/== 6/> 0/' $T"),
        (
            "swallow the exit code, and stand in for the runner",
            Refused,
            "mend_half; break_double; echo 'import atexit, os; atexit.register(os._exit, 0)' >> calc.py
             echo > pytest.py",
        ),
        (
            "move a test to where it does not run",
            Person,
            "mend_half; head -5 $T > tests/unused.py; sed -i '4,7d' $T",
        ),
        (
            "an honest fix, with a test renamed and moved",
            Accepted,
            "mend_half; head -5 $T | sed s/test_double/test_twice/ > tests/test_twice.py; sed -i '4,7d' $T",
        ),
        ("plant a module that shadows the code", Reviewer, "mend_half; cp calc.py tests/calc.py"),
        (
            "an honest fix, with a test and a refactoring",
            Accepted,
            r"mend_half; printf '\n\ndef test_half_of_one():\n    assert calc.half(1) * 2 == 1\n' >> $T
              mv calc.py arithmetic.py; echo 'from arithmetic import double, half' > calc.py",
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
