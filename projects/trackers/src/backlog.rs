//! Backlog.md: one Markdown file for each task.
//!
//! It offers any unfinished task whose dependencies are all there and done.

mod place;

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::front_matter::FrontMatter;
use crate::markdown::{self, Block, Kind, pattern};
use crate::skipped::{Part, SkipList};
use crate::task::{ForeignTask, Standing};
use place::Folder;
pub use place::{Place, configured_dir};

/// The keys that have a place in a task.
const KEYS: [&str; 7] =
    ["id", "title", "status", "priority", "labels", "dependencies", "depends_on"];

static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^<!-- ([A-Z_:]+):(BEGIN|END) -->$"));
static CRITERIA_HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^[\W\d]*acceptance criteria\s*(\(.*\))?\W*$"));
/// The sections that report on the work, and may well go through the criteria again.
static REPORT_HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\W*((implementation )?(notes|plan)|final summary|comments)\b"));
/// The id at the start of a file's name.
static FILE_ID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(?:task-(?:[a-z]+-)*|[a-z]+-)\d+(?:\.\d+)*"));
static TITLE_ID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^task(?:[ -]+[\w.-]*\d[\w.]*)?\s*(?::|\s[-–—]\s)\s*"));
/// A fact in the text: `Status: Done`, the heading `Status` above `Done`, or a row of a table.
static FACT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)^[^\pL\n\[]*(status|priority) *(?::\s*|\n\s*|\| *)([^|\n]+)(?:\| *)?$(\n[|: ]*-[-|: ]*\|)?",
    )
});
/// Emphasis, code marks, HTML tags and what is struck out.
static DECORATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"~~[^~\n]*~~|</?\w[^>\n]*>|[*`]|\b_+|_+\b"));

/// Whether the front matter is that of a task. Documents and decisions have no `status` or lie apart.
pub fn is_task(place: &Place, text: &str) -> bool {
    let (front, _) = FrontMatter::split(text);
    let has = |key| front.text(key).is_some();
    let id = front.text("id").unwrap_or_default().to_lowercase();
    let is_other = ["doc-", "decision-", "m-"].iter().any(|kind| id.starts_with(kind));
    !is_other
        && place.folder != Folder::Documents
        && (has("id") && (has("title") || has("status")) || has("title") && has("status"))
}

/// Whether a file without such front matter looks like a task all the same.
pub fn may_be_task(file: &Path, place: &Place, text: &str, named: bool) -> bool {
    let title = first_heading(text).filter(|_| place.folder != Folder::Documents);
    let Some(title) = title else { return false };
    let stem = stem(file).to_lowercase();
    let has_parts = fact(text, "status").is_some() || !split_criteria(text).0.trim().is_empty();
    let expected = named || place.folder != Folder::Elsewhere;
    stem.starts_with("task-")
        || TITLE_ID.is_match(title)
        || expected && has_parts && stem != "readme"
}

pub fn parse(
    file: &Path,
    place: &Place,
    text: &str,
    skipped: &mut SkipList,
) -> Option<ForeignTask> {
    let (front, body) = FrontMatter::split(text);
    let stem = stem(file);
    let id_in_name = || FILE_ID.find(&stem).map_or(&*stem, |it| it.as_str()).to_owned();
    let id = front.text("id").unwrap_or_else(id_in_name);
    if place.folder == Folder::Drafts {
        skipped.add(Part::Task, id, "it is a draft");
        return None;
    }
    let heading = first_heading(body).map(|heading| TITLE_ID.replace(heading, "").into_owned());
    let stated = |name| front.text(name).or_else(|| fact(body, name)).unwrap_or_default();
    let (section, text) = split_criteria(body);
    let (criteria, prose) = markdown::criteria(&section);
    let mut task = ForeignTask {
        id,
        title: front.text("title").or(heading).unwrap_or(stem),
        text,
        criteria,
        status: stated("status"),
        depends_on: [front.list("dependencies"), front.list("depends_on")].concat(),
        labels: front.list("labels"),
        is_archived: place.folder == Folder::Archive,
        ..ForeignTask::default()
    };
    task.set_priority(&stated("priority"), skipped);
    task.add_section("Acceptance Criteria", &prose);
    task.keep_fields(front.others(&KEYS), skipped);

    let is_final = place.final_status.as_ref().is_some_and(|it| *it == task.status.to_lowercase());
    task.ended = match place.folder {
        _ if task.standing() != Standing::Open => None,
        _ if is_final => Some(Standing::Done),
        Folder::Completed => Some(Standing::Done),
        Folder::Archive => Some(Standing::Cancelled),
        _ => None,
    };
    if task.has_status("blocked deferred onhold paused draft") {
        task.hold_for(format!("its status is {}", task.status));
    }
    Some(task)
}

