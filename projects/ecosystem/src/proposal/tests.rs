use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use insta::assert_snapshot;
use whetstone_core::settings::{Gate, Settings};

use whetstone_core::Result;

use super::propose;
use crate::files::Files;

type Project<'a> = &'a [(&'a str, &'a str)];

const WORKFLOW: &str = ".github/workflows/ci.yml";

fn settings(project: Project<'_>) -> Result<String> {
    let texts: BTreeMap<_, _> =
        project.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
    let paths = texts.keys().cloned().collect();
    propose(&Files::new(paths, move |path| Ok(texts[path].clone().into())))
}

fn proposed(project: Project<'_>) -> Gate {
    let gate = Settings::parse(&settings(project).unwrap(), Path::new("config.toml")).unwrap().gate;
    assert!(gate.require_proof);
    gate
}

/// The setup and the checks that are proposed for each case.
fn commands(cases: &[(&str, Project<'_>)]) -> String {
    let mut shown = String::new();
    for (title, files) in cases {
        let gate = proposed(files);
        writeln!(shown, "# {title}").unwrap();
        if let Some(setup) = &gate.setup {
            let reuse = if gate.cache_key.is_empty() { "every time" } else { "keyed" };
            writeln!(shown, "setup, {reuse}: {}", setup.as_str()).unwrap();
        }
        for check in &gate.checks {
            let report = check.report.map(|format| format!(", {format}")).unwrap_or_default();
            writeln!(shown, "{}{report}: {}", check.id.as_str(), check.run.as_str()).unwrap();
        }
    }
    shown
}

#[test]
fn javascript() {
    let chained = r#"{"scripts": {
        "test": "pnpm run test:node && pnpm test:edge", "test:node": "jest --bail 1 --env node",
        "test:edge": "cross-env EDGE=1 jest --no-coverage", "format": "biome format",
        "lint": "biome lint", "lint:fix": "biome lint --write", "types": "tsc --noEmit",
        "check:unused": "eslint --rule x", "prepare": "husky"}}"#;
    let matrix = "jobs:\n  a:\n    strategy:\n      matrix:\n        task: [lint, format, types]";
    let built = r#"{"scripts": {"pretest": "tsc", "prepare": "tsc", "posttest": "node size.js",
        "test": "eslint . && prettier -c . && c8 --reporter=lcov mocha -R dot test/"}}"#;
    let script = |text| format!(r#"{{"scripts": {{"test": "{text}"}}}}"#);
    let proposals = commands(&[
        (
            "Scripts in scripts",
            &[("package.json", chained), ("pnpm-lock.yaml", ""), (WORKFLOW, matrix)],
        ),
        ("A build before the tests", &[("package.json", built), ("package-lock.json", "")]),
        ("Node's runner", &[("package.json", &script("node --test --test-reporter tap t/*.js"))]),
        ("Yarn 1", &[("package.json", &script("vitest")), ("yarn.lock", "")]),
        ("Yarn 4", &[("package.json", &script("jest")), ("yarn.lock", ""), (".yarnrc.yml", "")]),
        ("An unknown runner", &[("package.json", &script("ava"))]),
        ("More than a chain", &[("package.json", &script("jest; echo done"))]),
        ("A script that runs itself", &[("package.json", &script("npm test"))]),
        ("No tests", &[("package.json", &script("echo no test specified && exit 1"))]),
    ]);
    assert_snapshot!(proposals);
}

