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

use crate::language::{Cache, Holds, Language, TestIds, Tools};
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
        variables: &[
            "NODE_OPTIONS",
            "NPM_CONFIG_*",
            "PNPM_CONFIG_*",
            "YARN_*",
            "COREPACK_*",
            "BUN_CONFIG_*",
        ],
        path_variables: &["NODE_PATH", "NODE_EXTRA_CA_CERTS", "NVM_DIR", "FNM_DIR", "VOLTA_HOME"],
        overrides: &[
            ("NO_UPDATE_NOTIFIER", "1"),
            ("npm_config_update_notifier", "false"),
            ("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0"),
        ],
        installations: &[".nvm", ".volta", ".local/share/fnm"],
        settings: &[".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc", ".bunfig.toml"],
        caches: &[
            Cache::new("npm_config_cache", Holds::Downloads),
            Cache::new("YARN_GLOBAL_FOLDER", Holds::Packages),
            Cache::new("BUN_INSTALL_CACHE_DIR", Holds::Downloads),
            // Both keep there the version of the package manager that a project pins.
            Cache::new("PNPM_HOME", Holds::Packages),
            Cache::new("COREPACK_HOME", Holds::Packages),
            Cache::new("PLAYWRIGHT_BROWSERS_PATH", Holds::Packages),
        ],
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
