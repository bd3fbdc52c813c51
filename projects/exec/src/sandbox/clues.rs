//! Telling whether a failure is the sandbox's doing.
//!
//! Programs are refused things all the time without harm, such as a check for updates. So a denial
//! counts only if the failure's own words are about that kind of thing.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustix::fs::Access;
use whetstone_core::files;

use super::denial::Denial;
use super::home::Home;
use crate::os::Rules;

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {
        $(static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));)*
    };
}

patterns! {
    REFUSED = r"(?i-u)permission ?denied|not permitted|AccessDenied|EACCES|EPERM";
    ABSENT = r"(?i-u)no such file|not found|does not exist|ENOENT";
    COMPLAINT = r"(?i-u)failed to|could not|cannot|unable to";
    OFFLINE = r"(?i-u)network is unreachable|ENETUNREACH|ENOTFOUND|EAI_AGAIN|name resolution|name or service not known|nodename nor|resolve (host|dependenc)|lookup (address|[!-~]+ on )|UnknownHost|dns error|fetch failed|failed to (download|fetch)|max retries exceeded";
    CONNECTING = r"(?i-u)connect|socket";
    UNSET = r"(?i-u)KeyError|not (set|present|defined|found)|unset|missing|required|unbound|environ|\benv\b";
    UNAUTHORIZED = r"(?i-u)\b40[134]\b|E40[134]|unauthori[sz]ed|authenticat|no matching|not found";
    // Up to a colon, up to a space, or in quotes.
    PATH = r#"(?:^|[\s(=\[])(/[^'"`:]+:[ ][A-Za-z]|/[^\s'"`:,;()\[\]]+)|['"`‘](/[^'"`’]+)['"`’]"#;
}

/// How many lines before "Permission denied" may name the file, as they do in Cargo's errors.
const LINES_BEFORE: usize = 3;

/// Whether `text` says that some file could not be used.
pub fn mentions_a_refused_file(text: &str) -> bool {
    REFUSED.is_match(text)
}

/// `refused` is what a confined program was held to, and what it was seen to be refused.
pub(super) fn find(
    text: &str,
    refused: Option<(&Rules, Vec<Denial>)>,
    home: &Home,
    withheld: &[String],
) -> Option<Denial> {
    let of_system = refused.and_then(|(rules, notes)| {
        let named = notes.iter().rev().find(|note| is_named(note, text)).cloned();
        named
            .or_else(|| refused_file(text, rules))
            .or_else(|| notes.into_iter().rev().find(|note| fits(note, text)))
    });
    of_system.or_else(|| missing_file(text, home)).or_else(|| missing_variable(text, withheld))
}

/// A registry that turns a download away may have wanted the credential that was left out.
pub(super) fn find_credential(output: &str, home: &Home) -> Option<Denial> {
    let tool_of = |file: &Path| {
        let known = ["npm", "yarn", "pip", "uv", "poetry", "cargo", "gradle", "bun"];
        known.into_iter().find(|tool| file.to_string_lossy().contains(tool))
    };
    let is_about = |file: &&PathBuf| tool_of(file).is_some_and(|tool| output.contains(tool));
    let file = home.withheld.iter().find(is_about).or(home.withheld.first())?;
    UNAUTHORIZED.is_match(output).then(|| Denial::Credential(file.clone()))
}

fn is_named(note: &Denial, text: &str) -> bool {
    match note {
        Denial::Read(path) | Denial::Write(path) | Denial::Guarded(path) | Denial::Socket(path) => {
            REFUSED.is_match(text) && text.contains(&*path.to_string_lossy())
        }
        _ => false,
    }
}

fn fits(note: &Denial, text: &str) -> bool {
    match note {
        // Nothing reaches for one of the machine's servers in passing.
        Denial::Port(_) => true,
        Denial::Network => OFFLINE.is_match(text),
        Denial::Socket(_) => REFUSED.is_match(text) && CONNECTING.is_match(text),
        _ => REFUSED.is_match(text),
    }
}

/// A file that `text` says was refused, and that only the sandbox keeps the program from.
fn refused_file(text: &str, rules: &Rules) -> Option<Denial> {
    let lines: Vec<_> = text.lines().collect();
    let about = |index: usize| {
        let before = lines[index.saturating_sub(LINES_BEFORE)..index].iter().rev();
        [&lines[index]].into_iter().chain(before.filter(|line| COMPLAINT.is_match(line)))
    };
    let refusals = (0..lines.len()).filter(|index| REFUSED.is_match(lines[*index]));
    // A line may begin with the program that complains, so its last path is tried first.
    let paths = refusals.flat_map(about).filter_map(|line| Some((line, paths_in(line).last()?)));
    paths.map(|(line, path)| (line, files::resolve(path))).find_map(|(line, path)| {
        let is_about_writing = ["cannot create", "write"].iter().any(|word| line.contains(word));
        let nearest = path.ancestors().find(|it| it.exists())?;
        let may = |access| rustix::fs::access(nearest, access).is_ok();
        if !is_about_writing && !rules.can_read(&path) && path.is_file() {
            may(Access::READ_OK).then_some(Denial::Read(path))
        } else {
            (!rules.can_write(&path) && may(Access::WRITE_OK)).then_some(Denial::Write(path))
        }
    })
}

fn missing_file(text: &str, home: &Home) -> Option<Denial> {
    let lines = text.lines().filter(|line| ABSENT.is_match(line));
    lines.flat_map(paths_in).find_map(|path| home.missing_file(path)).map(Denial::Read)
}

fn missing_variable(text: &str, withheld: &[String]) -> Option<Denial> {
    let lines = text.lines().filter(|line| UNSET.is_match(line));
    let is_edge = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    let mut words = lines.flat_map(|line| line.split(is_edge)).filter(|word| word.len() > 2);
    let name = words.find(|word| withheld.iter().any(|name| name == word))?;
    Some(Denial::Variable(name.to_owned()))
}

fn paths_in(line: &str) -> impl Iterator<Item = &Path> {
    let found = PATH.captures_iter(line).filter_map(|found| found.get(1).or(found.get(2)));
    found.map(|path| Path::new(path.as_str().split(": ").next().unwrap_or_default()))
}

#[cfg(test)]
mod tests;
