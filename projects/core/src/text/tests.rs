use super::*;

#[test]
fn cuts_never_split_a_character() {
    assert_eq!(head("a😀b", 4), "a");
    assert_eq!(tail("a😀b", 4), "b");
    assert_eq!(clip("a😀b", 5), "a😀…");
    assert_eq!(clip("a😀b", 6), "a😀b");
}

#[test]
fn escapes_and_reordering_are_shown_and_plain_text_is_kept() {
    assert_eq!(inert("é\t\u{1b}[2J\u{202e}\r\n"), "é\t\\u{1b}[2J\\u{202e}\n");
}

#[test]
fn the_nearest_name_comes_first() {
    assert_eq!(nearest("gret", ["status", "greet"]), "Nearest: greet, status.");
}
