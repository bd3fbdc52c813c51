use std::fmt::Write;
use std::path::Path;

use insta::assert_snapshot;
use whetstone_core::Result;
use whetstone_core::settings::{Gate, Settings};

use super::{Proposal, propose};
use crate::files::Files;

type Project<'a> = &'a [(&'a str, &'a str)];

const WORKFLOW: &str = ".github/workflows/ci.yml";

fn proposal(project: Project<'_>) -> Result<Proposal> {
    propose(&Files::of(project), &|program| !["bun", "redis-server", "pipenv"].contains(&program))
}

fn settings(project: Project<'_>) -> Result<String> {
    Ok(proposal(project)?.settings)
}

fn proposed(project: Project<'_>) -> Gate {
    let gate = Settings::parse(&settings(project).unwrap(), Path::new("config.toml")).unwrap().gate;
    assert!(gate.require_proof);
    gate
}

/// The setups, the checks and all around them that are proposed for each case.
fn commands(cases: &[(&str, Project<'_>)]) -> String {
    let mut shown = String::new();
    for (title, files) in cases {
        let gate = proposed(files);
        let mut show = |line: String| writeln!(shown, "{line}").unwrap();
        let reuse = |is_unkeyed| if is_unkeyed { "every time" } else { "keyed" };
        show(format!("# {title}"));
        gate.setup.iter().for_each(|it| {
            show(format!("setup, {}: {}", reuse(gate.cache_key.is_empty()), it.as_str()))
        });
        gate.env.iter().for_each(|(name, value)| show(format!("{}={value}", name.as_str())));
        gate.services.iter().for_each(|it| show(format!("service: {}", it.run.as_str())));
        for check in &gate.checks {
            let report = check.report.map(|format| format!(", {format}")).unwrap_or_default();
            let dir = check
                .dir
                .as_ref()
                .map(|dir| format!(" in {}", dir.as_ref().display()))
                .unwrap_or_default();
            show(format!("{}{dir}{report}: {}", check.id.as_str(), check.run.as_str()));
            check.setup.iter().for_each(|it| {
                show(format!("  setup, {}: {}", reuse(check.cache_key.is_empty()), it.as_str()))
            });
        }
        proposal(files).unwrap().not_covered.iter().for_each(|note| show(format!("note: {note}")));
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
    let pinned = |pin| format!(r#"{{"packageManager": "{pin}", "scripts": {{"test": "jest"}}}}"#);
    let proposals = commands(&[
        (
            "Scripts in scripts",
            &[("package.json", chained), ("pnpm-lock.yaml", ""), (WORKFLOW, matrix)],
        ),
        ("A build before the tests", &[("package.json", built), ("package-lock.json", "")]),
        ("Node's runner", &[("package.json", &script("node --test --test-reporter tap t/*.js"))]),
        ("Yarn 1", &[("package.json", &script("vitest")), ("yarn.lock", "")]),
        ("Yarn 4", &[("package.json", &script("jest")), ("yarn.lock", "\n__metadata:\n")]),
        ("Yarn 4, pinned", &[("package.json", &pinned("yarn@4.9.1+sha512.0a")), ("yarn.lock", "")]),
        ("pnpm, pinned", &[("package.json", &pinned("pnpm@9.1.0")), ("pnpm-lock.yaml", "")]),
        (
            "pnpm, with an old lock file",
            &[("package.json", &script("jest")), ("pnpm-lock.yaml", "lockfileVersion: 5.4")],
        ),
        ("Bun, not installed", &[("package.json", &script("bun test")), ("bun.lock", "")]),
        ("AVA", &[("package.json", &script("xo && ava"))]),
        ("An unknown runner", &[("package.json", &script("karma start"))]),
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
        ("Pipenv, not installed", &[test, ("Pipfile", "")]),
        ("One file of tests", &[("tests.py", ""), ("requirements.txt", "")]),
        ("Django", &[("a/tests.py", ""), ("manage.py", "django"), ("requirements.txt", "")]),
        (
            "Django, below the top",
            &[("site/a/tests.py", ""), ("site/manage.py", "django"), ("requirements.txt", "")],
        ),
        (
            "Django with pytest",
            &[test, ("manage.py", "django"), ("requirements.txt", "pytest-django")],
        ),
        (
            "unittest",
            &[
                test,
                (
                    WORKFLOW,
                    "jobs: {a: {steps: [run: coverage run -m unittest discover -s tests -f]}}",
                ),
            ],
        ),
        (
            "tox",
            &[
                test,
                ("setup.py", ""),
                ("src/a.py", ""),
                (
                    "tox.ini",
                    "[testenv]\ndeps =\n  pytest-mock>=3\n  py38: mock\nextras = cli\nsetenv =\n  TZ = UTC\n\
                     commands = pytest --cov src -m 'not slow' {posargs:tests}",
                ),
            ],
        ),
        (
            "nox",
            &[
                test,
                (
                    "noxfile.py",
                    "\ndef tests(session):\n  session.install('-e', '.[a]', 'six')\n  session.run('pytest', '--doctest-modules', *session.posargs)",
                ),
                ("setup.py", ""),
            ],
        ),
        (
            "Flake8's own excludes",
            &[
                test,
                (".flake8", "[flake8]\nextend-exclude =\n  old,\n  *_pb2.py"),
                (WORKFLOW, "jobs: {a: {steps: [run: flake8]}}"),
            ],
        ),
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
        ("Maven", &[("pom.xml", "<module>a</module>"), ("a/pom.xml", ""), ("mvnw", "")]),
        ("Gradle", &[("settings.gradle.kts", ""), ("a/build.gradle.kts", "")]),
        ("Bazel", &[("MODULE.bazel", "")]),
        ("Make", &[("Makefile", "all:\ncheck: all\n")]),
        ("Nothing", &[]),
    ]);
    assert_snapshot!(proposals);
}

#[test]
fn several_projects() {
    let vitest = r#"{"scripts": {"test": "vitest"}}"#;
    let site = r#"{"scripts": {"build": "vite build", "test": "playwright test"}}"#;
    let steps =
        "jobs: {a: {defaults: {run: {working-directory: ./backend}}, steps: [run: mypy app]}}";
    let proposals = commands(&[
        (
            "A backend and a frontend",
            &[
                ("backend/requirements.txt", ""),
                ("backend/tests/test_a.py", ""),
                ("frontend/package.json", site),
                ("examples/a/package.json", vitest),
                ("deploy/run.py", ""),
                (WORKFLOW, steps),
            ],
        ),
        (
            "A pnpm workspace",
            &[
                ("package.json", r#"{"scripts": {"test": "pnpm -r test", "lint": "eslint ."}}"#),
                ("pnpm-workspace.yaml", "packages: [packages/*, '!packages/old']"),
                ("pnpm-lock.yaml", ""),
                ("packages/a/package.json", vitest),
                ("packages/b/package.json", r#"{"scripts": {"test": "uvu"}}"#),
                ("packages/c/package.json", "{}"),
                ("packages/c/index.js", ""),
            ],
        ),
        (
            "A workspace with one runner",
            &[
                ("package.json", r#"{"workspaces": ["a"], "scripts": {"test": "jest"}}"#),
                ("a/package.json", vitest),
            ],
        ),
        (
            "A uv workspace",
            &[
                ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['libs/*']"),
                ("libs/a/pyproject.toml", "[project]"),
                ("libs/a/tests/test_a.py", ""),
            ],
        ),
        (
            "Go modules",
            &[("go.mod", ""), ("a_test.go", ""), ("plugin/go.mod", ""), ("plugin/a.go", "")],
        ),
        (
            "Crates",
            &[
                ("Cargo.toml", "[workspace]\nexclude = ['b']"),
                ("a/Cargo.toml", ""),
                ("b/Cargo.toml", ""),
                ("b/src/lib.rs", "#[test]"),
            ],
        ),
    ]);
    assert_snapshot!(proposals);
}

#[test]
fn what_ci_gives_the_tests() {
    let github = "
env: {FORCE_COLOR: 1, TZ: UTC, NAME: shop}
jobs:
  windows: {runs-on: windows-latest, steps: [run: pytest -k windows]}
  test:
    strategy:
      matrix:
        python-version: [
          '3.12', '3.13', pypy3,
        ]
    services:
      db: {image: 'postgres:17', env: {POSTGRES_DB: '${{ env.NAME }}'}, ports: ['5433:5432']}
      cache: {image: redis}
      search: {image: 'docker.elastic.co/elasticsearch/elasticsearch:8'}
    steps:
      - run: sudo apt-get install libpq-dev
      - run: pip install -U pip -r ci.txt time-machine
      - run: |
          cp env.sample .env
          python manage.py migrate
      - {run: make assets, if: matrix.full}
      - run: DEBUG=1 python manage.py test --parallel 4 --settings=shop.test
        env: {DATABASE_URL: 'postgres://postgres@localhost:5433/shop', KEY: '${{ secrets.KEY }}'}
";
    let gitlab = "
.base: &base {services: [postgres], variables: {POSTGRES_USER: app, URL: 'postgres://app@postgres/app'}}
test: {<<: *base, before_script: [cd web, npm ci, npm run build], script: [npm test]}
";
    let package = r#"{"scripts": {"build": "tsc", "test": "jest"}}"#;
    let proposals = commands(&[
        ("GitHub", &[("manage.py", ""), ("ci.txt", ""), (WORKFLOW, github)]),
        ("GitLab", &[("web/package.json", package), (".gitlab-ci.yml", gitlab)]),
        ("Another repository's", &[("go.mod", ""), (WORKFLOW, "jobs: {a: {uses: o/r/go.yml@v1}}")]),
    ]);
    assert_snapshot!(proposals);
}

#[test]
fn a_workflow_that_stands_for_billions_of_values_is_a_mistake() {
    let doubled = |n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
    let workflow = "a0: &a0 x\n".to_owned() + &(1..60).map(doubled).collect::<String>();
    assert!(settings(&[(WORKFLOW, &workflow)]).unwrap().contains("is not valid YAML"));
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
    let gate = proposed(&[
        ("pyproject.toml", tox),
        ("a.py", ""),
        (WORKFLOW, "jobs: {a: {steps: [run: tox]}}"),
    ]);
    assert_eq!(gate.checks[0].run.as_str(), ".venv/bin/mypy 'my src'");
}

#[test]
fn a_job_that_tests_a_built_package_is_not_followed() {
    let workflow = "jobs:
  packed: {steps: [run: yarn add ./package.tgz, {run: yarn test, env: {FROM: dist}}]}
  sources: {steps: [{run: yarn test, env: {FROM: src}}]}";
    let gate =
        proposed(&[("package.json", r#"{"scripts": {"test": "jest"}}"#), (WORKFLOW, workflow)]);
    assert_eq!(Vec::from_iter(gate.env.values()), ["src"]);
}

#[test]
fn clippy_is_proposed_even_if_ci_works_out_its_command() {
    let workflow = "jobs: {a: {steps: [run: 'cargo clippy ${{ env.FEATURES }}']}}";
    let gate = proposed(&[("Cargo.toml", ""), (WORKFLOW, workflow)]);
    assert!(gate.checks[0].run.as_str().starts_with("cargo clippy --workspace --all-targets"));
}

#[test]
fn what_a_script_installs_before_the_tests_is_left_to_setup() {
    let manifest = r#"{"scripts": {"pretest": "lerna bootstrap", "test": "tape *.js"}}"#;
    let gate = proposed(&[("package.json", manifest), ("lerna.json", r#"{"npmClient": "yarn"}"#)]);
    let setup = gate.setup.as_ref().unwrap().as_str();
    assert!(setup.starts_with("yarn install") && setup.ends_with("lerna bootstrap)"), "{setup}");
    assert!(gate.checks[0].run.as_str().ends_with("; tape *.js"));
}

#[test]
fn uv_installs_what_ci_adds_from_its_matrix_and_is_as_strict_as_ci() {
    let setup = |sync: &str| {
        let workflow =
            "jobs: {a: {strategy: {matrix: {django: ['4.2', '5.2', main]}}, steps: [run: SYNC,
            run: 'uv pip install django==${{ matrix.django }}', run: uv run pytest]}}";
        let lock = ("uv.lock", "\nname = \"pytest\"\n");
        let gate =
            proposed(&[lock, ("test_a.py", ""), (WORKFLOW, &workflow.replace("SYNC", sync))]);
        gate.setup.unwrap().as_str().to_owned()
    };
    assert_eq!(setup("uv sync"), "uv sync -q && uv pip install -q -p .venv 'django==5.2'");
    assert!(setup("uv sync --locked").starts_with("uv sync -q --frozen"));
}

#[test]
fn a_mistake_in_a_workspaces_list_does_not_drop_its_members() {
    let project = [("package.json", "{}"), ("pnpm-workspace.yaml", "packages:\n  - 'a\n")];
    let message = settings(&project).unwrap_err().message;
    assert!(message.starts_with("pnpm-workspace.yaml, line 2"), "{message}");
}

#[test]
fn the_keys_of_tox_are_read_in_any_case() {
    let tox = "[testenv]\nDeps = six\nCommands = pytest\n";
    let gate = proposed(&[("tox.ini", tox), ("test_a.py", "")]);
    assert!(gate.setup.unwrap().as_str().contains(" six"));
}

#[test]
fn a_database_keeps_the_name_that_ci_gives_it() {
    let workflow = "jobs: {test: {steps: [{run: pytest}], \
                    services: {db: {image: postgres, env: {POSTGRES_DB: café.test}}}}}";
    let gate = proposed(&[(WORKFLOW, workflow), ("requirements.txt", "pytest"), ("test_a.py", "")]);
    assert!(gate.services[0].run.as_str().contains("CREATE DATABASE \"café.test\""));
}

#[test]
fn a_projects_own_hooks_for_pre_commit_name_its_checkers() {
    let hooks = "repos:
- repo: local
  hooks:
  - {id: lint, entry: uv run ruff check --fix, args: [--select, E]}
  - {id: types, entry: uv run mypy app, pass_filenames: false}
  - {id: style, entry: black, stages: [manual]}
";
    let project =
        [(".pre-commit-config.yaml", hooks), ("requirements.txt", "pytest"), ("test_a.py", "")];
    let gate = proposed(&project);
    let runs: Vec<_> = gate.checks.iter().map(|check| check.run.as_str()).collect();
    let ruff = ".venv/bin/ruff check --no-fix --output-format concise --select E .";
    assert_eq!(runs[..runs.len() - 1], [ruff, ".venv/bin/mypy app"]);
}

#[test]
fn only_projects_that_need_nothing_from_the_others_get_inputs() {
    let go = |more: &'static str| [("api/go.mod", more), ("api/a_test.go", "")];
    let web = [
        ("web/package.json", r#"{"scripts": {"test": "vitest"}}"#),
        ("README.md", ""),
        (".editorconfig", ""),
    ];
    let inputs = |project: Project<'_>| {
        let checks = proposed(project).checks;
        let mut lists = Vec::from_iter(checks.iter().map(|it| it.inputs.patterns().join(" ")));
        lists.sort();
        lists.dedup();
        lists
    };
    let both = [&go("module api")[..], &web].concat();
    assert_eq!(inputs(&both), ["api .editorconfig", "web .editorconfig"]);
    assert!(!proposal(&both).unwrap().unread_settings.contains("inputs"));

    let replaces = [&go("module api\nreplace x => ../x")[..], &web].concat();
    assert_eq!(inputs(&replaces), ["", "web .editorconfig"]);
    assert_eq!(inputs(&[&both[..], &[("go.work", "use ./api")]].concat()), [""]);
    assert_eq!(inputs(&go("module api")), [""]);
}
