//! Rust, with Cargo.

mod anatomy;
pub mod report;

mod inline;
mod proposal;
mod syntax;

use std::path::Path;

use whetstone_core::Result;

use crate::files::Files;
use crate::language::{Cache, Holds, Language, Projects, TestIds, Tools};
use crate::manifest::Manifest;
use crate::paths::relative;

pub static LANGUAGE: Language = Language {
    suffixes: &[".rs"],
    propose: proposal::propose,
    projects: Projects {
        manifests: &["Cargo.toml"],
        programs: "cargo cargo-nextest",
        includes: is_member,
        runner_descends: false,
    },
    configuration: &[
        "build.rs",
        "{rustfmt,.rustfmt,clippy,.clippy,rust-toolchain}{,.*}",
        ".cargo/**",
    ],
    optional_tools: &[("rustfmt", "fmt rustfmt"), ("clippy", "clippy")],
    essence: |_, _, _| None,
    manifests: &[Manifest {
        name: "Cargo.toml",
        runner_keys: "/test /lib/test /lib/doctest /lib/harness /package/autotests /package/build \
                      /lints /workspace/lints /workspace/default-members /workspace/exclude \
                      /profile/test /profile/dev",
        drop_harmless: |_, _, _| {},
    }],
    anatomy: Some(&anatomy::ANATOMY),
    syntax: &syntax::Rust,
    inline_tests: Some(inline::INLINE),
    shadows: |_, _, _| Ok(false),
    test_ids: TestIds::PLAIN,
    tools: Tools {
        variables: &[
            "CARGO_BUILD_JOBS",
            "CARGO_HTTP_*",
            "CARGO_NET_*",
            "CARGO_REGISTRIES_*",
            "CARGO_PROFILE_*",
            "CARGO_INCREMENTAL",
            "RUSTUP_*",
            "RUSTFLAGS",
            "RUSTDOCFLAGS",
            "RUST_*",
        ],
        path_variables: &["RUSTUP_HOME"],
        installations: &[".rustup"],
        caches: &[Cache {
            settings: Some((".cargo", "config.toml")),
            ..Cache::new("CARGO_HOME", Holds::Packages)
        }],
        home_variables: &["CARGO_HOME", "RUSTUP_HOME"],
        build_folders: &["target"],
        runs: selects_target,
        ..Tools::NONE
    },
};

/// Cargo refuses a crate below a workspace that is neither a member nor set apart.
fn is_member(files: &Files, dir: &str) -> Result<bool> {
    let Some(workspace) = files.toml("Cargo.toml")?.get("workspace").cloned() else {
        return Ok(false);
    };
    let mut excluded =
        workspace["exclude"].as_array().into_iter().flatten().filter_map(|it| it.as_str());
    let is_apart = excluded.any(|it| relative(dir, it.trim_end_matches(['/', '*'])).is_some());
    Ok(!is_apart && !files.read(&format!("{dir}/Cargo.toml"))?.contains("[workspace"))
}

/// `cargo bench --bench parse` runs `benches/parse.rs`.
fn selects_target(words: &[&str], path: &str) -> bool {
    let stem = Path::new(path).file_stem().unwrap_or_default();
    words.windows(2).any(|pair| matches!(pair[0], "--bench" | "--example") && stem == pair[1])
}
