//! Telling that a check fails for lack of a file that its `inputs` leave out.
//!
//! Such a test fails on the base too. Taken for an old failure, it would never guard anything again.

use whetstone_ecosystem::report::Status;

use crate::command_id::CommandId;
use crate::evidence::Sample;

/// How programs say that something is not there, in lower case.
const ABSENCES: [&str; 5] = ["no such file", "enoent", "not found", "notfound", "cannot find"];

/// Whether `sample` complains of something that is not there.
pub fn may_lack_a_file(sample: &Sample) -> bool {
    let messages = sample.report.iter().flat_map(|report| report.messages.values());
    let mut texts = messages.chain([&sample.evidence.outcome.log_tail]).map(|it| it.to_lowercase());
    texts.any(|text| ABSENCES.iter().any(|words| text.contains(words)))
}

/// Marks what fails in `narrow`, and passes in the run on the `whole` commit.
pub fn explain(id: &CommandId, narrow: &mut Sample, whole: &Sample) {
    let hint = format!(
        "{id} sees only its `inputs`, and passes with the whole repository. Add what it reads to \
         them in .whetstone/config.toml, and run `whetstone freeze`."
    );
    let is_explained = match (&mut narrow.report, &whole.report) {
        (Some(narrow), Some(whole)) if narrow.findings.is_none() => {
            // A file that does not load is one failure, which the other run does not name at all.
            let is_mended = |id: &&String| whole.tests.get(*id) != Some(&Status::Failed);
            let failing = narrow.tests.iter().filter(|(_, status)| **status == Status::Failed);
            let mended: Vec<_> = failing.map(|(id, _)| id).filter(is_mended).collect();
            narrow.denials.extend(mended.iter().map(|id| ((*id).clone(), hint.clone())));
            !mended.is_empty()
        }
        (None, Some(_)) => true,
        _ => whole.evidence.outcome.failure.is_none(),
    };
    if is_explained {
        narrow.evidence.outcome.hint = Some(hint);
    }
}
