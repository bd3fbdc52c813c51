//! The commands that a repository's CI runs.

use saphyr_parser::{Event, Parser, ScanError};
use whetstone_core::Result;

use crate::files::Files;
use crate::shell::{begins_with, is_self_contained, simple_commands};

#[derive(Default)]
pub struct Ci {
    /// Where workflows have mistakes, after which they could not be read.
    pub mistakes: Vec<String>,
    /// The workflows' keys and values, one on each line.
    text: String,
    commands: Vec<String>,
}

impl Ci {
    /// Reads GitHub's workflows and GitLab's, and the Makefile's recipes for the targets they name.
    pub fn read(files: &Files) -> Result<Self> {
        let is_workflow = |path: &&str| {
            let is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
            is_yaml && (path.starts_with(".github/workflows/") || *path == ".gitlab-ci.yml")
        };
        let mut ci = Self::default();
        for path in files.paths().filter(is_workflow) {
            if let Err(error) = ci.add_workflow(&files.read(path)?) {
                ci.mistakes.push(format!(
                    "{}, line {}",
                    path.escape_debug(),
                    error.marker().line()
                ));
            }
        }
        let makefile = files.read("Makefile")?;
        let targets = ci.commands.iter().filter_map(|command| command.strip_prefix("make "));
        let recipes: Vec<_> =
            targets.flat_map(str::split_whitespace).map(|it| recipe(&makefile, it)).collect();
        ci.commands.extend(recipes.iter().flat_map(|recipe| simple_commands(recipe)));
        Ok(ci)
    }

    /// Those commands that can be run as they stand.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.commands.iter().map(String::as_str).filter(|it| is_self_contained(it))
    }

    /// The first such command that begins with the words `start`.
    pub fn command(&self, start: &str) -> Option<&str> {
        self.commands().find(|command| begins_with(command, start))
    }

    /// Whether `name` is a whole word anywhere, as in a command, a matrix or an action's name.
    pub fn mentions(&self, name: &str) -> bool {
        let is_boundary = |letter: char| !letter.is_alphanumeric() && !"-_:".contains(letter);
        let mut texts = self.commands.iter().chain([&self.text]);
        texts.any(|text| text.split(is_boundary).any(|word| word == name))
    }

    fn add_workflow(&mut self, yaml: &str) -> Result<(), ScanError> {
        let (mut follows_run, mut in_script_list) = (false, false);
        for parsed in Parser::new_from_str(yaml) {
            let (event, _) = parsed?;
            let Event::Scalar(value, ..) = &event else {
                in_script_list = follows_run && matches!(event, Event::SequenceStart(..));
                follows_run = false;
                continue;
            };
            if follows_run || in_script_list {
                self.commands.extend(simple_commands(value));
            }
            follows_run = matches!(&**value, "run" | "script");
            self.text.extend([value, "\n"]);
        }
        Ok(())
    }
}

/// The lines that a Makefile runs for `target` itself.
fn recipe(makefile: &str, target: &str) -> String {
    let lines = makefile.lines().skip_while(|line| !is_rule_for(line, target)).skip(1);
    let commands = lines.map_while(|line| line.strip_prefix('\t'));
    commands.map(|line| line.trim_start_matches('@')).collect::<Vec<_>>().join("\n")
}

pub fn is_rule_for(line: &str, target: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| name.trim_end() == target)
}
