//! Backlog.md: one Markdown file for each task.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::markdown::{self, Block, FrontMatter, Kind, pattern};
use super::{Foreign, Outcome, priority, with_sections};
use crate::State;

static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^<!-- [A-Z_:]+:(BEGIN|END) -->$"));
/// The id at the start of a file's name.
static FILE_ID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(?:task-(?:[a-z]+-)*|[a-z]+-)\d+(?:\.\d+)*"));
static TITLE_ID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^task(?:[ -]+[\w.-]*\d[\w.]*)?\s*(?::|\s[-–—]\s)\s*"));
/// A fact in the text, such as `## Status: Done` or `**Priority**: High`.
static FACT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)^(?:[#*\-\t ]*(status|priority)[* ]*:|#+ +(status|priority) *\n\s*)[* ]*(.+?)[* ]*$",
    )
});

/// Whether the front matter is that of a task. Documents and decisions have no `status` or lie apart.
pub(super) fn is_task(file: &Path, text: &str) -> bool {
    let (front, _) = FrontMatter::split(text);
    let has = |key| front.text(key).is_some();
    let id = front.text("id").unwrap_or_default().to_lowercase();
    let is_other = ["doc-", "decision-", "m-"].iter().any(|kind| id.starts_with(kind));
    !is_other
        && !lies_apart(file)
        && (has("id") && (has("title") || has("status")) || has("title") && has("status"))
}

/// Whether a file without such front matter looks like a task all the same.
pub(super) fn may_be_task(file: &Path, text: &str, named: bool) -> bool {
    let Some(title) = first_heading(text).filter(|_| !lies_apart(file)) else { return false };
    let stem = stem(file).to_lowercase();
    let has_parts = fact(text, "status").is_some() || !split_criteria(text).0.is_empty();
    let expected = named || folder(file, &["tasks", "completed", "backlog"]).is_some();
    stem.starts_with("task-")
        || TITLE_ID.is_match(title)
        || expected && has_parts && stem != "readme"
}

pub(super) fn parse(file: &Path, text: &str, outcome: &mut Outcome) -> Vec<Foreign> {
    let (front, body) = FrontMatter::split(text);
    let stem = stem(file);
    let id = front
        .text("id")
        .unwrap_or_else(|| FILE_ID.find(&stem).map_or(&*stem, |it| it.as_str()).into());
    let heading = first_heading(body).map(|heading| TITLE_ID.replace(heading, "").into_owned());
    let (criteria, text) = split_criteria(body);
    let mut task = Foreign {
        title: front.text("title").or(heading).unwrap_or(stem),
        text,
        criteria,
        status: front.text("status").or_else(|| fact(body, "status")).unwrap_or_default(),
        depends_on: [front.list("dependencies"), front.list("depends_on")].concat(),
        priority: front
            .text("priority")
            .or_else(|| fact(body, "priority"))
            .and_then(|it| priority(&it)),
        labels: front.list("labels"),
        id,
    };
    let is_open = task.state() == State::Open;
    let place = folder(file, &["archive"]).or_else(|| folder(file, &["drafts", "completed"]));
    match place {
        Some("drafts") => {
            outcome.skip(task.id, "it is a draft");
            return Vec::new();
        }
        Some("archive") if is_open => task.status = "archived".into(),
        Some("completed") if is_open => task.status = "completed".into(),
        _ => {}
    }
    vec![task]
}

/// An id as Backlog.md compares it: in any case, and with or without zeros in front.
pub(super) fn normal_id(id: &str) -> String {
    static ZEROS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b0+(\d)"));
    ZEROS.replace_all(&id.trim().to_lowercase(), "$1").into_owned()
}

/// What the task `from` may mean by `wanted`. A project that changes its prefix keeps the numbers.
pub(super) fn spellings(wanted: &str, from: &str) -> [String; 2] {
    let is_prefix = |letter: char| !letter.is_ascii_digit();
    let prefix = &from[..from.len() - from.trim_start_matches(is_prefix).len()];
    [wanted.to_owned(), format!("{prefix}{}", wanted.trim_start_matches(is_prefix))]
}

/// The items under "Acceptance Criteria", and all the other text without Backlog.md's markers.
fn split_criteria(body: &str) -> (Vec<String>, String) {
    let (mut section, mut kept) = (String::new(), String::new());
    let (mut section_level, mut is_marked, mut read_until) = (None, false, 0);
    for Block { kind, range, text } in markdown::blocks(body) {
        let part = if section_level.is_some() || is_marked { &mut section } else { &mut kept };
        *part += &body[read_until..range.start.max(read_until)];
        read_until = range.start.max(read_until);
        if kind == Kind::Html && MARKER.is_match(text) {
            is_marked = text.contains(" AC:BEGIN");
            section_level.take_if(|_| text.contains(" AC:END"));
            read_until = range.end;
        } else if let Kind::Heading(level) = kind {
            section_level.take_if(|outer| level <= *outer);
            let title = text.trim_start_matches(|it: char| !it.is_alphabetic()).to_lowercase();
            if title.starts_with("acceptance criteria") {
                (section_level, read_until) = (Some(level), range.end);
            }
        }
    }
    let part = if section_level.is_some() || is_marked { &mut section } else { &mut kept };
    *part += &body[read_until..];
    let (criteria, prose) = markdown::criteria(&section);
    (criteria, with_sections(&kept, &[("Acceptance Criteria", &prose)]))
}

fn first_heading(text: &str) -> Option<&str> {
    markdown::blocks(text).iter().find(|block| block.kind == Kind::Heading(1)).map(|it| it.text)
}

fn fact(text: &str, name: &str) -> Option<String> {
    let mut facts = FACT.captures_iter(text);
    let found = facts.find(|it| {
        it.get(1).or(it.get(2)).is_some_and(|key| key.as_str().eq_ignore_ascii_case(name))
    })?;
    Some(found[3].to_owned())
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().display().to_string()
}

fn lies_apart(file: &Path) -> bool {
    folder(file, &["docs", "decisions", "milestones"]).is_some()
        && folder(file, &["tasks"]).is_none()
}

/// The first of `names` that is a folder on the way from the backlog down to `file`. Outside a
/// backlog, only the file's own folder counts.
fn folder(file: &Path, names: &[&'static str]) -> Option<&'static str> {
    let folders: Vec<_> = file.ancestors().skip(1).filter_map(Path::file_name).collect();
    let depth =
        folders.iter().position(|name| *name == "backlog" || *name == ".backlog").unwrap_or(0);
    names.iter().copied().find(|name| folders.iter().take(depth + 1).any(|folder| folder == name))
}
