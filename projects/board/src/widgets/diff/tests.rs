use super::*;

#[test]
fn content_that_looks_like_a_header_stays_content() {
    let diff = "diff --git a/b/é x b/b/é x\nindex 1..2 100644\n--- a/b/é x\n+++ b/b/é x\n\
                    @@ -7,2 +9 @@ fn f\n--- a/other\n diff --git a/y b/y\n+++ b/other\n\
                    \\ No newline at end of file\n\
                    diff --git a/b/é x b/b/é x\n--- /dev/null\nBinary files differ\n";
    let row = |kind, old, new, text| Row { kind, old, new, text, marks_crlf: false };
    let expected = [
        row(Kind::Note, None, None, "@@ -7,2 +9 @@ fn f"),
        row(Kind::Removed, Some(7), None, "-- a/other"),
        row(Kind::Kept, Some(8), Some(9), "diff --git a/y b/y"),
        row(Kind::Added, None, Some(10), "++ b/other"),
        row(Kind::Note, None, None, "\\ No newline at end of file"),
        row(Kind::Note, None, None, "Binary files differ"),
    ];
    assert_eq!(parse(diff), expected);
}

#[test]
fn lines_that_differ_never_look_the_same() {
    let cases = [
        (
            "-one\n+one\r\n",
            r#"one<abbr class="unseen" title="This line ends in CR LF">CRLF</abbr>"#,
        ),
        ("-one\r\n+two\r\n", "two"),
        ("-one\n+\u{feff}one\n", r#"<abbr class="unseen" title="A byte-order mark">BOM</abbr>one"#),
        (
            "-one\n+one \n",
            r#"one<span class="spaces" title="Space at the end of the line"> </span>"#,
        ),
    ];
    for (lines, expected) in cases {
        let diff = format!("@@ -1 +1 @@\n{lines}");
        assert_eq!(with_marks(&parse(&diff)[2], None).into_string(), expected, "{lines:?}");
    }
}

#[test]
fn colours_change_no_text_although_the_row_is_only_a_part_of_its_line() {
    let colours = vec![(0..2, Colour::Keyword), (3..9, Colour::String), (12..14, Colour::Comment)];
    let shown = in_colour("if '<b", Some(&colours)).into_string();
    assert_eq!(shown, r#"<span class="keyword">if</span> <span class="string">'&lt;b</span>"#);
}
