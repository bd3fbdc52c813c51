//! Which runner a Python project's tests need, and how to ask it for a report.

use whetstone_core::Result;
use whetstone_core::settings::ReportFormat;

use super::launchers::unwrapped;
use crate::files::{Files, file_name};
use crate::part::Check;
use crate::paths::parents;
use crate::shell::{quote, words};

/// The files that may hold pytest's settings.
const SETTINGS: [&str; 5] = ["pyproject.toml", "pytest.ini", "pytest.toml", "tox.ini", "setup.cfg"];
/// The options that say which tests there are, and not how to report them.
const SELECTING: [&str; 12] = [
    "-m",
    "-k",
    "-s",
    "-t",
    "-p",
    "--ignore",
    "--deselect",
    "--ds",
    "--settings",
    "--tag",
    "--exclude-tag",
    "--pythonpath",
];

pub struct Runner {
    pub kind: Kind,
    /// Those of CI's arguments that choose the tests.
    arguments: String,
}

#[derive(PartialEq)]
pub enum Kind {
    Pytest,
    Unittest,
    /// With the folder of `manage.py`, or without that file.
    Django(Option<String>),
}

impl Runner {
    /// The one that CI's `command` calls, if it calls one.
    pub fn called_by(command: &str, files: &Files) -> Option<Self> {
        let words = words(&unwrapped(command));
        let words: Vec<_> = words.iter().map(|word| word.trim_start_matches("./")).collect();
        let (kind, arguments) = match &words[..] {
            ["pytest" | "py.test", arguments @ ..] => (Kind::Pytest, arguments),
            ["unittest", arguments @ ..] => (Kind::Unittest, arguments),
            ["django" | "django-admin", "test", arguments @ ..] => (Kind::Django(None), arguments),
            [script, "test", arguments @ ..] if file_name(script) == "manage.py" => {
                (Kind::Django(parents(script).next().map(str::to_owned)), arguments)
            }
            _ => return None,
        };
        Some(Self { arguments: selecting(arguments, &kind, files), kind })
    }

