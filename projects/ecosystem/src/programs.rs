//! Telling from the words of a command which programs it may run.

use crate::commands::Commands;
use crate::language::Language;
use crate::languages;
use crate::syntax::is_among;

/// Programs that run whatever their own settings say.
const LAUNCHERS: &str = "make just task sh bash bazel tox nox poe hatch pdm pre-commit";

impl Commands {
    /// The commands of the `checks`, and those that set them up.
    pub fn new(checks: &[&str], setup: &[&str]) -> Self {
        let all_words = |commands: &[&str]| {
            // An option may name a tool too, as in `pytest --mypy`.
            let all = commands.iter().flat_map(|command| words(command));
            all.map(|word| word.trim_start_matches('-').to_owned()).collect()
        };
        let is_opaque = checks.iter().any(|command| is_opaque(command));
        let optional_tools =
            languages::ALL.iter().flat_map(|language| language.optional_tools).copied().collect();
        Self { in_checks: all_words(checks), in_setup: all_words(setup), is_opaque, optional_tools }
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
