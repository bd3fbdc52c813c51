//! What a change does to a project's tests.
//!
//! Running the tests cannot show that an assertion was gutted, since the code is still right. That
//! has to be read from the change, or else one task could weaken a test and the next break the code.
//! Every answer here errs towards a review.

mod explain;
mod kinds;
mod moves;
mod settings;
#[cfg(test)]
mod tests;
mod version;

use std::collections::BTreeSet;
use std::path::Path;

use whetstone_core::Result;

use crate::additions::Departed;
use crate::commands::Commands;
use crate::effects::Effects;
use crate::language::Language;
use crate::languages;
pub use crate::manifest::Manifest;
use crate::names::Move;
use crate::syntax::Reach;
pub use explain::Alteration;
pub use kinds::manifest_at;
pub use version::FileEdit;
use version::{Pair, Texts};

/// Moves are looked for only in a change whose test files hold no more than this together.
const MAX_MOVING_BYTES: usize = 8 << 20;

/// What the files of a change stand among.
pub struct Surroundings<'a> {
    /// What judges the change.
    pub commands: &'a Commands,
    /// Lists the base's files.
    pub files: &'a dyn Fn() -> Result<BTreeSet<String>>,
    /// Whether the file at a path is among the tests.
    pub is_test: &'a dyn Fn(&str) -> bool,
    /// Whether the base has one of some words in a file whose name has one of some endings.
    pub mentions: &'a dyn Fn(&[&str], &[&str]) -> Result<bool>,
}

/// What a change does to the tests.
#[derive(Debug, Default)]
pub struct Review {
    /// All that could weaken a test that was there.
    pub alterations: Vec<Alteration>,
    /// The tests that are only renamed or moved.
    pub moves: Vec<Move>,
    /// Whether it may add tests among the code.
    pub adds_inline_tests: bool,
}

/// Reads the `edits` of files that are among the tests, or that [may have tests inside](may_have_inline_tests).
pub fn review(edits: &[FileEdit<'_>], around: &Surroundings<'_>) -> Result<Review> {
    let (mut review, mut doubtful) = (Review::default(), Vec::new());
    let adds_a_test_file = edits.iter().any(|edit| edit.is_test && edit.old.is_none());
    let base_files = if adds_a_test_file { (around.files)()? } else { BTreeSet::new() };
    let code: Vec<_> =
        base_files.iter().filter(|it| !(around.is_test)(it)).map(Path::new).collect();
    for edit in edits.iter().filter(|edit| edit.old != edit.new) {
        let is_harmless = match edit.language() {
            _ if edit.is_settings() => !settings::affects_checks(edit, around.commands),
            Some(language) if !shadows(edit, language, &code) => {
                let texts = Texts::of(edit);
                let pair = texts.as_ref().and_then(|texts| Pair::of(edit, language, texts));
                review.adds_inline_tests |= edit.is_among_code()
                    && pair.as_ref().is_none_or(|it| it.adds_inline_tests || edit.is_test);
                match pair {
                    Some(pair) if reaches_other_files(edit, &pair, edits, around)? => false,
                    Some(pair) if !only_adds(edit, &pair, &Departed::default()) => {
                        doubtful.push(edit.path);
                        continue;
                    }
                    pair => pair.is_some(),
                }
            }
            Some(_) => false,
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

/// Whether what is new in a file could affect the tests of others.
fn reaches_other_files(
    edit: &FileEdit<'_>,
    pair: &Pair<'_>,
    edits: &[FileEdit<'_>],
    around: &Surroundings<'_>,
) -> Result<bool> {
    let syntax = pair.language.syntax;
    if !edit.is_test || pair.old.fingerprint == pair.new.fingerprint {
        return Ok(false);
    }
    let is_unconfined = edit.old.is_none()
        && match syntax.reach(&pair.new) {
            Reach::Itself => false,
            Reach::SharedState => Effects::new(syntax, &pair.old, &pair.new).patches(&pair.new),
            Reach::OtherFiles => true,
        };
    if is_unconfined || syntax.is_configuration(edit.path, &pair.new) || spreads(pair, edits) {
        return Ok(true);
    }
    let [old, new] = [&pair.old, &pair.new].map(|it| syntax.shared_names(edit.path, it));
    let added: Vec<_> = new.into_iter().filter(|name| !old.contains(name)).collect();
    Ok(!added.is_empty() && (around.mentions)(&added, syntax.namespace())?)
}

/// Whether the change brings a definition that acts wherever it is imported into another file.
fn spreads(pair: &Pair<'_>, edits: &[FileEdit<'_>]) -> bool {
    let count = |bytes: Option<&[u8]>, name: &str| {
        let text = whetstone_core::text::decode(bytes.unwrap_or_default());
        text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| *it == name).count()
    };
    pair.language.syntax.contagious_names(&pair.new).into_iter().any(|name| {
        let defines = |edit: &FileEdit<'_>| {
            let text = whetstone_core::text::decode(edit.new.unwrap_or_default());
            text.matches(&format!("def {name}(")).count()
        };
        edits.iter().any(|it| count(it.new, name) > count(it.old, name).max(defines(it)))
    })
}

/// Whether tests would import a new file in place of one of the files of `code`.
fn shadows(edit: &FileEdit<'_>, language: &Language, code: &[&Path]) -> bool {
    let is_new_test = edit.is_test && edit.old.is_none();
    language.shadows.filter(|_| is_new_test).is_some_and(|shadows| {
        let code: Vec<_> = code.iter().copied().filter(|file| language.is_of(file)).collect();
        shadows(Path::new(edit.path), &code)
    })
}
