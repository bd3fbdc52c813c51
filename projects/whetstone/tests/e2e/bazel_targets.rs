//! `tools/rules/check.mjs` finds whatever Cargo would build and Bazel would not.

use crate::support::{Repo, checkout};

const BUILD: &str = r#"cargo_crate(
    name = "a",
    embeds = ["//assets:embedded"],
    rustc_env = {"SET": "1"},
)
"#;

const ASSETS: &str = r#"filegroup(
    name = "embedded",
    srcs = glob(["listed/**"]),
)
"#;

const MANIFEST: &str = "[package]\nname = 'a'\nedition = '2024'\n";

#[test]
fn a_conventional_crate_passes() {
    assert_eq!(check("a/tests/more/main.rs", ""), (true, String::new()));
}

#[test]
fn each_kind_of_gap_is_named() {
    let gaps = [
        ("a/BUILD.bazel", "# cargo_crate(name = \"a\")".to_owned(), "must call cargo_crate"),
        ("a/BUILD.bazel", BUILD.replace("embeds", "# embeds"), "embeds assets/listed/file"),
        ("a/Cargo.toml", format!("{MANIFEST}[features]\nmore = []"), "[features]"),
        ("a/examples/demo.rs", String::new(), "a/examples/demo.rs: cargo_crate makes no target"),
        ("a/src/bin/other.rs", String::new(), "a/src/bin/other.rs: cargo_crate makes no target"),
        ("a/src/b.rs", call("include_str", "../../assets/other"), "embeds assets/other"),
        ("a/tests/b.rs", call("include_bytes", "../../README.md"), "embeds README.md"),
        ("a/src/b.rs", call("env", "UNSET"), "reads UNSET"),
    ];
    for (path, contents, expected) in gaps {
        let (passed, report) = check(path, &contents);
        assert!(!passed && report.contains(expected), "{path}: {report}");
    }
}

/// Checks a sound workspace in which one file has been written.
fn check(path: &str, contents: &str) -> (bool, String) {
    let repo = Repo::without_git();
    repo.write("Cargo.toml", "[workspace]\nmembers = ['a']\nresolver = '3'");
    repo.write("assets/BUILD.bazel", ASSETS);
    repo.write("a/BUILD.bazel", BUILD);
    repo.write("a/Cargo.toml", MANIFEST);
    let library = [
        call("include_str", "../own.txt"),
        call("include_str", "../../assets/listed/file"),
        call("env", "SET"),
    ];
    repo.write("a/src/lib.rs", library.concat());
    repo.write(path, contents);
    let script = checkout().join("tools/rules/check.mjs");
    let output = repo.rust_command("node").arg(script).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

/// A macro call. Written out, it would look to the check like one of this file's own.
fn call(name: &str, argument: &str) -> String {
    format!("{name}!({argument:?});\n")
}
