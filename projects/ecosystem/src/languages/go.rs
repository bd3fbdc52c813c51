//! Go, with `go test`.

mod anatomy;
pub mod report;

mod proposal;
mod syntax;

use crate::language::{Cache, Holds, Language, Projects, TestIds, Tools};

pub static LANGUAGE: Language = Language {
    suffixes: &[".go"],
    propose: proposal::propose,
    projects: Projects {
        manifests: &["go.mod"],
        programs: "go gofmt gotestsum golangci-lint staticcheck",
        includes: |_, _| Ok(false),
        runner_descends: false,
    },
    configuration: &["go.{mod,work}", ".golangci{,.*}"],
    optional_tools: &[("golangci", "golangci-lint")],
    essence: |_, _, _| None,
    manifests: &[],
    anatomy: Some(&anatomy::ANATOMY),
    syntax: &syntax::Go,
    inline_tests: None,
    shadows: |_, _, _| Ok(false),
    test_ids: TestIds { function_in: parent_of_subtest, ..TestIds::PLAIN },
    tools: Tools {
        variables: &[
            "GOFLAGS",
            "GOPROXY",
            "GONOPROXY",
            "GOPRIVATE",
            "GOSUMDB",
            "GONOSUMDB",
            "GOINSECURE",
            "GOTOOLCHAIN",
            "GOEXPERIMENT",
            "GODEBUG",
            "GOMAXPROCS",
            "GOOS",
            "GOARCH",
            "CGO_*",
        ],
        path_variables: &["GOROOT"],
        settings: &[".config/go/env", "Library/Application Support/go/env"],
        caches: &[Cache::new("GOMODCACHE", Holds::Packages), Cache::new("GOCACHE", Holds::Builds)],
        ..Tools::NONE
    },
};

fn parent_of_subtest(name: &str) -> Option<&str> {
    name.split_once('/').map(|(parent, _)| parent).filter(|parent| parent.starts_with("Test"))
}
