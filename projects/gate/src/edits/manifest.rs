//! Manifests, in which only the keys that steer a runner or a checker count as tests.

use std::path::Path;

use serde_json::{Map, Value};

/// The scripts that a package manager runs unasked.
const LIFECYCLE_SCRIPTS: [&str; 3] = ["install", "prepare", "dependencies"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manifest {
    Npm,
    Python,
    Cargo,
}

impl Manifest {
    pub fn at(path: &Path) -> Option<Self> {
        match path.file_name()?.to_str()? {
            "package.json" => Some(Self::Npm),
            "pyproject.toml" => Some(Self::Python),
            "Cargo.toml" => Some(Self::Cargo),
            _ => None,
        }
    }

    /// Whether `new` would run or check anything in another way than `old`. If either cannot be
    /// read, it might.
    pub fn changes_runner(self, old: &str, new: &str) -> bool {
        let Some((old, mut new)) = self.parse(old).zip(self.parse(new)) else { return true };
        // A script that nothing runs unless it is asked to changes no check.
        if let Some(scripts) = new.get_mut("scripts").and_then(Value::as_object_mut) {
            scripts.retain(|name, _| {
                let is_hook = name.starts_with("pre") || name.starts_with("post");
                is_hook
                    || LIFECYCLE_SCRIPTS.contains(&&**name)
                    || old["scripts"].get(name).is_some()
            });
        }
        let value = |manifest: &Value, key| {
            manifest.pointer(key).filter(|it| **it != Value::Object(Map::new())).cloned()
        };
        self.runner_keys().any(|key| value(&old, key) != value(&new, key))
    }

    /// The manifest `text`, with the runner's keys as `other` has them.
    pub fn with_runner_of(self, text: &str, other: &str) -> Option<String> {
        let (mut merged, other) = self.parse(text).zip(self.parse(other))?;
        for key in self.runner_keys() {
            let (parents, name) = key.rsplit_once('/')?;
            match other.pointer(key) {
                Some(value) => {
                    let mut table = &mut merged;
                    for parent in parents.split('/').skip(1) {
                        table = table.as_object_mut()?.entry(parent).or_insert(Map::new().into());
                    }
                    table.as_object_mut()?.insert(name.to_owned(), value.clone());
                }
                None => {
                    let table = merged.pointer_mut(parents).and_then(Value::as_object_mut);
                    table.map(|table| table.shift_remove(name));
                }
            }
        }
        match self {
            Self::Npm => serde_json::to_string_pretty(&merged).ok(),
            Self::Python | Self::Cargo => toml::to_string(&merged).ok(),
        }
    }

    /// As JSON pointers.
    fn runner_keys(self) -> impl Iterator<Item = &'static str> {
        let keys = match self {
            Self::Npm => {
                "/scripts /config /jest /vitest /mocha /ava /tap /c8 /nyc /xo /standard /babel \
                 /eslintConfig /eslintIgnore /prettier /wireit /bin /directories/bin"
            }
            Self::Python => {
                "/tool/pytest /tool/coverage /tool/ruff /tool/mypy /tool/pyright /tool/ty /tool/black \
                 /tool/isort /tool/pylint /tool/flake8 /tool/tox /tool/poe /tool/pdm/scripts \
                 /tool/hatch/envs /project/entry-points/pytest11"
            }
            Self::Cargo => {
                "/test /lib/test /lib/doctest /lib/harness /package/autotests /package/build /lints \
                 /workspace/lints /workspace/default-members /workspace/exclude /profile/test /profile/dev"
            }
        };
        keys.split_whitespace()
    }

    fn parse(self, text: &str) -> Option<Value> {
        match self {
            _ if text.trim().is_empty() => Some(Map::new().into()),
            Self::Npm => serde_json::from_str(text).ok(),
            Self::Python | Self::Cargo => toml::from_str(text).ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Manifest;

    #[test]
    fn dependencies_and_new_scripts_are_free_and_the_runner_is_not() {
        let changes = |new| Manifest::Npm.changes_runner(r#"{"scripts": {"test": "jest"}}"#, new);
        assert!(!changes(
            r#"{"dependencies": {"a": "1"}, "scripts": {"docs": "x", "test": "jest"}}"#
        ));
        assert!(changes(r#"{"scripts": {"test": "true"}}"#));
        assert!(changes(r#"{"scripts": {"test": "jest", "pretest": "x"}}"#));
        assert!(changes(r#"{"scripts": {"test": "jest"}, "jest": {"testRegex": "x"}}"#));
        assert!(changes("{") && changes(""));
    }

    #[test]
    fn a_swap_keeps_the_dependencies_and_takes_the_runner() {
        let own = "[project]\ndependencies = ['new']\n[tool.ruff]\nignore = ['E']\n";
        let merged =
            Manifest::Python.with_runner_of(own, "[tool.pytest.ini_options]\naddopts = '-x'");
        let expected =
            "[project]\ndependencies = [\"new\"]\n\n[tool.pytest.ini_options]\naddopts = \"-x\"\n";
        assert_eq!(merged.unwrap(), expected);
    }
}
