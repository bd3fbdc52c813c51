//! spec-kit: one Markdown checklist for each feature.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::markdown::{self, pattern};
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

/// A task while its lines are being read.
struct Open {
    task: Foreign,
    /// The level of its heading, or the indent of its item.
    depth: Depth,
    context: String,
}

#[derive(Clone, Copy)]
enum Depth {
    Heading(usize),
    Item(usize),
}

pub(super) fn recognises(text: &str) -> bool {
    markdown::lines(text).any(|(line, is_code)| !is_code && start(line).is_some())
}

pub(super) fn parse(file: &Path, text: &str) -> Vec<Foreign> {
    let (mut found, mut is_open) = (Vec::<Open>::new(), false);
    let mut headings: Vec<(usize, &str)> = Vec::new();
    for (line, is_code) in markdown::lines(text) {
        if let Some((task, depth)) = start(line).filter(|_| !is_code) {
            if let Depth::Heading(level) = depth {
                headings.retain(|(outer, _)| *outer < level);
            }
            let context = headings.iter().map(|(_, text)| *text).collect::<Vec<_>>().join(" › ");
            found.push(Open { task, depth, context });
            is_open = true;
            continue;
        }
        let heading = markdown::heading(line).filter(|_| !is_code);
        let indent = line.len() - line.trim_start().len();
        is_open &= found.last().is_some_and(|last| match last.depth {
            Depth::Heading(own) => heading.is_none_or(|(level, _)| level > own),
            Depth::Item(own) => line.trim().is_empty() || indent > own,
        });
        if let Some(last) = found.last_mut().filter(|_| is_open) {
            last.task.text.extend(["\n", line.trim_end()]);
        } else if let Some((level, text)) = heading {
            headings.retain(|(outer, _)| *outer < level);
            headings.push((level, text));
        }
    }
    let ids: Vec<_> = found.iter().map(|open| open.task.id.clone()).collect();
    found.into_iter().map(|open| finish(open, &feature(file), &ids)).collect()
}

/// The task that begins on `line`: an item with a box, or a heading.
fn start(line: &str) -> Option<(Foreign, Depth)> {
    let (text, ticked, depth) = match (markdown::item(line), markdown::heading(line)) {
        (Some(item), _) => (item.text, item.ticked?, Depth::Item(item.indent)),
        (_, Some((level, text))) => (text, DONE.is_match(text), Depth::Heading(level)),
        _ => return None,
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
    let id = found[2].to_owned();
    Some((Foreign { id, text: title.clone(), title, status, labels, ..Foreign::default() }, depth))
}

fn finish(Open { mut task, depth, context }: Open, feature: &str, ids: &[String]) -> Foreign {
    let items = task.text.lines().skip(1).filter_map(markdown::item);
    let boxes: Vec<_> = items.filter_map(|item| Some((item.ticked?, item.text))).collect();
    let all_ticked = !boxes.is_empty() && boxes.iter().all(|(ticked, _)| *ticked);
    let says_done =
        task.text.lines().any(|line| line.to_lowercase().contains("status") && DONE.is_match(line));
    if matches!(depth, Depth::Heading(_)) && (all_ticked || says_done) {
        task.status = "done".into();
    }
    task.criteria =
        boxes.iter().map(|(_, text)| (*text).to_owned()).filter(|it| !it.is_empty()).collect();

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
    let text = with_sections(&task.text, &[("Context", &context)]);
    Foreign { id: format!("{feature}/{}", task.id), text, ..task }
}

/// Ids start again in each feature, which is named by its folder.
fn feature(file: &Path) -> String {
    let is_usual = file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("tasks"));
    let name = if is_usual { file.parent().and_then(Path::file_name) } else { file.file_stem() };
    name.unwrap_or_default().to_string_lossy().into_owned()
}
