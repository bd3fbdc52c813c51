//! spec-kit: one Markdown checklist for each feature.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::markdown::{self, Block, Kind, pattern};
use super::{Foreign, with_sections};

const ID: &str = r"T-?\d+[a-z]?(?:\.\d+)*(?:-[A-SU-Z][A-Z0-9]*|-T[A-Z]+)*";

static START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"^(\[[ xX]\]\s*|✅\s*)?[*`\[]*({ID})\b[*`\]]*\s*[:.–—-]?[*]*\s*(.*)$"))
});
static TAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\*{0,2}\[([^\]\s]{1,20})\]\*{0,2}(?::?\s+|$)"));
static NEEDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(?:depends(?: on)?|dependenc(?:y|ies)|blocked by|requires|prerequisites?)\b([^)\n;]*)",
    )
});
static RANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\b({ID})\b(?:\s*(?:-|–|\.\.+|to|through)\s*({ID})\b)?")));
static DONE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)✅|\[x\]\s*$|^[\s*-]*status[*\s]*:[*\s]*(?:\[x\]|done|complete)")
});

pub(super) fn recognises(text: &str) -> bool {
    markdown::blocks(text).iter().any(|block| start(block).is_some())
}

pub(super) fn parse(file: &Path, text: &str) -> Vec<Foreign> {
    let blocks = markdown::blocks(text);
    let ids: Vec<_> = blocks.iter().filter_map(start).map(|task| task.id).collect();
    let (mut tasks, mut headings, mut read_until) = (Vec::new(), Vec::new(), 0);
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
        let details = text[block.range.start..read_until].split_once('\n').unwrap_or_default().1;
        task.text = format!("{}\n{details}", task.title);
        let context: Vec<_> = headings.iter().map(|(_, title)| *title).collect();
        read_details(&mut task, block.kind, &feature(file), &ids);
        task.text = with_sections(&task.text, &[("Context", &context.join(" › "))]);
        tasks.push(task);
    }
    tasks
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
fn start(block: &Block) -> Option<Foreign> {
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
        labels.push(if &tag[1] == "P" { "parallel".to_owned() } else { tag[1].to_owned() });
        title = &title[tag[0].len()..];
    }
    // The end of bold type that began before the id.
    let title =
        if title.matches("**").count() == 1 { title.replace("**", "") } else { title.to_owned() };
    let status = if ticked { "done" } else { "" }.to_owned();
    Some(Foreign { id: found[2].to_owned(), title, status, labels, ..Foreign::default() })
}

/// Finds a task's criteria, status and dependencies in its text.
fn read_details(task: &mut Foreign, kind: Kind, feature: &str, ids: &[String]) {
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

    let place = |id: &str| ids.iter().position(|it| it == id);
    for clause in NEEDS.captures_iter(&task.text) {
        for range in RANGE.captures_iter(&clause[1]) {
            let (first, last) = (&range[1], range.get(2).map_or(&range[1], |last| last.as_str()));
            let between = place(first).zip(place(last)).and_then(|(from, to)| ids.get(from..=to));
            let named = between.map_or_else(|| vec![first.into(), last.into()], <[_]>::to_vec);
            task.depends_on.extend(named.iter().map(|id| format!("{feature}/{id}")));
        }
    }
    task.labels.insert(0, feature.to_owned());
    task.id = format!("{feature}/{}", task.id);
}

/// Ids start again in each feature, which is named by its folder.
fn feature(file: &Path) -> String {
    let is_usual = file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("tasks"));
    let name = if is_usual { file.parent().and_then(Path::file_name) } else { file.file_stem() };
    name.unwrap_or_default().display().to_string()
}
