//! The checks of a Python project, whose tests pytest runs.

use whetstone_core::Result;
use whetstone_core::settings::ReportFormat;

use super::{checkers, environment};
use crate::ci::Ci;
use crate::files::{Files, file_name};
use crate::part::{Check, Part, TEST_DIRS, owned};

const TESTS: [&str; 7] = [
    TEST_DIRS,
    "**/{test_*,*_test,tests,conftest}.py",
    "**/pyproject.toml",
    "**/{*pytest.ini,*pytest.toml,tox.ini,setup.cfg,.coveragerc}",
    "**/{*ruff.toml,*mypy.ini,.flake8,.isort.cfg}",
    // Python and pytest load these unasked.
    "**/{sitecustomize.py,usercustomize.py,*.pth}",
    "**/*.{dist-info,egg-info}/**",
];
/// The files that may hold pytest's settings.
const SETTINGS: [&str; 5] = ["pyproject.toml", "pytest.ini", "pytest.toml", "tox.ini", "setup.cfg"];

pub fn propose(files: &Files, ci: &Ci) -> Result<Option<Part>> {
    let settings: String = SETTINGS.iter().map(|name| files.read(name)).collect::<Result<_>>()?;
    if !is_tested_with_python(files, &settings) {
        return Ok(None);
    }
    let project = files.toml("pyproject.toml")?;
    let checkers = checkers::find(files, ci, &project)?;
    let setup = environment::setup(files, &project, &checkers)?;
    let bin = if setup.is_some() { ".venv/bin/" } else { "" };

    let mut checks: Vec<_> = checkers.iter().map(|checker| checker.check(bin)).collect();
    let mut pytest = format!("{bin}pytest -q --continue-on-collection-errors");
    // With `python -m pytest`, a file named pytest.py in the checkout would be run in its place.
    if !settings.contains("pythonpath") {
        let needs_src = setup.as_ref().is_none_or(|setup| !environment::installs_project(setup))
            && files.paths().any(|path| path.starts_with("src/"));
        pytest += if needs_src { " -o pythonpath='. src'" } else { " -o pythonpath=." };
    }
    // Pytest ignores a `--maxfail` of 0, which undoes an `-x` in its settings.
    pytest += " --maxfail=0 --junitxml=\"$WHETSTONE_REPORTS/pytest.xml\"";
    checks.push(Check::reporting("pytest", pytest, ReportFormat::Junit));
    let environment = owned(if setup.is_some() { &[".venv"] } else { &[] });
    Ok(Some(Part {
        setup,
        cache: environment.clone(),
        protected: environment,
        tests: owned(&TESTS),
        checks,
    }))
}

/// A stray script named like a test does not make a project of another kind a Python project.
fn is_tested_with_python(files: &Files, settings: &str) -> bool {
    let has_any = |names: &[&str]| names.iter().any(|name| files.has(name));
    let is_test = |name: &str| {
        name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
    };
    let is_declared = has_any(&SETTINGS) || has_any(&["setup.py", "requirements.txt"]);
    let is_of_another_kind = has_any(&["Cargo.toml", "package.json", "go.mod", "MODULE.bazel"]);
    let has_tests = files.paths().map(file_name).any(is_test);
    settings.contains("pytest") || (has_tests && (is_declared || !is_of_another_kind))
}
