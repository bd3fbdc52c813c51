//! The paths that a candidate may not change unnoticed.

use std::path::Path;

use whetstone_core::settings::{self, Gate};
use whetstone_repo::Change;

/// The paths among `changes` that `gate` protects. The settings always are.
pub fn protected(gate: &Gate, changes: &[Change]) -> Vec<String> {
    // A changed submodule is one path, which stands for all that is in it.
    let holds_protected = |path: &Path| {
        let mut patterns = gate.protected.patterns().iter();
        patterns.any(|pattern| {
            Path::new(pattern.trim_start_matches("./").trim_matches('/')).starts_with(path)
        })
    };
    let paths = changes.iter().map(|change| change.path.as_path());
    let touched = paths.filter(|path| is_protected(gate, path) || holds_protected(path));
    touched.map(|path| path.display().to_string()).collect()
}

pub(crate) fn is_protected(gate: &Gate, path: &Path) -> bool {
    path.ends_with(settings::PATH) || gate.protected.covers(path)
}
