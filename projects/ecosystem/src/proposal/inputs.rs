//! Proposing `inputs` for the projects of a repository that need nothing from the others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use whetstone_core::Result;

use crate::code::words;
use crate::files::{Files, file_name};
use crate::languages;
use crate::part::Part;
use crate::paths::{parents, relative};

/// Files that join the projects below them, although they belong to none.
const JOINING: [&str; 2] = ["go.work", "pnpm-workspace.yaml"];
/// How the files end that may hold a tool's settings, besides those whose names begin with a dot.
const SETTINGS: [&str; 13] = [
    "toml",
    "json",
    "ini",
    "cfg",
    "yaml",
    "yml",
    "txt",
    "mod",
    "xml",
    "gradle",
    "kts",
    "properties",
    "in",
];
/// How a file names something outside its own folder.
const WAYS_OUT: [&str; 3] = ["../", "\"..\"", "'..'"];

/// The `inputs` of the checks, by the folder of their project.
pub type Inputs = BTreeMap<String, Vec<String>>;

/// An independent project reads its own folder, and the settings above it that tools look for.
pub fn propose(files: &Files, parts: &[(String, Part)]) -> Result<Inputs> {
    let dirs: BTreeSet<_> = parts.iter().map(|(dir, _)| dir.as_str()).collect();
    // These are started for every check, and may read anything.
    let is_shared = |(dir, part): &(String, Part)| {
        !part.services.is_empty() || (dir.is_empty() && part.setup.is_some())
    };
    let mut inputs = Inputs::new();
    if dirs.len() < 2 || parts.iter().any(is_shared) {
        return Ok(inputs);
    }
    for (dir, part) in parts.iter().filter(|(dir, _)| !dir.is_empty()) {
        let is_nested = |other: &&str| {
            *other != dir
                && !other.is_empty()
                && (relative(dir, other).is_some() || relative(other, dir).is_some())
        };
        if !dirs.iter().any(is_nested) && is_independent(files, dir, part)? {
            let above = settings_in(files, parents(dir).collect());
            inputs.insert(
                dir.clone(),
                [dir.as_str()].into_iter().chain(above).map(globset::escape).collect(),
            );
        }
    }
    Ok(inputs)
}

fn is_independent(files: &Files, dir: &str, part: &Part) -> Result<bool> {
    let checks = part.checks.iter().map(|check| check.run.as_str());
    let mut commands = checks.chain(part.setup.iter().map(|setup| setup.run.as_str()));
    let leads_out = |run: &str| {
        run.contains("../") || run.contains("cd ..") || words(run).any(|it| it == "git")
    };
    let has_kin_above = languages::ALL.iter().any(|language| {
        let is_at = |folder| language.projects.is_at(files, folder);
        is_at(dir) && parents(dir).any(is_at)
    });
    let is_joined =
        settings_in(files, parents(dir).collect()).any(|it| JOINING.contains(&file_name(it)));
    if has_kin_above || is_joined || commands.any(leads_out) {
        return Ok(false);
    }
    for path in settings_in(files, vec![dir]).filter(|path| !path.contains("lock")) {
        let text = files.read(path)?;
        if WAYS_OUT.iter().any(|way| text.contains(way)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The files directly in `folders` that may hold settings.
fn settings_in<'a>(files: &'a Files, folders: Vec<&'a str>) -> impl Iterator<Item = &'a str> {
    files.paths().filter(move |path| {
        let (name, ending) = (file_name(path), Path::new(path).extension().unwrap_or_default());
        let holds_settings = name.starts_with('.')
            || name.contains("config.")
            || JOINING.contains(&name)
            || name == "conftest.py"
            || SETTINGS.iter().any(|it| ending == *it);
        holds_settings && parents(path).next().is_some_and(|folder| folders.contains(&folder))
    })
}
