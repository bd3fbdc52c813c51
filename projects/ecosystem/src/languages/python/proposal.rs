//! The checks of a Python project, and of the members of its uv workspace.

use serde_json::Value;
use whetstone_core::Result;

use super::checkers::{self, Checker};
use super::environment::{self, Needs};
use super::launchers::{self, Environment, unwrapped};
use super::runner::{Kind, Runner};
use crate::ci::Ci;
use crate::files::Files;
use crate::part::{Part, Project, TEST_DIRS, owned, way_up};
use crate::paths::is_listed;
use crate::yaml::items;

const TESTS: [&str; 8] = [
    TEST_DIRS,
    "**/{test_*,*_test,tests,conftest}.py",
    "**/pyproject.toml",
    "**/{*pytest.ini,*pytest.toml,tox.ini,setup.cfg,.coveragerc}",
    "**/{*ruff.toml,*mypy.ini,.flake8,.isort.cfg}",
    // Python and pytest load these unasked.
    "**/{sitecustomize.py,usercustomize.py,*.pth}",
    "**/*.{dist-info,egg-info}/**",
    "{manage.py,unittest.py,unittest/**}",
];

/// A project's top, or a member of its workspace.
struct Package<'a> {
    dir: &'a str,
    files: Files,
    ci: Ci,
    runner: Option<Runner>,
    checkers: Vec<Checker>,
    /// The environment of tox or nox that runs the tests.
    launched: Environment,
}

pub fn propose(project: &Project<'_>) -> Result<Option<Part>> {
    let files = &project.files;
    // Another kind of project may keep only a tool's settings there.
    let has_sources = files.paths().any(|path| path.ends_with(".py"));
    let manifest =
        if has_sources || project.is_top { files.toml("pyproject.toml")? } else { Value::Null };
    let listed = items(&manifest["tool"]["uv"]["workspace"]["members"]);
    let dirs = files.paths().filter_map(|path| path.strip_suffix("/pyproject.toml"));
    let members: Vec<_> = dirs.filter(|dir| is_listed(listed, dir)).map(str::to_owned).collect();

    let mut packages = vec![Package::read("", files.within("").without(&members), project)?];
    for dir in &members {
        packages.push(Package::read(dir, files.within(dir), project)?);
    }
    let Some(runner) = packages.iter().find_map(|package| package.runner.as_ref()) else {
        return Ok(None);
    };
    let mut needs = Needs { is_workspace: !members.is_empty(), ..Needs::default() };
    packages.iter().for_each(|package| package.add_needs(&mut needs));
    let setup = environment::setup(project, &manifest, &needs)?;
    let environment = owned(if setup.is_some() { &[".venv"] } else { &[] });
    let mut part = Part {
        kind: format!("Python, with {}", runner.name().replace("django", "Django")),
        setup,
        cache: environment.clone(),
        protected: environment,
        tests: owned(&TESTS),
        ..Part::default()
    };
    let others = [&project.nested[..], &members].concat();
    for package in &packages {
        package.add_checks(
            project,
            if package.dir.is_empty() { &others } else { &[] },
            &mut part,
        )?;
    }
    Ok(Some(part))
}

impl<'a> Package<'a> {
    fn read(dir: &'a str, files: Files, project: &Project<'_>) -> Result<Self> {
        let ci = project.ci.within(dir);
        let environments = launchers::environments(&files, &files.toml("pyproject.toml")?)?;
        let mut commands: Vec<_> = ci.commands().map(str::to_owned).collect();
        if ci.mentions("tox") || ci.mentions("nox") {
            commands.extend(environments.iter().flat_map(|it| it.commands.clone()));
        }
        let checkers = checkers::find(&files, &commands)?;

        let runner_of = |command: &str| Runner::called_by(command, &files);
        let launched = environments
            .into_iter()
            .find(|it| it.commands.iter().any(|it| runner_of(it).is_some()));
        let launched = launched.unwrap_or_default();
        let in_ci = ci
            .test_run(|command| runner_of(command).is_some())
            .and_then(|run| runner_of(run.command));
        let called = in_ci.or_else(|| launched.commands.iter().find_map(|it| runner_of(it)));
        let runner = match called.filter(|_| files.paths().any(|path| path.ends_with(".py"))) {
            Some(runner) => Some(runner),
            None => Runner::suggested_by(&files)?,
        };
        Ok(Self { dir, files, ci, runner, checkers, launched })
    }

    fn is_test(&self, command: &str) -> bool {
        let is_launcher =
            ["tox", "nox"].contains(&unwrapped(command).split(' ').next().unwrap_or_default());
        is_launcher || Runner::called_by(command, &self.files).is_some()
    }

    fn add_needs(&self, needs: &mut Needs) {
        needs.has_checkers |= !self.checkers.is_empty();
        needs.tools.extend(self.checkers.iter().map(Checker::requirement));
        if self.runner.as_ref().is_some_and(|runner| runner.kind == Kind::Pytest) {
            needs.tools.insert("pytest".to_owned());
        }
        let run = self.ci.test_run(|command| self.is_test(command));
        needs.pythons.extend(run.iter().flat_map(|run| run.job.pythons.clone()));
        if self.dir.is_empty() {
            let in_ci = run.iter().flat_map(|run| run.before.iter().copied().chain([run.command]));
            in_ci
                .chain(self.launched.commands.iter().map(String::as_str))
                .for_each(|it| needs.read(it, &self.files));
        }
    }

    fn add_checks(&self, project: &Project<'_>, ignored: &[String], part: &mut Part) -> Result<()> {
        let bin = part
            .setup
            .as_ref()
            .map(|_| format!("{}.venv/bin/", way_up(self.dir)))
            .unwrap_or_default();
        part.checks
            .extend(self.checkers.iter().map(|checker| checker.check(&bin).in_dir(self.dir)));
        let Some(runner) = &self.runner else { return Ok(()) };
        part.take_variables(&self.launched.variables, &[]);
        let mut before = String::new();
        if let Some(run) = self.ci.test_run(|command| self.is_test(command)) {
            let here = Project {
                files: self.files.within(""),
                ci: self.ci.clone(),
                nested: Vec::new(),
                ..*project
            };
            before = part.follow(&here, &run, &|command| as_preparation(command, &self.files))?;
        }
        let is_installed = part.setup.as_ref().is_some_and(environment::installs_project);
        let mut check = runner.check(&self.files, &bin, is_installed, ignored)?.in_dir(self.dir);
        // Tests may start the project's own programs by name.
        let path = if bin.is_empty() {
            bin
        } else {
            format!("PATH=\"$PWD/{}:$PATH\"; ", bin.trim_end_matches('/'))
        };
        check.run.insert_str(0, &(path + &before));
        part.checks.push(check);
        Ok(())
    }
}

/// CI's `command`, if it prepares a database or generates files.
fn as_preparation(command: &str, files: &Files) -> Option<String> {
    let command = unwrapped(command);
    match command.split(' ').collect::<Vec<_>>()[..] {
        [script, "migrate" | "collectstatic" | "compilemessages", ..]
            if script.ends_with("manage.py") =>
        {
            Some(format!("python3 {command}"))
        }
        ["alembic", "upgrade", ..]
        | ["flask", "db", "upgrade", ..]
        | ["pybabel", "compile", ..] => Some(command),
        ["sh" | "bash", script] if files.has(script) && script.contains("start") => Some(command),
        _ => None,
    }
}
