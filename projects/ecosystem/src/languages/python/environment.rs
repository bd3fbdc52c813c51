//! A virtual environment of the checkout's own. One that the user has installed the project in
//! would import their working tree, and test that in place of the candidate.

use std::collections::BTreeSet;

use serde_json::Value;
use whetstone_core::Result;

use crate::files::{Files, file_name};
use crate::part::{Project, Setup, owned};
use crate::shell::{quote, words};
use crate::syntax::is_among;

/// The names under which projects list what their tests need, best first.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];
const FOR_CHECKERS: [&str; 6] = ["lint", "linting", "style", "typing", "types", "mypy"];
/// What CI installs for its own sake.
const FOR_CI: &str = "pip wheel setuptools tox nox uv poetry pipenv pdm hatch build twine codecov \
                      coveralls pre-commit virtualenv";
const PIP: &str = ".venv/bin/pip install -q";

/// What the checks need besides the project itself.
#[derive(Default)]
pub struct Needs {
    pub tools: BTreeSet<String>,
    pub has_checkers: bool,
    pub is_workspace: bool,
    /// The versions of Python that CI uses.
    pub pythons: Vec<String>,
    /// The rest is what CI, tox or nox install.
    pub packages: BTreeSet<String>,
    pub lists: BTreeSet<String>,
    pub extras: BTreeSet<String>,
    pub groups: BTreeSet<String>,
    pub has_all_extras: bool,
}

impl Needs {
    /// The tools, and the packages that do not clash with them.
    fn requirements(&self) -> impl Iterator<Item = &String> {
        let is_new = |package: &&String| {
            self.tools.iter().all(|tool| {
                tool != *package && (name_of(tool) != name_of(package) || !tool.contains("=="))
            })
        };
        self.tools.iter().chain(self.packages.iter().filter(is_new))
    }

    /// Adds what `command` installs.
    pub fn read(&mut self, command: &str, files: &Files) {
        let is_pip = command.contains("pip install ") || command.contains("pip3 install ");
        if !is_pip && !command.starts_with("uv ") && !command.starts_with("poetry install") {
            return;
        }
        let words = words(command);
        let is_fixed = |word: &&String| !word.contains(['$', '{', '}']);
        let mut rest = words.iter().skip_while(|word| !is_among(word, "install sync run")).skip(1);
        while let Some(word) = rest.next() {
            let (name, inline) = word.split_once('=').filter(|_| word.starts_with("--")).unzip();
            let mut value =
                || inline.map(str::to_owned).or_else(|| rest.next().filter(is_fixed).cloned());
            match name.unwrap_or(word) {
                "-r" | "--requirement" => self.lists.extend(value().filter(|list| files.has(list))),
                "--group" => self.groups.extend(value()),
                "--extra" | "-E" | "--extras" => self.extras.extend(value()),
                "--all-extras" => self.has_all_extras = true,
                "-c" | "-i" | "-f" | "--index-url" | "--extra-index-url" | "--python"
                | "--upgrade-strategy" => drop(value()),
                own if own.starts_with(".[") => {
                    self.extras.extend(
                        own[2..].trim_end_matches(']').split(',').map(|it| it.trim().to_owned()),
                    );
                }
                _ if is_pip && is_fixed(&word) && is_for_tests(word) => {
                    self.packages.extend([word.clone()])
                }
                _ => {}
            }
        }
    }
}

/// Whether `requirement` names a package of the index, and not one for CI itself.
fn is_for_tests(requirement: &str) -> bool {
    let name = name_of(requirement);
    requirement.starts_with(char::is_alphabetic)
        && !requirement.contains('/')
        && !is_among(name, FOR_CI)
        && !name.starts_with("tox-")
}

fn name_of(requirement: &str) -> &str {
    requirement.split(['=', '<', '>', '~', '!', '[', ';', ' ']).next().unwrap_or_default()
}

