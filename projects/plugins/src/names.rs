//! A plugin's name, scope and state.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;
use whetstone_core::text;

/// Where a plugin lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(description = "")]
pub enum Scope {
    /// Kept in git.
    Project,
    /// Ignored by git.
    Scratch,
}

impl Scope {
    pub(crate) const ALL: [Self; 2] = [Self::Project, Self::Scratch];

    /// How the host names the plugin `id` of this scope.
    pub(crate) fn key(self, id: &str) -> String {
        format!("{self}:{id}")
    }
}

/// The state of a plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// Its tools can be called.
    Active,
    /// Its entry is switched off.
    Disabled,
    /// It needs a service that no plugin provides.
    Waiting,
    /// It could not be loaded.
    Failed,
    /// It has just been removed.
    Removed,
}

/// A name that is safe as a file name and as a YAML scalar: `[a-z][a-z0-9_]{0,63}`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(description = "")]
pub struct PluginName(String);

impl PluginName {
    /// The name itself.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The path of its file, as it is written in `cordis.yaml`.
    pub(crate) fn module(&self) -> String {
        format!("./plugins/{}.mjs", self.0)
    }
}

impl TryFrom<String> for PluginName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let valid = name.len() <= 64
            && name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if valid {
            return Ok(Self(name));
        }
        Err(format!(
            "{:?} is not a valid plugin name. Use up to 64 lower-case letters, digits and underscores, starting with a letter.",
            text::clip(&name, 80)
        ))
    }
}
