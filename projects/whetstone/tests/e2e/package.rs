//! The release archive that `tools/package` makes.

use std::process::Command;

use crate::support::{Repo, binary, checkout, stdout};

#[test]
fn the_archive_holds_a_working_binary_with_its_licences_and_completions() {
    let repo = Repo::without_git();
    // With the test's own environment, for its caches of crates and npm packages.
    let mut package = Command::new(checkout().join("tools/package"));
    let archive = stdout(package.arg(&repo.root).env("WHETSTONE_BIN", binary()));
    stdout(repo.command("shasum").args(["--check", &format!("{archive}.sha256")]));
    stdout(repo.command("tar").args(["-xzf", &archive, "--strip-components=1"]));

    let version = env!("CARGO_PKG_VERSION");
    assert!(archive.contains(&format!("/whetstone-{version}-")), "{archive}");
    let unpacked = stdout(repo.command(repo.path("whetstone")).arg("--version"));
    assert_eq!(unpacked, format!("whetstone {version}"));

    for (path, expected) in [
        ("LICENSE", "Apache License"),
        ("completions/_whetstone", "#compdef whetstone"),
        ("completions/whetstone.bash", "complete -F _whetstone"),
        ("completions/whetstone.fish", "complete -c whetstone"),
        ("licenses/crates.txt", "\nrmcp "),
        ("licenses/crates.txt", "Permission is hereby granted"),
        ("licenses/npm-packages.txt", "cordis"),
        ("licenses/rust-standard-library.html", "Rust Standard Library"),
    ] {
        assert!(repo.read(path).contains(expected), "{path} lacks {expected:?}");
    }
    assert!(!repo.read("licenses/crates.txt").contains("\ntiny_http "), "only tests use it");
}
