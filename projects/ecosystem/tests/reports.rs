//! The report readers, on what the real runners write.

use std::fs;
use std::path::{Path, PathBuf};

use whetstone_core::settings::ReportFormat::{self, Go, Jest, Junit, Libtest, Tap, Unittest};
use whetstone_ecosystem::reader::Reader;
use whetstone_ecosystem::report::{Report, Status, Unusable};
use whetstone_testkit::{ScratchRepo, installed};

/// What a runner printed and left behind.
struct Run {
    repo: ScratchRepo,
    format: ReportFormat,
    output: Vec<u8>,
}

impl Run {
    /// Runs `script` among `files`. It may write reports to `$OUT`.
    fn new(format: ReportFormat, files: &[(&str, &str)], script: &str) -> Self {
        let repo = ScratchRepo::without_git();
        files.iter().for_each(|(path, text)| repo.write(path, text));
        fs::create_dir(repo.outer.join("out")).unwrap();
        let mut run = Self { repo, format, output: Vec::new() };
        run.again(script);
        run
    }

    fn again(&mut self, script: &str) {
        let mut command = self.repo.rust_command("sh");
        command.arg("-c").arg(format!("exec 2>&1; {script}"));
        command.env("OUT", self.repo.outer.join("out")).env("TOOLS", installed(""));
        self.output = command.output().unwrap().stdout;
    }

