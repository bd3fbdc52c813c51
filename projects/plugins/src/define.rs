//! Writing a plugin.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Cancel, Code, Error, Result};

use crate::host::protocol::Request;
use crate::list::{List, Switch};
use crate::names::{PluginName, Scope, State};
use crate::plugins::Plugins;

const MAX_SOURCE_BYTES: usize = 2_000_000;

/// A plugin's new source.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DefineRequest {
    /// Matches `[a-z][a-z0-9_]{0,63}`.
    pub name: PluginName,
    /// An ES module, at most 2 MB.
    pub source: String,
    /// Default scratch.
    pub scope: Option<Scope>,
    /// Default true.
    pub activate: Option<bool>,
}

/// The result of writing a plugin.
#[derive(Debug, Serialize, JsonSchema)]
pub struct DefineReply {
    /// Where it lives.
    pub scope: Scope,
    /// Its name.
    pub name: String,
    /// Its file, from the top of the workspace.
    pub path: String,
    /// Whether the source is on disk.
    pub persisted: bool,
    /// False if the file held this source already.
    #[serde(rename = "sourceChanged")]
    pub source_changed: bool,
    /// After `pending`, the next call runs the new source or says why it cannot.
    pub activation: Activation,
    /// Why it failed, or which service it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// How far a new source has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// It runs.
    Active,
    /// It is replacing a running version.
    Pending,
    /// It needs a service that no plugin provides.
    Waiting,
    /// It could not be loaded.
    Failed,
    /// Its entry is switched off.
    Disabled,
}

impl Plugins {
    /// Checks the syntax, writes the source, and starts the plugin unless it is running.
    pub async fn define(&self, request: DefineRequest, cancel: &Cancel) -> Result<DefineReply> {
        let DefineRequest { name, source, scope, activate } = request;
        let (scope, activate) = (scope.unwrap_or(Scope::Scratch), activate.unwrap_or(true));
        if source.len() > MAX_SOURCE_BYTES {
            let size = source.len();
            let message = format!(
                "the source has {size} bytes, over the limit of 2 MB. Split it into modules."
            );
            return Err(Error::new(Code::TooLarge, message));
        }
        let view = self.disk.view()?;
        let was_on =
            view.list(scope)?.get(name.as_str()).is_some_and(|entry| entry.switch != Switch::Off);
        let id = name.as_str().to_owned();
        let check = Request::Check { plugin: &scope.key(&id), source: &source };
        let is_running = self.ask::<bool>(&view, check, cancel).await? && was_on;

        let write = self.dir(&view, scope).change(move |dir, list| {
            let file = dir.file_for(&list, &name)?;
            let edited = with_plugin(&list, &name, activate, &[])?;
            let changed = dir.write(&file, &source)?;
            dir.save(&edited).map(|()| (file, changed))
        });
        let (file, source_changed) = write.await?;

        // The watcher starts a running plugin's reload now, and the next call waits for it.
        let (activation, failure) = if is_running && activate && source_changed {
            (Activation::Pending, None)
        } else {
            let package = self.status(&self.disk.view()?, scope, &id, false, cancel).await?.package;
            let activation = match package.state {
                State::Active => Activation::Active,
                State::Waiting => Activation::Waiting,
                State::Failed => Activation::Failed,
                State::Disabled | State::Removed => Activation::Disabled,
            };
            (activation, package.error)
        };
        let path = self.workspace.relative(&file).display().to_string();
        Ok(DefineReply {
            scope,
            name: id,
            path,
            persisted: true,
            source_changed,
            activation,
            failure,
        })
    }
}

/// `list` with an entry for `name` that is switched `on` or off. A new entry also gets `more`.
pub(crate) fn with_plugin(
    list: &List,
    name: &PluginName,
    on: bool,
    more: &[(String, String)],
) -> Result<List> {
    match list.get(name.as_str()) {
        Some(entry) => list.switched(entry, on),
        None => with_plugin(&list.with_entry(name.as_str(), &name.module(), more)?, name, on, &[]),
    }
}
