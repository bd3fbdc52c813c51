//! Rust, with Cargo.

pub mod report;

mod inline;
mod proposal;
mod syntax;

use std::path::Path;

use crate::language::{Cache, Holds, Language, TestIds, Tools};
use crate::manifest::Manifest;

pub static LANGUAGE: Language = Language {
    suffixes: &[".rs"],
    propose: proposal::propose,
    configuration: &[
        "build.rs",
        "{rustfmt,.rustfmt,clippy,.clippy,rust-toolchain}{,.*}",
        ".cargo/**",
    ],
    manifest: Some(Manifest {
        name: "Cargo.toml",
        runner_keys: "/test /lib/test /lib/doctest /lib/harness /package/autotests /package/build \
                      /lints /workspace/lints /workspace/default-members /workspace/exclude \
                      /profile/test /profile/dev",
        drop_harmless: |_, _| {},
    }),
    syntax: &syntax::Rust,
    inline_tests: Some(inline::compare),
    shadows: None,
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

/// `cargo bench --bench parse` runs `benches/parse.rs`.
fn selects_target(words: &[&str], path: &str) -> bool {
    let stem = Path::new(path).file_stem().unwrap_or_default();
    words.windows(2).any(|pair| matches!(pair[0], "--bench" | "--example") && stem == pair[1])
}