    fn files(&self) -> Vec<PathBuf> {
        let listed = fs::read_dir(self.repo.outer.join("out")).unwrap();
        let mut files: Vec<_> = listed.map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    fn read(&self) -> Result<Report, Unusable> {
        let mut reader = Reader::new(self.format, "", &self.repo.root, Path::new(""));
        self.output.chunks(7).for_each(|chunk| reader.push(chunk));
        reader.finish(&self.files())
    }

    /// Compares every result, and a part of each failure's message.
    #[track_caller]
    fn assert_is(&self, expected: &[&str], messages: &[&str]) {
        let output = String::from_utf8_lossy(&self.output);
        let report = self.read().unwrap_or_else(|error| panic!("{error:?}\n{output}"));
        let results = report.tests.iter().map(|(id, status)| format!("{status:?} {id}"));
        assert_eq!(results.collect::<Vec<_>>(), expected, "{output}");
        assert_eq!(report.messages.len(), messages.len(), "{:#?}", report.messages);
        for (message, part) in report.messages.values().zip(messages) {
            let has_colours = message.contains('\x1b') || message.contains("#x1B");
            assert!(message.contains(part) && !has_colours, "{part}: {message}");
        }
    }

    /// No beginning of the only report file can be used.
    fn assert_no_cut_is_usable(&self) {
        let [path] = &self.files()[..] else { panic!("there is not one file") };
        let whole = fs::read(path).unwrap();
        for length in (0..whole.trim_ascii_end().len()).rev().step_by(37) {
            fs::write(path, &whole[..length]).unwrap();
            assert!(matches!(self.read(), Err(Unusable::Bad(_))), "cut at {length}");
        }
    }

    #[track_caller]
    fn assert_is_bad(&self, cause: &str) {
        let read = self.read();
        assert!(matches!(&read, Err(Unusable::Bad(why)) if why.contains(cause)), "{read:?}");
    }
}

const PYTEST: &str = r#""$TOOLS/python/bin/pytest" --color=yes --continue-on-collection-errors --junitxml="$OUT/unit.xml""#;

#[test]
fn pytest() {
    let tests = r#"
import os, pytest
def test_passes(): pass
def test_fails(): assert "one" == "two", "a < b & c"
@pytest.mark.xfail
def test_expected(): assert False
@pytest.mark.parametrize("path", [__file__], ids=lambda path: os.path.basename(path))
def test_path(path): pass
@pytest.fixture
def leaky():
    yield
    raise RuntimeError("in teardown")
class TestGroup:
    def test_skips(self, leaky): pytest.skip()
"#;
    let run = Run::new(Junit, &[("t/test_a.py", tests), ("t/test_b.py", "import gone")], PYTEST);
    run.assert_is(
        &[
            "Failed t.test_a.TestGroup::test_skips",
            "Skipped t.test_a::test_expected",
            "Failed t.test_a::test_fails",
            "Passed t.test_a::test_passes",
            "Passed t.test_a::test_path[test_a.py]",
            "Failed t.test_b",
        ],
        &["in teardown", "a < b & c", "No module named 'gone'"],
    );
    run.assert_no_cut_is_usable();
}

#[test]
fn pytest_that_is_stopped_from_inside_has_no_report() {
    let run = Run::new(Junit, &[("test_a.py", "import os\ndef test(): os._exit(0)")], PYTEST);
    assert!(matches!(run.read(), Err(Unusable::Missing(_))));
    let stop = "import pytest\ndef test(): pytest.exit('', returncode=0)";
    Run::new(Junit, &[("test_a.py", stop)], PYTEST).assert_is_bad("no test");
}

#[test]
fn node() {
    let tests = r"
import { test, describe } from 'node:test'
test('same', () => {})
test('same', () => { throw new Error('\x1b[31mred\x1b[0m') })
test.todo('later', () => { throw new Error('no matter') })
describe('group', () => test('inner', () => {}))
test('parent', async (t) => { await t.test('child', () => {}); throw new Error('unreported') })
";
    let exits = "import { test } from 'node:test'\ntest('exits', () => process.exit(0))";
    let files = [("a.test.mjs", tests), ("b.test.mjs", exits)];
    let command = r#"node --test --test-reporter=junit --test-reporter-destination="$OUT/a.xml""#;
    let mut run = Run::new(Junit, &files, command);
    let expected = [
        "Failed (a test with subtests)",
        "Passed a.test.mjs::group::inner",
        "Skipped a.test.mjs::later",
        "Passed a.test.mjs::parent::child",
        "Passed a.test.mjs::same",
        "Failed a.test.mjs::same#2",
        "Passed b.test.mjs",
    ];
    run.assert_is(&expected, &["subtests passed", "red"]);

    // Node 20 gives no case its file, and names a file by its whole path.
    run.again(&format!(r#""$TOOLS"/node20/bin/{command}"#));
    let tests = run.read().unwrap().tests;
    assert_eq!((tests["b.test.mjs"], tests["same#2"]), (Status::Passed, Status::Failed));
}

const DESCRIBED: &str = "
describe('sum', () => {
  it('passes', () => {})
  it('fails', () => { throw new Error('one & two') })
  it.skip('waits', () => {})
})
";

#[test]
fn jest() {
    let files = [("package.json", "{}"), ("a.test.js", DESCRIBED), ("b.test.js", "require('x')")];
    let command =
        r#""$TOOLS/runners/node_modules/.bin/jest" -i --colors --json --outputFile="$OUT/a.json""#;
    let run = Run::new(Jest, &files, command);
    run.assert_is(
        &[
            "Failed a.test.js::sum fails",
            "Passed a.test.js::sum passes",
            "Skipped a.test.js::sum waits",
            "Failed b.test.js",
        ],
        &["one & two", "Cannot find module 'x'"],
    );
    run.assert_no_cut_is_usable();
}

#[test]
fn an_old_jest_gives_only_titles() {
    let case = r#"{"status": "passed", "title": "adds", "failureMessages": []}"#;
    let suite =
        format!(r#"{{"name": "a.test.js", "status": "passed", "assertionResults": [{case}]}}"#);
    let report = format!(r#"{{"success": true, "numTotalTests": 1, "testResults": [{suite}]}}"#);
    Run::new(Jest, &[("r", &report)], r#"cp r "$OUT/a.json""#)
        .assert_is(&["Passed a.test.js::adds"], &[]);
}

#[test]
fn vitest() {
    let files = [("a.test.js", DESCRIBED), ("b.test.js", "throw new Error('at load')")];
    let command = r#""$TOOLS/runners/node_modules/.bin/vitest" run --globals --reporter=junit --outputFile.junit="$OUT/a.xml""#;
    Run::new(Junit, &files, command).assert_is(
        &[
            "Failed a.test.js::sum > fails",
            "Passed a.test.js::sum > passes",
            "Skipped a.test.js::sum > waits",
            "Failed b.test.js",
        ],
        &["one & two", "at load"],
    );
}

#[test]
fn mocha() {
    let command = r#""$TOOLS/runners/node_modules/.bin/mocha" --reporter xunit --reporter-option output="$OUT/a.xml""#;
    Run::new(Junit, &[("test/a.js", DESCRIBED)], command).assert_is(
        &[
            "Failed test/a.js::sum::fails",
            "Passed test/a.js::sum::passes",
            "Skipped test/a.js::sum::waits",
        ],
        &["one & two"],
    );
}

#[test]
fn a_runner_that_its_settings_stop_at_a_failure_may_hide_others() {
    let mocha = r#""$TOOLS/runners/node_modules/.bin/mocha" a.test.js --reporter xunit --reporter-option output="$OUT/a.xml""#;
    let vitest = r#""$TOOLS/runners/node_modules/.bin/vitest" run --globals --reporter=junit --outputFile.junit="$OUT/a.xml""#;
    let shared = [
        ("a.test.js", DESCRIBED),
        ("vitest.config.mjs", "import test from './shared.mjs'\nexport default { test }"),
        ("shared.mjs", "export default { bail: 1 }"),
    ];
    assert!(Run::new(Junit, &shared, vitest).read().unwrap().blind_spot.is_some());

    // The rest only reads the settings, so one report serves for all.
    let run = Run::new(Junit, &[("a.test.js", DESCRIBED)], mocha);
    for (path, text, command, stops) in [
        (".mocharc.yml", "timeout: 5\nbail: true", "", true),
        (".mocharc.json", r#"{"bail": true}"#, "", true),
        (".mocharc.cjs", "module.exports = { bail: !!process.env.CI }", "", true),
        ("package.json", r#"{"mocha": {"bail": true}}"#, "", true),
        (
            "package.json",
            r#"{"scripts": {"test": "npm run u", "u": "mocha -b"}}"#,
            "npm test",
            true,
        ),
        ("other.yml", "bail: true", "mocha --config other.yml", true),
        (".mocharc.yml", "bail: true", "mocha --no-bail", false),
        (".mocharc.yml", "# bail: true\nbail: false", "", false),
        ("package.json", r#"{"scripts": {"test": "mocha", "u": "mocha -b"}}"#, "npm test", false),
        ("vitest.config.mjs", "export default { test: { bail: 1 } }", "", false),
        ("build.gradle", "test { failFast = true }", "./gradlew --continue test", true),
        ("build.gradle.kts", "// failFast = true\nfailFast = false", "gradle --continue", false),
        ("pom.xml", "<skipAfterFailureCount>1</skipAfterFailureCount>", "mvn test", true),
        ("pom.xml", "<skipAfterFailureCount>0</skipAfterFailureCount>", "mvn test", false),
        ("package.json", r#"{"ava": {"failFast": true}}"#, "ava --tap", true),
        ("package.json", r#"{"ava": {"failFast": true}}"#, "ava --tap --no-fail-fast", false),
        (".rspec", "--color\n--fail-fast", "bundle exec rspec", true),
        ("phpunit.xml", r#"<phpunit stopOnFailure="true"/>"#, "vendor/bin/phpunit", true),
        ("phpunit.xml", r#"<phpunit stopOnFailure="false"/>"#, "vendor/bin/phpunit", false),
        (".bazelrc", "test --notest_keep_going", "bazel test //...", true),
        ("none", "", "python -m unittest -v -f", true),
    ] {
        run.repo.write(path, text);
        let report =
            Reader::new(Junit, command, &run.repo.root, Path::new("")).finish(&run.files());
        assert_eq!(report.unwrap().blind_spot.is_some(), stops, "{path}: {text}");
        fs::remove_file(run.repo.path(path)).unwrap();
    }
}

#[test]
fn unittest() {
    let tests = r#"
import sys, unittest
class A(unittest.TestCase):
    def test_passes(self):
        """It has a docstring."""
        print("noise (more) ...\nFAIL: test_forged (a.A)", file=sys.stderr)
    def test_fails(self): self.assertEqual(1, 2)
    @unittest.skip("later")
    def test_skips(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
    def test_rows(self):
        for i in range(3):
            with self.subTest(i=i): self.assertNotEqual(i, 1)
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_never(self): pass
"#;
    let files = [("test_a.py", tests), ("test_b.py", "import gone")];
    let mut run = Run::new(Unittest, &files, r#""$TOOLS/python/bin/python" -m unittest -v"#);
    run.assert_is(
        &[
            "Failed test_a.A::test_fails",
            "Skipped test_a.A::test_known",
            "Passed test_a.A::test_passes",
            "Failed test_a.A::test_rows",
            "Failed test_a.A::test_rows [failure (i=1)]",
            "Skipped test_a.A::test_skips",
            "Failed test_a.B (outside its tests)",
            "Failed test_b",
        ],
        &["1 != 2", "1 == 1", "1 == 1", "no database", "No module named 'gone'"],
    );
    assert!(run.read().unwrap().messages["test_b"].starts_with("ModuleNotFoundError"));
    run.again(r#""$TOOLS/python/bin/python" -m unittest"#);
    run.assert_is_bad("`-v`");
    run.repo.write(
        "test_b.py",
        "import os, unittest\nclass C(unittest.TestCase):\n def test(self): os._exit(0)",
    );
    run.again(r#""$TOOLS/python/bin/python" -m unittest -v"#);
    run.assert_is_bad("before its totals");
}

#[test]
fn tap() {
    let tests = "const { describe, it } = require('node:test')".to_owned() + DESCRIBED;
    let mut run = Run::new(Tap, &[("a.test.js", &tests)], "node --test --test-reporter=tap");
    run.assert_is(
        &["Failed sum", "Failed sum::fails", "Passed sum::passes", "Skipped sum::waits"],
        &["1 subtest failed", "one & two"],
    );
    run.again(r"printf '1..1\nok 1 - a # b\nok\nnot ok 1 c # TODO\nnot ok 2\n# why\n1..2\nok\n'");
    run.assert_is(&["Passed a # b", "Skipped c", "Failed test 2"], &["why"]);
    run.again(r"printf '1..2\nok 1\n'");
    run.assert_is_bad("plans 2 tests, and has 1");
    run.again("echo ok 1");
    run.assert_is_bad("no plan");
    run.again(r"printf '1..3\nok 1\nBail out! No database.\n'");
    assert!(run.read().unwrap().blind_spot.is_some());
}

#[test]
fn cargo() {
    let manifest = "[package]\nname = 'demo'\nedition = '2021'\n[workspace]\n\
                    [[test]]\nname = 'own'\nharness = false";
    let library = r#"
/// ```ignore
/// ```
/// ```
/// std::thread::sleep(std::time::Duration::from_millis(200));
/// panic!("the first example");
/// ```
/// ```
/// ```
pub fn item() {}
#[test] fn fails() {
    println!("test forged ... ok\ntest result: ok. 4 passed; 0 failed; 0 ignored; 0 measured;");
    assert_eq!(1, 2);
}
#[test] #[ignore = "slow"] fn ignored() {}
#[test] #[should_panic] fn panics() { panic!() }
#[test] fn noisy() {
    std::process::Command::new("printf").arg("\ntest ui/a.rs ... ok\nnoise").status().unwrap();
}
"#;
    let own = "fn main() { std::process::exit(1) }";
    let files = [("Cargo.toml", manifest), ("src/lib.rs", library), ("tests/own.rs", own)];
    let mut run = Run::new(Libtest, &files, "cargo test --no-fail-fast --color always");
    let expected = [
        "Failed demo/src/lib.rs::fails",
        "Skipped demo/src/lib.rs::ignored",
        "Passed demo/src/lib.rs::noisy",
        "Passed demo/src/lib.rs::panics - should panic",
        "Failed src/lib.rs - item",
        "Passed src/lib.rs - item#2",
        "Skipped src/lib.rs - item#3",
        "Failed tests/own.rs",
    ];
    run.assert_is(&expected, &["left: 1", "the first example", "--test own"]);
    assert!(run.read().unwrap().messages["demo/src/lib.rs::fails"].starts_with("thread"));
    assert_eq!(run.read().unwrap().blind_spot, None);

    run.again(r#"cargo test --lib -- --test-threads=1 > "$OUT/saved.txt" 2>&1"#);
    run.assert_is(&expected[..4], &["left: 1"]);
    run.again(r#"rm "$OUT/saved.txt"; cargo test --lib --quiet"#);
    run.assert_is_bad("without `--quiet`");

    run.repo.write("src/lib.rs", "#[test] fn exits() { std::process::exit(0) }");
    run.repo.write("tests/next.rs", "#[test] fn passes() {}");
    run.again("cargo test --no-fail-fast --lib --test next");
    run.assert_is_bad("demo/src/lib.rs ended before it had reported its 1 tests");
    run.repo.write("src/lib.rs", "not Rust");
    run.again("cargo test --lib");
    assert!(matches!(run.read(), Err(Unusable::Missing(_))));
}

#[test]
fn go() {
    let tests = r#"package a
import "testing"
func TestPasses(t *testing.T) {}
func TestSkips(t *testing.T) { t.Skip() }
func TestTable(t *testing.T) { t.Run("row", func(t *testing.T) { t.Error("wrong row") }) }
"#;
    let exits = r#"package c
import ("syscall"; "testing")
func TestExits(t *testing.T) { syscall.Exit(3) }
"#;
    let files = [
        ("go.mod", "module demo\ngo 1.22"),
        ("a/a_test.go", tests),
        ("b/b_test.go", "package b\nvar x = gone"),
        ("c/c_test.go", exits),
        ("d/d.go", "package d"),
    ];
    let command =
        r#"GOCACHE="$TOOLS/go-cache" "$TOOLS/go/bin/go" test -json -count=1 -vet=off ./..."#;
    let mut run = Run::new(Go, &files, command);
    run.assert_is(
        &[
            "Passed demo/a::TestPasses",
            "Skipped demo/a::TestSkips",
            "Failed demo/a::TestTable",
            "Failed demo/a::TestTable/row",
            "Failed demo/b",
            "Failed demo/c::TestExits",
        ],
        &["", "wrong row", "undefined: gone", "never ended"],
    );
    let within_a_test = String::from_utf8_lossy(&run.output).find("wrong row").unwrap();
    run.output.truncate(within_a_test);
    run.assert_is_bad("cut off");
    let last_line = run.output.iter().rposition(|byte| *byte == b'\n').unwrap();
    run.output.truncate(last_line);
    run.assert_is_bad("demo/a began and never ended");
}

#[test]
fn names_are_numbered_across_files_and_hold_no_path_of_the_run() {
    let mut run = Run::new(Junit, &[], r#"echo '<html>' > "$OUT/index.html""#);
    let tmp = std::env::temp_dir().join("whetstone-tmpa1B2c3D4/x");
    let cases = format!(
        r#"<testcase name="a#2"/><testcase name="a"/><testcase name="off" status="disabled"/>
           <testcase name="{} {}"/>"#,
        run.repo.path("data").display(),
        tmp.display()
    );
    run.repo.write("../out/1.xml", format!("\u{feff}<testsuite>{cases}</testsuite>\r\n"));
    let failure = format!(r#"<failure message="{}"/>"#, "é".repeat(5000));
    run.repo.write("../out/2.junit", format!(r#"<testcase name="a">{failure}</testcase>"#));
    run.assert_is(
        &["Passed a", "Passed a#2", "Failed a#3", "Passed data $TMPDIR/x", "Skipped off"],
        &["é…"],
    );
    assert!(run.read().unwrap().messages["a#3"].len() <= 1000);

    run.again(r#"truncate -s 257M "$OUT/1.xml""#);
    run.assert_is_bad("more than 256 MB");
}

#[test]
fn many_failures_of_one_name_are_all_counted_and_few_keep_a_message() {
    let run = Run::new(Junit, &[], "");
    let cases = r#"<testcase name="same"><failure message="no"/></testcase>"#.repeat(20_000);
    run.repo.write("../out/a.xml", format!("<testsuite>{cases}</testsuite>"));
    let report = run.read().unwrap();
    assert_eq!((report.tests.len(), report.messages.len()), (20_000, 1_000));
    assert_eq!(report.tests["same#20000"], Status::Failed);
}

#[test]
fn a_report_is_read_whatever_its_encoding_and_its_stray_characters() {
    let xml = |head: &str, inside: &str| {
        format!("{head}<testsuite><testcase name='é'>{inside}</testcase></testsuite>")
    };
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    };
    let latin1 = |text: &str| text.chars().map(|it| u8::try_from(it).unwrap()).collect();
    let stray = xml("", "<system-out>?</system-out>");
    let stray = stray.bytes().map(|it| if it == b'?' { 0xff } else { it }).collect();
    let json = |head: &str, name: &str| {
        let case = format!(r#"{{"fullName": "{name}", "status": "passed"}}"#);
        let file = format!(r#"{{"name": "a", "status": "passed", "assertionResults": [{case}]}}"#);
        format!(r#"{head}{{"testResults": [{file}]}}"#).into_bytes()
    };
    let rows: [(_, Vec<u8>, _); 10] = [
        (Junit, utf16(&xml("\u{feff}", ""), u16::to_le_bytes), "é"),
        (Junit, utf16(&xml("\u{feff}", ""), u16::to_be_bytes), "é"),
        (Junit, utf16(&xml("", ""), u16::to_le_bytes), "é"),
        (Junit, latin1(&xml("<?xml version='1.0' encoding='ISO-8859-1'?>", "")), "é"),
        (Junit, stray, "é"),
        (Junit, xml("", "<failure message='&#0; &#xD800; &nbsp; &'>&#0;</failure>").into(), "é"),
        (Junit, xml("", "<system-out>a & b</system-out>").into(), "é"),
        (Jest, json("\u{feff}", "é"), "a::é"),
        (Jest, json("", r"\ud800 \udc00"), r"a::\ud800 \udc00"),
        (Jest, json("", r"\ud83d\ude00 \\ud800"), r"a::😀 \ud800"),
    ];
    let mut run = Run::new(Junit, &[], "");
    let mut found = Vec::new();
    for (format, bytes, _) in &rows {
        run.format = *format;
        run.repo.write("../out/report", bytes);
        found.push(run.read().map(|report| report.tests.into_keys().collect::<String>()));
    }
    assert_eq!(found, rows.map(|(_, _, id)| Ok(id.to_owned())));
}

#[test]
fn names_that_differ_only_late_keep_their_own_ids_in_any_order() {
    let run = Run::new(Junit, &[], "");
    let read = |failing: &str, passing: &str| {
        let long = "x".repeat(600);
        let failing = format!("<testcase name='{long}{failing}'><failure/></testcase>");
        run.repo.write("../out/a.xml", format!("{failing}<testcase name='{long}{passing}'/>"));
        run.read().unwrap().messages.into_keys().collect::<String>()
    };
    assert_ne!(read("a", "b"), read("b", "a"));
    assert!(read("a", "b").len() <= 500);
}

#[test]
fn pytest_names_each_failing_row_and_says_when_it_stopped_early() {
    let tests = "
import unittest
class T(unittest.TestCase):
    def test(self):
        for i in range(3):
            with self.subTest(i=i): self.assertEqual(i, 0)
def test_last(): pass
";
    let mut run = Run::new(Junit, &[("t/test_a.py", tests)], PYTEST);
    run.assert_is(
        &[
            "Failed t.test_a.T::test",
            "Failed t.test_a.T::test [failure (i=1)]",
            "Failed t.test_a.T::test [failure (i=2)]",
            "Passed t.test_a::test_last",
        ],
        &["1 != 0", "1 != 0", "2 != 0"],
    );
    assert_eq!(run.read().unwrap().blind_spot, None);
    run.again(&format!("{PYTEST} -x"));
    assert!(run.read().unwrap().blind_spot.is_some());
}

#[test]
fn what_vitest_leaves_out_of_its_json_is_read_from_its_output() {
    let tests = "
test('old', () => { Promise.reject(new Error('unhandled')); throw new Error('old') })
describe('group', () => { afterAll(() => { throw new Error('hook') }); test('in', () => {}) })
";
    let command = r#""$TOOLS/runners/node_modules/.bin/vitest" run --globals --reporter=default --reporter=json --outputFile="$OUT/a.json""#;
    Run::new(Jest, &[("a.test.js", tests)], command).assert_is(
        &[
            "Failed (outside any test)",
            "Failed (outside any test)#2",
            "Passed a.test.js::group in",
            "Failed a.test.js::old",
        ],
        &["`describe` failed", "unhandled error", "old"],
    );
}
