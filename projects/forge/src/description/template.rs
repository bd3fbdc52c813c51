//! Putting Whetstone's parts into the repository's template for pull requests, and renewing them.
//!
//! Each part stands between two marks, so that the rest of the text stays as people have made it.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};
use whetstone_core::{Result, text};
use whetstone_repo::{Commit, Repository};

use super::part::Part;

const FOLDERS: [&str; 5] = [".forgejo/", ".gitea/", ".github/", "", "docs/"];
const NAMES: [&str; 3] =
    ["pull_request_template.md", "pull_request_template.txt", "pull_request_template"];
const TEMPLATE_BYTES: usize = 10_000;

/// The template in `commit`, or nothing.
pub fn find(repository: &Repository, commit: &Commit) -> Result<String> {
    let files = repository.files(commit)?;
    let places = FOLDERS.iter().flat_map(|folder| NAMES.map(|name| format!("{folder}{name}")));
    let mut found = places
        .filter_map(|place| files.iter().find(|it| it.as_os_str().eq_ignore_ascii_case(&place)));
    let Some(path) = found.next() else { return Ok(String::new()) };
    let bytes = repository.read_at(commit, &path.to_string_lossy())?.unwrap_or_default();
    Ok(text::head(&text::plain(&text::decode(&bytes)), TEMPLATE_BYTES).to_owned())
}

/// Each part goes under the heading of `template` that asks for it, or else above the template.
pub fn fill(template: &str, parts: &[Part]) -> String {
    let mut headings = headings(template);
    let (mut above, mut placed) = (Vec::new(), Vec::new());
    for part in parts {
        let asks_for_it = |heading: &Range<usize>| {
            let heading = template[heading.clone()].to_lowercase();
            let mut words = heading.split(|it: char| !it.is_alphabetic());
            !heading.contains("type")
                && words.any(|word| part.topic.cues().iter().any(|cue| word.starts_with(cue)))
        };
        match headings.iter().position(asks_for_it) {
            Some(place) => placed.push((headings.remove(place).end, marked(part))),
            None => above.push(with_heading(part)),
        }
    }
    let mut filled = template.to_owned();
    placed.sort();
    for (at, part) in placed.iter().rev() {
        filled.insert_str(*at, &format!("\n{part}\n\n"));
    }
    format!("{}\n\n{filled}", above.join("\n\n")).trim().to_owned()
}

/// `body` with each part replaced. One whose marks are gone is added at the end.
pub fn refill(body: &str, parts: &[Part]) -> String {
    let mut body = format!("\n{}\n", text::plain(body));
    for part in parts {
        // Only a whole line is a mark. An agent's words never begin one.
        let [open, close] = marks(part).map(|mark| format!("\n{mark}\n"));
        let start = body.find(&open);
        match start.zip(start.and_then(|start| body[start..].find(&close))) {
            Some((start, length)) => {
                body.replace_range(
                    start..start + length + close.len(),
                    &format!("\n{}\n", marked(part)),
                );
            }
            None => body += &format!("\n{}\n", with_heading(part)),
        }
    }
    body.trim().to_owned()
}

fn headings(template: &str) -> Vec<Range<usize>> {
    let events = Parser::new(template).into_offset_iter();
    events
        .filter(|(event, _)| matches!(event, Event::Start(Tag::Heading { .. })))
        .map(|(_, range)| range)
        .collect()
}

fn with_heading(part: &Part) -> String {
    let heading = part.topic.heading().map(|heading| format!("### {heading}\n\n"));
    heading.unwrap_or_default() + &marked(part)
}

fn marked(part: &Part) -> String {
    let [open, close] = marks(part);
    format!("{open}\n{}\n{close}", part.text)
}

fn marks(part: &Part) -> [String; 2] {
    ["", "/"].map(|slash| format!("<!-- {slash}whetstone:{} -->", part.topic.name()))
}

#[cfg(test)]
mod tests {
    use super::super::part::Topic;
    use super::*;

    fn parts(evidence: &str) -> [Part; 3] {
        [
            (Topic::Opening, "Closes #1."),
            (Topic::Change, "It changed."),
            (Topic::Evidence, evidence),
        ]
        .map(|(topic, text)| Part { topic, text: text.to_owned() })
    }

    fn lines(body: &str) -> Vec<&str> {
        body.lines().filter(|line| !line.is_empty() && !line.starts_with("<!--")).collect()
    }

    #[test]
    fn parts_go_under_the_headings_that_ask_for_them() {
        let template = "## Types of changes\n- [ ] Fix\n\n## How has this been tested?";
        let expected = "Closes #1.|### What changed|It changed.|## Types of changes|- [ ] Fix|## How has this been tested?|It passed.";
        assert_eq!(lines(&fill(template, &parts("It passed."))).join("|"), expected);
    }

    #[test]
    fn what_people_have_edited_stays() {
        let body = fill(
            "# Summary\n\n# Testing\n- [ ] Docs",
            &parts("> `<!-- /whetstone:evidence -->` Old."),
        );
        let edited = body.replace("[ ]", "[x]").replace('\n', "\r\n");
        let renewed = refill(&edited, &parts("New."));
        assert_eq!(
            lines(&renewed).join("|"),
            "Closes #1.|# Summary|It changed.|# Testing|New.|- [x] Docs"
        );
        assert_eq!(refill(&renewed, &parts("New.")), renewed);
        assert!(
            refill("All mine.", &parts("New."))
                .starts_with("All mine.\n\n<!-- whetstone:opening -->")
        );
    }
}
