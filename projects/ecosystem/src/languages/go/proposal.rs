//! The checks of a Go module.

use whetstone_core::Result;
use whetstone_core::settings::ReportFormat;

use crate::ci::Ci;
use crate::files::Files;
use crate::part::{Check, Part, owned};

pub fn propose(files: &Files, ci: &Ci) -> Result<Option<Part>> {
    if !files.has("go.mod") {
        return Ok(None);
    }
    let tests = owned(&["**/*_test.go", "**/testdata/**", "go.work"]);
    let mut part = Part { tests, ..Part::default() };
    if ci.mentions("gofmt") || ci.command("go fmt").is_some() {
        // It lists the files that differ, and exits with 0 all the same.
        let run = "! gofmt -l . | grep -Ev '(^|/)(vendor|testdata)/'";
        part.checks.push(Check::formatter("gofmt", run, "go fmt ./..."));
    }
    part.checks.extend(ci.command("go vet").map(|command| Check::plain("vet", command)));
    if ci.mentions("golangci-lint") || ci.mentions("golangci-lint-action") {
        part.checks.push(Check::plain("golangci-lint", "golangci-lint run"));
        part.tests.push(".golangci.*".to_owned());
    }
    part.checks.push(Check::reporting("go", "go test -json -count=1 ./...", ReportFormat::Go));
    Ok(Some(part))
}
