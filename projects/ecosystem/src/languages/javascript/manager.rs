//! Package managers: how each installs, and how it finds a package's tools.

use serde_json::Value;
use whetstone_core::Result;

use crate::files::{Files, file_name};
use crate::part::{Project, Setup, owned, way_up};
use crate::paths::{is_aside, is_listed};
use crate::{shell, yaml};

/// The scripts that run when a package's dependencies are installed.
const INSTALL_SCRIPTS: [&str; 5] =
    ["preinstall", "install", "postinstall", "prepublish", "prepare"];
/// What such a script may run without depending on the sources.
const NO_BUILD: [&str; 5] =
    ["husky", "simple-git-hooks", "lefthook", "patch-package", "only-allow"];
const DEPENDENCY_LISTS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];

/// Where a package manager is installed that the project pins, or that the machine lacks.
const OWN_COPY: &str = ".package-manager";

pub struct Manager {
    pub name: &'static str,
    /// How a person runs a tool.
    pub exec: &'static str,
    install: &'static str,
    /// The files besides the manifests that decide what is installed.
    inputs: &'static [&'static str],
    /// Yarn 2 and later may keep no `node_modules`.
    hides_tools: bool,
    /// The package that gives the checkout its own copy of the manager.
    package: Option<String>,
}

impl Manager {
    /// The one that the manifest names, else the one whose lock file is there.
    pub fn of(project: &Project<'_>, manifest: &Value) -> Result<Self> {
        let files = &project.files;
        let pin = manifest["packageManager"]
            .as_str()
            .and_then(|it| it.split('+').next()?.split_once('@'));
        let locks = [
            ("pnpm", "pnpm-lock.yaml"),
            ("yarn", "yarn.lock"),
            ("bun", "bun.lock"),
            ("bun", "bun.lockb"),
            ("npm", "package-lock.json"),
            ("npm", "npm-shrinkwrap.json"),
        ];
        let mut locks = locks.into_iter().filter(|(_, lock)| files.has(lock));
        let locked = locks.find(|(name, _)| pin.is_none_or(|(pinned, _)| pinned == *name));
        let lerna: Value = serde_json::from_str(&files.read("lerna.json")?).unwrap_or_default();
        let unlocked =
            files.has("pnpm-workspace.yaml").then_some("pnpm").or(lerna["npmClient"].as_str());
        let name = pin.map(|(name, _)| name).or(locked.map(|(name, _)| name)).or(unlocked);
        let lock = locked
            .filter(|(name, _)| *name != "npm")
            .map(|(_, lock)| files.read(lock))
            .transpose()?;
        let lock = lock.unwrap_or_default();
        let is_berry = match pin {
            Some((_, version)) => !version.starts_with("1."),
            None => files.has(".yarnrc.yml") || lock.contains("\n__metadata:"),
        };
        let mut manager = Self::named(name.unwrap_or("npm"), locked.is_some(), is_berry);

        let is_plain = |it: &&str| {
            it.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-".contains(letter))
        };
        let pinned = pin
            .filter(|(name, _)| *name == manager.name)
            .map(|(_, version)| version)
            .filter(is_plain);
        let fitting = match manager.name {
            "yarn" if is_berry => "4",
            "yarn" => "1",
            "pnpm" if lock.starts_with("lockfileVersion: 5") => "7",
            "pnpm" if lock.starts_with("lockfileVersion: '6") => "8",
            "pnpm" => "10",
            _ => "latest",
        };
        // Today's pnpm refuses such a lock file.
        let is_too_new = manager.name == "pnpm" && fitting != "10";
        let is_missing =
            is_too_new || (manager.name != "npm" && !(project.is_installed)(manager.name));
        let package = if manager.hides_tools { "@yarnpkg/cli-dist" } else { manager.name };
        manager.package =
            pinned.or(is_missing.then_some(fitting)).map(|it| format!("{package}@{it}"));
        Ok(manager)
    }

