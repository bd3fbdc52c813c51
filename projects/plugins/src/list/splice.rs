//! Where to cut and what to insert, for each way in which a list can be typed.
//!
//! Each function gives the edited text, or `None` where it sees no way. The caller checks it.
//!
//! `yamlpatch` (1.33) cannot do this job: it drops `!!js` tags, removes the next entry's comments
//! along with an entry, and cannot append to a list in brackets.

use std::ops::Range;

use super::Place;
use super::yaml::Node;

/// A list as [plain](whetstone_core::text::plain) text.
#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a str);

impl Text<'_> {
    pub fn append(self, root: Option<&Node>, fields: &[(String, String)]) -> Option<String> {
        let pairs: Vec<_> = fields.iter().map(|(key, value)| format!("{key}: {value}")).collect();
        let block = |indent: usize| {
            let margin = " ".repeat(indent);
            format!("{margin}- {}\n", pairs.join(&format!("\n{margin}  ")))
        };
        let Some(root) = root else { return self.insert_lines(self.0.len(), &block(0)) };
        match root.items().and_then(<[_]>::last) {
            Some(last) if root.flow => {
                let own_line = self.0[self.line_start(last.start)..last.start].trim().is_empty();
                let gap = if own_line {
                    format!("\n{}", " ".repeat(self.column(last.start)))
                } else {
                    " ".into()
                };
                self.replace(last.end..last.end, &format!(",{gap}{{ {} }}", pairs.join(", ")))
            }
            Some(last) => self.insert_lines(root.end, &block(self.column(self.dash(last)?))),
            // `[]` or `null` makes way for the block style. An empty document has nothing to cut.
            None => {
                let typed = self.0.get(root.start..root.end)?;
                let placeholder = root.flow || typed == "~" || typed.eq_ignore_ascii_case("null");
                let cut = if placeholder { self.with_own_line(root.start..root.end) } else { 0..0 };
                let rest = self.replace(cut, "")?;
                Text(&rest).insert_lines(rest.len(), &block(0))
            }
        }
    }

    pub fn remove(self, Place { node, siblings, depth }: &Place) -> Option<String> {
        if siblings.flow {
            return self.remove_with_comma(node.start..node.end);
        }
        let dash = self.dash(node)?;
        // Stock Cordis wants a list even when it is empty, and one under a key must be indented.
        let indent = " ".repeat(if *depth == 0 { 0 } else { self.column(dash) + 2 });
        let rest =
            if siblings.items()?.len() == 1 { format!("{indent}[]\n") } else { String::new() };
        self.replace(self.line_start(dash)..self.end_of_lines(node, dash), &rest)
    }

    /// The ways to switch `entry`, the neatest first.
    pub fn switch(self, entry: &Node, on: bool) -> Vec<Option<String>> {
        if let Some((key, value)) = entry.pair("disabled") {
            let whole = key.start..value.end;
            let dropped = if entry.flow {
                self.remove_with_comma(whole)
            } else {
                self.remove_own_line(whole)
            };
            let after_key = self.0[key.start..].find(':').map(|colon| key.start + colon + 1);
            let word = format!(" {}", !on);
            return vec![
                dropped.filter(|_| on),
                after_key.and_then(|start| self.replace(start..value.end, &word)),
                after_key.and_then(|start| self.replace(start..start, &word)),
            ];
        }
        if entry.flow {
            let last = self.0[..entry.end - 1].trim_end().len();
            let first = entry.start + 1;
            return vec![
                self.replace(last..last, ", disabled: true"),
                self.replace(first..first, " disabled: true,"),
            ];
        }
        let line = format!("{}disabled: true\n", " ".repeat(self.column(entry.start)));
        let after_name = entry.get("name").map(|name| self.next_line(name.start));
        let at_end = self.dash(entry).map(|dash| self.end_of_lines(entry, dash));
        [after_name, at_end].map(|at| self.insert_lines(at?, &line)).into()
    }

    /// The dash that begins an item of a block sequence.
    fn dash(self, item: &Node) -> Option<usize> {
        let mut end = item.start;
        loop {
            let start = self.line_start(end);
            let rest = self.0[start..end].trim_start();
            if rest.starts_with('-') {
                return Some(end - rest.len());
            }
            end = start.checked_sub(1)?;
        }
    }

    /// The end of an item's last line. Comments after it that are not indented belong to the next.
    fn end_of_lines(self, item: &Node, dash: usize) -> usize {
        if item.flow || item.end == item.start {
            return self.next_line(item.end);
        }
        let mut end = self.next_line(dash);
        let mut at = end;
        while at < item.end {
            let next = self.next_line(at);
            let line = &self.0[at..next];
            if !line.trim().is_empty() && line.len() - line.trim_start().len() > self.column(dash) {
                end = next;
            }
            at = next;
        }
        end
    }

    /// Removes a member of a flow collection, and the comma after it or else the one before.
    fn remove_with_comma(self, member: Range<usize>) -> Option<String> {
        let (before, after) = (self.0.get(..member.start)?, self.0.get(member.end..)?);
        let range = if let Some(rest) = after.trim_start().strip_prefix(',') {
            self.with_own_line(member.start..self.0.len() - rest.trim_start_matches(' ').len())
        } else if let Some(rest) = before.trim_end().strip_suffix(',') {
            rest.len()..member.end
        } else {
            self.with_own_line(member)
        };
        self.replace(range, "")
    }

    fn remove_own_line(self, range: Range<usize>) -> Option<String> {
        Some(self.with_own_line(range.clone()))
            .filter(|line| *line != range)
            .and_then(|line| self.replace(line, ""))
    }

    /// The whole line of `range` if nothing else is on it, else `range`.
    fn with_own_line(self, range: Range<usize>) -> Range<usize> {
        let (start, end) = (self.line_start(range.start), self.next_line(range.end));
        let blank = |part: Range<usize>| self.0[part].trim().is_empty();
        if blank(start..range.start) && blank(range.end..end) { start..end } else { range }
    }

    fn insert_lines(self, at: usize, lines: &str) -> Option<String> {
        let gap = if at == self.line_start(at) { "" } else { "\n" };
        self.replace(at..at, &format!("{gap}{lines}"))
    }

    fn replace(self, range: Range<usize>, new: &str) -> Option<String> {
        self.0.get(range.clone())?;
        Some([&self.0[..range.start], new, &self.0[range.end..]].concat())
    }

    fn line_start(self, at: usize) -> usize {
        self.0[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    fn next_line(self, at: usize) -> usize {
        self.0[at..].find('\n').map_or(self.0.len(), |newline| at + newline + 1)
    }

    fn column(self, at: usize) -> usize {
        self.0[self.line_start(at)..at].chars().count()
    }
}
