//! The checks of a Go module.

use whetstone_core::Result;
use whetstone_core::settings::ReportFormat;

use crate::part::{Check, Part, Project, Setup, owned};
use crate::shell::{begins_with, is_self_contained, option};

pub fn propose(project: &Project<'_>) -> Result<Option<Part>> {
    let Project { files, ci, .. } = project;
    let mut sources = files.paths().filter(|path| path.ends_with(".go")).peekable();
    if !files.has("go.mod") || (sources.peek().is_none() && !project.is_top) {
        return Ok(None);
    }
    let has_no_tests = sources.peek().is_some() && !sources.any(|path| path.ends_with("_test.go"));
    let key = Some(owned(&["**/go.{mod,sum,work}"]));
    let mut part = Part {
        kind: "Go".to_owned(),
        setup: (!files.has("vendor/modules.txt"))
            .then(|| Setup { run: "go mod download".to_owned(), key }),
        tests: owned(&["**/*_test.go", "**/testdata/**", "go.work"]),
        checks: checkers(project),
        ..Part::default()
    };
    if ci.mentions("golangci-lint") || ci.mentions("golangci-lint-action") {
        if (project.is_installed)("golangci-lint") {
            let run = "golangci-lint run --max-issues-per-linter=0 --max-same-issues=0 --uniq-by-line=false";
            part.checks.push(Check::checker("golangci-lint", run));
            part.tests.push(".golangci.*".to_owned());
        } else {
            part.notes.push("CI runs golangci-lint, which is not on PATH.".to_owned());
        }
    }

    let (mut before, mut tags) = (String::new(), String::new());
    if let Some(run) = ci.test_run(|it| begins_with(it, "go test") || begins_with(it, "gotestsum"))
    {
        before = part.follow(project, &run, &|_| None)?;
        tags.extend(
            option(run.command, "-tags")
                .filter(|it| is_self_contained(it))
                .map(|it| format!(" -tags {it}")),
        );
    }
    part.checks.push(if has_no_tests {
        Check::plain("go", "go test ./...")
    } else {
        Check::reporting(
            "go",
            format!("{before}go test -json -count=1{tags} ./..."),
            ReportFormat::Go,
        )
    });
    Ok(Some(part))
}

fn checkers(Project { ci, .. }: &Project<'_>) -> Vec<Check> {
    let mut checks = Vec::new();
    if ci.mentions("gofmt") || ci.command("go fmt").is_some() {
        // It lists the files that differ, and exits with 0 all the same.
        let run = "! gofmt -l . | grep -Ev '(^|/)(vendor|testdata)/'";
        checks.push(Check::formatter("gofmt", run, "go fmt ./..."));
    }
    checks.extend(ci.command("go vet").map(|(_, command)| Check::checker("vet", command)));
    checks
}
