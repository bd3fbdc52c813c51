use std::cell::Cell;

use super::Pattern;

fn pattern(typed: &str) -> Pattern {
    typed.to_owned().try_into().unwrap()
}

#[test]
fn a_pattern_is_matched_line_by_line_in_any_bytes() {
    let cases: [(&str, &[u8], bool); 7] = [
        ("^ok$", b"not ok\r\nok\r\n", true),
        ("^ok$", b"not ok\n", false),
        (r"\b[1-9]\d*\spassing\b", "✓ 12 passing".as_bytes(), true),
        (r"\b[1-9]\d*\spassing\b", "é12 passing".as_bytes(), false),
        (r"\b[1-9]\d*\spassing\b", b"\xff 0 passing", false),
        (r"(?-u:\xff)", b"\xff", true),
        ("^$", b"", true),
    ];
    for (typed, output, expected) in cases {
        assert_eq!(pattern(typed).search(output, &|| true), Some(expected), "{typed} {output:?}");
    }
}

#[test]
fn a_match_at_the_end_of_a_large_output_is_found() {
    let output = "running a test\n".repeat(500_000) + "12 passed\n";
    assert_eq!(pattern(r"^[1-9]\d* passed$").search(output.as_bytes(), &|| true), Some(true));
}

#[test]
fn a_search_that_would_take_minutes_can_be_given_up() {
    let output: Vec<u8> = (0..3_000_000_u32).map(|n| b'a' + (n.count_ones() % 2) as u8).collect();
    let has_asked = Cell::new(false);
    let only_at_first = || !has_asked.replace(true);
    assert_eq!(pattern("a[ab]{20000}c").search(&output, &only_at_first), None);
}
