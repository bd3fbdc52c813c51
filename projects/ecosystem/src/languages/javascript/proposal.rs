//! The checks of a JavaScript or TypeScript package.
//!
//! The package's scripts are taken apart into their commands, so that each runner can be asked for
//! its report, and a linter that fails does not hide the tests behind it.

use std::sync::LazyLock;

use regex::Regex;
use whetstone_core::Result;
use whetstone_core::settings::ReportFormat;

use super::commands;
use super::manager::{self, Manager};
use super::scripts::{MANAGERS, Scripts, Step};
use crate::ci::Ci;
use crate::files::Files;
use crate::part::{Check, NO_REPORT, Part, Project, TEST_DIRS, as_glob, owned, scripts_named};
use crate::shell::has_word;

const TESTS: [&str; 11] = [
    TEST_DIRS,
    "**/{spec,__tests__,__mocks__,__snapshots__}/**",
    "**/*.{test,spec,test-d,tst}.*",
    "**/{test,test-*,*-test,*_test,setupTests}.{js,cjs,mjs,ts,mts}",
    "**/package.json",
    "{.npmrc,.yarnrc*,.pnpmfile.*,pnpm-workspace.yaml,bunfig.toml}",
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

pub fn propose(project: &Project<'_>) -> Result<Option<Part>> {
    let Project { files, ci, .. } = project;
    if !files.has("package.json") {
        return Ok(None);
    }
    let manifest = files.json("package.json")?;
    let manager = Manager::of(project, &manifest)?;
    let top = Package { dir: "", scripts: Scripts::of(&manifest), manager: &manager };
    let members = manager::members(files)?;
    let mut part = Part {
        kind: format!(
            "JavaScript, with {}{}",
            manager.name,
            if members.is_empty() { "" } else { " workspaces" }
        ),
        setup: Some(manager.setup(files)?),
        cache: manager.folders(),
        tests: owned(&TESTS),
        ..Part::default()
    };
    let run = ci.test_run(|command| top.is_test(command));
    let before = run.map(|run| part.follow(project, &run, &|command| top.as_preparation(command)));
    let before = before.transpose()?.unwrap_or_default();

    if top.has_known_runner() || !add_members(project, &top, &members, &before, &mut part)? {
        let has_tests = top.add_checks(files, ci, &before, &mut part)?;
        let is_built = before.contains(" build ");
        if !is_built && (!has_tests || !project.is_top) {
            part.checks.extend(top.build());
        }
    }
    part.protected.clone_from(&part.cache);
    let proves = |check: &Check| check.report != Some(ReportFormat::Findings);
    Ok(part.checks.iter().any(proves).then_some(part))
}

/// Gives each member of a workspace its own checks. False, with nothing added, if none has tests
/// or a build.
fn add_members(
    project: &Project<'_>,
    top: &Package<'_>,
    members: &[String],
    before: &str,
    part: &mut Part,
) -> Result<bool> {
    let manifests = members.iter().map(|dir| project.files.json(&format!("{dir}/package.json")));
    let manifests: Vec<_> = manifests.collect::<Result<_>>()?;
    let package =
        |(dir, manifest)| Package { dir, scripts: Scripts::of(manifest), manager: top.manager };
    let mut packages: Vec<_> =
        members.iter().map(String::as_str).zip(&manifests).map(package).collect();
    packages.retain(|it| it.test_script().is_some() || it.build().is_some());
    if packages.is_empty() {
        return Ok(false);
    }
    // Members use each other's builds, which these tools make first.
    let builds_first = top
        .scripts
        .reached_from("test")
        .any(|it| it.contains("turbo") || it.contains("build") || it.contains("nx "));
    let needs_build = builds_first || packages.iter().any(|it| it.test_script().is_none());
    let whole_build = match before.strip_suffix(" && ") {
        Some(steps) => Some(Check::plain("build", top.manager.with_tools("", steps))),
        None => top.build().filter(|_| needs_build),
    };
    let is_built = whole_build.is_some();
    part.checks.extend(whole_build);
    top.add_checkers(&project.files, top.checker_steps(&project.ci), part);
    for package in packages {
        let (files, mut own) = (project.files.within(package.dir), Part::default());
        if !package.add_checks(&files, &project.ci, "", &mut own)? && !is_built {
            own.checks.extend(package.build());
        }
        part.checks.extend(own.checks);
        part.cache.push(format!("{}/node_modules", package.dir));
        part.tests.extend(
            own.tests.iter().map(|glob| format!("{}/{glob}", globset::escape(package.dir))),
        );
        part.notes.extend(own.notes.iter().map(|note| format!("{}: {note}", package.dir)));
    }
    Ok(true)
}

/// A project's top, or a member of its workspace.
struct Package<'a> {
    dir: &'a str,
    scripts: Scripts<'a>,
    manager: &'a Manager,
}

