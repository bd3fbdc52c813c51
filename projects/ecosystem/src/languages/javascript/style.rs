//! Keeping the repository's own formatter and linter off the files that `init` writes, which could
//! never be in every project's style.

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use whetstone_core::Result;

use crate::files::Files;

const FOLDER: &str = ".whetstone";

/// An edit to a tool's settings that makes it skip Whetstone's folder.
pub struct Exemption {
    /// The settings file, which may not exist yet.
    pub path: &'static str,
    /// Gives its new text.
    pub edit: fn(&str) -> String,
}

/// The edits that this project's formatters and linters need.
pub fn exemptions(files: &Files) -> Result<Vec<Exemption>> {
    let manifest = files.json("package.json")?;
    let version = |package: &str| {
        let mut lists = ["devDependencies", "dependencies"].into_iter();
        lists.find_map(|list| manifest[list][package].as_str())
    };
    let mut exemptions = Vec::new();
    if let Some(path) = ["biome.json", "biome.jsonc"].into_iter().find(|name| files.has(name)) {
        let biome_version = version("@biomejs/biome").unwrap_or_default();
        exemptions.push(if biome_version.trim_start_matches(['^', '~']).starts_with("1.") {
            Exemption { path, edit: |text| biome(text, "include") }
        } else {
            Exemption { path, edit: |text| biome(text, "includes") }
        });
    }
    let has_hook = files.read(".pre-commit-config.yaml")?.contains("id: prettier");
    if has_hook || version("prettier").or(version("oxfmt")).is_some() {
        exemptions.push(Exemption { path: ".prettierignore", edit: ignoring });
    }
    Ok(exemptions)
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

/// `key` is what this version of Biome calls an override's globs.
fn biome(text: &str, key: &str) -> String {
    // Settings that Biome itself cannot read are no reason to stop.
    let Ok(root) = CstRootNode::parse(text, &ParseOptions::default()) else {
        return text.to_owned();
    };
    let top = root.object_value().filter(|_| !text.contains(FOLDER));
    if let Some(overrides) = top.and_then(|top| top.array_value_or_create("overrides")) {
        let off = || json!({"enabled": false});
        overrides.append(CstInputValue::Object(vec![
            (key.to_owned(), vec![format!("{FOLDER}/**")].into()),
            ("formatter".to_owned(), off()),
            ("linter".to_owned(), off()),
        ]));
    }
    root.to_string()
}
