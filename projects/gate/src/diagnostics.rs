//! A checker's findings on a candidate, sorted by whether the base has them too.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_ecosystem::diagnostics::{Diagnostic, Renames, new_since};

/// How many new findings are kept.
const LISTED: usize = 1_000;

/// The findings of one command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostics {
    /// The first of those that the base lacks.
    pub new: Vec<Diagnostic>,
    /// How many of those there are.
    pub new_total: usize,
    /// How many the base has too.
    pub old: usize,
    /// How many only the base has.
    pub fixed: usize,
}

impl Diagnostics {
    pub(crate) fn of(base: &[Diagnostic], candidate: &[Diagnostic], renames: &Renames) -> Self {
        let new = new_since(base, candidate, renames);
        let old = candidate.len() - new.len();
        let listed = new.iter().take(LISTED).copied().cloned().collect();
        Self { new: listed, new_total: new.len(), old, fixed: base.len() - old }
    }

    /// The counts in words, as in `1 new finding; 90 old, 2 fixed`.
    pub fn summary(&self) -> String {
        let new = match self.new_total {
            0 => "no new findings".to_owned(),
            1 => "1 new finding".to_owned(),
            count => format!("{count} new findings"),
        };
        let others = [(self.old, "old"), (self.fixed, "fixed")].into_iter().filter(|it| it.0 > 0);
        let others: Vec<_> = others.map(|(count, kind)| format!("{count} {kind}")).collect();
        if others.is_empty() { new } else { format!("{new}; {}", others.join(", ")) }
    }
}
