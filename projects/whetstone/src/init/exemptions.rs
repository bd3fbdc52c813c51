//! Keeping the repository's own formatter and linter off the files that `init` writes, which could
//! never be in every project's style.

use std::path::{Path, PathBuf};

use jsonc_parser::json;
use whetstone_core::Result;

use super::Files;
use super::edit::{change, parse_json};

const FOLDER: &str = ".whetstone";

/// The tools' settings that must change, with their new text.
pub fn settings(root: &Path, files: &Files) -> Result<Vec<(PathBuf, String)>> {
    let manifest = files.package_json()?;
    let version = |package: &str| {
        let lists = ["devDependencies", "dependencies"].into_iter();
        lists.filter_map(|list| manifest[list][package].as_str()).next()
    };
    let mut changes = Vec::new();
    if let Some(name) = ["biome.json", "biome.jsonc"].into_iter().find(|name| files.has(name)) {
        let is_first = |version: &str| version.trim_start_matches(['^', '~']).starts_with("1.");
        let is_version_1 = version("@biomejs/biome").is_some_and(is_first);
        changes.extend(change(root.join(name), &|path, text| biome(path, text, is_version_1))?);
    }
    let has_hook = files.read(".pre-commit-config.yaml")?.contains("id: prettier");
    if has_hook || version("prettier").or(version("oxfmt")).is_some() {
        changes.extend(change(root.join(".prettierignore"), &|_, text| Ok(ignoring(text)))?);
    }
    Ok(changes)
}

/// The first line for each script. ESLint's settings are a program, so they cannot be edited, and
/// only their older form passes over hidden folders.
pub fn preamble(files: &Files) -> &'static str {
    let is_linted = files
        .paths()
        .any(|path| path.starts_with("eslint.config.") || path.starts_with(".oxlintrc"));
    if is_linted { "/* eslint-disable */\n" } else { "" }
}

/// A new JSON file's `text`, indented as `package.json` is, and so as the formatter would have it.
pub fn indented_alike(files: &Files, text: &str) -> Result<String> {
    let manifest = files.read("package.json")?;
    let first_key = manifest.lines().nth(1).unwrap_or_default();
    let unit = &first_key[..first_key.len() - first_key.trim_start().len()];
    Ok(if unit.is_empty() { text.to_owned() } else { text.replace("  ", unit) })
}

fn ignoring(text: &str) -> String {
    if text.contains(FOLDER) {
        return text.to_owned();
    }
    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("{text}{separator}{FOLDER}\n")
}

fn biome(path: &Path, text: &str, is_version_1: bool) -> Result<String> {
    // Settings that Biome itself cannot read are no reason to stop.
    let Ok(root) = parse_json(path, text) else { return Ok(text.to_owned()) };
    let top = root.object_value().filter(|_| !text.contains(FOLDER));
    if let Some(overrides) = top.and_then(|top| top.array_value_or_create("overrides")) {
        let (globs, off) = (vec![format!("{FOLDER}/**")], || json!({"enabled": false}));
        overrides.append(if is_version_1 {
            json!({"include": globs, "formatter": (off()), "linter": (off())})
        } else {
            json!({"includes": globs, "formatter": (off()), "linter": (off())})
        });
    }
    Ok(root.to_string())
}
