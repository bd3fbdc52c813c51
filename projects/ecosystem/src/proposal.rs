//! Proposing a gate that proves as much as the repository's own CI.
//!
//! Each project gives a part, and the parts are written as one `[gate]` section.

mod inputs;
#[cfg(test)]
mod tests;
mod wrappers;
mod writing;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use whetstone_core::Result;
use whetstone_core::settings::{Globs, ReportFormat};

use crate::ci::Ci;
use crate::coverage::{self, Scope};
use crate::files::{Files, file_name};
use crate::language::Language;
use crate::languages;
use crate::part::{Check, Part, Project};
use crate::paths::{is_aside, join, parents, relative};

/// A proposed gate, and what a person should know about it.
#[derive(Debug, Serialize)]
pub struct Proposal {
    /// The text of `config.toml`.
    #[serde(skip)]
    pub settings: String,
    /// The same with no `inputs`, for use where nobody has read it.
    #[serde(skip)]
    pub unread_settings: String,
    /// Each project, as in `backend: Python, with Django's runner`.
    pub found: Vec<String>,
    /// What the checks leave out, in sentences.
    pub not_covered: Vec<String>,
}

/// The gate for the repository that `files` hold. `is_installed` says whether a program is on `PATH`.
pub fn propose(files: &Files, is_installed: &dyn Fn(&str) -> bool) -> Result<Proposal> {
    let ci = Ci::read(files)?;
    let mut parts = Vec::new();
    for language in languages::ALL {
        let dirs = project_folders(files, language)?;
        for dir in &dirs {
            let below =
                dirs.iter().filter_map(|other| relative(other, dir)).filter(|it| !it.is_empty());
            let nested: Vec<_> = below.map(str::to_owned).collect();
            let (files, ci) = (files.within(dir).without(&nested), ci.within(dir));
            let project = Project { files, ci, nested, is_top: dir.is_empty(), is_installed };
            parts.extend((language.propose)(&project)?.map(|part| (dir.clone(), part)));
        }
    }
    if parts.iter().all(|(dir, _)| !dir.is_empty())
        && !parts.iter().any(|(_, it)| reports_tests(it))
    {
        parts.extend(wrappers::propose(files)?.map(|part| (String::new(), part)));
    }
    parts.iter_mut().for_each(|(dir, part)| place(part, dir));

    let mut not_covered = ci.gaps();
    not_covered
        .extend(parts.iter().flat_map(|(dir, part)| part.notes.iter().map(|it| about(dir, it))));
    not_covered.extend(uncovered(files, &parts)?);
    let found = parts.iter().map(|(dir, part)| about(dir, &part.kind)).collect();
    let settings = writing::settings(&parts, &inputs::propose(files, &parts)?, &not_covered);
    let unread_settings = writing::settings(&parts, &inputs::Inputs::new(), &not_covered);
    Ok(Proposal { settings, unread_settings, found, not_covered })
}

/// The top, and each folder with a project of `language` that no project around it includes.
fn project_folders(files: &Files, language: &Language) -> Result<Vec<String>> {
    let projects = &language.projects;
    let manifests = files.paths().filter(|path| projects.manifests.contains(&file_name(path)));
    let candidates: BTreeSet<_> = manifests.filter_map(|path| parents(path).next()).collect();
    let mut dirs = vec![String::new()];
    for dir in candidates.iter().filter(|dir| !dir.is_empty() && !is_aside(dir)) {
        let mut is_included = false;
        for outer in parents(dir).filter(|outer| candidates.contains(outer)) {
            let inner = relative(dir, outer).unwrap_or_default();
            is_included = is_included || (projects.includes)(&files.within(outer), inner)?;
        }
        dirs.extend((!is_included).then(|| (*dir).to_owned()));
    }
    Ok(dirs)
}

fn reports_tests(part: &Part) -> bool {
    part.checks.iter().any(|check| check.report.is_some_and(|it| it != ReportFormat::Findings))
}

/// Makes the paths of a part lead from the top of the repository, and names its checks for their folders.
fn place(part: &mut Part, dir: &str) {
    for check in &mut part.checks {
        check.dir = join(dir, &check.dir);
        if !check.dir.is_empty() {
            check.id = format!("{}-{}", file_name(&check.dir), check.id);
        }
    }
    part.cache.iter_mut().for_each(|path| *path = join(dir, path));
    // A pattern for any depth serves as it is.
    let is_local = |glob: &&mut String| !dir.is_empty() && !glob.starts_with("**/");
    for glob in part.tests.iter_mut().chain(&mut part.protected).filter(is_local) {
        *glob = format!("{}/{glob}", globset::escape(dir));
    }
}

fn about(dir: &str, text: &str) -> String {
    if dir.is_empty() { text.to_owned() } else { format!("{dir}: {text}") }
}

/// A sentence that names the folders with source files which no check reaches, if there are any.
fn uncovered(files: &Files, parts: &[(String, Part)]) -> Result<Option<String>> {
    fn scope(check: &Check) -> Scope<'_> {
        Scope {
            dir: &check.dir,
            run: &check.run,
            is_checker: check.report == Some(ReportFormat::Findings),
        }
    }
    let scopes: Vec<_> = parts.iter().flat_map(|(_, part)| &part.checks).map(scope).collect();
    let tests = parts.iter().flat_map(|(_, part)| part.tests.clone()).collect::<Vec<_>>();
    let tests = Globs::try_from(tests).unwrap_or_default();
    let mut samples = BTreeMap::new();
    for path in files.paths().filter(|path| coverage::is_source(path) && !tests.covers(path)) {
        let folder = path.match_indices('/').map(|(slash, _)| &path[..=slash]).take(2).last();
        samples.entry((folder.unwrap_or(path), path.rsplit('.').next())).or_insert(path);
    }
    let mut folders = Vec::new();
    for ((folder, _), path) in samples.into_iter().filter(|_| !scopes.is_empty()) {
        if folders.last() != Some(&folder) && !coverage::is_covered(files, &scopes, path)? {
            folders.push(folder);
        }
    }
    let list = whetstone_core::text::clip(&folders.join(", "), 300);
    Ok((!folders.is_empty())
        .then(|| format!("No check covers the code in {list}. Changing it needs a review.")))
}
