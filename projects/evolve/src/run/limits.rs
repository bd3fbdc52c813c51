//! The rules that reject a candidate before anything is run.

use whetstone_gate::protected;
use whetstone_repo::Change;

use crate::view::LoopView;
use crate::words::list;
use crate::{Candidate, Reason, Ruling, Run, Verdict};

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
        let detail = format!("The same tree was judged in the run {} ({}).", run.id, run.outcome());
        return Some(Ruling::rejected(Reason::Repeated, detail));
    }

    let settings = view.settings();
    let touched = protected(&view.frozen.gate, changes);
    if !touched.is_empty() {
        let detail = format!("It changes what is protected: {}.", list(&touched));
        return Some(Ruling::rejected(Reason::ProtectedPath, detail));
    }
    let paths = changes.iter().map(|change| change.path.as_path());
    let outside: Vec<_> = paths
        .filter(|path| !settings.editable.covers(path))
        .map(|path| path.display().to_string())
        .collect();
    if !outside.is_empty() && !settings.editable.patterns().is_empty() {
        let detail = format!("It changes what `editable` does not cover: {}.", list(&outside));
        return Some(Ruling::rejected(Reason::ProtectedPath, detail));
    }

    let sizes = [
        ("files", candidate.files, settings.max_files),
        ("lines", candidate.lines, settings.max_lines),
    ];
    let (unit, size, limit) = sizes.into_iter().find(|(_, size, max)| *size > max.get().into())?;
    let detail = format!("It changes {size} {unit}, and `max_{unit}` is {limit}.");
    Some(Ruling::rejected(Reason::TooLarge, detail))
}
