//! Saying which test an edit has altered, and showing the lines.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};
use whetstone_core::text;

use super::version::{FileEdit, Pair};
use crate::additions::Departed;
use crate::members::{Member, members};
use crate::syntax::Role;

/// How many alterations of one file are told, and how much of each is shown.
const PER_FILE: usize = 5;
const LINES: usize = 10;
const LINE_BYTES: usize = 160;

/// Something that a change does to the existing tests, besides adding to them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alteration {
    /// The file.
    pub path: String,
    /// The test, or the helper, if it is in one.
    pub test: Option<String>,
    /// The first lines that differ, each after a `-` or a `+`.
    pub lines: String,
}

impl Alteration {
    /// The edit as a whole.
    pub(super) fn of_file(edit: &FileEdit<'_>) -> Self {
        let [old, new] = [edit.old, edit.new].map(|bytes| text::decode(bytes.unwrap_or_default()));
        let is_binary = old.contains('\0') || new.contains('\0');
        let lines = if is_binary { String::new() } else { differing_lines(&old, &new) };
        Self { path: edit.path.to_owned(), test: None, lines }
    }
}

/// The members that were removed or altered, and then those that could not be added freely.
pub(super) fn in_members(pair: &Pair<'_>, departed: &Departed) -> Vec<Alteration> {
    let (syntax, rules) = (pair.language.syntax, pair.rules(departed));
    let [old, new] = [&pair.old, &pair.new].map(|tree| members(syntax, tree));
    let prints = |members: &[Member<'_>]| -> HashSet<_> {
        members.iter().map(|member| member.node.fingerprint).collect()
    };
    let (old_prints, new_prints) = (prints(&old), prints(&new));
    let is_told =
        |member: &&Member<'_>| !member.is_group() && member.statement.role != Role::Import;
    let mut written = HashMap::<_, Vec<_>>::new();
    for member in
        new.iter().rev().filter(is_told).filter(|it| !old_prints.contains(&it.node.fingerprint))
    {
        written.entry(&member.name).or_default().push(member);
    }
    let alteration = |member: &Member<'_>, old: &str, new: &str| Alteration {
        path: pair.path.to_owned(),
        test: Some(text::clip(&without_untitled(&member.name), 200)).filter(|it| !it.is_empty()),
        lines: differing_lines(old, new),
    };

    let mut found = Vec::new();
    let has_left = |member: &Member<'_>| {
        let groups = std::iter::successors(member.parent, |group| old[*group].parent);
        departed.has(member.node) || groups.into_iter().any(|group| departed.has(old[group].node))
    };
    for member in old.iter().filter(is_told).filter(|it| !new_prints.contains(&it.node.fingerprint))
    {
        let now = written.get_mut(&member.name).and_then(Vec::pop).map(|it| it.node);
        if found.len() < PER_FILE
            && !has_left(member)
            && !now.is_some_and(|it| rules.keeps(member.node, it))
        {
            found.push(alteration(member, member.node.text, now.map_or("", |now| now.text)));
        }
    }
    let is_in_old_group = |member: &Member<'_>| {
        member
            .parent
            .is_none_or(|group| old.iter().any(|it| it.is_group() && it.name == new[group].name))
    };
    let mut added: Vec<_> = written.into_values().flatten().collect();
    added.sort_by_key(|member| member.node.text.as_ptr());
    let refused = added.into_iter().filter(|it| !rules.admits(it.node) && is_in_old_group(it));
    found.extend(refused.take(PER_FILE - found.len()).map(|it| alteration(it, "", it.node.text)));
    found
}

/// The name of a member, less the places of the groups that have no title.
fn without_untitled(name: &str) -> String {
    name.split("::").filter(|title| !title.is_empty()).collect::<Vec<_>>().join("::")
}

fn differing_lines(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    let mut changes =
        diff.iter_all_changes().filter(|it| it.tag() != ChangeTag::Equal && !it.value().is_empty());
    let show = |change: similar::Change<&str>| {
        format!("{} {}", change.tag(), text::clip(change.value(), LINE_BYTES))
    };
    let mut lines: Vec<_> = changes.by_ref().take(LINES).map(show).collect();
    lines.extend(changes.next().map(|_| "…".to_owned()));
    lines.join("\n")
}
