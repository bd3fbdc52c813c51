//! Go projects.

use whetstone_core::settings::ReportFormat;

use super::ci::Ci;
use super::{Check, Files, Part, owned};

pub fn propose(files: &Files, ci: &Ci) -> Option<Part> {
    if !files.has("go.mod") {
        return None;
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
    Some(part)
}
