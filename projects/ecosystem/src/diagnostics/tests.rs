use whetstone_testkit::ScratchRepo;

use super::*;

/// What is read from `output`, when a checker has run in `web`.
fn read(output: &str) -> Result<Vec<String>, String> {
    let repo = ScratchRepo::without_git();
    repo.write("web/my a.x", "one\n  two  words\n");
    repo.write("lib/b.x", "three\n");
    repo.write(".venv/site-packages/c.py", "main()\n");
    let output = output.replace("TOP", &repo.root.display().to_string());
    let found = Place { top: &repo.root, dir: Path::new("web") }.read(&[output])?;
    let shown = |it: &Diagnostic| format!("{}|{}|{}", it.file, it.rule, it.text);
    Ok(found.iter().map(shown).collect())
}

#[test]
fn each_way_to_state_a_finding_gives_its_file_rule_and_line() {
    let sarif = r#"{"runs": [{"tool": {"driver": {"rules": [{"id": "R", "path": "x", "text": "y"}]}},
        "results": [{"ruleId": "R1", "message": {"text": "m"}, "locations": [{"physicalLocation":
        {"artifactLocation": {"uri": "file://TOP/web/my%20a.x"}, "region": {"startLine": 2}}}]}]}]}"#;
    let cargo = r#"{"reason":"compiler-message","message":{"level":"warning","message":"m","code":{"code":"R1"},"spans":[{"is_primary":true,"file_name":"my a.x","line_start":2}]}}"#;
    for (output, rule) in [
        ("my a.x:2:5: F401 [*] `os` imported but unused", "F401"),
        ("./my a.x:2: error: Wrong type  [arg-type]", "arg-type"),
        ("my a.x:2: no rule", ""),
        ("my a.x(2,5): error TS2322: Type 'a' is wrong.", "TS2322"),
        ("\x1b[96mmy a.x\x1b[0m:2:5 - error TS2322: No.", "TS2322"),
        ("  TOP/web/my a.x:2:5 - error: No (reportAny)", "reportAny"),
        ("[WARN] TOP/web/my a.x:[2,5] No. [Final]", "Final"),
        ("vet: ./my a.x:2:5: undefined: b", ""),
        ("my a.x:2:5 lint/style/useConst  FIXABLE  ━━━━", "lint/style/useConst"),
        ("error[E0308]: mismatched types\n --> my a.x:2:5\nnote: here\n --> lib/b.x:1:1", "E0308"),
        ("\nTOP/web/my a.x\n  2:5  error  No var  no-var\n\n✖ 1 problem", "no-var"),
        (sarif, "R1"),
        (cargo, "R1"),
        (
            r#"[{"filePath": "TOP/web/my a.x", "messages": [{"ruleId": "R1", "line": 2, "message": "m"}]}]"#,
            "R1",
        ),
        (
            "noise\n[\n {\"filename\": \"my a.x\", \"code\": \"R1\", \"message\": \"m\", \"location\": {\"row\": 2}}\n]",
            "R1",
        ),
    ] {
        assert_eq!(read(output).unwrap(), [format!("web/my a.x|{rule}|two words")], "{output}");
    }
}

#[test]
fn pythons_warning_about_the_checker_itself_is_no_finding() {
    let output = "TOP/.venv/site-packages/c.py:1: EncodingWarning: no encoding\n  main()\n\
                  TOP/lib/b.x:1: SyntaxWarning: invalid escape";
    assert_eq!(read(output).unwrap(), ["lib/b.x||three"]);
}

#[test]
fn a_formatter_names_whole_files() {
    for output in [
        "Would reformat: ../lib/b.x\n1 file would be reformatted",
        "would reformat TOP/lib/b.x",
        "Checking formatting...\n[warn] lib/b.x\n[warn] Code style issues found.",
        "Diff in TOP/lib/b.x:1:\n-a\n+b",
        "ERROR: TOP/lib/b.x Imports are incorrectly sorted and/or formatted.",
        "unformatted: File would be reformatted\n --> lib/b.x:1:1",
        "lib/b.x",
    ] {
        assert_eq!(read(output).unwrap(), ["lib/b.x|format|"], "{output}");
    }
}

#[test]
fn what_names_no_file_or_is_a_remark_is_no_finding() {
    let output = "12:30:45 starting\nmy a.x:2: note: See the docs\n/etc/passwd:1: outside\n[]\nweb\n\
                  Found 3 errors";
    assert_eq!(read(output), Ok(Vec::new()));
    assert!(read("[{\"filePath\": \"a\", \"mess").unwrap_err().contains("cut off"));
}

#[test]
fn only_what_the_base_lacks_is_new() {
    let parse = |list: &str| -> Vec<_> {
        let one = |word: &str| {
            let [file, line, rule, text] = word.split(':').collect::<Vec<_>>()[..] else {
                panic!()
            };
            let [file, rule, text] = [file, rule, text].map(String::from);
            Diagnostic { file, line: line.parse().ok(), rule, text, message: String::new() }
        };
        list.split_whitespace().map(one).collect()
    };
    let renames = Renames { from: ["old".into()].into(), to: ["new".into()].into() };
    for (base, candidate, new) in [
        ("a:1:R:x", "a:9:R:x", ""),
        ("a:1:R:x", "b:9:R:x", ""),
        ("a:1:R:x", "a:1:R:y", "a:1:R:y"),
        ("a:1:R:x", "a:1:S:x", "a:1:S:x"),
        ("a:5:R:x", "a:1:R:x a:5:R:x", "a:1:R:x"),
        ("a:1:R:x", "0:1:R:x a:2:R:x", "0:1:R:x"),
        ("old::format:", "new::format:", ""),
        ("a::format:", "new::format:", "new::format:"),
        ("old::format:", "a::format:", "a::format:"),
    ] {
        let (base, candidate) = (parse(base), parse(candidate));
        let found: Vec<_> = new_since(&base, &candidate, &renames).into_iter().cloned().collect();
        assert_eq!(found, parse(new), "{base:?} {candidate:?}");
    }
}
