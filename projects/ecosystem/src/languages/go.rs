//! Go, with `go test`.

pub mod report;

mod proposal;
mod syntax;

use crate::language::{Cache, Holds, Language, TestIds, Tools};

pub static LANGUAGE: Language = Language {
    suffixes: &[".go"],
    propose: proposal::propose,
    configuration: &["go.{mod,work}", ".golangci{,.*}"],
    manifest: None,
    syntax: &syntax::Go,
    inline_tests: None,
    shadows: None,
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
