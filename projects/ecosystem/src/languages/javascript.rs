//! JavaScript and TypeScript, with Jest, Vitest, Mocha or Node's own runner.

mod anatomy;
pub mod bail;
pub mod report;
pub mod style;

mod commands;
mod manager;
mod proposal;
mod runners;
mod scripts;
mod syntax;
mod wrappers;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::commands::Commands;
use crate::language::{Cache, Holds, Language, Projects, TestIds, Tools};
use crate::manifest::Manifest;
use crate::paths::is_any_under;
use scripts::Scripts;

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
    projects: Projects {
        manifests: &["package.json"],
        programs: "node_modules npm npx pnpm yarn bun jest vitest mocha tsc eslint prettier biome \
                   --test-reporter",
        includes: manager::includes,
        runner_descends: false,
    },
    configuration: &[
        "*{config,setup,teardown,workspace}*.{js,cjs,mjs,jsx,ts,cts,mts,tsx,json,jsonc}",
        "biome{,.*}",
        "mocha.opts",
        "bunfig.toml",
        "{__mocks__,node_modules}/**",
    ],
    optional_tools: &[
        ("eslint", "eslint oxlint xo standard next npm pnpm yarn bun"),
        ("prettier", "prettier oxfmt eslint xo npm pnpm yarn bun"),
        ("editorconfig", "prettier oxfmt biome eslint xo npm pnpm yarn bun"),
        ("biome", "biome npm pnpm yarn bun"),
        ("oxlint", "oxlint npm pnpm yarn bun"),
        ("stylelint", "stylelint npm pnpm yarn bun"),
    ],
    essence: |_, _, _| None,
    manifests: &[
        Manifest {
            name: "package.json",
            runner_keys: "/scripts /config /jest /vitest /mocha /ava /tap /c8 /nyc /xo /standard /babel \
                      /eslintConfig /eslintIgnore /prettier /wireit /bin /directories/bin",
            drop_harmless: drop_idle_scripts,
        },
        Manifest {
            name: "pnpm-workspace.yaml",
            runner_keys: "/nodeOptions /scriptShell /shellEmulator /enablePrePostScripts /pnpmfile \
                      /globalPnpmfile /configDependencies /linkWorkspacePackages /registry /registries",
            drop_harmless: |_, _, _| {},
        },
    ],
    anatomy: Some(&anatomy::ANATOMY),
    syntax: &syntax::JavaScript,
    inline_tests: None,
    shadows: |path, files, _| Ok(shadows(path, files)),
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
        offline: &[("npm_config_fetch_retries", "0")],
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

/// An import of `./helper` may mean `helper.js`, `helper.ts`, `helper.json` or `helper/index.js`.
/// And a manifest decides what the imports of the files beside it mean.
fn shadows(path: &str, files: &BTreeSet<String>) -> bool {
    if let Some(folder) = path.strip_suffix("/package.json") {
        return is_any_under(files, folder);
    }
    let is_module = |path: &str| LANGUAGE.is_of(Path::new(path)) || path.ends_with(".json");
    let stem = |path: &str| Path::new(path).with_extension("").display().to_string();
    let own = stem(path);
    let similar = files.range(own.clone()..).take_while(|other| other.starts_with(&own));
    let mut others = similar.filter(|other| is_module(other)).map(|other| stem(other));
    // A script comes before JSON, so new JSON can hide only a folder.
    is_module(path)
        && others.any(|it| (it == own && !path.ends_with(".json")) || it == format!("{own}/index"))
}

/// A script changes no check if it is new, or if no check runs it. But `test` is the project's
/// runner, and the package manager runs some scripts unasked.
fn drop_idle_scripts(old: &mut Value, new: &mut Value, commands: &Commands) {
    let runs_unasked = |name: &str| {
        name.starts_with("pre")
            || name.starts_with("post")
            || ["install", "dependencies"].contains(&name)
    };
    let may_run_any = commands.may_run("npm pnpm yarn bun turbo nx lerna run-s run-p npm-run-all");
    let is_run = |name: &&str| {
        may_run_any || *name == "test" || runs_unasked(name) || commands.setup_has(name)
    };
    let scripts = Scripts::of(old);
    let reached = scripts.names().filter(is_run).flat_map(|name| scripts.names_reached_from(name));
    let reached: Vec<_> = reached.map(str::to_owned).collect();
    for scripts in [old, new].into_iter().filter_map(|it| it.get_mut("scripts")?.as_object_mut()) {
        scripts.retain(|name, _| runs_unasked(name) || reached.contains(name));
    }
}
