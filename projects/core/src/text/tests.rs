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

#[test]
fn unlinked_text_makes_a_forge_do_nothing() {
    let cases = [
        ("Thanks @ann, @@bo and @shop/all", "Thanks ＠ann, @＠bo and ＠shop/all"),
        ("Fixes #1, closes a/b#2, GH-3 and !4", "Fixes ＃1, closes a/b＃2, GH－3 and ！4"),
        ("Fixes https://x.test/a/b/issues/5", "Fixes https://x.test/a/b/issues／5"),
        ("[skip ci] [CI Skip] [no ci]", "(skip ci) (CI Skip) (no ci)"),
        ("a @ b, #[test], x != 1, [ci]", "a @ b, #[test], x != 1, [ci]"),
    ];
    for (text, expected) in cases {
        assert_eq!(unlinked(text), expected);
    }
}
