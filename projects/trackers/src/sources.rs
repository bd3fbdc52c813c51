//! Finding task files, and telling their formats apart by what they hold.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use whetstone_core::{Code, Context, Error, Result, files};

use crate::format::{Format, TaskFile};
use crate::skipped::{Part, SkipList};
use crate::{backlog, beads, markdown, speckit, taskmaster};

/// Where trackers keep their files, at the top of a repository.
const HOMES: [&str; 5] = ["backlog", ".backlog", ".beads", ".taskmaster", "specs"];
const EXTENSIONS: [&str; 5] = ["md", "markdown", "json", "jsonl", "ndjson"];

/// What [`read`] found.
#[derive(Default)]
pub struct Found {
    /// The files of other trackers.
    pub files: Vec<TaskFile>,
    /// The path and the text of each of Whetstone's own exports, for the caller to parse.
    pub exports: Vec<(PathBuf, String)>,
}

/// Reads the task file at `path`, or all the task files under it. Messages name files relative to
/// `workspace`. `is_export` recognises the text of Whetstone's own export.
pub fn read(
    workspace: &Path,
    path: &Path,
    is_export: fn(&str) -> bool,
    skipped: &mut SkipList,
) -> Result<Found> {
    let shown = |file: &Path| file.strip_prefix(workspace).unwrap_or(file).to_owned();
    let root = fs::canonicalize(path).cannot("read", path).map_err(|error| {
        match path.ends_with(".beads/issues.jsonl") {
            true => Error { message: format!("{error}. {}", beads::EXPORT_HINT), ..error },
            false => error,
        }
    })?;
    let tops = tops(&root)?;
    let mut paths = Vec::new();
    for top in &tops {
        if top.is_dir() { walk(top, &mut paths)? } else { paths.push(top.clone()) }
    }

    let mut found = Found::default();
    for in_one_dir in paths.chunk_by(|a, b| a.parent() == b.parent()) {
        let place = backlog::Place::of(in_one_dir[0].parent().unwrap_or(&root))?;
        for file in in_one_dir {
            let text = files::read_text(file)?.unwrap_or_default();
            if is_export(&text) {
                found.exports.push((shown(file), text));
            } else {
                let source =
                    Source { file, shown: &shown(file), place: &place, named: *file == root };
                found.files.extend(source.parse(&text, skipped)?);
            }
        }
    }

    let beads_dirs = tops.iter().flat_map(|top| [top.clone(), top.join(".beads")]);
    let unexported = beads_dirs.filter(|dir| dir.ends_with(".beads") && dir.is_dir()).find(|_| {
        found.files.iter().all(|file| file.format != Format::Beads || file.tasks.is_empty())
    });
    if found.files.is_empty() && found.exports.is_empty() {
        let formats = "Backlog.md, Beads, Task Master, spec-kit and its own exports";
        let hint = unexported.map(|_| format!(" {}", beads::EXPORT_HINT)).unwrap_or_default();
        let message =
            format!("found no tasks in {}. Whetstone can import {formats}.{hint}", path.display());
        return Err(Error::new(Code::UnknownFormat, message));
    }
    if let Some(dir) = unexported {
        skipped.add(Part::File, shown(&dir).display().to_string(), beads::EXPORT_HINT);
    }
    Ok(found)
}

/// What to look through: the trackers' own folders at the top of a repository, or else `root`.
fn tops(root: &Path) -> Result<Vec<PathBuf>> {
    if !root.is_dir() {
        return Ok(vec![root.to_owned()]);
    }
    let mut homes = HOMES.map(|home| root.join(home)).to_vec();
    let configured = backlog::configured_dir(root)?.filter(|dir| dir.starts_with(root));
    let is_project = root.join(".git").exists() || configured.is_some();
    homes.extend(configured.filter(|dir| !homes.iter().any(|home| dir.starts_with(home))));
    homes.retain(|home| is_project && home.is_dir());
    Ok(if homes.is_empty() { vec![root.to_owned()] } else { homes })
}

