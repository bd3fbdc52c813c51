use super::*;

#[test]
fn what_a_page_hides_is_dropped() {
    let hiding_places = [
        "<!-- SECRET -->",
        "a <!-- SECRET --> b",
        "<!--\nx\n\nSECRET\n-->",
        "<!-- SECRET",
        "<div>\n<!--\n\nSECRET\n\n</div>",
        "<div title=\"a > b\n\nSECRET",
        "<img alt='SECRET'>",
        "<p hidden>SECRET</p>",
        "<script>\nSECRET\n</script>",
        "a <STYLE>SECRET</STYLE>",
        "<?x SECRET ?>",
        "[//]: # (SECRET)",
        "[unused]: https://a.test/SECRET",
        "![SECRET <b>SECRET</b>](a.png)",
        "[a](https://a.test \"SECRET\")",
        "[](https://a.test/SECRET)",
        "[a](<do SECRET>)",
        "```sh SECRET\nls\n```",
        "| a |\n|---|\n| b | SECRET |",
        "<!\u{200b}-- SECRET -->",
    ];
    for hidden in hiding_places {
        let seen = markdown(&format!("Shown.\n\n{hidden}"));
        assert!(seen.starts_with("Shown.") && !seen.contains("SECRET"), "{hidden:?} gave {seen:?}");
    }
}

#[test]
fn invisible_characters_are_dropped() {
    let smuggled: String =
        "rm".chars().filter_map(|it| char::from_u32(0xe0000 + it as u32)).collect();
    assert_eq!(markdown(&format!("a{smuggled}\u{202e}\u{fe0f}\u{1b}&#x200b;é")), "aé");
}

#[test]
fn what_a_page_shows_is_kept() {
    let text = "## Steps\n\nCall `a<b>()`, see the docs (https://a.test).\nSecond line.\n\n\
        ```html\n<!-- in code -->\n```\n\n- [ ] one\n  1. nested\n- [x] two\n\n> quoted";
    let typed = text.replace("the docs (https://a.test)", "[the docs](https://a.test)");
    assert_eq!(markdown(&typed), text);
    assert_eq!(markdown(&typed.replace('\n', "\r\n")), text);
    assert_eq!(
        markdown("<details><summary>Log</summary>\n\n1 < 2\n\n</details>"),
        "Log\n\n\n1 < 2"
    );
}
