//! A virtual environment of the checkout's own. One that the user has installed the project in
//! would import their working tree, and test that in place of the candidate.

use serde_json::Value;
use whetstone_core::Result;

use super::checkers::Checker;
use crate::files::{Files, file_name};
use crate::part::{Setup, owned};

/// The names under which projects list what their tests need, best first.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];
const FOR_CHECKERS: [&str; 6] = ["lint", "linting", "style", "typing", "types", "mypy"];
const PIP: &str = ".venv/bin/pip install -q";

/// The installation, or `None` for a plain folder, which runs with the tools on `PATH`.
pub fn setup(files: &Files, project: &Value, checkers: &[Checker]) -> Result<Option<Setup>> {
    let lists = requirement_lists(files, checkers);
    let is_package = files.has("setup.py")
        || ["project", "build-system"].iter().any(|it| project.get(it).is_some());
    let groups = wanted(&project["dependency-groups"], checkers);
    let extras = wanted(&project["project"]["optional-dependencies"], checkers);
    if !is_package && lists.is_empty() && groups.is_empty() && checkers.is_empty() {
        return Ok(None);
    }

    let mut key = owned(&["**/pyproject.toml", "setup.{py,cfg}", ".python-version"]);
    let run = if files.has("uv.lock") {
        key.extend(owned(&["uv.lock", "uv.toml"]));
        let mut sync = "uv sync -q --frozen".to_owned();
        sync.extend(groups.iter().map(|group| format!(" --group {group}")));
        sync.extend(extras.iter().map(|extra| format!(" --extra {extra}")));
        sync + &add_unlocked(&files.read("uv.lock")?, checkers, "uv pip install -q -p .venv")
    } else if files.has("poetry.lock") {
        key.push("poetry.lock".to_owned());
        let install =
            "python3 -m venv --clear .venv && VIRTUAL_ENV=\"$PWD/.venv\" poetry install -q";
        install.to_owned() + &add_unlocked(&files.read("poetry.lock")?, checkers, PIP)
    } else {
        key.extend(owned(&["**/*{requirements,constraints}*.txt", "requirements/**"]));
        let mut wanted = tools(checkers);
        if is_package {
            wanted.push(editable(files, &extras)?);
        }
        wanted.extend(groups.iter().map(|group| format!("--group {group}")));
        wanted.extend(lists.iter().map(|list| format!("-r {list}")));
        // Older versions do not know `--group`.
        let upgrade =
            if groups.is_empty() { String::new() } else { format!("{PIP} 'pip>=25.1' && ") };
        format!("python3 -m venv --clear .venv && {upgrade}{PIP} {}", wanted.join(" "))
    };
    Ok(Some(Setup { run, key: (!compiles(files)?).then_some(key) }))
}

/// Whether `setup` makes the project's own packages importable.
pub fn installs_project(setup: &Setup) -> bool {
    [" -e ", "uv sync", "poetry install"].iter().any(|sign| setup.run.contains(sign))
}

/// Those of a table's groups or extras that the checks need.
fn wanted(table: &Value, checkers: &[Checker]) -> Vec<&'static str> {
    let has = |name: &&str| table.get(name).is_some();
    let for_checkers = FOR_CHECKERS.into_iter().filter(|_| !checkers.is_empty()).filter(has);
    FOR_TESTS.into_iter().find(has).into_iter().chain(for_checkers).collect()
}

fn requirement_lists(files: &Files, checkers: &[Checker]) -> Vec<String> {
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
    let main = files.has("requirements.txt").then(|| "requirements.txt".to_owned());
    let for_checkers =
        FOR_CHECKERS.into_iter().filter(|_| !checkers.is_empty()).filter_map(lists_for);
    main.into_iter().chain(FOR_TESTS.into_iter().find_map(lists_for)).chain(for_checkers).collect()
}

/// The requirement that installs the checkout itself, such that later edits to it count.
fn editable(files: &Files, extras: &[&str]) -> Result<String> {
    let mut extras = extras.to_vec();
    if extras.is_empty() {
        // These declare extras in code, and pip only warns of one that is not there.
        let older = files.read("setup.py")? + &files.read("setup.cfg")?;
        let declared = older.split_once("extras_require").map_or("", |(_, rest)| rest);
        let has =
            |name: &&str| declared.split(|it: char| !it.is_alphabetic()).any(|it| it == *name);
        extras.extend(FOR_TESTS.into_iter().find(has));
    }
    Ok(if extras.is_empty() { "-e .".to_owned() } else { format!("-e '.[{}]'", extras.join(",")) })
}

fn tools(checkers: &[Checker]) -> Vec<String> {
    let mut tools = vec!["pytest".to_owned()];
    tools.extend(checkers.iter().map(Checker::requirement));
    tools.sort();
    tools.dedup();
    tools
}

/// What to append to a command so that it also installs the tools that `lock` lacks.
fn add_unlocked(lock: &str, checkers: &[Checker], install: &str) -> String {
    let mut missing = tools(checkers);
    missing.retain(|tool| {
        let name = tool.split("==").next().unwrap_or_default();
        !lock.contains(&format!("\nname = \"{name}\"\n"))
    });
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
