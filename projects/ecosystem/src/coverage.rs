//! Which changed source files no check would notice.

#[cfg(test)]
mod tests;

use std::path::Path;

use whetstone_core::Result;

use crate::files::Files;
use crate::language::Language;
use crate::languages;
use crate::paths::{is_aside, parents, relative};
use crate::programs::{is_of, is_opaque};
use crate::syntax::is_among;

/// The extensions of source code in languages that Whetstone does not read.
const OTHER_SOURCES: &str = "c cc cpp cxx h hpp cs fs rb php swift scala dart ex exs erl hs ml clj \
                             lua zig vue svelte";

/// What a check reaches.
pub struct Scope<'a> {
    /// Its folder, which is empty for the top.
    pub dir: &'a str,
    /// Its command.
    pub run: &'a str,
    /// Whether it is a linter or the like. One at the top of a workspace tests none of its members.
    pub is_checker: bool,
}

impl Scope<'_> {
    /// Whether it may reach every file, so that there is no need to look at them.
    pub fn is_everything(&self) -> bool {
        self.dir.is_empty() && !self.is_checker && is_opaque(self.run)
    }
}

/// Whether `path` is source code, and not in a folder of examples, documentation or the like.
pub fn is_source(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_code = languages::of(Path::new(path)).is_some() || is_among(extension, OTHER_SOURCES);
    is_code && !parents(path).next().is_some_and(is_aside)
}

/// Whether any of `checks` reaches the source file at `path`.
pub fn is_covered(files: &Files, checks: &[Scope<'_>], path: &str) -> Result<bool> {
    let language = languages::of(Path::new(path));
    let project = language.and_then(|language| {
        let mut folders = parents(path);
        Some((language, folders.find(|folder| language.projects.is_at(files, folder))?))
    });
    for check in checks.iter().filter(|check| relative(path, check.dir).is_some()) {
        // A script with no manifest of its own belongs to whatever is around it.
        let Some((language, project)) = project else { return Ok(true) };
        if reaches(files, check, language, project)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn reaches(files: &Files, check: &Scope<'_>, language: &Language, project: &str) -> Result<bool> {
    if is_opaque(check.run) {
        return Ok(true);
    }
    let projects = &language.projects;
    match relative(project, check.dir).filter(|inner| !inner.is_empty()) {
        _ if !is_of(check.run, language) => Ok(false),
        None => Ok(true),
        Some(inner) if check.run.split([' ', '=', '"', '\'']).any(|it| names(it, inner)) => {
            Ok(true)
        }
        Some(_) if check.is_checker => Ok(false),
        Some(_) if projects.runner_descends || !projects.is_at(files, check.dir) => Ok(true),
        Some(inner) => (projects.includes)(&files.within(check.dir), inner),
    }
}

fn names(word: &str, folder: &str) -> bool {
    relative(word.trim_start_matches("./").trim_end_matches([';', '/']), folder).is_some()
}
