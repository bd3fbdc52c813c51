//! Which parts of a source file are keywords, strings, numbers or comments, for showing it in colour.

use std::ops::Range;
use std::path::Path;

use crate::languages;

/// What a stretch of source code is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    /// A word of the language itself.
    Keyword,
    /// A string, or a character.
    String,
    /// A number.
    Number,
    /// A comment.
    Comment,
}

/// The coloured stretches of one line, in order, as ranges of its bytes.
pub type Line = Vec<(Range<usize>, Colour)>;

/// Whether the file at `path` is in a language that can be coloured.
pub fn knows(path: &Path) -> bool {
    languages::of(path).is_some()
}

/// Each line of `text`. There are none if it has a syntax error, or its language is unknown.
pub fn by_line(path: &Path, text: &str) -> Vec<Line> {
    let Some(stretches) = stretches(path, text) else { return Vec::new() };
    let ends = text.match_indices('\n').map(|(at, _)| at + 1);
    let starts: Vec<_> = [0].into_iter().chain(ends).collect();
    let mut lines = vec![Line::new(); starts.len()];
    for (stretch, colour) in stretches {
        let first = starts.partition_point(|start| *start <= stretch.start) - 1;
        let mut at = stretch.start;
        for (index, part) in (first..).zip(text[stretch].split('\n')) {
            let start = at - starts[index];
            lines[index].extend((!part.is_empty()).then_some((start..start + part.len(), colour)));
            at += part.len() + 1;
        }
    }
    lines
}

fn stretches(path: &Path, text: &str) -> Option<Vec<(Range<usize>, Colour)>> {
    let dialect = languages::of(path)?.syntax.dialect(path.to_str()?, text)?;
    let tree = dialect.parse_as_written(text)?;
    let (mut cursor, mut found) = (tree.walk(), Vec::new());
    loop {
        let node = cursor.node();
        match colour_of(node.kind(), node.is_named()) {
            Some(colour) => found.push((node.byte_range(), colour)),
            None if cursor.goto_first_child() => continue,
            None => {}
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(found);
            }
        }
    }
}

/// The grammars name their nodes much alike. A template is left plain, since it holds code.
fn colour_of(kind: &str, is_named: bool) -> Option<Colour> {
    let ends_with = |ends: &[&str]| ends.iter().any(|end| kind.ends_with(end));
    match kind {
        _ if !is_named => {
            kind.bytes().all(|it| it.is_ascii_alphabetic()).then_some(Colour::Keyword)
        }
        "true" | "false" | "none" | "null" | "nil" | "self" | "this" => Some(Colour::Keyword),
        "integer" | "float" | "number" => Some(Colour::Number),
        "string" | "char_literal" | "character_literal" | "rune_literal" => Some(Colour::String),
        _ if ends_with(&["comment"]) => Some(Colour::Comment),
        _ if ends_with(&["string_literal", "string_fragment"]) => Some(Colour::String),
        _ if ends_with(&["int_literal", "integer_literal", "float_literal"]) => {
            Some(Colour::Number)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn coloured(path: &str, text: &str) -> String {
        let lines = text.lines().zip(by_line(Path::new(path), text));
        let parts = lines.flat_map(|(line, stretches)| {
            stretches.into_iter().map(|(range, colour)| format!("{colour:?}({})", &line[range]))
        });
        Vec::from_iter(parts).join(" ")
    }

    #[test]
    fn each_language_has_its_keywords_strings_numbers_and_comments() {
        for (path, text, expected) in [
            ("a.py", "if 1: 'é\\\nif'", "Keyword(if) Number(1) String('é\\) String(if')"),
            (
                "a.ts",
                "let a = f('x', 2) // if",
                "Keyword(let) String('x') Number(2) Comment(// if)",
            ),
            ("a.rs", "// A\nconst A: u8 = 1;", "Comment(// A) Keyword(const) Number(1)"),
            ("a.go", "package a\nvar b = \"c\"\n", "Keyword(package) Keyword(var) String(\"c\")"),
            ("A.java", "class A { B b = f(1); }", "Keyword(class) Number(1)"),
            ("a.py", "if if", ""),
            ("a.txt", "if 1: 2", ""),
        ] {
            assert_eq!(coloured(path, text), expected, "{path}");
        }
    }
}
