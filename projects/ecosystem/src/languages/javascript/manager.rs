//! Package managers: how each installs, and how it finds a package's tools.

use serde_json::Value;
use whetstone_core::Result;

use crate::files::{Files, file_name};
use crate::part::{Setup, owned};
use crate::paths::is_listed;
use crate::{shell, yaml};

/// The scripts that run when a package's dependencies are installed.
const INSTALL_SCRIPTS: [&str; 5] =
    ["preinstall", "install", "postinstall", "prepublish", "prepare"];
/// What such a script may run without depending on the sources.
const NO_BUILD: [&str; 5] =
    ["husky", "simple-git-hooks", "lefthook", "patch-package", "only-allow"];
const DEPENDENCY_LISTS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];

pub struct Manager {
    pub name: &'static str,
    /// How a person runs a tool.
    pub exec: &'static str,
    install: &'static str,
    /// The files besides the manifests that decide what is installed.
    inputs: &'static [&'static str],
    /// Yarn 2 and later may keep no `node_modules`.
    hides_tools: bool,
}

impl Manager {
    /// The one that the manifest names, else the one whose lock file is there.
    pub fn of(files: &Files, manifest: &Value) -> Self {
        let named = manifest["packageManager"].as_str().and_then(|it| it.split('@').next());
        let locks = [
            ("pnpm", "pnpm-lock.yaml"),
            ("yarn", "yarn.lock"),
            ("bun", "bun.lock"),
            ("bun", "bun.lockb"),
            ("npm", "package-lock.json"),
            ("npm", "npm-shrinkwrap.json"),
        ];
        let locked = locks
            .into_iter()
            .find(|(name, lock)| files.has(lock) && named.is_none_or(|named| named == *name));
        let new =
            |name, exec, install, inputs| Self { name, exec, install, inputs, hides_tools: false };
        let npm: &[&str] = &["package-lock.json", "npm-shrinkwrap.json"];
        let pnpm: &[&str] = &["pnpm-lock.yaml", "pnpm-workspace.yaml", ".pnpmfile.*"];
        let yarn: &[&str] = &["yarn.lock", ".yarnrc*", ".yarn/**"];
        match (locked.map(|(name, _)| name), named) {
            (Some("pnpm"), _) => new("pnpm", "pnpm exec", "pnpm install --frozen-lockfile", pnpm),
            (None, Some("pnpm")) => new("pnpm", "pnpm exec", "pnpm install", pnpm),
            (Some("yarn"), _) if files.has(".yarnrc.yml") => {
                Self { hides_tools: true, ..new("yarn", "yarn", "yarn install --immutable", yarn) }
            }
            (Some("yarn"), _) => new("yarn", "yarn", "yarn install --frozen-lockfile", yarn),
            (Some("bun"), _) => new("bun", "bunx", "bun install --frozen-lockfile", &["bun.lock*"]),
            (Some(_), _) => new("npm", "npx", "npm ci --prefer-offline --no-audit", npm),
            (None, _) => {
                new("npm", "npx", "npm install --prefer-offline --no-audit --no-package-lock", npm)
            }
        }
    }

    /// The installation. It is proposed even with nothing to install, for the first dependency's sake.
    pub fn setup(&self, files: &Files) -> Result<Setup> {
        let mut reads_sources = files.has("binding.gyp");
        for path in files.paths().filter(|path| is_own_manifest(path)) {
            let manifest: Value = serde_json::from_str(&files.read(path)?).unwrap_or_default();
            // npm links a folder that is a dependency, and the others copy it.
            reads_sources |= builds(&manifest) || (self.name != "npm" && has_local_copy(&manifest));
        }
        let key = owned(&[&["**/package.json", ".npmrc", "patches/**"], self.inputs].concat());
        Ok(Setup { run: self.install.to_owned(), key: (!reads_sources).then_some(key) })
    }

    /// `command` as a script would run it, with the package's tools on its path.
    pub fn with_tools(&self, command: &str) -> String {
        if self.hides_tools {
            format!("yarn exec {}", shell::quote(command))
        } else {
            format!("PATH=\"$PWD/node_modules/.bin:$PATH\"; {command}")
        }
    }
}

/// Whether the package in `dir` is in the workspace of `files`, or has no scripts of its own.
pub fn includes(files: &Files, dir: &str) -> Result<bool> {
    let has_scripts = files.read(&format!("{dir}/package.json"))?.contains("\"scripts\"");
    Ok(!has_scripts || is_listed(&member_patterns(files)?, dir))
}

fn member_patterns(files: &Files) -> Result<Vec<Value>> {
    let listed = &files.json("package.json")?["workspaces"];
    let pnpm = yaml::parse(&files.read("pnpm-workspace.yaml")?).unwrap_or_default();
    Ok([listed, &listed["packages"], &pnpm["packages"]].map(yaml::items).concat())
}

fn is_own_manifest(path: &str) -> bool {
    let others = ["node_modules", "fixtures", "test", "tests", "examples"];
    file_name(path) == "package.json" && !path.split('/').any(|part| others.contains(&part))
}

fn builds(manifest: &Value) -> bool {
    let scripts = INSTALL_SCRIPTS.iter().filter_map(|name| manifest["scripts"][name].as_str());
    let mut commands = scripts.flat_map(|script| script.split("&&"));
    commands.any(|command| !NO_BUILD.iter().any(|tool| command.contains(tool)))
}

fn has_local_copy(manifest: &Value) -> bool {
    let lists = DEPENDENCY_LISTS.iter().filter_map(|list| manifest[list].as_object());
    let mut versions = lists.flat_map(|list| list.values()).filter_map(Value::as_str);
    versions.any(|version| version.starts_with("file:"))
}
