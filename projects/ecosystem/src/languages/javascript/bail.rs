//! Whether a runner's own settings make it stop at the first failure. Its report does not say so.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::scripts::Scripts;
use crate::report::stopping::read;

/// How many files are read, when one file of settings imports another.
const MAX_FILES: usize = 50;

static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)(?:^|[{,.])\s*["']?(?:bail["']?\s*[,}]|(?:bail|b)["']?\s*[:=]\s*([^\s,;}]+))"#)
});
static TURNED_OFF: LazyLock<Regex> = LazyLock::new(|| pattern(r"--no-bail|--bail[= ](0|false)\b"));
static OPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"--bail\b|mocha( .*)? -b\b"));
static RELATIVE_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:from|import|require|extends)["']?[\s:(]*["']?(\.[\w./-]+)"#));

/// Whether `runner` bails when `command` starts it in `dir`, which is in the checkout at `top`.
pub fn is_set(runner: &str, command: &str, dir: &Path, top: &Path) -> bool {
    let mut folders: Vec<_> =
        dir.ancestors().take_while(|it| it.starts_with(top)).map(Path::to_owned).collect();
    // The command may go elsewhere, as with `cd web` or `--prefix web`.
    folders.extend(words(command).map(|word| dir.join(word)).filter(|path| path.is_dir()));

    let (mut commands, mut settings) = (command.to_owned(), Vec::new());
    for manifest in folders.iter().map(|folder| read(&folder.join("package.json"))) {
        let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
        let scripts = Scripts::of(&manifest);
        let named = scripts.names().filter(|name| words(command).any(|word| word == *name));
        commands
            .extend(named.flat_map(|name| scripts.reached_from(name)).flat_map(|it| ["\n", it]));
        settings.push(manifest[runner].to_string());
    }
    if TURNED_OFF.is_match(&commands) {
        return false;
    }
    settings.extend(settings_files(runner, &commands, &folders));
    OPTION.is_match(&commands) || settings.iter().any(|text| turns_it_on(text))
}

/// The text of the runner's usual files, of those that `commands` name, and of what they import.
fn settings_files(runner: &str, commands: &str, folders: &[PathBuf]) -> Vec<String> {
    let starts: &[&str] = match runner {
        "mocha" => &[".mocharc"],
        "vitest" => &["vitest.config.", "vite.config."],
        _ => &["jest.config."],
    };
    let all: Vec<_> = words(commands).collect();
    let named = all.windows(2).filter(|pair| ["--config", "-c"].contains(&pair[0]));
    let starts: Vec<_> = starts.iter().copied().chain(named.map(|pair| pair[1])).collect();
    let mut waiting: Vec<_> = folders
        .iter()
        .flat_map(|it| starts.iter().flat_map(|start| beginning(&it.join(start))))
        .collect();
    let (mut seen, mut texts) = (BTreeSet::new(), Vec::new());
    while let Some(path) = waiting.pop().filter(|_| seen.len() < MAX_FILES) {
        if seen.insert(path.canonicalize().unwrap_or_default()) {
            let text = read(&path);
            for import in RELATIVE_PATH.captures_iter(&text) {
                // TypeScript imports `a.ts` as `a` or as `a.js`.
                waiting.extend(beginning(&path.with_file_name(import[1].trim_end_matches("js"))));
            }
            texts.push(text);
        }
    }
    texts
}

/// The files whose path begins with `start`.
fn beginning(start: &Path) -> Vec<PathBuf> {
    let listed = start.parent().and_then(|folder| fs::read_dir(folder).ok());
    let name = start.file_name().unwrap_or_default().as_encoded_bytes();
    let entries = listed.into_iter().flatten().flatten();
    let found = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(name));
    found.map(|entry| entry.path()).filter(|path| path.is_file()).collect()
}

/// A value that has to be worked out, such as `CI ? 1 : 0`, counts as on.
fn turns_it_on(settings: &str) -> bool {
    let is_off = |value: &str| ["0", "false"].contains(&value);
    SETTING.captures_iter(settings).any(|it| it.get(1).is_none_or(|value| !is_off(value.as_str())))
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    command.split([' ', '\n', '=', ';', '&', '"', '\'']).filter(|word| !word.is_empty())
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