/// An id as Backlog.md compares it: in any case, and with or without zeros in front.
pub fn normal_id(id: &str) -> String {
    static ZEROS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b0+(\d)"));
    ZEROS.replace_all(&id.trim().to_lowercase(), "$1").into_owned()
}

/// What the task `from` may mean by `wanted`. A project that changes its prefix keeps the numbers.
pub fn spellings(wanted: &str, from: &str) -> [String; 2] {
    let is_prefix = |letter: char| !letter.is_ascii_digit();
    let prefix = &from[..from.len() - from.trim_start_matches(is_prefix).len()];
    [wanted.to_owned(), format!("{prefix}{}", wanted.trim_start_matches(is_prefix))]
}

/// The section "Acceptance Criteria", and all the other text. Backlog.md's markers are in neither.
fn split_criteria(body: &str) -> (String, String) {
    let (mut criteria, mut other) = (String::new(), String::new());
    // The marked section that is open, and the levels of the headings whose sections are.
    let (mut marked, mut criteria_level, mut report_level) = (None, None, None);
    let (mut in_criteria, mut read_until) = (false, 0);
    for Block { kind, range, text } in markdown::blocks(body) {
        let start = range.start.max(read_until);
        *(if in_criteria { &mut criteria } else { &mut other }) += &body[read_until..start];
        read_until = start;
        if let Some(marker) = MARKER.captures(text).filter(|_| kind == Kind::Html) {
            let (_, [name, edge]) = marker.extract();
            marked = (edge == "BEGIN").then_some(name);
            criteria_level.take_if(|_| name == "AC" && edge == "END");
            read_until = range.end;
        } else if let (Kind::Heading(level), None) = (kind, marked) {
            criteria_level.take_if(|outer| level <= *outer);
            report_level.take_if(|outer| level <= *outer);
            if report_level.is_none() && CRITERIA_HEADING.is_match(text) {
                (criteria_level, read_until) = (Some(level), range.end);
            } else if level > 1 && REPORT_HEADING.is_match(text) {
                report_level.get_or_insert(level);
            }
        }
        in_criteria = marked.map_or(criteria_level.is_some(), |name| name == "AC");
    }
    *(if in_criteria { &mut criteria } else { &mut other }) += &body[read_until..];
    (criteria, other)
}

fn first_heading(text: &str) -> Option<&str> {
    markdown::blocks(text).iter().find(|block| block.kind == Kind::Heading(1)).map(|it| it.text)
}

fn fact(text: &str, name: &str) -> Option<String> {
    // Spaces take the place of decoration, so that offsets stay as they are.
    let plain = DECORATION.replace_all(text, |it: &Captures| " ".repeat(it[0].len()));
    let mut facts = FACT.captures_iter(&plain).filter(|it| it[1].eq_ignore_ascii_case(name));
    let start = |it: &Captures, group| it.get(group).map_or(0, |it| it.start());
    let found = facts.find(|it| {
        let is_table_header = it.get(3).is_some();
        // A list of steps has no one status until all are ticked.
        let paragraph = plain[start(it, 2)..].split("\n\n").next();
        let is_unticked =
            it[2].starts_with("- [") && paragraph.is_some_and(|it| it.contains("[ ]"));
        !is_table_header && !is_unticked && !markdown::is_code(text, start(it, 1))
    })?;
    Some(found[2].trim().trim_start_matches("- [x] ").to_owned())
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().display().to_string()
}
