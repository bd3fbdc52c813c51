//! spec-kit: one Markdown checklist for each feature.
//!
//! It works through the list in order. Only neighbours that are marked `[P]` may run together.

mod checklist;
mod order;

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::markdown::{self, Block, Kind, pattern};
use crate::skipped::{Part, SkipList};
use crate::task::ForeignTask;
use checklist::{Checklist, Entry, ID};

/// The label that stands for `[P]`.
const PARALLEL: &str = "parallel";

static START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"^(\[[ xX]\]\s*|✅\s*)?[*`\[]*({ID})\b[*`\]]*\s*[:.–—-]?[*]*\s*(.*)$"))
});
static LIKE_A_TASK: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\[[ xX]\]\W*{ID}\b")));
static TAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\*{0,2}\[([^\]\s]{1,20})\]\*{0,2}(?::?\s+|$)"));
static DONE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)✅|\[x\]\s*$|^[\s*-]*status[*\s]*:[*\s]*(?:\[x\]|done|complete)")
});

pub fn recognises(text: &str) -> bool {
    markdown::blocks(text).iter().any(|block| start(block).is_some())
}

pub fn parse(file: &Path, shown: &Path, text: &str, skipped: &mut SkipList) -> Vec<ForeignTask> {
    let blocks = markdown::blocks(text);
    let mut checklist = Checklist::of(entries(text, &blocks));
    for place in 0..checklist.entries.len() {
        for line in checklist.entries[place].task.text.clone().lines() {
            order::read_line(line, Some(place), &mut checklist);
        }
    }
    read_rest(shown, text, &blocks, &mut checklist, skipped);
    order::chain_steps(&mut checklist);

    let feature = feature(file);
    let into_task = |Entry { mut task, section, .. }| {
        for id in task.depends_on.iter_mut().chain([&mut task.id]) {
            *id = format!("{feature}/{id}");
        }
        task.labels.insert(0, feature.clone());
        task.add_section("Context", &section);
        task
    };
    checklist.entries.into_iter().map(into_task).collect()
}

fn entries(text: &str, blocks: &[Block]) -> Vec<Entry> {
    let (mut entries, mut headings, mut read_until) = (Vec::new(), Vec::new(), 0);
    for (index, block) in blocks.iter().enumerate() {
        let task = start(block);
        if let Kind::Heading(level) = block.kind
            && (task.is_some() || block.range.start >= read_until)
        {
            headings.retain(|(outer, _)| *outer < level);
            headings.extend(task.is_none().then_some((level, block.text)));
        }
        let Some(mut task) = task else { continue };
        read_until = end_of_task(block, &blocks[index + 1..]).unwrap_or(text.len());
        let range = block.range.start..read_until;
        let details = text[range.clone()].split_once('\n').unwrap_or_default().1;
        task.text = format!("{}\n{details}", task.title);
        read_checkboxes(&mut task, block.kind);
        let section = headings.iter().map(|(_, title)| *title).collect::<Vec<_>>().join(" › ");
        let is_parallel = task.labels.iter().any(|label| label == PARALLEL);
        entries.push(Entry { task, is_parallel, section, range });
    }
    entries
}

