//! Regular expressions whose search can be given up.
//!
//! A search takes time in proportion to the pattern times the text, which can be many minutes, and
//! the `regex` crate cannot be interrupted.

use regex::bytes::RegexBuilder;
use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, NFA, State, WhichCaptures};
use regex_automata::util::syntax;
use serde::{Deserialize, Serialize};

/// How many bytes the slow search reads between asking whether to go on.
const STRIDE: usize = 256;

/// A regular expression, in which `^` and `$` match at the ends of each line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    typed: String,
    automaton: NFA,
}

impl Pattern {
    /// The expression as typed.
    pub fn as_str(&self) -> &str {
        &self.typed
    }

    /// Whether it is found anywhere in `output`. `None` if `is_wanted` turned false first.
    pub fn search(&self, output: &[u8], is_wanted: &dyn Fn() -> bool) -> Option<bool> {
        self.search_quickly(output).or_else(|| self.search_slowly(output, is_wanted))
    }

    /// Gives up if the pattern keeps outgrowing a cache, or has a `\b` and meets text beyond ASCII.
    fn search_quickly(&self, output: &[u8]) -> Option<bool> {
        let limits = DFA::config().unicode_word_boundary(true).minimum_cache_clear_count(Some(3));
        let dfa = DFA::builder().configure(limits).build_from_nfa(self.automaton.clone()).ok()?;
        let found = dfa.try_search_fwd(&mut dfa.create_cache(), &Input::new(output).earliest(true));
        Some(found.ok()?.is_some())
    }

    /// Follows every state that the automaton can be in, byte by byte.
    fn search_slowly(&self, output: &[u8], is_wanted: &dyn Fn() -> bool) -> Option<bool> {
        let (mut current, mut next) = (vec![self.automaton.start_unanchored()], Vec::new());
        let mut visited_at = vec![usize::MAX; self.automaton.states().len()];
        for at in 0..=output.len() {
            if at % STRIDE == 0 && !is_wanted() {
                return None;
            }
            while let Some(id) = current.pop() {
                if std::mem::replace(&mut visited_at[id], at) == at {
                    continue;
                }
                match self.automaton.state(id) {
                    State::Match { .. } => return Some(true),
                    State::ByteRange { trans } => {
                        next.extend(trans.matches(output, at).then_some(trans.next))
                    }
                    State::Sparse(ranges) => next.extend(ranges.matches(output, at)),
                    State::Dense(table) => next.extend(table.matches(output, at)),
                    State::Look { look, next: then } => {
                        current.extend(
                            self.automaton
                                .look_matcher()
                                .matches(*look, output, at)
                                .then_some(then),
                        );
                    }
                    State::Union { alternates } => current.extend(alternates),
                    State::BinaryUnion { alt1, alt2 } => current.extend([alt1, alt2]),
                    State::Capture { next: then, .. } => current.push(*then),
                    State::Fail => {}
                }
            }
            std::mem::swap(&mut current, &mut next);
        }
        Some(false)
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(typed: String) -> Result<Self, regex::Error> {
        // This holds it to a size, and explains a mistake well.
        RegexBuilder::new(&typed).multi_line(true).crlf(true).build()?;
        let automaton = NFA::compiler()
            .syntax(syntax::Config::new().utf8(false).multi_line(true).crlf(true))
            .configure(thompson::Config::new().utf8(false).which_captures(WhichCaptures::None))
            .build(&typed);
        Ok(Self { automaton: automaton.map_err(|it| regex::Error::Syntax(it.to_string()))?, typed })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.typed
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.typed == other.typed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_searches_agree_with_the_regex_crate() {
        let patterns =
            r"^ok$ \b[1-9]\d*\spassing\b (?i)É+ ^$ a|b*c (a*)*d \Bk (?-u:\xff) ✓.\d{2} \z";
        let texts: [&[u8]; 8] = [
            b"",
            b"not ok\r\nok\r\n",
            b"\xff 0 passing",
            "✓ 12 passing".as_bytes(),
            "é12 passing".as_bytes(),
            b"aaad",
            b"bbc\n\n",
            b"k",
        ];
        for typed in patterns.split(' ') {
            let regex = RegexBuilder::new(typed).multi_line(true).crlf(true).build().unwrap();
            let pattern = Pattern::try_from(typed.to_owned()).unwrap();
            for text in texts {
                let found = [pattern.search(text, &|| true), pattern.search_slowly(text, &|| true)];
                assert_eq!(found, [Some(regex.is_match(text)); 2], "{typed} in {text:?}");
            }
        }
    }
}
