//! Whether what is new in one file could affect the tests of others.

use std::collections::HashSet;

use whetstone_core::{Result, text};

use super::version::{FileEdit, Pair};
use crate::base::Surroundings;
use crate::effects::Effects;
use crate::syntax::{Reach, Role};
use crate::tree::Node;

/// With more files than this to look through for a definition, the answer is a review.
const MAX_DEFINING_FILES: usize = 200;

pub fn reaches_other_files(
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
    let extends_more = syntax.extensions(&pair.new).len() > syntax.extensions(&pair.old).len();
    if is_unconfined || extends_more || syntax.is_configuration(edit.path, &pair.new) {
        return Ok(true);
    }
    let [old, new] = [&pair.old, &pair.new].map(|it| syntax.shared_names(edit.path, it));
    let added: Vec<_> = new.into_iter().filter(|name| !old.contains(name)).collect();
    Ok(!(around.files_with)(&added, syntax.namespace())?.is_empty()
        || brings_in_a_hook(pair, edits, around)?)
}

/// Whether the file now imports a definition that takes effect by being imported, as an autouse
/// fixture does. That may be from this change, or from an earlier one that did not use it.
fn brings_in_a_hook(
    pair: &Pair<'_>,
    edits: &[FileEdit<'_>],
    around: &Surroundings<'_>,
) -> Result<bool> {
    let syntax = pair.language.syntax;
    let Some(keyword) = syntax.hook_keyword() else { return Ok(false) };
    let borrowed = &borrowed_names(pair, &pair.new) - &borrowed_names(pair, &pair.old);
    let openings: Vec<_> = borrowed.iter().map(|name| format!("{keyword} {name}")).collect();
    let words: Vec<_> = openings.iter().map(String::as_str).collect();
    let paths = (around.files_with)(&words, syntax.namespace())?;
    if paths.len() > MAX_DEFINING_FILES {
        return Ok(true);
    }
    let on_base: Vec<_> = paths.iter().map(|path| (around.read)(path)).collect::<Result<_>>()?;
    let changed = edits.iter().filter(|edit| edit.path != pair.path).filter_map(|edit| edit.new);
    let texts = on_base.iter().map(Vec::as_slice).chain(changed).map(text::decode);
    Ok(texts.filter(|text| words.iter().any(|word| text.contains(word))).any(|text| {
        let tree = syntax.dialect(pair.path, &text).and_then(|dialect| dialect.parse(&text));
        tree.is_none_or(|it| syntax.hooks(&it, pair.path).iter().any(|it| borrowed.contains(it)))
    }))
}

/// Every name in the imports and variables of `file`, or of the groups in it.
fn borrowed_names<'n>(pair: &Pair<'_>, file: &'n Node<'n>) -> HashSet<&'n str> {
    let members = crate::members::members(pair.language.syntax, file);
    let borrowers =
        members.iter().filter(|it| matches!(it.statement.role, Role::Import | Role::Variable));
    borrowers.flat_map(|member| member.node.names()).collect()
}