    fn named(name: &str, is_locked: bool, is_berry: bool) -> Self {
        let new = |name, exec, inputs, [locked, unlocked]: [&'static str; 2]| {
            let install = if is_locked { locked } else { unlocked };
            Self {
                name,
                exec,
                install,
                inputs,
                hides_tools: name == "yarn" && is_berry,
                package: None,
            }
        };
        let yarn: &[&str] = &["yarn.lock", ".yarnrc*", ".yarn/**"];
        match name {
            "pnpm" => new(
                "pnpm",
                "pnpm exec",
                &["pnpm-lock.yaml", "pnpm-workspace.yaml", ".pnpmfile.*"],
                ["pnpm install --frozen-lockfile", "pnpm install --no-frozen-lockfile"],
            ),
            "yarn" if is_berry => new(
                "yarn",
                "yarn",
                yarn,
                ["yarn install --immutable", "yarn install --no-immutable"],
            ),
            "yarn" => new("yarn", "yarn", yarn, ["yarn install --frozen-lockfile", "yarn install"]),
            "bun" => {
                new("bun", "bunx", &["bun.lock*"], ["bun install --frozen-lockfile", "bun install"])
            }
            _ => new(
                "npm",
                "npx",
                &["package-lock.json", "npm-shrinkwrap.json"],
                [
                    "npm ci --prefer-offline --no-audit",
                    "npm install --prefer-offline --no-audit --no-package-lock",
                ],
            ),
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
        let run = match &self.package {
            Some(package) => format!(
                "rm -rf {OWN_COPY} && npm install --prefix {OWN_COPY} --no-save --no-audit --no-fund {package} \
                 && PATH=\"$PWD/{OWN_COPY}/node_modules/.bin:$PATH\" {}",
                self.install
            ),
            None => self.install.to_owned(),
        };
        Ok(Setup { run, key: (!reads_sources).then_some(key) })
    }

    /// The folders that its setup fills with programs.
    pub fn folders(&self) -> Vec<String> {
        ["node_modules"]
            .into_iter()
            .chain(self.package.as_ref().map(|_| OWN_COPY))
            .map(str::to_owned)
            .collect()
    }

    /// `command` as a script of the package in `dir` would run it, with the tools on its path.
    pub fn with_tools(&self, dir: &str, command: &str) -> String {
        let up = way_up(dir);
        let mut folders = Vec::from_iter(self.package.as_ref().map(|_| format!("{up}{OWN_COPY}/")));
        if !self.hides_tools {
            folders.splice(..0, [String::new(), up]);
            folders.dedup();
        }
        let path: String =
            folders.iter().map(|it| format!("$PWD/{it}node_modules/.bin:")).collect();
        let path = if path.is_empty() { path } else { format!("PATH=\"{path}$PATH\"; ") };
        if self.hides_tools {
            format!("{path}yarn exec {}", shell::quote(command))
        } else {
            path + command
        }
    }
}

/// The folders of the members of the workspace of `files`.
pub fn members(files: &Files) -> Result<Vec<String>> {
    let patterns = member_patterns(files)?;
    let dirs = files.paths().filter_map(|path| path.strip_suffix("/package.json"));
    Ok(dirs.filter(|dir| is_listed(&patterns, dir) && !is_aside(dir)).map(str::to_owned).collect())
}

/// Whether the package in `dir` is in the workspace of `files`, or has no scripts of its own.
pub fn includes(files: &Files, dir: &str) -> Result<bool> {
    let has_scripts = files.read(&format!("{dir}/package.json"))?.contains("\"scripts\"");
    Ok(!has_scripts || is_listed(&member_patterns(files)?, dir))
}

fn member_patterns(files: &Files) -> Result<Vec<Value>> {
    let listed = &files.json("package.json")?["workspaces"];
    let pnpm = files.yaml("pnpm-workspace.yaml")?;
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