/// One file that may hold tasks.
struct Source<'a> {
    file: &'a Path,
    /// Relative to the workspace, if the file is in it.
    shown: &'a Path,
    place: &'a backlog::Place,
    /// Whether the user named this very file.
    named: bool,
}

impl Source<'_> {
    fn parse(&self, text: &str, skipped: &mut SkipList) -> Result<Option<TaskFile>> {
        let Self { file, shown, place, .. } = *self;
        let format = format_of(self, text);
        // A conflict can also hide the front matter by which a task would be recognised.
        let is_markdown_task = matches!(format, Some(Format::Backlog | Format::SpecKit))
            || format.is_none() && (self.named || place.is_for_tasks());
        if is_markdown_task && let Some(line) = markdown::conflict(text) {
            let cause = "the file has an unresolved merge conflict. Resolve it and import again.";
            return Err(Error::config_invalid(shown, line, cause));
        }
        let Some(format) = format else {
            skipped.add(Part::File, shown.display().to_string(), "no tasks were found in it");
            return Ok(None);
        };
        let tasks = match format {
            Format::Backlog => Vec::from_iter(backlog::parse(file, place, text, skipped)),
            Format::SpecKit => speckit::parse(file, shown, text, skipped),
            Format::Beads => beads::parse(shown, text, skipped)?,
            Format::TaskMaster => taskmaster::parse(shown, text, skipped)?,
        };
        Ok(Some(TaskFile { format, path: shown.display().to_string(), tasks }))
    }
}

/// A file that was `named` is meant to hold tasks, so it gets more benefit of the doubt.
fn format_of(&Source { file, place, named, .. }: &Source, text: &str) -> Option<Format> {
    let name = file.file_name().unwrap_or_default().display().to_string().to_lowercase();
    // Beads keeps older copies of its issues beside them while it merges.
    let is_copy = !named && name != "issues.jsonl" && file.with_file_name("issues.jsonl").exists();
    if name == "tasks.json" {
        return Some(Format::TaskMaster);
    }
    if name == "issues.jsonl" || beads::recognises(text) {
        return (!is_copy).then_some(Format::Beads);
    }
    // A named file is taken at its extension's word, so that a mistake in it gets a line.
    if name.ends_with(".jsonl") || name.ends_with(".ndjson") {
        return named.then_some(Format::Beads);
    }
    if name.ends_with(".json") || text.trim_start().starts_with('{') {
        let is_copy = !named && file.with_file_name("tasks.json").exists();
        return (taskmaster::recognises(text) && !is_copy).then_some(Format::TaskMaster);
    }
    let is_design = !named && name != "tasks.md" && file.with_file_name("tasks.md").exists();
    if backlog::is_task(place, text) {
        Some(Format::Backlog)
    } else if speckit::recognises(text) {
        (!is_design).then_some(Format::SpecKit)
    } else {
        backlog::may_be_task(file, place, text, named).then_some(Format::Backlog)
    }
}

/// Adds the files under `dir` that might hold tasks, with numbers in their names in order.
fn walk(dir: &Path, paths: &mut Vec<PathBuf>) -> Result<()> {
    let entries = fs::read_dir(dir).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut entries = entries.cannot("read", dir)?;
    // Of two copies of a task the first is taken, which should not be the archived one.
    entries.sort_by_cached_key(|it| (it.file_name() == "archive", natural_order(&it.file_name())));
    for entry in entries {
        let (path, name) = (entry.path(), entry.file_name());
        let is_hidden = name.as_bytes().starts_with(b".") && !HOMES.iter().any(|it| name == *it);
        if name == "node_modules" || is_hidden {
            continue;
        }
        let extension = path.extension().unwrap_or_default();
        if entry.file_type().cannot("read", &path)?.is_dir() {
            walk(&path, paths)?;
        } else if path.is_file() && EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)) {
            paths.push(path);
        }
    }
    Ok(())
}

fn natural_order(name: &OsStr) -> Vec<(u64, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let number = |run: &[u8]| str::from_utf8(run).ok()?.parse().ok();
    runs.map(|run| (number(run).unwrap_or(u64::MAX), run.to_vec())).collect()
}
