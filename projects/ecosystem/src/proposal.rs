//! Proposing a gate that proves as much as the repository's own CI.
//!
//! Each language gives a part, and the parts are written as one `[gate]` section.

#[cfg(test)]
mod tests;
mod wrappers;

use whetstone_core::Result;

use crate::ci::Ci;
use crate::files::Files;
use crate::languages;
use crate::part::{Check, Part};

const SETTINGS: &str = include_str!("proposal/config.toml");
const EXAMPLE: &str = "\
# No test command was found. Add one like this:
# [[gate.check]]
# id = \"unit\"
# run = \"pytest --junitxml=$WHETSTONE_REPORTS/unit.xml\"
# report = \"junit\"
";

/// The text of a `config.toml` for the project that `files` hold.
pub fn propose(files: &Files) -> Result<String> {
    let ci = Ci::read(files)?;
    let mut parts = Vec::new();
    for language in languages::ALL {
        parts.extend((language.propose)(files, &ci)?);
    }
    if parts.is_empty() {
        parts.extend(wrappers::propose(files)?);
    }
    let warning = |place| format!("# Checks may be missing: {place} is not valid YAML.\n");
    let warnings: String = ci.mistakes.iter().map(warning).collect();
    Ok(SETTINGS.replace("# {gate}\n", &(warnings + &gate_section(&parts))))
}

fn gate_section(parts: &[Part]) -> String {
    let mut gate = "[gate]\n".to_owned();
    let setups: Vec<_> = parts.iter().filter_map(|part| part.setup.as_ref()).collect();
    if !setups.is_empty() {
        let commands: Vec<_> = setups.iter().map(|setup| setup.run.as_str()).collect();
        gate += &format!("setup = {}\n", quoted(&commands.join(" && ")));
        let keys: Option<Vec<_>> = setups.iter().map(|setup| setup.key.as_ref()).collect();
        gate += &match keys {
            Some(keys) => {
                list("cache_key", "`setup` runs again only when one of these files changes.", keys)
            }
            None => "# `setup` builds the sources, so it runs every time and has no `cache_key`.\n"
                .to_owned(),
        };
    }
    gate += &list(
        "cache",
        "Folders that are kept from one run of the checks to the next.",
        parts.iter().map(|part| &part.cache),
    );
    gate += &list(
        "protected",
        "A change to these paths needs the approval of a person.",
        parts.iter().map(|part| &part.protected),
    );
    gate += &list(
        "tests",
        "Tests and their configuration. New tests are accepted; any other change here needs a review.",
        parts.iter().map(|part| &part.tests),
    );
    gate += "# A task needs a review unless one of its criteria fails before the change and passes after.\n";
    gate += "require_proof = true\n";
    if parts.is_empty() {
        return format!("{gate}\n{EXAMPLE}");
    }
    let mut ids = Vec::new();
    for Check { id, run, report } in parts.iter().flat_map(|part| &part.checks) {
        let id = unused_id(id, &ids);
        gate += &format!("\n[[gate.check]]\nid = \"{id}\"\nrun = {}\n", quoted(run));
        gate.extend(report.map(|format| format!("report = \"{format}\"\n")));
        gate += "timeout_s = 1200\n";
        ids.push(id);
    }
    gate
}

/// A setting that holds the distinct items of `lists`, or nothing if there are none.
fn list<'a>(key: &str, comment: &str, lists: impl IntoIterator<Item = &'a Vec<String>>) -> String {
    let mut items = Vec::new();
    for item in lists.into_iter().flatten().map(|item| quoted(item)) {
        if !items.contains(&item) {
            items.push(item);
        }
    }
    let one_line = format!("{key} = [{}]", items.join(", "));
    match items.len() {
        0 => String::new(),
        _ if one_line.len() <= 100 => format!("# {comment}\n{one_line}\n"),
        _ => format!("# {comment}\n{key} = [\n  {},\n]\n", items.join(",\n  ")),
    }
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// `wanted`, which may be a script's name, as a check's id that is not among `taken`.
fn unused_id(wanted: &str, taken: &[String]) -> String {
    let letters = wanted.chars().take(60);
    let stem: String =
        letters.map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).collect();
    let mut id = stem.clone();
    let mut number = 1;
    while taken.contains(&id) {
        number += 1;
        id = format!("{stem}-{number}");
    }
    id
}
