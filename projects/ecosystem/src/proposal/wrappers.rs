//! Bazel and Make. They mostly wrap another kind of project, so they are the last resort.

use whetstone_core::Result;

use crate::ci::is_rule_for;
use crate::files::Files;
use crate::part::{Check, NO_REPORT, Part, TEST_DIRS, owned, scripts_named};

const TESTS: [&str; 3] = [TEST_DIRS, "**/{spec,__tests__}/**", "**/{test_*,*_test.*,*.test.*}"];

pub fn propose(files: &Files) -> Result<Option<Part>> {
    let mut part =
        Part { tests: owned(&TESTS), notes: vec![NO_REPORT.to_owned()], ..Part::default() };
    if ["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"].iter().any(|name| files.has(name)) {
        // With no report to miss a test in, the files that list the tests have to be watched.
        part.tests.extend(owned(&["**/BUILD", "**/BUILD.bazel", "**/*.bzl", ".bazel*"]));
        part.kind = "Bazel".to_owned();
        part.checks.push(Check::plain("bazel", "bazel test //..."));
        return Ok(Some(part));
    }
    let makefile = files.read("Makefile")?;
    let is_defined = |target: &&str| makefile.lines().any(|line| is_rule_for(line, target));
    let Some(target) = ["test", "check"].into_iter().find(is_defined) else { return Ok(None) };
    part.tests.push("**/{Makefile,makefile,GNUmakefile,*.mk}".to_owned());
    let recipes = makefile.lines().filter(|line| line.starts_with('\t'));
    part.tests.extend(recipes.flat_map(|line| scripts_named(files, line)));
    part.kind = "Make".to_owned();
    part.checks.push(Check::plain("make", format!("make {target}")));
    Ok(Some(part))
}
