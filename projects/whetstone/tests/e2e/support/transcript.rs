//! What a person sees at the terminal, for `insta` snapshots.

use std::fmt::Write;
use std::process::Command;

use regex::{Captures, Regex};

use super::Repo;

/// Commands with their output and exit codes, as a terminal would show them.
pub struct Transcript<'a> {
    repo: &'a Repo,
    text: String,
}

impl<'a> Transcript<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, text: String::new() }
    }

    /// Runs `whetstone` with `words`. It may fail.
    pub fn run<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) {
        self.record(&mut self.repo.whetstone(words));
    }

    /// As [`Self::run`], for a command whose environment the test has changed.
    pub fn record(&mut self, command: &mut Command) {
        let words = command.get_args().map(|word| quoted(word.to_str().unwrap()));
        writeln!(self.text, "$ whetstone {}", words.collect::<Vec<_>>().join(" ")).unwrap();
        let output = command.output().unwrap();
        for line in String::from_utf8(output.stderr).unwrap().lines() {
            writeln!(self.text, "! {line}").unwrap();
        }
        self.text += &String::from_utf8(output.stdout).unwrap();
        if !output.status.success() {
            writeln!(self.text, "[{}]", output.status).unwrap();
        }
        self.text.push('\n');
    }

    /// The text, with standard error marked by `!`, and whatever differs between runs replaced.
    pub fn finish(self) -> String {
        let mut text = self.text.replace(self.repo.outer.to_str().unwrap(), "[SCRATCH]");
        for (pattern, replacement) in [
            (r"\d{4}-\d\d-\d\dT[\d:.]{12}Z", "YYYY-MM-DDThh:mm:ss.sssZ"),
            (r"\b(git|Node) \d+(\.\d+)+", "$1 [VERSION]"),
            (r"\b\d+(\.\d+)? ?(ms|s)\b", "[DURATION]"),
            (r"(?m)[ \t]+$", ""),
        ] {
            text = Regex::new(pattern).unwrap().replace_all(&text, replacement).into_owned();
        }
        number_ids(&text)
    }
}

fn quoted(word: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_./:=,".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) { word.into() } else { format!("{word:?}") }
}

/// Replaces ids, commits and digests by numbers, in order of appearance and at the same width.
/// So tables stay aligned, and a snapshot shows which of them are the same.
fn number_ids(text: &str) -> String {
    let id = Regex::new(r"\b([a-z]-)([0-9a-z]{6,})\b|\b()([0-9a-f]{12,})\b").unwrap();
    let mut seen: Vec<String> = Vec::new();
    let numbered = id.replace_all(text, |found: &Captures| {
        let (_, [prefix, digits]) = found.extract();
        // A commit is shown both whole and cut short.
        let start: String = digits.chars().take(12).collect();
        if !seen.contains(&start) {
            seen.push(start.clone());
        }
        let number = seen.iter().position(|known| *known == start).unwrap() + 1;
        format!("{prefix}{number:#<width$}", width = digits.len())
    });
    numbered.into_owned()
}
