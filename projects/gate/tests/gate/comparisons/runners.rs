//! What old failures excuse, and what mending one looks like, in the words of each runner.

use super::*;

/// The check `unit` of a candidate. The scripts stand for the runner on each side, and have
/// `xml CASES` and `json FILES` to write a report. `arguments` are a part of the command.
fn judged(format: &str, arguments: &str, base: &str, candidate: &str) -> String {
    let functions = r#"
xml() { echo "<testsuites>$1</testsuites>" > "$WHETSTONE_REPORTS/a.xml"; }
json() { echo "{\"testResults\": [$1]}" > "$WHETSTONE_REPORTS/a.json"; }
ok='<testcase name="ok"/>' old='<testcase name="old"><failure/></testcase>'
"#;
    let write = |script| format!("cat > runner <<'END'{functions}{script}\nEND\necho >> mark");
    let gate =
        format!("check = [{{id = 'unit', run = 'sh runner {arguments}', report = '{format}'}}]");
    Trial::with_gate(&write(base), &gate).judge(&write(candidate), VERDICT).unit()
}

#[track_caller]
fn assert_rows(rows: &[(&str, &str, &str, &str)]) {
    let wrong = rows.iter().filter_map(|(format, base, candidate, expected)| {
        let found = judged(format, "", base, candidate);
        (found != *expected).then(|| format!("{candidate}\n  gives {found}\n  not {expected}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

fn jest(message: &str, more: &str) -> String {
    format!(
        r#"json '{{"name": "a.js", "status": "failed", "message": "{message}", "assertionResults": [
           {{"fullName": "ok", "status": "passed"{more}}}, {{"fullName": "old", "status": "failed"}}]}}'"#
    )
}

fn subtests(rows: &[&str]) -> String {
    let printed: String =
        rows.iter().map(|row| format!("echo 'SUBFAILED({row}) a.py::t - no';")).collect();
    let failures = "<failure/>".repeat(rows.len());
    format!(r#"{printed} xml "$ok<testcase classname='a' name='t'>{failures}</testcase>""#)
}

#[test]
fn an_old_failure_hides_no_new_one() {
    let vitest = format!("echo ' Test Files  1 failed (1)'; {}", jest("", r#", "meta": {}"#));
    assert_rows(&[
        (
            "junit",
            r#"xml "$ok$old""#,
            r#"xml "$ok<testcase name='old'><failure/><failure/></testcase>""#,
            "Fail (Tests); base Fail; broken old [failure 2]; pre_existing old; 1 pass",
        ),
        (
            "junit",
            &subtests(&["i=1"]),
            &subtests(&["i=2"]),
            "Fail (Tests); base Fail; broken a::t [failure (i=2)]; pre_existing a::t; 1 pass",
        ),
        (
            "junit",
            r#"xml "$ok$old""#,
            r#"xml "$ok$old<testsuite name='s' errors='1'/>""#,
            "Fail (Tests); base Fail; broken s (outside its tests); pre_existing old; 1 pass",
        ),
        (
            "jest",
            &jest("● old", ""),
            &jest("● old ● Test suite failed to run", ""),
            "Fail (Tests); base Fail; broken a.js; pre_existing a.js::old; 1 pass",
        ),
        (
            "jest",
            &vitest,
            &format!("echo 'Vitest caught 1 unhandled error during the test run.'; {vitest}"),
            "Fail (Tests); base Fail; broken (outside any test); pre_existing a.js::old; 1 pass",
        ),
    ]);
}

#[test]
fn a_hook_of_node_that_newly_throws_is_seen_beside_an_old_failure() {
    let tests = "const { test, describe, after } = require('node:test')
        test('old', () => { throw new Error() })
        describe('g', () => { after(() => require('./close.js')); test('in', () => {}) })";
    let run = "node --test --test-reporter=junit --test-reporter-destination=$WHETSTONE_REPORTS/a.xml a.test.js";
    let trial = Trial::with_gate(
        &format!("touch close.js; cat > a.test.js <<'END'\n{tests}\nEND"),
        &format!("check = [{{id = 'unit', run = '{run}', report = 'junit'}}]"),
    );
    let found = trial.judge("echo 'throw 1' > close.js", VERDICT).unit();
    assert!(found.contains("; broken a.test.js::g (outside its tests); pre_existing"), "{found}");
    assert!(trial.judge("touch harmless", VERDICT).unit().starts_with("Pass"));
}

#[test]
fn an_old_failure_excuses_no_run_that_may_have_left_something_out() {
    let go = r#"event() { echo "{\"Action\":\"$1\",\"Package\":\"p\"$2}"; }
        event pass ',"Test":"ok"'; event output ',"Test":"old","Output":"panic: no"'
        event fail ',"Test":"old"'; event fail"#;
    let cargo = "printf '%s\\n' 'running 2 tests' 'test ok ... ok' 'test old ... FAILED' failures: \
        '    old' 'test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured' \
        'error: test failed, to rerun pass `--lib`'";
    let stopping = r#"xml "$ok$old"; echo '!!!!! stopping after 1 failures !!!!!'"#;
    let rows = [
        ("junit", "", stopping, false),
        ("junit", "", &format!("{stopping}; echo '=== short test summary info ==='"), true),
        ("junit", "--bail", r#"xml "$ok$old""#, false),
        ("junit", "--bail=0", r#"xml "$ok$old""#, true),
        ("junit", "--bail", r#"xml "$ok""#, true),
        ("junit", "", r#"xml "<testsuite name='g'>$ok</testsuite>$old<!-- suites 1 -->""#, false),
        ("jest", "", &jest("", r#", "meta": {}"#), false),
        (
            "junit",
            "",
            r#"xml "$ok<testcase name='\"after each\" hook'><failure/></testcase>""#,
            false,
        ),
        ("go", "", go, false),
        ("libtest", "", cargo, false),
        ("libtest", "--lib", cargo, true),
        ("libtest", "", &format!("{cargo} 'error: 1 target failed:'"), true),
    ];
    let wrong = rows.iter().filter(|(format, arguments, script, passes)| {
        let expected = if *passes { "Pass" } else { "Error (BadReport); base Fail; pre_existing" };
        !judged(format, arguments, script, script).starts_with(expected)
    });
    assert_eq!(wrong.collect::<Vec<_>>(), Vec::<&(_, _, &str, _)>::new());
}

#[test]
fn a_test_that_pytest_lists_several_times_is_one_test() {
    let pytest = |cases| format!(r#"xml "<testsuite name='pytest'>{cases}</testsuite>""#);
    let (reruns, mended) = (pytest("$ok<testcase name='old'/>$old$old"), "<testcase name='old'/>");
    let expected = "Pass; base Fail; fixed old; 2 pass";
    assert_rows(&[("junit", &reruns, &pytest(&format!("$ok{mended}")), expected)]);
}

#[test]
fn checks_run_as_in_ci_where_no_runner_writes_a_missing_snapshot() {
    let script = r#"[ "$CI" = 1 ] && xml "$ok""#;
    assert_rows(&[("junit", script, script, "Pass; base Pass; 1 pass")]);
}