/// The installation, or `None` for a plain folder, which runs with the tools on `PATH`.
pub fn setup(project: &Project<'_>, manifest: &Value, needs: &Needs) -> Result<Option<Setup>> {
    let files = &project.files;
    let choose = |table: &Value, named: &BTreeSet<String>, takes_all: bool| -> Vec<String> {
        let guessed = wanted(table, needs);
        let names = table.as_object().into_iter().flat_map(|it| it.keys());
        names
            .filter(|it| takes_all || named.contains(*it) || guessed.contains(&it.as_str()))
            .map(|it| quote(it))
            .collect()
    };
    let groups = choose(&manifest["dependency-groups"], &needs.groups, false);
    let extras =
        choose(&manifest["project"]["optional-dependencies"], &needs.extras, needs.has_all_extras);
    let (mut key, venv) =
        (owned(&["**/pyproject.toml", "setup.{py,cfg}", ".python-version"]), venv(needs));

    let run = if files.has("uv.lock") || needs.is_workspace {
        key.extend(owned(&["uv.lock", "uv.toml"]));
        let (first, uv) = tool("uv", project);
        let mut sync = format!("{first}{uv} sync -q");
        // Where CI does not insist on the lock file, that may lag behind the manifest.
        let is_strict = project.ci.mentions("--frozen") || project.ci.mentions("--locked");
        sync += if is_strict && files.has("uv.lock") { " --frozen" } else { "" };
        sync += if needs.is_workspace { " --all-packages" } else { "" };
        sync.extend(groups.iter().map(|group| format!(" --group {group}")));
        sync.extend(extras.iter().map(|extra| format!(" --extra {extra}")));
        sync + &add_unlocked(
            &files.read("uv.lock")?,
            needs,
            &format!("{uv} pip install -q -p .venv"),
        )
    } else if files.has("poetry.lock") {
        key.push("poetry.lock".to_owned());
        let (first, poetry) = tool("poetry", project);
        let all =
            if needs.has_all_extras || !needs.extras.is_empty() { " --all-extras" } else { "" };
        format!("{first}{venv} && VIRTUAL_ENV=\"$PWD/.venv\" {poetry} install -q{all}")
            + &add_unlocked(&files.read("poetry.lock")?, needs, PIP)
    } else if files.has("Pipfile") {
        key.push("Pipfile*".to_owned());
        let (first, pipenv) = tool("pipenv", project);
        format!("{first}{venv} && VIRTUAL_ENV=\"$PWD/.venv\" {pipenv} install --dev")
            + &add_unlocked("", needs, PIP)
    } else {
        let is_package = files.has("setup.py")
            || ["project", "build-system"].iter().any(|it| manifest.get(it).is_some());
        let lists = requirement_lists(files, needs);
        if !is_package
            && lists.is_empty()
            && groups.is_empty()
            && needs.packages.is_empty()
            && !needs.has_checkers
        {
            return Ok(None);
        }
        key.extend(owned(&["**/*{requirements,constraints}*.txt", "requirements/**"]));
        key.extend(needs.lists.iter().map(|list| globset::escape(list)));
        let mut wanted: Vec<_> = needs.requirements().map(|it| quote(it)).collect();
        if is_package {
            wanted.push(editable(files, &extras, needs)?);
        }
        wanted.extend(groups.iter().map(|group| format!("--group {group}")));
        wanted.extend(lists.iter().map(|list| format!("-r {}", quote(list))));
        // Older versions do not know `--group`.
        let upgrade =
            if groups.is_empty() { String::new() } else { format!("{PIP} 'pip>=25.1' && ") };
        format!("{venv} && {upgrade}{PIP} {}", wanted.join(" "))
    };
    Ok(Some(Setup { run, key: (!compiles(files)?).then_some(key) }))
}

/// The command that makes `.venv`, with the newest of CI's versions of Python that is installed.
fn venv(needs: &Needs) -> String {
    let minor =
        |version: &String| version.strip_prefix("3.")?.split('.').next()?.parse::<u8>().ok();
    let minors: BTreeSet<_> = needs.pythons.iter().filter_map(minor).collect();
    let versions: String = minors.iter().rev().map(|minor| format!("3.{minor} ")).collect();
    if versions.is_empty() {
        return "python3 -m venv --clear .venv".to_owned();
    }
    format!(
        "for v in {versions}3; do python$v -V >/dev/null 2>&1 && break; done && python$v -m venv --clear .venv"
    )
}

