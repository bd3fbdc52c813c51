//! JavaScript and TypeScript, with Jest, Vitest, Mocha or Node's own runner.

pub mod bail;
pub mod report;
pub mod style;

mod commands;
mod manager;
mod proposal;
mod scripts;
mod syntax;

use serde_json::Value;

use crate::language::{Language, PackageCache, TestIds, Tools};
use crate::manifest::Manifest;

pub static LANGUAGE: Language = Language {
    // A file of Jest's or Vitest's snapshots is a script too.
    suffixes: &[
        ".js",
        ".cjs",
        ".mjs",
        ".jsx",
        ".ts",
        ".cts",
        ".mts",
        ".tsx",
        ".js.snap",
        ".mjs.snap",
        ".jsx.snap",
        ".ts.snap",
        ".mts.snap",
        ".tsx.snap",
    ],
    propose: proposal::propose,
    configuration: &[
        "*{config,setup,teardown,workspace}*.{js,cjs,mjs,jsx,ts,cts,mts,tsx,json,jsonc}",
        "biome{,.*}",
        "__mocks__/**",
    ],
    manifest: Some(Manifest {
        name: "package.json",
        runner_keys: "/scripts /config /jest /vitest /mocha /ava /tap /c8 /nyc /xo /standard /babel \
                      /eslintConfig /eslintIgnore /prettier /wireit /bin /directories/bin",
        drop_harmless: drop_new_scripts,
    }),
    syntax: &syntax::JavaScript,
    inline_tests: None,
    shadows: None,
    test_ids: TestIds::PLAIN,
    tools: Tools {
        package_caches: &[
            PackageCache::new("npm_config_cache", ".npm").made_on_demand(),
            PackageCache::new("PNPM_HOME", ".local/share/pnpm").in_parts(&["store"]),
            PackageCache::new("YARN_GLOBAL_FOLDER", ".yarn/berry"),
            PackageCache::new("BUN_INSTALL", ".bun").in_parts(&["install/cache"]),
        ],
        optional_caches: &["npm_config_cache"],
        scratch_folders: &[".vite", ".vite-temp", ".vitest"],
        runs: |words, path| {
            path == "package.json" && ["npm", "pnpm", "yarn"].iter().any(|it| words.contains(it))
        },
        ..Tools::NONE
    },
};

/// A new script changes no check, unless the package manager runs it unasked.
fn drop_new_scripts(old: &Value, new: &mut Value) {
    let runs_unasked = |name: &str| {
        name.starts_with("pre")
            || name.starts_with("post")
            || ["install", "dependencies"].contains(&name)
    };
    if let Some(scripts) = new.get_mut("scripts").and_then(Value::as_object_mut) {
        scripts.retain(|name, _| runs_unasked(name) || old["scripts"].get(name).is_some());
    }
}
