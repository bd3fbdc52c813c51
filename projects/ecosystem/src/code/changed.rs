//! Which words of a file are new. Indentation and line breaks are not words.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// In a longer run of changed lines, every word counts as new.
const MOST_WORDS: usize = 2_000;

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|\S").expect("it is valid"));

/// How a file differs from the version before it.
#[derive(Default)]
pub struct Changed<'s> {
    /// The places of the new words, and of those that follow a word that was taken out.
    spans: Vec<Range<usize>>,
    /// The lines, from 0, that have such a word.
    pub rows: BTreeSet<usize>,
    /// For each line that took the place of one other: its row, its place, and that other.
    pub replaced: Vec<(usize, Range<usize>, &'s str)>,
}

impl<'s> Changed<'s> {
    pub fn between(old: &'s str, new: &str) -> Self {
        let ([old_places, new_places], mut changed) = ([old, new].map(lines), Self::default());
        let (old_lines, new_lines) = (texts(old, &old_places), texts(new, &new_places));
        for edit in capture_diff_slices(Algorithm::Patience, &old_lines, &new_lines) {
            let (tag, before, after) = edit.as_tag_tuple();
            if matches!(tag, DiffTag::Equal | DiffTag::Delete) {
                continue;
            }
            if before.len() == after.len() {
                let pairs = after.clone().zip(before.clone());
                changed
                    .replaced
                    .extend(pairs.map(|(row, was)| (row, new_places[row].clone(), old_lines[was])));
            }
            let old_words = old_lines[before].iter().flat_map(|line| WORD.find_iter(line));
            let old_words: Vec<_> = old_words.map(|word| word.as_str()).collect();
            let (rows, places): (Vec<_>, Vec<_>) = after
                .flat_map(|row| words_of(new, &new_places[row]).map(move |it| (row, it)))
                .unzip();
            for word in new_among(&old_words, &texts(new, &places)) {
                changed.rows.insert(rows[word]);
                changed.spans.push(places[word].clone());
            }
        }
        changed
    }

    /// Whether any word in `place` is new.
    pub fn touches(&self, place: &Range<usize>) -> bool {
        let next = self.spans.partition_point(|span| span.end <= place.start);
        self.spans.get(next).is_some_and(|span| span.start < place.end)
    }
}

/// The indices of those of `words` that are new, or that stand where one of `old` is gone.
fn new_among(old: &[&str], words: &[&str]) -> Vec<usize> {
    if old.len() + words.len() > MOST_WORDS {
        return (0..words.len()).collect();
    }
    let edits = capture_diff_slices(Algorithm::Myers, old, words);
    let indices = edits.iter().flat_map(|edit| match edit.as_tag_tuple() {
        (DiffTag::Equal, ..) => 0..0,
        (DiffTag::Delete, _, at) => {
            at.start.min(words.len().saturating_sub(1))..(at.start + 1).min(words.len())
        }
        (_, _, at) => at,
    });
    indices.collect()
}

/// The place of each line, without the space around it.
fn lines(text: &str) -> Vec<Range<usize>> {
    let place = |start: &mut usize, line: &str| {
        let first = *start + (line.len() - line.trim_start().len());
        *start += line.len();
        Some(first..first + line.trim().len())
    };
    text.split_inclusive('\n').scan(0, place).collect()
}

fn words_of<'t>(
    text: &'t str,
    line: &Range<usize>,
) -> impl Iterator<Item = Range<usize>> + use<'t> {
    let start = line.start;
    WORD.find_iter(&text[line.clone()]).map(move |word| start + word.start()..start + word.end())
}

fn texts<'t>(text: &'t str, places: &[Range<usize>]) -> Vec<&'t str> {
    places.iter().map(|place| &text[place.clone()]).collect()
}
