//! Whether a change to a tool's settings could change what runs, or what passes.

use std::collections::BTreeSet;
use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use super::kinds::{holds_only_for_its_folder, is_data, manifest_at};
use super::version::{FileEdit, Pair, Texts};
use crate::commands::Commands;
use crate::files::file_name;
use crate::paths::{is_any_under, parents};
use crate::{ini, languages};

/// Whether the edit of a manifest or of a file of configuration could affect a check.
pub fn affects_checks(edit: &FileEdit<'_>, base: &BTreeSet<String>, commands: &Commands) -> bool {
    let (path, name) = (Path::new(edit.path), file_name(edit.path));
    let is_in_a_new_folder = edit.old.is_none()
        && parents(edit.path).next().is_some_and(|it| !it.is_empty() && !is_any_under(base, it));
    if is_in_a_new_folder && holds_only_for_its_folder(path) {
        return false;
    }
    let Some(texts) = Texts::of(edit).filter(|_| !is_data(path)) else { return true };
    if let Some(manifest) = manifest_at(path) {
        return manifest.changes_runner(&texts.old, &texts.new, commands);
    }
    let essence = |text| languages::ALL.iter().find_map(|it| (it.essence)(name, text, commands));
    let exists_on_both_sides = edit.old.is_some() && edit.new.is_some();
    if let Some((old, new)) = essence(&texts.old).zip(essence(&texts.new)) {
        return old != new;
    }
    let owner = name.trim_start_matches('.').split('.').next().unwrap_or_default();
    let is_idle = commands.is_of_idle_tool(owner) && !edit.path.contains("__mocks__/");
    !(is_idle || (exists_on_both_sides && means_the_same(edit, &texts)))
}

/// Whether only comments and layout differ.
fn means_the_same(edit: &FileEdit<'_>, texts: &Texts) -> bool {
    if let Some(language) = languages::of(Path::new(edit.path)) {
        let pair = Pair::of(edit, language, texts);
        return pair.is_some_and(|pair| pair.old.fingerprint == pair.new.fingerprint);
    }
    let parse = |text: &str| -> Option<Value> {
        match edit.path.rsplit('.').next()? {
            "json" | "jsonc" => {
                CstRootNode::parse(text, &ParseOptions::default()).ok()?.to_serde_value()
            }
            "toml" => toml::from_str(text).ok(),
            "ini" | "cfg" | "flake8" | "coveragerc" => serde_json::to_value(ini::parse(text)).ok(),
            _ => None,
        }
    };
    // The order of keys can matter, so they are compared as text.
    let [old, new] = [&texts.old, &texts.new].map(|text| parse(text).map(|it| it.to_string()));
    old.is_some() && old == new
}