#[test]
fn python() {
    let test = ("tests/test_a.py", "");
    let package = ("pyproject.toml", "[project.optional-dependencies]\ntest = []");
    let hooks = "repos:\n  - repo: ruff\n    rev: 0a1b # frozen: v0.11.2\n    hooks:\n      - id: ruff-format\n";
    let tox =
        "[tox]\nenv_list =\n    flake8\n[testenv:types]\ncommands =\n    mypy src {posargs}\n";
    let workflow = "jobs:\n  a:\n    steps:\n      - run: |\n          tox\n          uv run ruff check --fix src";
    let groups = ("pyproject.toml", "[project]\n[dependency-groups]\ntests = []");
    let proposals = commands(&[
        ("A plain folder", &[test, ("src/a.py", "")]),
        ("Requirements", &[test, ("requirements.txt", ""), ("requirements/dev.txt", "")]),
        (
            "A package with checkers",
            &[
                test,
                package,
                (".pre-commit-config.yaml", hooks),
                ("tox.ini", tox),
                (WORKFLOW, workflow),
            ],
        ),
        ("uv", &[test, groups, ("uv.lock", "[[package]]\nname = \"pytest\"\n")]),
        ("Poetry", &[test, package, ("poetry.lock", "")]),
        (
            "An extension",
            &[test, ("setup.py", "setup(ext_modules=[], extras_require={'dev': []})")],
        ),
    ]);
    assert_snapshot!(proposals);
}

#[test]
fn other_kinds() {
    let rust = "env:\n  RUSTFLAGS: -Dwarnings\njobs:\n  a:\n    steps:\n      - run: make lint\n      \
                - run: cargo test --all-features";
    let makefile = "lint:\n\t@cargo fmt --all -- --check\n\tcargo clippy --all-targets\ntest:\n";
    let go = "lint:\n  script:\n    - test -z \"$(gofmt -l .)\"\n    - go vet ./...";
    let proposals = commands(&[
        (
            "Rust",
            &[("Cargo.toml", ""), ("Makefile", makefile), (WORKFLOW, rust), ("x/test_a.py", "")],
        ),
        ("Go", &[("go.mod", ""), (".gitlab-ci.yml", go)]),
        ("Two kinds", &[("go.mod", ""), ("Cargo.toml", "")]),
        ("Bazel", &[("MODULE.bazel", "")]),
        ("Make", &[("Makefile", "all:\ncheck: all\n")]),
        ("Nothing", &[]),
    ]);
    assert_snapshot!(proposals);
}

#[test]
fn tests_covers_what_defines_a_check_and_not_the_code() {
    let manifest = r#"{"exports": {"require": "./index.js"}, "scripts": {"lint": "eslint index.js",
        "test": "npm run fixtures && jest", "fixtures": "node scripts/[make].js"}}"#;
    let jest = "export default { setupFilesAfterEnv: ['<rootDir>/src/before.js'] }";
    let named = ["scripts/[make].js", "src/before.js"];
    let mut files = vec![("package.json", manifest), ("jest.config.js", jest), ("index.js", "")];
    files.extend(named.map(|path| (path, "")));
    let gate = proposed(&files);
    let others = ["package.json", "src/index.test.ts", ".npmrc", "vitest.config.mts", "biome.json"];
    for path in named.into_iter().chain(others) {
        assert!(gate.tests.covers(path) && !gate.protected.covers(path), "{path}");
    }
    for path in ["index.js", "src/index.ts", "src/latest.js", "package-lock.json"] {
        assert!(!gate.tests.covers(path), "{path}");
    }
}

#[test]
fn a_workflow_with_a_mistake_is_named_in_the_settings() {
    let settings = settings(&[(WORKFLOW, "jobs:\n  a: b: c")]).unwrap();
    assert!(settings.contains(&format!("{WORKFLOW}, line 2")), "{settings}");
}

#[test]
fn a_manifest_with_a_mistake_is_an_error_that_names_the_line() {
    for (path, text) in [
        ("package.json", "{\n  // No comments here.\n}"),
        ("pyproject.toml", "[tool.pytest]\naddopts = "),
    ] {
        let message = settings(&[(path, text)]).unwrap_err().message;
        assert!(message.starts_with(&format!("{path}, line 2")), "{message}");
    }
}

#[test]
fn checkers_are_found_in_the_tox_table_with_their_words_quoted() {
    let tox = "[tool.pytest]\n[tool.tox.env.types]\ncommands = [['mypy', 'my src']]";
    let gate = proposed(&[("pyproject.toml", tox), (WORKFLOW, "run: tox")]);
    assert_eq!(gate.checks[0].run.as_str(), ".venv/bin/mypy 'my src'");
}
