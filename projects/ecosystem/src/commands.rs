//! What a gate's commands may run. `programs` works that out.

use std::collections::HashSet;

/// The commands that judge a change.
#[derive(Debug)]
pub struct Commands {
    /// The words of the checks.
    pub(crate) in_checks: HashSet<String>,
    pub(crate) in_setup: HashSet<String>,
    /// Whether a check could run anything, as a script can.
    pub(crate) is_opaque: bool,
    /// The tools whose settings matter only if a check runs them, each with the programs that do.
    pub(crate) optional_tools: Vec<(&'static str, &'static str)>,
}

impl Commands {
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
        self.optional_tools.iter().any(|(name, users)| {
            let is_its = |ending: &str| ["", "rc", "ignore", "config", "file"].contains(&ending);
            word.strip_prefix(name).is_some_and(is_its) && !self.may_run(users)
        })
    }
}
