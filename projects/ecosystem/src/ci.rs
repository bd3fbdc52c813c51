//! What a repository's CI runs, where, and with what around it.

pub mod compose;
mod script;
mod workflows;

use std::collections::BTreeMap;

use whetstone_core::Result;

use crate::files::Files;
use crate::paths::relative;
use crate::shell::{begins_with, is_self_contained};
use crate::yaml;
pub use script::is_rule_for;
pub use workflows::{Container, Job, Step};

#[derive(Clone, Default)]
pub struct Ci {
    /// Where workflows have mistakes, so that they could not be read.
    mistakes: Vec<String>,
    /// The workflows' values, one on each line.
    text: String,
    jobs: Vec<Job>,
}

/// The step that runs a project's tests, and what comes before it.
pub struct TestRun<'a> {
    pub job: &'a Job,
    pub command: &'a str,
    pub env: &'a BTreeMap<String, String>,
    /// The commands that always run before it in the same folder.
    pub before: Vec<&'a str>,
}

impl Ci {
    /// Reads GitHub's workflows and GitLab's, and the Makefiles and scripts that they run.
    pub fn read(files: &Files) -> Result<Self> {
        let is_workflow = |path: &&str| {
            let is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
            is_yaml && (path.starts_with(".github/workflows/") || *path == ".gitlab-ci.yml")
        };
        let mut paths: Vec<_> = files.paths().filter(is_workflow).collect();
        // Others may run the tests too, in some special way.
        paths.sort_by_key(|path| {
            !["/ci.", "/test.", "/tests.", "/main."].iter().any(|it| path.contains(it))
        });
        let mut ci = Self::default();
        for path in paths {
            match yaml::parse(&files.read(path)?) {
                Ok(workflow) => {
                    ci.text += &workflows::text_of(&workflow);
                    let read = if path.starts_with(".github") {
                        workflows::github
                    } else {
                        workflows::gitlab
                    };
                    ci.jobs.extend(read(&workflow));
                }
                Err(line) => ci.mistakes.push(format!("{}, line {line}", path.escape_debug())),
            }
        }
        for job in &mut ci.jobs {
            job.steps = script::commands_of(&job.steps, files)?;
            for step in &job.steps {
                job.services.extend(compose::services(step, files)?);
            }
        }
        Ok(ci)
    }

    /// Sentences about what could not be read.
    pub fn gaps(&self) -> Vec<String> {
        let mistake = |place| format!("Checks may be missing: {place} is not valid YAML.");
        let runs_tests =
            self.jobs.iter().flat_map(|job| &job.steps).any(|it| it.run.contains("test"));
        let called = self.jobs.iter().find_map(|job| job.called.as_ref()).filter(|_| !runs_tests);
        let elsewhere = called.map(|workflow| {
            format!("CI calls {workflow}. If that gives the tests services or variables, add them yourself.")
        });
        self.mistakes.iter().map(mistake).chain(elsewhere).collect()
    }

    /// The same, as the project in the folder `dir` sees it.
    pub fn within(&self, dir: &str) -> Self {
        let mut ci = self.clone();
        for step in ci.jobs.iter_mut().flat_map(|job| &mut job.steps) {
            step.dir = relative(&step.dir, dir).unwrap_or("..").to_owned();
        }
        ci
    }

    /// The commands at the project's top that can be run as they stand.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.steps().map(|(_, step)| step.run.as_str()).filter(|it| is_self_contained(it))
    }

    /// The first such command that begins with the words `start`, and its job.
    pub fn command(&self, start: &str) -> Option<(&Job, &str)> {
        let mut commands = self.steps().map(|(job, step)| (job, step.run.as_str()));
        commands.find(|(_, command)| is_self_contained(command) && begins_with(command, start))
    }

    /// Whether `name` is a whole word anywhere, as in a command, a matrix or an action's name.
    pub fn mentions(&self, name: &str) -> bool {
        let is_boundary = |letter: char| !letter.is_alphanumeric() && !"-_:".contains(letter);
        let commands = self.jobs.iter().flat_map(|job| &job.steps).map(|step| &step.run);
        commands.chain([&self.text]).any(|text| text.split(is_boundary).any(|word| word == name))
    }

    /// The first step at the project's top for which `is_test` holds.
    pub fn test_run(&self, is_test: impl Fn(&str) -> bool) -> Option<TestRun<'_>> {
        self.jobs.iter().filter(|job| job.is_on_linux).find_map(|job| {
            let place =
                job.steps.iter().position(|step| step.dir.is_empty() && is_test(&step.run))?;
            let test = &job.steps[place];
            if job.steps[..place].iter().any(|step| installs_a_release(&step.run)) {
                return None;
            }
            let own = job.steps[..=place].iter().rposition(|step| !step.is_nested).unwrap_or(place);
            let always = job.steps[..own]
                .iter()
                .filter(|it| it.dir.is_empty() && !it.is_nested && !it.is_conditional);
            let before = always.map(|step| step.run.as_str()).collect();
            Some(TestRun { job, command: &test.run, env: &test.env, before })
        })
    }

    fn steps(&self) -> impl Iterator<Item = (&Job, &Step)> {
        let steps = self.jobs.iter().flat_map(|job| job.steps.iter().map(move |step| (job, step)));
        steps.filter(|(_, step)| step.dir.is_empty())
    }
}

/// A job that does so tests a built package, and not the sources.
fn installs_a_release(command: &str) -> bool {
    let is_package = |word: &str| word.ends_with(".tgz") || word.ends_with(".whl");
    (command.contains(" add ") || command.contains(" install "))
        && command.split(' ').any(|word| is_package(word) && !word.contains("://"))
}
