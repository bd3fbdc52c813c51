//! The checks of a JavaScript or TypeScript package.
//!
//! The package's scripts are taken apart into their commands, so that each runner can be asked for
//! its report, and a linter that fails does not hide the tests behind it.

use std::sync::LazyLock;

use regex::Regex;
use whetstone_core::Result;

use super::commands;
use super::manager::Manager;
use super::scripts::{Scripts, Step};
use crate::ci::Ci;
use crate::files::Files;
use crate::part::{Check, Part, TEST_DIRS, as_glob, owned, scripts_named};

const TESTS: [&str; 11] = [
    TEST_DIRS,
    "**/{spec,__tests__,__mocks__,__snapshots__}/**",
    "**/*.{test,spec,test-d,tst}.*",
    "**/{test,test-*,*-test,*_test,setupTests}.{js,cjs,mjs,ts,mts}",
    "**/package.json",
    "{.npmrc,.yarnrc*,.pnpmfile.*}",
    "**/{jest,vitest,vite,babel,ava}.{config,setup,workspace}.*",
    "**/.{mocha,babel,swc,c8,nyc,tap}rc*",
    "**/{tsconfig,jsconfig}*.json",
    "**/{eslint,prettier,xo,stylelint}.config.*",
    "**/{.eslint*,.prettier*,.oxlintrc*,.oxfmtrc*,.stylelint*,.editorconfig,biome.json*}",
];

/// The names of scripts that may be a formatter, a linter or a type checker.
static CHECKER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        "^(test:)?(lint|eslint|format|fmt|prettier|type-?check|types|tsc|check)([:-].*)?$";
    Regex::new(pattern).expect("it is valid")
});

/// A runner's setting that names files which it runs before the tests.
static SETUP_FILES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?:setupFiles\w*|globalSetup|require)["']?\s*:\s*(\[[^\]]*\]|\S+)"#;
    Regex::new(pattern).expect("it is valid")
});

pub fn propose(files: &Files, ci: &Ci) -> Result<Option<Part>> {
    let manifest = files.json("package.json")?;
    let scripts = Scripts::of(&manifest);
    if scripts.get("test").is_none_or(|script| script.contains("no test specified")) {
        return Ok(None);
    }
    let manager = Manager::of(files, &manifest);
    let test_steps = scripts.steps("test", manager.name);

    let mut checkers = checker_steps(&scripts, &manager, ci);
    let tests = if test_steps.iter().any(|step| commands::with_report(&step.command).is_some()) {
        let (own_checkers, others): (Vec<_>, Vec<_>) =
            test_steps.into_iter().partition(|step| commands::is_checker(&step.command));
        checkers.extend(own_checkers);
        test_checks(&others, &manager)
    } else {
        checkers.retain(|checker| !test_steps.contains(checker));
        vec![Check::plain(manager.name, format!("{} run test", manager.name))]
    };

    let mut part = Part {
        setup: Some(manager.setup(files)?),
        cache: owned(&["node_modules"]),
        protected: owned(&["node_modules"]),
        tests: owned(&TESTS),
        ..Part::default()
    };
    for (index, step) in checkers.iter().enumerate() {
        if !checkers[..index].iter().any(|earlier| earlier.command == step.command) {
            part.checks.push(checker_check(step, &manager));
        }
        part.tests.extend(scripts_named(files, &step.command));
    }
    part.checks.extend(tests);
    part.tests.extend(scripts.reached_from("test").flat_map(|it| scripts_named(files, it)));
    part.tests.extend(setup_files(files)?);
    Ok(Some(part))
}

/// The steps of the scripts that do nothing but check. If CI names some of those, only they count.
fn checker_steps(scripts: &Scripts, manager: &Manager, ci: &Ci) -> Vec<Step> {
    let only_checks = |name: &&str| {
        scripts.steps(name, manager.name).iter().all(|step| commands::is_checker(&step.command))
    };
    let mut names: Vec<_> =
        scripts.names().filter(|name| CHECKER_NAME.is_match(name)).filter(only_checks).collect();
    if names.iter().any(|name| ci.mentions(name)) {
        names.retain(|name| ci.mentions(name));
    }
    names.into_iter().flat_map(|name| scripts.steps(name, manager.name)).collect()
}

fn checker_check(step: &Step, manager: &Manager) -> Check {
    let id = if step.is_alone { &step.script } else { commands::program(&step.command) };
    let run = manager.with_tools(&step.command);
    match commands::fixing(&step.command) {
        Some(fix) => Check::formatter(id, &run, &format!("{} {fix}", manager.exec)),
        None => Check::plain(id, run),
    }
}

/// A check for each runner, which first does the other steps before it, such as a build.
fn test_checks(steps: &[Step], manager: &Manager) -> Vec<Check> {
    let (mut checks, mut commands) = (Vec::new(), Vec::new());
    for step in steps {
        let Some((command, format)) = commands::with_report(&step.command) else {
            commands.push(step.command.clone());
            continue;
        };
        commands.push(command);
        let id = if step.script == "test" { manager.name } else { &step.script };
        checks.push(Check::reporting(id, manager.with_tools(&commands.join(" && ")), format));
        commands.clear();
    }
    if !commands.is_empty() {
        checks.push(Check::plain("after-tests", manager.with_tools(&commands.join(" && "))));
    }
    checks
}

fn setup_files(files: &Files) -> Result<Vec<String>> {
    let configurations =
        ["package.json", "jest.config.", "vitest.config.", "vite.config.", ".mocharc"];
    let mut globs = Vec::new();
    for path in files.paths().filter(|path| configurations.iter().any(|it| path.starts_with(it))) {
        let text = files.read(path)?.replace("<rootDir>/", "");
        // In a package's `exports`, `require` names the code under test.
        let settings = SETUP_FILES.captures_iter(&text);
        for found in
            settings.filter(|it| path.starts_with(".mocharc") || !it[0].starts_with("require"))
        {
            globs.extend(found[1].split(['"', '\'']).filter_map(|word| as_glob(files, word)));
        }
    }
    Ok(globs)
}
