//! Calling a plugin's tool.

use std::fs;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use whetstone_core::{Cancel, Code, Digest, Error, Result, files, page, text};

use crate::disk::View;
use crate::host::protocol::Request;
use crate::list::{Entry, Switch};
use crate::names::Scope;
use crate::plugins::Plugins;
use crate::scope::ScopeDir;

pub(crate) const DEFAULT_TIMEOUT_MS: u64 = 30_000;
const MAX_TIMEOUT_MS: u64 = 3_600_000;
const PREVIEW_BYTES: usize = 4000;
const RESULTS_KEPT: usize = 50;

/// A call of a plugin's tool.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "a doc comment here would be sent to every model")]
pub struct InvokeRequest {
    /// The plugin's name.
    pub package: String,
    pub tool: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
    pub scope: Option<Scope>,
    /// Default 30000, at most 3600000.
    pub timeout_ms: Option<u64>,
    /// Refuse the call if the tools have changed since this was listed.
    pub catalog_version: Option<String>,
    /// Where you work, if in another worktree.
    pub worktree: Option<PathBuf>,
}

/// What the tool returned.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct InvokeReply {
    /// Absent if it is too large for a reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// True if the result is in a file instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated: Option<bool>,
    /// That file, which holds JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// The beginning of that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    /// Present if the sandbox seems to have denied something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Plugins {
    /// Calls a tool on the source that is on disk now.
    pub async fn invoke(&self, request: InvokeRequest, cancel: &Cancel) -> Result<InvokeReply> {
        let json = self.invoke_whole(&request, cancel).await?;
        let hint = self.supervisor.hint(text::head(&json, page::BUDGET));
        // JSON that is nested too deeply to parse also goes to a file.
        if json.len() <= page::BUDGET
            && let Ok(result) = serde_json::from_str(&json)
        {
            return Ok(InvokeReply { result: Some(result), hint, ..InvokeReply::default() });
        }
        let path = save_result(&self.dir(&self.disk.view()?, Scope::Scratch), &json)?;
        let preview = Some(text::head(&json, PREVIEW_BYTES).to_owned());
        Ok(InvokeReply { result: None, truncated: Some(true), path: Some(path), preview, hint })
    }

    /// As [`Self::invoke`], but gives the result as JSON text whatever its size.
    pub async fn invoke_whole(&self, request: &InvokeRequest, cancel: &Cancel) -> Result<String> {
        let timeout_ms = request.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS);
        if !(1..=MAX_TIMEOUT_MS).contains(&timeout_ms) {
            let message = format!(
                "timeout_ms: {timeout_ms} is out of range. It must be between 1 and {MAX_TIMEOUT_MS}"
            );
            return Err(Error::invalid_arguments(message));
        }
        let view = self.disk.view()?;
        let (scope, entry) = self.find_to_call(&view, &request.package, request.scope)?;
        let invoke = Request::Invoke {
            plugin: &scope.key(&entry.id),
            tool: &request.tool,
            arguments: &request.arguments,
            timeout_ms,
            catalog: request.catalog_version.as_deref(),
        };
        let Some(worktree) = &request.worktree else {
            return self.ask_json(&view, invoke, cancel).await;
        };
        let supervisor = self.worktrees.supervisor(&self.workspace, &self.supervisor, worktree)?;
        supervisor.ask(&view, invoke, cancel).await
    }

    /// As [`View::find`], but of two identical copies it takes the project's, unless that is disabled.
    fn find_to_call<'a>(
        &self,
        view: &'a View,
        name: &str,
        scope: Option<Scope>,
    ) -> Result<(Scope, &'a Entry)> {
        let ambiguous = match view.find(name, scope) {
            Err(error) if error.code == Code::AmbiguousScope => error,
            found => return found,
        };
        let project = view.find(name, Some(Scope::Project))?;
        let scratch = view.find(name, Some(Scope::Scratch))?;
        let [first, second] = [project, scratch].map(|(scope, entry)| {
            Some((movable_source(&self.dir(view, scope), entry)?, entry.settings()))
        });
        if first.is_none() || first != second {
            return Err(ambiguous);
        }
        Ok(if project.1.switch == Switch::Off { scratch } else { project })
    }
}

/// A plugin's source, unless it may mean something else in another directory.
fn movable_source(dir: &ScopeDir, entry: &Entry) -> Option<String> {
    let source = files::read_as_saved(&dir.file_of(entry)?).ok()??;
    // A type annotation often names `../whetstone.d.ts`, which is never loaded.
    let may_name_neighbours = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("/** @") || !line.trim_end().ends_with("*/"))
        .any(|line| line.contains("./") || line.contains("import.meta"));
    (!may_name_neighbours).then_some(source)
}

/// Writes a large result under the scratch directory, and removes the oldest ones.
fn save_result(scratch: &ScopeDir, json: &str) -> Result<PathBuf> {
    let dir = scratch.path.join("results");
    let path = dir.join(format!("{}.json", &Digest::of(json).hex()[..16]));
    scratch.create()?;
    scratch.check_inside(&path)?;
    files::write(&path, json)?;
    let is_result = |file: &fs::DirEntry| file.file_name().len() == 21 && file.path() != path;
    let mut older: Vec<_> =
        fs::read_dir(&dir).into_iter().flatten().flatten().filter(is_result).collect();
    older.sort_by_cached_key(|file| file.metadata().and_then(|stat| stat.modified()).ok());
    for file in older.iter().rev().skip(RESULTS_KEPT - 1) {
        let _ = fs::remove_file(file.path());
    }
    Ok(path)
}
