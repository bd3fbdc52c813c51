//! The lines with which an agent says something that a shift acts on, such as `LEFT OUT: the docs`.

use whetstone_core::text;
use whetstone_tasks::exam::Dispute;

/// The most that is kept of one such line, and how many requirements are.
const LINE_BYTES: usize = 1_000;
const MOST_REQUIREMENTS: usize = 30;

/// What follows `label` and a colon, if `line` begins with them. Models like to add emphasis.
pub fn after<'a>(label: &str, line: &'a str) -> Option<&'a str> {
    let is_decoration = |letter: char| letter.is_whitespace() || "*_`".contains(letter);
    let line = line.trim_start_matches(|letter: char| is_decoration(letter) || letter == '-');
    let rest = line.strip_prefix(label)?.trim_start_matches(is_decoration).strip_prefix(':')?;
    Some(rest.trim_matches(|letter: char| letter.is_whitespace() || letter == '*'))
}

/// What a worker says that it has not done. Some fill the line in to say that there is nothing.
pub fn left_out(words: &str) -> Option<String> {
    let is_nothing = |part: &String| {
        let word = part.trim_matches(|letter: char| letter.is_ascii_punctuation()).to_lowercase();
        ["", "none", "nothing", "n/a"].contains(&word.as_str())
    };
    let parts: Vec<_> = all("LEFT OUT", words).filter(|part| !is_nothing(part)).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

/// A worker's appeals against any of the tests that it has `seen`. It may leave out the start of an id.
pub fn disputes(words: &str, seen: &[&str]) -> Vec<Dispute> {
    let read = |line: String| {
        let readings = line.match_indices(": ").filter_map(|(at, _)| {
            let name = line[..at].trim_matches(['`', '*', ' ']);
            let is_named = |id: &&&str| {
                id.strip_suffix(name)
                    .is_some_and(|start| start.is_empty() || start.ends_with([':', ' ']))
            };
            let test =
                seen.iter().find(|id| **id == name).or_else(|| seen.iter().find(is_named))?;
            Some(Dispute { test: (*test).to_owned(), reason: line[at + 2..].trim().to_owned() })
        });
        readings.last()
    };
    all("DISPUTE", words).filter_map(read).collect()
}

/// What an examiner says that the task requires.
pub fn requirements(words: &str) -> Vec<String> {
    all("REQUIRES", words).filter(|it| !it.is_empty()).take(MOST_REQUIREMENTS).collect()
}

/// Why an examiner says that no test can show the task done.
pub fn untestable(words: &str) -> Option<String> {
    all("UNTESTABLE", words).next()
}

fn all(label: &str, words: &str) -> impl Iterator<Item = String> {
    let found = words.lines().filter_map(move |line| after(label, line));
    found.map(|rest| text::clip(&rest.replace('\0', ""), LINE_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_admission_counts_however_it_is_dressed_unless_it_admits_nothing() {
        assert_eq!(left_out("Done.\n- **LEFT OUT:** infinity\nBye.").unwrap(), "infinity");
        for words in ["LEFT OUT: nothing.", "LEFT OUT: (none)", "I have LEFT OUT: x", "Left out: x"]
        {
            assert_eq!(left_out(words), None, "{words}");
        }
    }

    #[test]
    fn a_dispute_names_a_test_that_the_worker_has_seen() {
        let seen = ["t.py::test_inf", "a.test.ts::size > unit: bytes"];
        let read = |words| {
            Vec::from_iter(disputes(words, &seen).into_iter().map(|it| [it.test, it.reason]))
        };
        assert_eq!(read("DISPUTE: t.py::test_inf: it wants: inf"), [[seen[0], "it wants: inf"]]);
        assert_eq!(
            read("DISPUTE: `test_inf`: no\nDISPUTE: unit: bytes: no"),
            [[seen[0], "no"], [seen[1], "no"]]
        );
        assert!(read("DISPUTE: inf: no\nDISPUTE: test_nan: no\nDISPUTE: test_inf").is_empty());
    }
}
