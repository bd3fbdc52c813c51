//! Proposing a gate for the kinds of project that a repository holds.

use std::path::Path;

use serde_json::Value;
use toml_edit::DocumentMut;
use whetstone_core::{Result, files, text};

const TEST_DIRS: [&str; 4] = ["tests", "test", "spec", "__tests__"];
const EXAMPLE: &str = "\
# No test command was found. Add one like this:
# [[gate.check]]
# id = \"unit\"
# run = \"make test\"
# must_match = \"[1-9][0-9]* passed\"
";

#[derive(Default)]
struct Proposal {
    id: &'static str,
    run: String,
    setup: Option<String>,
    cache: Option<&'static str>,
    /// Only where the runner is known, so that a run of no tests does not pass.
    must_match: Option<&'static str>,
}

/// The `[gate]` section for the project at `root`.
pub fn propose(root: &Path) -> Result<String> {
    let mut found: Vec<_> =
        [cargo(root), npm(root)?, python(root)?, go(root)].into_iter().flatten().collect();
    // These mostly wrap one of the others.
    if found.is_empty() {
        found.extend(bazel(root).or(make(root)?));
    }
    let mut gate = "[gate]\n".to_owned();
    let mut set = |key: &str, value: toml_edit::Value| gate += &format!("{key} = {value}\n");
    let setup: Vec<_> = found.iter().filter_map(|proposal| proposal.setup.as_deref()).collect();
    if !setup.is_empty() {
        set("setup", setup.join(" && ").into());
    }
    set("cache", found.iter().filter_map(|proposal| proposal.cache).collect());
    let protected = TEST_DIRS.iter().filter(|dir| root.join(dir).is_dir());
    set("protected", protected.map(|dir| format!("{dir}/**")).collect());
    if found.is_empty() {
        return Ok(format!("{gate}\n{EXAMPLE}"));
    }
    for Proposal { id, run, must_match, .. } in &found {
        let must_match =
            must_match.map(|pattern| format!("must_match = '{pattern}'\n")).unwrap_or_default();
        let run = toml_edit::Value::from(run);
        gate += &format!(
            "\n[[gate.check]]\nid = \"{id}\"\nrun = {run}\ntimeout_s = 1200\n{must_match}"
        );
    }
    Ok(gate)
}

fn cargo(root: &Path) -> Option<Proposal> {
    root.join("Cargo.toml").is_file().then(|| Proposal {
        id: "cargo",
        run: "cargo test --workspace".to_owned(),
        cache: Some("target"),
        must_match: Some(r"test result: ok\. [1-9]"),
        ..Proposal::default()
    })
}

fn npm(root: &Path) -> Result<Option<Proposal>> {
    let manifest: Value = serde_json::from_str(&read(root, "package.json")?).unwrap_or_default();
    if manifest["scripts"]["test"]
        .as_str()
        .is_none_or(|script| script.contains("no test specified"))
    {
        return Ok(None);
    }
    let managers = [
        ("package-lock.json", "npm", "ci --prefer-offline"),
        ("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
        ("yarn.lock", "yarn", "install --frozen-lockfile"),
        ("bun.lock", "bun", "install --frozen-lockfile"),
    ];
    let locked = managers.into_iter().find(|(lock, ..)| root.join(lock).is_file());
    let (_, id, install) = locked.unwrap_or(("", "npm", "install --prefer-offline"));
    let (run, setup) = (format!("{id} run test"), Some(format!("{id} {install}")));
    Ok(Some(Proposal { id, run, setup, cache: Some("node_modules"), must_match: None }))
}

/// The project goes into an environment of the checkout's own. One that the user has installed it
/// in would import their working tree, and test that instead of the candidate.
fn python(root: &Path) -> Result<Option<Proposal>> {
    let has = |name: &str| root.join(name).is_file();
    if !["pyproject.toml", "setup.py", "pytest.ini", "requirements.txt"].into_iter().any(has) {
        return Ok(None);
    }
    let project: DocumentMut = read(root, "pyproject.toml")?.parse().unwrap_or_default();
    let for_tests = |table: Option<&toml_edit::Item>| {
        ["test", "tests", "testing", "dev"]
            .into_iter()
            .find(|name| table.is_some_and(|table| table.get(name).is_some()))
    };
    let mut wanted = vec!["pytest".to_owned()];
    if has("setup.py")
        || ["project", "build-system"].iter().any(|table| project.contains_key(table))
    {
        let extra =
            for_tests(project.get("project").and_then(|table| table.get("optional-dependencies")));
        wanted.push(extra.map_or("-e .".to_owned(), |extra| format!("-e '.[{extra}]'")));
    }
    let group = for_tests(project.get("dependency-groups"));
    wanted.extend(group.map(|group| format!("--group {group}")));
    let lists = [
        "requirements.txt",
        "requirements-dev.txt",
        "requirements-test.txt",
        "requirements/tests.txt",
    ];
    wanted.extend(lists.into_iter().filter(|list| has(list)).map(|list| format!("-r {list}")));
    let pip = ".venv/bin/pip install -q";
    // Older versions do not know `--group`.
    let upgrade = group.map(|_| format!("{pip} 'pip>=25.1' && ")).unwrap_or_default();
    Ok(Some(Proposal {
        id: "pytest",
        run: ".venv/bin/python -m pytest -q".to_owned(),
        setup: Some(format!("python3 -m venv .venv && {upgrade}{pip} {}", wanted.join(" "))),
        cache: Some(".venv"),
        must_match: Some("[1-9][0-9]* passed"),
    }))
}

fn go(root: &Path) -> Option<Proposal> {
    let run = "go test ./...".to_owned();
    root.join("go.mod").is_file().then(|| Proposal {
        id: "go",
        run,
        must_match: Some(r"^ok\s"),
        ..Proposal::default()
    })
}

fn bazel(root: &Path) -> Option<Proposal> {
    let found = ["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"]
        .iter()
        .any(|name| root.join(name).is_file());
    found.then(|| Proposal {
        id: "bazel",
        run: "bazel test //...".to_owned(),
        ..Proposal::default()
    })
}

fn make(root: &Path) -> Result<Option<Proposal>> {
    let makefile = read(root, "Makefile")?;
    let defines = |target: &&str| {
        makefile
            .lines()
            .any(|line| line.split_once(':').is_some_and(|(name, _)| name.trim_end() == *target))
    };
    let target = ["test", "check"].into_iter().find(defines);
    Ok(target.map(|target| Proposal {
        id: "make",
        run: format!("make {target}"),
        ..Proposal::default()
    }))
}

/// Another tool's file is only a clue, so one that is missing or oddly encoded is no error.
fn read(root: &Path, name: &str) -> Result<String> {
    let bytes = files::read(&root.join(name))?.unwrap_or_default();
    Ok(text::plain(&text::decode(&bytes)))
}
