//! The rules that reject a candidate before anything is run.

#[cfg(test)]
mod tests;

use whetstone_gate::protected;
use whetstone_repo::Change;

use crate::run::record::{Candidate, Reason, Ruling, Run, Verdict};
use crate::view::LoopView;
use crate::words::list;

/// The first rule that `candidate` breaks, if it breaks one.
pub(crate) fn first_violation(
    view: &LoopView,
    candidate: &Candidate,
    changes: &[Change],
) -> Option<Ruling> {
    // Without this, trying one tree often enough would get it past the noise.
    let judged_it = |run: &&Run| {
        run.settings == view.digest
            && run.verdict() != Some(Verdict::Discarded)
            && run.reason() != Some(Reason::Error)
            && run.candidate.as_ref().is_some_and(|earlier| earlier.tree == candidate.tree)
    };
    if let Some(run) = view.settled().find(judged_it) {
        let detail = format!(
            "Exactly this change was already judged in the run {} ({}).",
            run.id,
            run.outcome()
        );
        return Some(Ruling::rejected(Reason::Repeated, detail));
    }

    let settings = view.settings();
    let touched = protected(&view.frozen.gate, changes);
    if !touched.is_empty() {
        let detail = format!("The change touches protected files: {}.", list(&touched));
        return Some(Ruling::rejected(Reason::ProtectedPath, detail));
    }
    let paths = changes.iter().map(|change| change.path.as_path());
    let outside: Vec<_> = paths
        .filter(|path| !settings.editable.covers(path))
        .map(|path| path.display().to_string())
        .collect();
    if !outside.is_empty() && !settings.editable.patterns().is_empty() {
        let detail = format!(
            "The change touches files that the setting `editable` does not allow: {}.",
            list(&outside)
        );
        return Some(Ruling::rejected(Reason::ProtectedPath, detail));
    }

    let sizes = [
        ("files", candidate.files, settings.max_files),
        ("lines", candidate.lines, settings.max_lines),
    ];
    let (unit, size, limit) = sizes.into_iter().find(|(_, size, max)| *size > max.get().into())?;
    let detail = format!("The change has {size} {unit}, and the limit is {limit} (`max_{unit}`).");
    Some(Ruling::rejected(Reason::TooLarge, detail))
}