/// Reads the dependencies that the text outside the tasks states, and lists the rest of it.
fn read_rest(
    file: &Path,
    text: &str,
    blocks: &[Block],
    checklist: &mut Checklist,
    skipped: &mut SkipList,
) {
    let (mut end, mut heading, mut is_listed) = (0, None, false);
    for line in text.split_inclusive('\n') {
        let place = end..end + line.len();
        end = place.end;
        let last_letter = place.start + line.trim_end().len().saturating_sub(1);
        let nearest = checklist.entries.partition_point(|entry| entry.range.end <= last_letter);
        if checklist.entries.get(nearest).is_some_and(|entry| entry.range.contains(&last_letter)) {
            continue;
        }
        let block = blocks.get(blocks.partition_point(|block| block.range.start < place.start));
        let block = block.filter(|block| place.contains(&block.range.start));
        if let Some(&Block { kind: Kind::Heading(_), text: title, .. }) = block {
            (heading, is_listed) = (Some(title), false);
        } else if let Some(&Block { kind: Kind::Item { ticked: Some(_) }, text: item, .. }) = block
        {
            let what = format!("{:?} in {}", markdown::first_line(item), file.display());
            skipped.add(Part::Task, what, "it has no id such as T001");
        } else if LIKE_A_TASK.is_match(line) {
            let what = format!("{:?} in {}", line.trim(), file.display());
            skipped.add(Part::Task, what, "it is inside a code block, a quote or HTML");
        } else if !order::read_line(line, None, checklist)
            && !is_listed
            && line.contains(char::is_alphanumeric)
        {
            let section = heading.map_or("at the top".to_owned(), |it| format!("under {it:?}"));
            let what = format!("the text {section} in {}", file.display());
            skipped.add(Part::Section, what, "it is not part of any task");
            is_listed = true;
        }
    }
}

/// A task ends with its item or its heading's section, or where the next task begins.
fn end_of_task(first: &Block, later: &[Block]) -> Option<usize> {
    let next = later.iter().find(|block| match (first.kind, block.kind) {
        (Kind::Heading(own), Kind::Heading(level)) if level <= own => true,
        _ => start(block).is_some(),
    });
    let end_of_item = matches!(first.kind, Kind::Item { .. }).then_some(first.range.end);
    next.map(|block| block.range.start).into_iter().chain(end_of_item).min()
}

/// The task that `block` begins, if that is an item with a checkbox, or a heading.
fn start(block: &Block) -> Option<ForeignTask> {
    let text = markdown::first_line(block.text);
    let ticked = match block.kind {
        Kind::Item { ticked } => ticked?,
        Kind::Heading(_) => DONE.is_match(text),
        Kind::Html => return None,
    };
    let found = START.captures(text)?;
    let ticked = ticked || found.get(1).is_some_and(|mark| mark.as_str().contains(['x', 'X']));
    let (mut title, mut labels) = (found.get(3)?.as_str(), Vec::new());
    while let Some(tag) = TAG.captures(title) {
        labels.push(if &tag[1] == "P" { PARALLEL.to_owned() } else { tag[1].to_owned() });
        title = &title[tag[0].len()..];
    }
    // The end of bold type that began before the id.
    let title =
        if title.matches("**").count() == 1 { title.replace("**", "") } else { title.to_owned() };
    let status = if ticked { "done" } else { "" }.to_owned();
    Some(ForeignTask { id: found[2].to_owned(), title, status, labels, ..ForeignTask::default() })
}

/// The checkboxes in a task's text are its criteria. Under a heading, they also tell if it is done.
fn read_checkboxes(task: &mut ForeignTask, kind: Kind) {
    let checkbox = |block: Block<'_>| match block.kind {
        Kind::Item { ticked } => Some((ticked?, markdown::first_line(block.text).to_owned())),
        _ => None,
    };
    // Under a bullet of its own, the text's indented items are a list at any depth.
    let as_item = format!("- {}", task.text);
    let boxes: Vec<_> = markdown::blocks(&as_item).into_iter().filter_map(checkbox).collect();
    let all_ticked = !boxes.is_empty() && boxes.iter().all(|(ticked, _)| *ticked);
    let says_done =
        task.text.lines().any(|line| line.to_lowercase().contains("status") && DONE.is_match(line));
    if matches!(kind, Kind::Heading(_)) && (all_ticked || says_done) {
        task.status = "done".into();
    }
    task.criteria = boxes.into_iter().map(|(_, text)| text).filter(|it| !it.is_empty()).collect();
}

/// Ids start again in each feature, which is named by its folder.
fn feature(file: &Path) -> String {
    let is_usual = file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("tasks"));
    let name = if is_usual { file.parent().and_then(Path::file_name) } else { file.file_stem() };
    name.unwrap_or_default().display().to_string()
}
