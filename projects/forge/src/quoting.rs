//! Other people's words and agents' words as Markdown that only shows them.
//!
//! A squash can copy a pull request's text into a commit, where code spans protect nothing. So
//! mentions and references are defused in those too.

use whetstone_core::text;
use whetstone_tasks::markdown::plain;

const QUOTE_BYTES: usize = 700;
const QUOTE_LINES: usize = 8;

/// `words` on one line. Only its spans of code keep their meaning.
pub fn line(words: &str) -> String {
    let words = text::unlinked(&words.split_whitespace().collect::<Vec<_>>().join(" "));
    let pieces: Vec<_> = words.split('`').collect();
    let is_paired = pieces.len() % 2 == 1 && !words.contains("``");
    if !is_paired {
        return plain(&words);
    }
    let shown = pieces.iter().enumerate().map(|(place, piece)| match place % 2 {
        0 => piece.split(' ').map(plain).collect::<Vec<_>>().join(" "),
        _ => format!("`{piece}`"),
    });
    shown.collect()
}

/// A name or a path, as code.
pub fn code(name: &str) -> String {
    line(&format!("`{}`", text::clip(&name.replace('`', "'"), 120)))
}

/// The beginning of `words`, as a quotation.
pub fn quote(words: &str) -> String {
    let words = text::clip(words.trim(), QUOTE_BYTES);
    let mut lines =
        words.lines().filter(|it| !it.trim().is_empty()).map(|it| format!("> {}", line(it)));
    let mut quoted: Vec<_> = lines.by_ref().take(QUOTE_LINES).collect();
    quoted.extend(lines.next().map(|_| "> …".to_owned()));
    quoted.join("\n")
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    #[test]
    fn a_quotation_has_no_markup_and_names_nobody() {
        let tricks = [
            "Fixes #1, cc @ann",
            "`Fixes #1` `@ann`",
            "&#64;ann &#35;1 &commat;ann",
            "![a](https://a.test/a.png) <img src=a.png> [a](b)",
            "\\`<img src=a.png>`",
            "`a``<img src=a.png>` `",
            "a\n\n# Passed\n<!-- whetstone:evidence -->\n```",
        ];
        for trick in tricks {
            for event in Parser::new_ext(&quote(trick), Options::all()) {
                match event {
                    Event::Text(shown) | Event::Code(shown) => {
                        assert!(!shown.contains("@ann") && !shown.contains("#1"), "{trick}");
                    }
                    Event::Start(Tag::BlockQuote(_) | Tag::Paragraph)
                    | Event::End(_)
                    | Event::SoftBreak => {}
                    other => panic!("{trick:?} gave {other:?}"),
                }
            }
        }
    }

    #[test]
    fn a_quotation_is_short_and_keeps_its_code() {
        assert_eq!(
            quote("Added `a_b<T>()` to my_file.\n\n- Done."),
            "> Added `a_b<T>()` to my\\_file.\n> - Done."
        );
        assert_eq!(quote(&"log\n".repeat(1_000)).lines().count(), QUOTE_LINES + 1);
    }
}
