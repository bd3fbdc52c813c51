//! The text of `python -m unittest -v`, which Django's runner prints too.
//!
//! Tests can print into the middle of any line. So the lines of progress give only names and skips,
//! the closing sections give the failures, and both must agree with the closing totals.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::names::OUTSIDE_ITS_TESTS;
use crate::report::Status;
use crate::report::collector::{Collector, MAX_TESTS, STOPPED_EARLY, extend_message, too_many};
use crate::report::encoding::without_colours;
use crate::report::format::{Format, Parsing};
use crate::report::lines::LineParser;

pub static FORMAT: Format = Format {
    extensions: &["log", "txt"],
    missing: "unittest ran no tests",
    parsing: Parsing::ByLine(|| Box::<Parser>::default()),
};

/// Python 3.11 and later repeat the name of the method inside the brackets.
static PROGRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|\.\.\. |[^ \w.])([\w.]+) \(([\w.]*)\)(?: \.\.\.|$)"));
static SECTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.]*)\)(?: (.+))?$")
});
static SKIP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|\.\.\. )(?:skipped ['"]|expected failure$)"#));
static RAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Ran ([0-9]{1,9}) tests? in [0-9.]+s$"));
static FAILURES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\(|, )(?:failures|errors|unexpected successes)=([0-9]{1,9})"));
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\w.]*[A-Z]\w*(:|$)"));
static FAIL_FAST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(unittest| test) (.* )?-v?fv?( |$)"));

const FIXTURES: [&str; 4] = ["setUpClass", "tearDownClass", "setUpModule", "tearDownModule"];

#[derive(Default)]
struct Parser {
    /// The tests of the run that is being read, and whether each was skipped.
    started: Vec<(String, bool)>,
    failures: Vec<Failure>,
    /// Whether the last line was the rule above a failure's section.
    is_after_rule: bool,
    /// How many tests the run says that it had. Its totals follow.
    ran: Option<usize>,
    heard: bool,
}

#[derive(Default)]
struct Failure {
    id: String,
    /// The parameters of a subtest.
    label: Option<String>,
    exception: String,
    traceback: String,
    is_in_traceback: bool,
}

impl LineParser for Parser {
    fn line(&mut self, line: &str, collector: &mut Collector) -> Result<(), String> {
        let line = &without_colours(line);
        let is_after_rule = std::mem::replace(&mut self.is_after_rule, is_rule(line, '='));
        let follows_success = line.starts_with("UNEXPECTED SUCCESS: ");
        if let Some(found) = SECTION.captures(line).filter(|_| is_after_rule || follows_success) {
            let label = found.get(3).map(|label| label.as_str().to_owned());
            self.failures.push(Failure {
                id: id(&found[1], &found[2]),
                label,
                ..Failure::default()
            });
        } else if let Some(found) = RAN.captures(line) {
            self.ran = found[1].parse().ok();
        } else if let Some(ran) = self.ran.take_if(|_| !line.is_empty()) {
            return self.end_run(ran, line, collector);
        } else if let Some(failure) = self.failures.last_mut() {
            failure.read(line);
        } else {
            self.progress(line);
        }
        if self.started.len().max(self.failures.len()) > MAX_TESTS {
            Err(too_many())
        } else {
            Ok(())
        }
    }

    fn end(&mut self, collector: &mut Collector) -> Result<bool, String> {
        if FAIL_FAST.is_match(&collector.command) {
            collector.may_hide_failures(STOPPED_EARLY);
        }
        match self.started.last() {
            Some((test, _)) => Err(format!("unittest ended in {test}, before its totals")),
            None => Ok(self.heard),
        }
    }
}

impl Parser {
    fn progress(&mut self, line: &str) {
        let mut is_of_test = !line.starts_with("  ");
        for found in PROGRESS.captures_iter(line) {
            let (name, place) = (&found[1], &found[2]);
            let is_test = name.starts_with("test")
                || place.ends_with(&format!(".{name}"))
                || place.contains("unittest.loader");
            is_of_test &= !FIXTURES.contains(&name);
            self.started.extend(is_test.then(|| (id(name, place), false)));
        }
        if let Some((doctest, _)) =
            line.strip_prefix("Doctest: ").and_then(|it| it.split_once(" ..."))
        {
            let (place, name) = doctest.rsplit_once('.').unwrap_or(("", doctest));
            let test = id(name, place);
            self.started.pop_if(|(last, _)| *last == test);
            self.started.push((test, false));
        }
        if let Some((_, is_skipped)) = self.started.last_mut().filter(|_| is_of_test) {
            *is_skipped |= SKIP.is_match(line);
        }
    }

    fn end_run(
        &mut self,
        ran: usize,
        totals: &str,
        collector: &mut Collector,
    ) -> Result<(), String> {
        let Self { started, failures, .. } = std::mem::take(self);
        self.heard = true;
        let counts = FAILURES.captures_iter(totals).filter_map(|it| it[1].parse::<usize>().ok());
        // Python 3.12.1 leaves skipped tests out of its count.
        let not_skipped = started.iter().filter(|(_, is_skipped)| !is_skipped).count();
        if !(not_skipped..=started.len()).contains(&ran) || counts.sum::<usize>() != failures.len()
        {
            return Err(
                "the results that unittest printed do not add up to its totals. Run it with \
                        `-v`, or Django's runner with `-v 2`"
                    .to_owned(),
            );
        }
        let mut by_test = BTreeMap::<_, Vec<_>>::new();
        failures.iter().for_each(|failure| by_test.entry(&failure.id).or_default().push(failure));
        for (test, is_skipped) in started.iter().filter(|(test, _)| !by_test.contains_key(test)) {
            collector.add(test, if *is_skipped { Status::Skipped } else { Status::Passed }, "")?;
        }
        for (test, failures) in by_test {
            let labels = failures.iter().filter_map(|failure| failure.label.clone()).collect();
            collector.console.subtests.insert(test.clone(), labels);
            let message = |it: &&Failure| format!("{}\n{}", it.exception, it.traceback);
            collector.add_failed(test, &failures.iter().map(message).collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

impl Failure {
    fn read(&mut self, line: &str) {
        if is_rule(line, '-') || is_rule(line, '=') {
            return;
        }
        self.is_in_traceback |= line.starts_with("Traceback ");
        if self.is_in_traceback && EXCEPTION.is_match(line) {
            (self.exception, self.is_in_traceback) = (line.to_owned(), false);
        }
        extend_message(&mut self.traceback, &format!("{line}\n"));
    }
}

/// `module.Class::method`. What fails to load is named as its module.
fn id(name: &str, place: &str) -> String {
    if place.contains("unittest.loader") {
        name.to_owned()
    } else if FIXTURES.contains(&name) {
        format!("{place}{OUTSIDE_ITS_TESTS}")
    } else {
        format!("{}::{name}", place.strip_suffix(&format!(".{name}")).unwrap_or(place))
    }
}

fn is_rule(line: &str, mark: char) -> bool {
    line.len() == 70 && line.chars().all(|letter| letter == mark)
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
