//! What a change does to a project's tests.
//!
//! Running the tests cannot show that an assertion was gutted, since the code is still right. That
//! has to be read from the change, or else one task could weaken a test and the next break the code.
//! Every answer here errs towards a review.

mod explain;
mod kinds;
mod moves;
mod reach;
mod settings;
#[cfg(test)]
mod tests;
mod version;

use std::collections::BTreeSet;
use std::path::Path;

use whetstone_core::Result;

use crate::additions::Departed;
pub use crate::base::Surroundings;
use crate::languages;
pub use crate::manifest::Manifest;
use crate::names::Move;
pub use explain::Alteration;
pub use kinds::{is_configuration, manifest_at};
use reach::reaches_other_files;
pub use version::FileEdit;
use version::{Pair, Texts};

/// Moves are looked for only in a change whose test files hold no more than this together.
const MAX_MOVING_BYTES: usize = 8 << 20;

/// What a change does to the tests.
#[derive(Debug, Default)]
pub struct Review {
    /// All that could weaken a test that was there.
    pub alterations: Vec<Alteration>,
    /// The tests that are only renamed or moved.
    pub moves: Vec<Move>,
    /// Whether it may add tests among the code.
    pub adds_inline_tests: bool,
    /// The tests that it adds or edits, each as its file, `::` and its name.
    pub written_tests: Vec<String>,
}

/// Reads the `edits` of files that are among the tests, or that [may have tests inside](may_have_inline_tests).
pub fn review(edits: &[FileEdit<'_>], around: &Surroundings<'_>) -> Result<Review> {
    let (mut review, mut doubtful) = (Review::default(), Vec::new());
    let adds_a_test_file = edits.iter().any(|edit| edit.is_test && edit.old.is_none());
    let base_files = if adds_a_test_file { (around.files)()? } else { BTreeSet::new() };
    let hides_a_file = |edit: &FileEdit<'_>| -> Result<bool> {
        let is_new_test = edit.is_test && edit.old.is_none();
        for language in languages::ALL.iter().filter(|_| is_new_test) {
            if (language.shadows)(edit.path, &base_files, around)? {
                return Ok(true);
            }
        }
        Ok(false)
    };
    for edit in edits.iter().filter(|edit| edit.old != edit.new) {
        let is_harmless = match edit.language() {
            _ if hides_a_file(edit)? => false,
            _ if edit.is_settings() => {
                !settings::affects_checks(edit, &base_files, around.commands)
            }
            Some(language) => {
                let texts = Texts::of(edit);
                let pair = texts.as_ref().and_then(|texts| Pair::of(edit, language, texts));
                review.adds_inline_tests |= edit.is_among_code()
                    && pair.as_ref().is_none_or(|it| it.adds_inline_tests || edit.is_test);
                review.written_tests.extend(pair.iter().flat_map(Pair::written_tests));
                match pair {
                    Some(pair) if reaches_other_files(edit, &pair, edits, around)? => false,
                    Some(pair) if !only_adds(edit, &pair, &Departed::default()) => {
                        doubtful.push(edit.path);
                        continue;
                    }
                    pair => pair.is_some(),
                }
            }
            None => edit.old.is_none(),
        };
        review.alterations.extend((!is_harmless).then(|| Alteration::of_file(edit)));
    }
    if !doubtful.is_empty() {
        look_closer(edits, &doubtful, around, &mut review)?;
    }
    Ok(review)
}

/// Whether a source file at `path` can hold tests among its code.
pub fn may_have_inline_tests(path: &Path) -> bool {
    languages::of(path).is_some_and(|language| language.inline_tests.is_some())
}

/// The `doubtful` files do more than add tests. That may be only because some have moved.
fn look_closer(
    edits: &[FileEdit<'_>],
    doubtful: &[&str],
    around: &Surroundings<'_>,
    review: &mut Review,
) -> Result<()> {
    let size =
        |edit: &FileEdit<'_>| edit.old.iter().chain(&edit.new).map(|it| it.len()).sum::<usize>();
    let is_doubtful = |edit: &&FileEdit<'_>| doubtful.contains(&edit.path);
    if edits.iter().map(size).sum::<usize>() > MAX_MOVING_BYTES {
        review.alterations.extend(edits.iter().filter(is_doubtful).map(Alteration::of_file));
        return Ok(());
    }
    let sources = edits.iter().filter(|edit| !edit.is_settings());
    let texts: Vec<_> =
        sources.filter_map(|edit| Some((edit, edit.language()?, Texts::of(edit)?))).collect();
    let parsed =
        texts.iter().filter_map(|(edit, it, texts)| Some((*edit, Pair::of(edit, it, texts)?)));
    let (parsed, pairs): (Vec<_>, Vec<_>) = parsed.unzip();
    let mut files = (around.files)()?;
    files.extend(edits.iter().map(|edit| edit.path.to_owned()));
    let (moves, departed) = moves::find(&pairs, &files);

    review.moves = moves;
    for ((edit, pair), departed) in parsed.into_iter().zip(&pairs).zip(&departed) {
        if is_doubtful(&edit) && !only_adds(edit, pair, departed) {
            let found = explain::in_members(pair, departed);
            let whole = found.is_empty().then(|| Alteration::of_file(edit));
            review.alterations.extend(found.into_iter().chain(whole));
        }
    }
    Ok(())
}

fn only_adds(edit: &FileEdit<'_>, pair: &Pair<'_>, departed: &Departed) -> bool {
    let is_open_to_others = pair.language.syntax.is_loaded_for_others(edit.path);
    let had_no_tests = edit.old.is_none() || (!edit.is_test && pair.old.children.is_empty());
    pair.keeps_the_rest
        && ((had_no_tests && !is_open_to_others)
            || pair.rules(departed).only_adds_tests(&pair.old, &pair.new))
}
