//! Finding task files, and telling their formats apart by what they hold.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use whetstone_core::{Code, Context, Error, Result, Workspace, files};

use super::{Format, Outcome, TaskFile, backlog, beads, speckit, taskmaster};
use crate::transfer::export::Export;

/// Where trackers keep their files, at the top of a repository.
const HOMES: [&str; 5] = ["backlog", ".backlog", ".beads", ".taskmaster", "specs"];
const EXTENSIONS: [&str; 5] = ["md", "markdown", "json", "jsonl", "ndjson"];

#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<TaskFile>,
    pub exports: Vec<Export>,
}

pub(super) fn read(workspace: &Workspace, path: &Path, outcome: &mut Outcome) -> Result<Found> {
    let root = fs::canonicalize(path).cannot("read", path)?;
    let mut paths = Vec::new();
    let homes: Vec<_> = HOMES.iter().map(|home| root.join(home)).filter(|it| it.is_dir()).collect();
    let is_project = root.join(".git").exists() && !homes.is_empty();
    match root.is_dir() {
        true if is_project => homes.iter().try_for_each(|home| walk(home, &mut paths))?,
        true => walk(&root, &mut paths)?,
        false => paths.push(root.clone()),
    }

    let (mut found, mut recognised) = (Found::default(), false);
    for file in &paths {
        let text = files::read_text(file)?.unwrap_or_default();
        let shown = workspace.relative(file);
        let named = *file == root;
        if Export::recognises(&text) {
            found.exports.push(Export::parse(shown, &text)?);
        } else {
            let (format, tasks) = match format_of(file, &text, named) {
                Some(format @ Format::Backlog) => (format, backlog::parse(file, &text, outcome)),
                Some(format @ Format::SpecKit) => (format, speckit::parse(file, &text)),
                Some(format @ Format::Beads) => (format, beads::parse(shown, &text, outcome)?),
                Some(format @ Format::TaskMaster) => (format, taskmaster::parse(shown, &text)?),
                None => {
                    outcome.skip(shown.display().to_string(), "it holds no tasks");
                    continue;
                }
            };
            found.files.push(TaskFile { format, path: shown.display().to_string(), tasks });
        }
        recognised = true;
    }
    if !recognised {
        let formats = "Backlog.md, Beads, Task Master or spec-kit, and no export of Whetstone's";
        let message = format!("{} holds no tasks of {formats}.", path.display());
        return Err(Error::new(Code::UnknownFormat, message));
    }
    Ok(found)
}

/// A file that was `named` is meant to hold tasks, so it gets more benefit of the doubt.
fn format_of(file: &Path, text: &str, named: bool) -> Option<Format> {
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
    if backlog::is_task(file, text) {
        Some(Format::Backlog)
    } else if speckit::recognises(text) {
        (!is_design).then_some(Format::SpecKit)
    } else {
        backlog::may_be_task(file, text, named).then_some(Format::Backlog)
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