impl Package<'_> {
    fn steps(&self, script: &str) -> Vec<Step> {
        self.scripts.steps(script, self.manager.name)
    }

    fn has_runner_in(&self, script: &str) -> bool {
        self.steps(script).iter().any(|step| commands::with_report(&step.command).is_some())
    }

    fn has_known_runner(&self) -> bool {
        self.test_script().is_some_and(|script| self.has_runner_in(script))
    }

    fn needs_browser(&self) -> bool {
        self.scripts
            .reached_from("test")
            .any(|it| it.contains("playwright test") || it.contains("cypress "))
    }

    fn test_script(&self) -> Option<&'static str> {
        let is_real = |text: &str| !text.starts_with("echo ") && text != "exit 0" && text != "true";
        let has_test = self.scripts.get("test").is_some_and(is_real) && !self.needs_browser();
        let mut others = ["test:unit", "test:ci", "unit"].into_iter();
        if has_test { Some("test") } else { others.find(|script| self.has_runner_in(script)) }
    }

    /// Whether CI's `command` runs the tests.
    fn is_test(&self, command: &str) -> bool {
        let names_test =
            command.split(' ').skip(1).any(|it| it.starts_with("test") || it == "coverage");
        (MANAGERS.contains(&commands::program(command)) && names_test)
            || ["jest", "vitest", "mocha"].iter().any(|runner| has_word(command, runner))
    }

    /// CI's `command`, if it builds or generates something.
    fn as_preparation(&self, command: &str) -> Option<String> {
        let words: Vec<_> = command.split(' ').collect();
        let name =
            words.iter().skip(1).find(|word| self.scripts.get(word).is_some() || **word == "build");
        let prepares = |name: &&&str| {
            ["build", "compile", "gen", "codegen", "prepare", "migrate", "db:"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        (MANAGERS.contains(&words[0]) && name.filter(prepares).is_some())
            .then(|| command.to_owned())
    }

    fn build(&self) -> Option<Check> {
        let run = self.manager.with_tools(self.dir, &format!("{} run build", self.manager.name));
        self.scripts.get("build").map(|_| Check::plain("build", run).in_dir(self.dir))
    }

    /// Adds its checkers and its tests, which `before` precedes. Gives whether it has tests.
    fn add_checks(&self, files: &Files, ci: &Ci, before: &str, part: &mut Part) -> Result<bool> {
        let mut checkers = self.checker_steps(ci);
        if self.needs_browser() {
            part.notes.push("Its `test` script needs a browser, so it is left out.".to_owned());
        }
        let Some(script) = self.test_script() else {
            self.add_checkers(files, checkers, part);
            return Ok(false);
        };
        let steps = self.steps(script);
        let tests = if self.has_runner_in(script) {
            let (own, mut others): (Vec<_>, Vec<_>) =
                steps.into_iter().partition(|step| commands::is_checker(&step.command));
            checkers.extend(own);
            if let Some(setup) = &mut part.setup {
                for step in others.extract_if(.., |step| commands::downloads(&step.command)) {
                    setup.run +=
                        &format!(" && ({})", self.manager.with_tools(self.dir, &step.command));
                }
            }
            self.test_checks(&others, before)
        } else {
            checkers.retain(|checker| !steps.contains(checker));
            part.notes.push(NO_REPORT.to_owned());
            let run = self
                .manager
                .with_tools(self.dir, &format!("{before}{} run test", self.manager.name));
            vec![Check::plain(self.manager.name, run)]
        };
        self.add_checkers(files, checkers, part);
        part.checks.extend(tests.into_iter().map(|check| check.in_dir(self.dir)));
        part.tests
            .extend(self.scripts.reached_from(script).flat_map(|it| scripts_named(files, it)));
        part.tests.extend(setup_files(files)?);
        Ok(true)
    }

    /// The steps of the scripts that do nothing but check. If CI names some of those, only they count.
    fn checker_steps(&self, ci: &Ci) -> Vec<Step> {
        let only_checks = |name: &&str| {
            let is_about_types = name.contains("type");
            let checks = |it: &str| {
                commands::is_checker(it) || (is_about_types && commands::is_compiler(it))
            };
            self.steps(name).iter().all(|step| checks(&step.command))
        };
        let mut names: Vec<_> = self
            .scripts
            .names()
            .filter(|name| CHECKER_NAME.is_match(name))
            .filter(only_checks)
            .collect();
        if names.iter().any(|name| ci.mentions(name)) {
            names.retain(|name| ci.mentions(name));
        }
        names.into_iter().flat_map(|name| self.steps(name)).collect()
    }

    fn add_checkers(&self, files: &Files, steps: Vec<Step>, part: &mut Part) {
        for (index, step) in steps.iter().enumerate() {
            if !steps[..index].iter().any(|earlier| earlier.command == step.command) {
                part.checks.push(self.checker_check(step).in_dir(self.dir));
            }
            part.tests.extend(scripts_named(files, &step.command));
        }
    }

    fn checker_check(&self, step: &Step) -> Check {
        let id = if step.is_alone { &step.script } else { commands::program(&step.command) };
        let Some(command) = commands::with_findings(&step.command) else {
            return Check::plain(id, self.manager.with_tools(self.dir, &step.command));
        };
        let run = self.manager.with_tools(self.dir, &command);
        match commands::fixing(&step.command) {
            Some(fix) => Check::formatter(id, &run, &format!("{} {fix}", self.manager.exec)),
            None => Check::checker(id, run),
        }
    }

    /// A check for each runner, which first does the other steps before it, such as a build.
    fn test_checks(&self, steps: &[Step], before: &str) -> Vec<Check> {
        let (mut checks, mut commands) = (Vec::new(), Vec::new());
        let joined = |commands: &[String]| {
            self.manager.with_tools(self.dir, &format!("{before}{}", commands.join(" && ")))
        };
        for step in steps {
            let Some((command, format)) = commands::with_report(&step.command) else {
                commands.push(step.command.clone());
                continue;
            };
            commands.push(command);
            let id = if step.script == "test" { self.manager.name } else { &step.script };
            checks.push(Check::reporting(id, joined(&commands), format));
            commands.clear();
        }
        if !commands.is_empty() {
            checks.push(Check::plain("after-tests", joined(&commands)));
        }
        checks
    }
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