/// What must come first for the installer `name` to be there, and how to call it.
fn tool(name: &str, project: &Project<'_>) -> (String, String) {
    if (project.is_installed)(name) {
        return (String::new(), name.to_owned());
    }
    let home = format!("\"$TMPDIR\"/{name}");
    (
        format!("python3 -m venv {home} && {home}/bin/pip install -q {name} && "),
        format!("{home}/bin/{name}"),
    )
}

/// Whether `setup` makes the project's own packages importable.
pub fn installs_project(setup: &Setup) -> bool {
    [" -e ", "uv sync", "poetry install"].iter().any(|sign| setup.run.contains(sign))
}

/// Those of a table's groups or extras that the checks are likely to need.
fn wanted(table: &Value, needs: &Needs) -> Vec<&'static str> {
    let has = |name: &&str| table.get(name).is_some();
    let for_checkers = FOR_CHECKERS.into_iter().filter(|_| needs.has_checkers).filter(has);
    FOR_TESTS.into_iter().find(has).into_iter().chain(for_checkers).collect()
}

/// CI's own lists, or else those with the usual names.
fn requirement_lists(files: &Files, needs: &Needs) -> BTreeSet<String> {
    let lists_for = |purpose: &str| {
        [
            format!("requirements-{purpose}.txt"),
            format!("requirements_{purpose}.txt"),
            format!("{purpose}-requirements.txt"),
            format!("requirements/{purpose}.txt"),
            format!("{purpose}/requirements.txt"),
        ]
        .into_iter()
        .find(|list| files.has(list))
    };
    let mut lists = needs.lists.clone();
    if lists.is_empty() {
        lists.extend(files.has("requirements.txt").then(|| "requirements.txt".to_owned()));
        lists.extend(FOR_TESTS.into_iter().chain(["local"]).find_map(lists_for));
    }
    lists.extend(FOR_CHECKERS.into_iter().filter(|_| needs.has_checkers).filter_map(lists_for));
    lists
}

/// The requirement that installs the checkout itself, such that later edits to it count.
fn editable(files: &Files, extras: &[String], needs: &Needs) -> Result<String> {
    let mut extras: BTreeSet<_> = extras.iter().map(String::as_str).collect();
    if extras.is_empty() {
        // These declare extras in code, and pip only warns of one that is not there.
        let older = files.read("setup.py")? + &files.read("setup.cfg")?;
        let declared = older.split_once("extras_require").map_or("", |(_, rest)| rest);
        let has =
            |name: &&str| declared.split(|it: char| !it.is_alphabetic()).any(|it| it == *name);
        extras.extend(FOR_TESTS.into_iter().find(has));
        extras.extend(needs.extras.iter().map(String::as_str));
    }
    let extras = Vec::from_iter(extras).join(",");
    Ok(if extras.is_empty() {
        "-e .".to_owned()
    } else {
        format!("-e {}", quote(&format!(".[{extras}]")))
    })
}

/// What to append to a command so that it also installs the tools and packages that `lock` lacks.
fn add_unlocked(lock: &str, needs: &Needs, install: &str) -> String {
    let is_missing = |requirement: &&String| {
        !lock.contains(&format!("\nname = \"{}\"\n", name_of(requirement).to_lowercase()))
    };
    let missing: Vec<_> = needs.requirements().filter(is_missing).map(|tool| quote(tool)).collect();
    if missing.is_empty() { String::new() } else { format!(" && {install} {}", missing.join(" ")) }
}

/// Whether installing the project compiles some of its sources.
fn compiles(files: &Files) -> Result<bool> {
    let build = files.read("pyproject.toml")? + &files.read("setup.py")?;
    let signs =
        "maturin meson scikit-build ext_modules ext-modules setuptools-rust mypyc cffi_modules";
    let backend = signs.split(' ').any(|sign| build.contains(sign));
    let has_build_code =
        |name: &str| name.ends_with(".pyx") || ["hatch_build.py", "pdm_build.py"].contains(&name);
    Ok(backend || files.paths().map(file_name).any(has_build_code))
}