    /// The one that the files suggest, if they hold tests.
    pub fn suggested_by(files: &Files) -> Result<Option<Self>> {
        let has_any = |names: &[&str]| names.iter().any(|name| files.has(name));
        let is_test = |name: &str| {
            name.ends_with("_test.py")
                || name == "tests.py"
                || (name.starts_with("test_") && name.ends_with(".py"))
        };
        // A stray script named like a test does not make a project of another kind a Python project.
        let is_declared = has_any(&SETTINGS)
            || has_any(&["setup.py", "requirements.txt", "Pipfile", "manage.py"]);
        let is_of_another_kind =
            has_any(&["Cargo.toml", "package.json", "go.mod", "MODULE.bazel", "pom.xml"]);
        let has_tests = files.paths().map(file_name).any(is_test);
        let has_sources = files.paths().any(|path| path.ends_with(".py"));
        let is_configured = settings(files)?.contains("pytest");
        if !((is_configured && has_sources) || (has_tests && (is_declared || !is_of_another_kind)))
        {
            return Ok(None);
        }

        let mut uses_pytest =
            is_configured || files.paths().any(|path| file_name(path) == "conftest.py");
        for list in files.paths().filter(|path| path.contains("requirements") || *path == "Pipfile")
        {
            uses_pytest = uses_pytest || files.read(list)?.contains("pytest-django");
        }
        let scripts = files.paths().filter(|path| file_name(path) == "manage.py" && !uses_pytest);
        let mut kind = Kind::Pytest;
        if let Some(script) = scripts.min_by_key(|path| path.len())
            && files.read(script)?.to_lowercase().contains("django")
        {
            kind = Kind::Django(parents(script).next().map(str::to_owned));
        }
        Ok(Some(Self { kind, arguments: String::new() }))
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Pytest => "pytest",
            Kind::Unittest => "unittest",
            Kind::Django(_) => "django",
        }
    }

    /// Its check, with the tools in the folder `bin`. `ignored` are the folders of other projects.
    pub fn check(
        &self,
        files: &Files,
        bin: &str,
        is_installed: bool,
        ignored: &[String],
    ) -> Result<Check> {
        let (python, arguments) = (format!("{bin}python3"), &self.arguments);
        let run = match &self.kind {
            Kind::Pytest => return self.pytest(files, bin, is_installed, ignored),
            Kind::Unittest => format!("{python} -m unittest{arguments} -v"),
            Kind::Django(None) => format!("{python} -m django test{arguments} --noinput -v 2"),
            Kind::Django(Some(dir)) if dir.is_empty() => {
                format!("{python} manage.py test{arguments} --noinput -v 2")
            }
            // Without a label, it looks for tests in the folder where it runs.
            Kind::Django(Some(dir)) => {
                let labels = if arguments.split(' ').all(|it| it.is_empty() || it.starts_with('-'))
                {
                    dir
                } else {
                    ""
                };
                format!(
                    "{python} {}/manage.py test{arguments} --noinput -v 2 {}",
                    quote(dir),
                    labels
                )
                .trim_end()
                .to_owned()
            }
        };
        Ok(Check::reporting(self.name(), run, ReportFormat::Unittest))
    }

    fn pytest(
        &self,
        files: &Files,
        bin: &str,
        is_installed: bool,
        ignored: &[String],
    ) -> Result<Check> {
        let settings = settings(files)?;
        let mut run = format!("{bin}pytest -q --continue-on-collection-errors{}", self.arguments);
        // With `python -m pytest`, a file named pytest.py in the checkout would be run in its place.
        if !settings.contains("pythonpath") {
            let needs_src = !is_installed && files.has_under("src");
            run += if needs_src { " -o pythonpath='. src'" } else { " -o pythonpath=." };
        }
        if !settings.contains("python_files")
            && files.paths().any(|path| file_name(path) == "tests.py")
        {
            run += " -o python_files='test_*.py *_test.py tests.py'";
        }
        run.extend(ignored.iter().map(|dir| format!(" --ignore {}", quote(dir))));
        // Pytest ignores a `--maxfail` of 0, which undoes an `-x` in its settings.
        run += " --maxfail=0 --junitxml=\"$WHETSTONE_REPORTS/pytest.xml\"";
        Ok(Check::reporting("pytest", run, ReportFormat::Junit))
    }
}

fn settings(files: &Files) -> Result<String> {
    SETTINGS.iter().map(|name| files.read(name)).collect()
}

/// Those of `arguments` that choose tests, each after a space.
fn selecting(arguments: &[&str], kind: &Kind, files: &Files) -> String {
    let (mut kept, mut rest, mut is_value) = (Vec::new(), arguments.iter().copied(), false);
    while let Some(word) = rest.next() {
        let name = word.split('=').next().unwrap_or_default();
        let is_selecting = SELECTING.contains(&name) && !(*kind == Kind::Pytest && name == "-s");
        let follows_option = std::mem::replace(
            &mut is_value,
            word.starts_with("--") && name == word && !is_selecting,
        );
        if is_selecting {
            let value = if name == word { rest.next() } else { Some(&word[name.len() + 1..]) };
            let joint = if name.starts_with("--") { "=" } else { " " };
            kept.extend(
                value
                    .filter(|it| !it.contains(['$', '{']))
                    .map(|it| format!("{name}{joint}{}", quote(it))),
            );
        } else if word.starts_with("--doctest") || (word == "discover" && *kind == Kind::Unittest) {
            kept.push(quote(word));
            is_value = false;
        } else if !word.starts_with('-') && names_tests(word, follows_option, files) {
            kept.push(quote(word));
        }
    }
    kept.iter().map(|word| format!(" {word}")).collect()
}

/// Whether `word` is a path or a module. After an option it may be its value, as in `--cov src`.
fn names_tests(word: &str, follows_option: bool, files: &Files) -> bool {
    let module = word.replace('.', "/");
    let exists =
        files.has_under(word) || files.has_under(&module) || files.has(&format!("{module}.py"));
    exists
        && (!follows_option || word.contains("test"))
        && !word.ends_with(".toml")
        && !word.ends_with(".ini")
}
