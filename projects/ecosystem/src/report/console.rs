//! What runners print but leave out of their report files.
//!
//! While a test fails on the base, the exit code is the same whatever else goes wrong. Some new
//! failures then show only here.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use whetstone_core::text;

/// These bound the memory that a run's output can take.
const MAX_ENTRIES: usize = 100_000;
const MESSAGE_BYTES: usize = 2_000;

static PYTEST_STOP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^!+ .*(stopping after|Interrupt|Exit).* !+$"));
static NEXTEST_STOP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^warning: [0-9/]+ tests? (was|were) not run due to"));
static SUBTEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^SUBFAILED(.*?[\])]) (\S+?)\.py(::.+?)(?: - .*)?$"));
static VITEST_ERRORS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^Vitest caught ([0-9]{1,3})[0-9]* unhandled error"));
static VITEST_SUITES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^⎯+ Failed Suites ([0-9]{1,3})[0-9]* ⎯+$"));
/// Maven has left out a module, or has lost the JVM that ran some tests.
static MAVEN_STOP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\[INFO\] .* \.* ?SKIPPED$|^\[ERROR\] .*The forked VM terminated without")
});
static MAVEN_GOAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\[ERROR\] Failed to execute goal (?:\S+:(\S+) \(.*?\) )?on project ([^:]+): (.*)")
});
static GRADLE_TASK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^Execution failed for task '(.+?)'"));
static NODE_PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^test at (.+):[0-9]+:[0-9]+$"));
static NODE_FAILURE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^✖ (.+?)(?: \([0-9.]+ms\))?$"));

/// What has been gathered from the output of one run.
#[derive(Default)]
pub struct Console {
    /// Whether the runner said that it stopped before the end.
    pub has_stopped: bool,
    /// The label of each subtest that pytest says failed, by its test's id.
    pub subtests: HashMap<String, Vec<String>>,
    /// Whether Vitest printed its summary, and so the two counts below.
    pub has_vitest_summary: bool,
    pub unhandled_errors: usize,
    pub failed_suites: usize,
    /// The steps of a Maven or Gradle build that failed, and not for their tests.
    pub failed_steps: Vec<String>,
    /// The closing list of Node's `spec` reporter, if it was printed.
    pub node_failures: Option<Vec<NodeFailure>>,
    /// The file of the next entry in that list.
    node_file: Option<String>,
}

/// A test or a group that failed by itself, and not only through its children.
pub struct NodeFailure {
    pub file: String,
    pub name: String,
    pub message: String,
}

impl Console {
    /// Takes one line, without colours.
    pub fn read(&mut self, line: &str) {
        let count = |regex: &Regex| regex.captures(line)?[1].parse::<usize>().ok();
        if line == "✖ failing tests:" {
            self.node_failures.get_or_insert_default();
        } else if line.starts_with('=') && line.contains(" short test summary info ") {
            // What came before was printed by a test that runs pytest itself.
            self.has_stopped = false;
        } else if PYTEST_STOP.is_match(line)
            || NEXTEST_STOP.is_match(line)
            || MAVEN_STOP.is_match(line)
        {
            self.has_stopped = true;
        } else if let Some(found) = SUBTEST.captures(line) {
            self.subtest(found.extract().1);
        } else if let Some(found) = MAVEN_GOAL.captures(line) {
            let goal = found.get(1).map_or("", |goal| goal.as_str());
            if !found[3].starts_with("There are test failures") {
                self.add_failed_step(format!("{}:{goal}", &found[2]));
            }
        } else if let Some(found) = GRADLE_TASK.captures(line) {
            self.add_failed_step(found[1].to_owned());
        } else if line.starts_with("> There were failing tests") {
            self.failed_steps.pop();
        } else if line.starts_with(" Test Files  ") {
            self.has_vitest_summary = true;
        } else if let Some(count) = count(&VITEST_ERRORS) {
            self.unhandled_errors = count;
        } else if let Some(count) = count(&VITEST_SUITES) {
            self.failed_suites = count;
        } else {
            self.node_line(line);
        }
    }

    fn add_failed_step(&mut self, step: String) {
        self.failed_steps.extend((self.failed_steps.len() < MAX_ENTRIES).then_some(step));
    }

    /// Pytest prints `a/b.py::Class::test` for what it reports as `a.b.Class::test`.
    fn subtest(&mut self, [label, file, within]: [&str; 3]) {
        let (path, parameters) = within.split_at(within.find('[').unwrap_or(within.len()));
        let (classes, name) = path.rsplit_once("::").unwrap_or_default();
        let class = format!("{file}{classes}").replace("::", ".").replace('/', ".");
        if self.subtests.len() < MAX_ENTRIES {
            let labels = self.subtests.entry(format!("{class}::{name}{parameters}")).or_default();
            labels.extend((labels.len() < MAX_ENTRIES).then(|| label.trim().to_owned()));
        }
    }

    fn node_line(&mut self, line: &str) {
        let Some(failures) = self.node_failures.as_mut().filter(|it| it.len() < MAX_ENTRIES) else {
            return;
        };
        if let Some(place) = NODE_PLACE.captures(line) {
            self.node_file = Some(place[1].to_owned());
        } else if let Some(file) = self.node_file.take() {
            let name = NODE_FAILURE.captures(line).map(|found| found[1].to_owned());
            failures.extend(name.map(|name| NodeFailure { file, name, message: String::new() }));
        } else if let Some(last) = failures.last_mut().filter(|_| line.starts_with(' ')) {
            let room = MESSAGE_BYTES - last.message.len();
            last.message += text::head(&format!("{line}\n"), room);
        }
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
