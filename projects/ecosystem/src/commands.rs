//! What can be told about a gate from the words of its commands.

use std::collections::HashSet;

use crate::language::Language;
use crate::languages;
use crate::syntax::is_among;

/// Programs that run whatever their own settings say.
const LAUNCHERS: &str = "make just task sh bash bazel tox nox poe hatch pdm pre-commit";

/// The commands that judge a change.
#[derive(Debug)]
pub struct Commands {
    in_checks: HashSet<String>,
    in_setup: HashSet<String>,
    is_opaque: bool,
}

impl Commands {
    /// The commands of the `checks`, and those that set them up.
    pub fn new(checks: &[&str], setup: &[&str]) -> Self {
        let all_words = |commands: &[&str]| {
            // An option may name a tool too, as in `pytest --mypy`.
            let all = commands.iter().flat_map(|command| words(command));
            all.map(|word| word.trim_start_matches('-').to_owned()).collect()
        };
        let is_opaque = checks.iter().any(|command| is_opaque(command));
        Self { in_checks: all_words(checks), in_setup: all_words(setup), is_opaque }
    }

    /// Whether a check may run one of `programs`, which have spaces between them.
    pub(crate) fn may_run(&self, programs: &str) -> bool {
        self.is_opaque || programs.split_whitespace().any(|it| self.in_checks.contains(it))
    }

    pub(crate) fn setup_has(&self, word: &str) -> bool {
        self.in_setup.contains(word)
    }

    /// Whether a word is the name of a tool, or of its settings, that no check runs.
    pub(crate) fn is_of_idle_tool(&self, word: &str) -> bool {
        let word = word.to_ascii_lowercase();
        let mut tools = languages::ALL.iter().flat_map(|language| language.optional_tools);
        tools.any(|(name, users)| {
            let is_its = |ending: &str| ["", "rc", "ignore", "config", "file"].contains(&ending);
            word.strip_prefix(name).is_some_and(is_its) && !self.may_run(users)
        })
    }
}

/// Whether `command` could run anything, as a script can.
pub(crate) fn is_opaque(command: &str) -> bool {
    words(command).any(|word| is_among(word, LAUNCHERS) || word.ends_with(".sh"))
        || !languages::ALL.iter().any(|language| is_of(command, language))
}

/// Whether `command` runs one of the tools of `language`.
pub(crate) fn is_of(command: &str, language: &Language) -> bool {
    words(command).any(|word| is_among(word, language.projects.programs))
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    let is_edge = |letter: char| !letter.is_alphanumeric() && !"._-:".contains(letter);
    command.split(is_edge).filter(|word| !word.is_empty())
}
