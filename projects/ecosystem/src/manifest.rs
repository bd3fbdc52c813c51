//! Manifests, in which only the keys that steer a runner or a checker count as tests.

use serde_json::{Map, Value};

use crate::commands::Commands;
use crate::syntax::is_among;
use crate::yaml;

/// The tables that say what to install in place of a package, whoever depends on it.
const REPLACING: &str = "overrides resolutions patchedDependencies patch replace";

/// A file that lists a project's dependencies, and may also configure its runners.
pub struct Manifest {
    /// Its name, which ends in `.json`, `.toml` or `.yaml`.
    pub(crate) name: &'static str,
    /// The keys that steer a runner or a checker, as JSON pointers with spaces between.
    pub(crate) runner_keys: &'static str,
    /// Given the old and the new manifest, takes from both what under those keys cannot affect a
    /// check.
    pub(crate) drop_harmless: fn(&mut Value, &mut Value, &Commands),
}

impl Manifest {
    /// Whether `new` would run or check anything in another way than `old`. If either cannot be
    /// read, it might.
    pub fn changes_runner(&self, old: &str, new: &str, commands: &Commands) -> bool {
        let Some((mut old, mut new)) = self.parse(old).zip(self.parse(new)) else { return true };
        if replaces_a_package(&old, &new) {
            return true;
        }
        (self.drop_harmless)(&mut old, &mut new, commands);
        let value = |manifest: &Value, key| {
            manifest.pointer(key).filter(|it| **it != Value::Object(Map::new())).cloned()
        };
        let is_read = |key: &&str| !key.split('/').any(|part| commands.is_of_idle_tool(part));
        let mut keys = self.runner_keys.split_whitespace().filter(is_read);
        keys.any(|key| value(&old, key) != value(&new, key))
    }

    /// The manifest `text`, with the runner's keys as `other` has them.
    pub fn with_runner_of(&self, text: &str, other: &str) -> Option<String> {
        let (mut merged, other) = self.parse(text).zip(self.parse(other))?;
        let keys = || self.runner_keys.split_whitespace();
        // YAML is read without its types, so it cannot be written again.
        if self.name.ends_with(".yaml") {
            let is_same = keys().all(|key| merged.pointer(key) == other.pointer(key));
            return is_same.then(|| text.to_owned());
        }
        for key in keys() {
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
        if self.is_json() {
            serde_json::to_string_pretty(&merged).ok()
        } else {
            toml::to_string(&merged).ok()
        }
    }

    fn parse(&self, text: &str) -> Option<Value> {
        if text.trim().is_empty() {
            Some(Map::new().into())
        } else if self.is_json() {
            serde_json::from_str(text).ok()
        } else if self.name.ends_with(".yaml") {
            yaml::parse(text).ok()
        } else {
            toml::from_str(text).ok()
        }
    }

    fn is_json(&self) -> bool {
        self.name.ends_with(".json")
    }
}

/// Whether code of the repository now stands in for a package, which may be the one that asserts.
fn replaces_a_package(old: &Value, new: &Value) -> bool {
    let (old_text, old_sources) = (old.to_string(), local_sources(old));
    let was_used = |name: &str| {
        old_text.split(|it: char| "\" <>=~![;".contains(it)).any(|word| word == name)
            && !old_sources.iter().any(|keys| keys.last() == Some(&name))
    };
    local_sources(new).iter().filter(|keys| !old_sources.contains(keys)).any(|keys| {
        keys.iter().any(|key| is_among(key, REPLACING))
            || keys.last().is_some_and(|it| was_used(it))
    })
}

/// The keys that lead to each package which comes from a folder or a patch.
fn local_sources(manifest: &Value) -> Vec<Vec<&str>> {
    let lists_packages = |key: &&str| {
        key.to_lowercase().ends_with("dependencies")
            || *key == "sources"
            || is_among(key, REPLACING)
    };
    let is_local = |source: &Value| {
        let starts = ["file:", "link:", "portal:", "workspace:", "patch", "./", "../"];
        source["path"].is_string()
            || source.as_str().is_some_and(|it| starts.iter().any(|start| it.starts_with(start)))
    };
    let (mut found, mut waiting) = (Vec::new(), vec![(Vec::new(), manifest)]);
    while let Some((keys, table)) = waiting.pop() {
        for (key, value) in table.as_object().into_iter().flatten() {
            let inner = [&keys[..], &[key.as_str()]].concat();
            let is_patch = keys.last() == Some(&"patchedDependencies");
            if is_patch || (keys.iter().any(lists_packages) && is_local(value)) {
                found.push(inner);
            } else {
                waiting.push((inner, value));
            }
        }
    }
    found
}
