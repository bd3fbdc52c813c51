//! Go, with `go test`.

pub mod report;

mod proposal;
mod syntax;

use crate::language::{Language, PackageCache, TestIds, Tools};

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
        package_caches: &[PackageCache::new("GOPATH", "go").in_parts(&["pkg"])],
        optional_caches: &["GOCACHE"],
        download_caches: &["GOMODCACHE"],
        ..Tools::NONE
    },
};

fn parent_of_subtest(name: &str) -> Option<&str> {
    name.split_once('/').map(|(parent, _)| parent).filter(|parent| parent.starts_with("Test"))
}
