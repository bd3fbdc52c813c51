//! Copying a scratch plugin into the project, if its examples pass there.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Cancel, Code, Context, Error, Result, files};

use crate::catalog::Package;
use crate::define::with_plugin;
use crate::disk::View;
use crate::examples;
use crate::list::List;
use crate::names::{PluginName, Scope, State};
use crate::plugins::Plugins;
use crate::scope::ScopeDir;
use crate::supervisor::Supervisor;

/// Which scratch plugin to promote.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "a doc comment here would be sent to every model")]
pub struct PromoteRequest {
    pub name: String,
    /// Default: the same name.
    pub target_name: Option<PluginName>,
    /// Default false: the copy is disabled.
    #[serde(default)]
    pub activate: bool,
    /// Replace a different project plugin of that name.
    #[serde(default)]
    pub overwrite: bool,
}

/// The project's copy.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PromoteReply {
    /// Always `project`.
    pub scope: Scope,
    /// Its name.
    pub name: String,
    /// Its file, from the top of the workspace.
    pub path: String,
    /// Its state.
    pub state: State,
    /// Why it failed to start next to the scratch plugins, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// How many examples passed.
    pub examples: usize,
}

/// What would be written to the project.
struct NewVersion {
    name: PluginName,
    source: String,
    /// The scratch entry's `config`, `inject` and so on.
    fields: Vec<(String, String)>,
    overwrite: bool,
}

impl Plugins {
    /// Tries a scratch plugin in the project's place, and copies it there if its examples pass.
    pub async fn promote(&self, request: PromoteRequest, cancel: &Cancel) -> Result<PromoteReply> {
        let view = self.disk.view()?;
        let activate = request.activate;
        let version = self.version(&view, request)?;
        let examples = self.try_out(&view, &version, cancel).await?;
        let name = version.name.as_str().to_owned();
        let write = self.dir(&view, Scope::Project).change(move |dir, list| {
            let file = version.target_file(dir, &list)?;
            // A plugin that the project already runs is not switched off by getting a new version.
            let edited = match list.get(version.name.as_str()) {
                Some(_) if !activate => list,
                _ => with_plugin(&list, &version.name, activate, &version.fields)?,
            };
            dir.write(&file, &version.source)?;
            dir.save(&edited).map(|()| file)
        });
        let path = self.workspace.relative(&write.await?).display().to_string();
        let scope = Scope::Project;
        let Package { state, error, .. } =
            self.status(&self.disk.view()?, scope, &name, false, cancel).await?.package;
        Ok(PromoteReply { scope, name, path, state, failure: error, examples })
    }

    fn version(&self, view: &View, request: PromoteRequest) -> Result<NewVersion> {
        let (scope, entry) = view.find(&request.name, Some(Scope::Scratch))?;
        let file = self.dir(view, scope).file_of(entry);
        let source = file.as_deref().map(files::read_as_saved).transpose()?.flatten();
        let source = source
            .ok_or_else(|| refused(format!("{} is not a file that can be copied", entry.name)))?;
        let name = request.target_name.map_or_else(|| PluginName::try_from(request.name), Ok);
        let name = name
            .map_err(|cause| Error::invalid_arguments(format!("target_name is needed: {cause}")))?;
        Ok(NewVersion { name, source, fields: entry.settings(), overwrite: request.overwrite })
    }

    /// Loads the new version in a fresh host that has only the project's plugins, as a new clone
    /// would, and gives how many examples passed.
    async fn try_out(&self, view: &View, version: &NewVersion, cancel: &Cancel) -> Result<usize> {
        let (project, scratch) = (self.dir(view, Scope::Project), self.dir(view, Scope::Scratch));
        let (list, id) = (view.list(Scope::Project)?, version.name.as_str());
        let file = version.target_file(&project, list)?;
        project.check_inside(&file)?;
        let draft = Draft::beside(&file, &version.source)?;

        // An entry that is there already keeps its own `config`, so that is what must be tried.
        let (others, fields) = match list.get(id) {
            Some(entry) => (list.without(entry)?, entry.settings()),
            None => (list.clone(), version.fields.clone()),
        };
        let inside_project = draft.path.strip_prefix(&project.path);
        let module = inside_project.map_or(draft.path.clone(), |inner| Path::new(".").join(inner));
        let lists = [
            others.with_entry(id, &module.display().to_string(), &fields)?,
            List::parse(&scratch.list_path(), String::new())?,
        ];
        let trial = View { lists: lists.map(|list| Arc::new(Ok(list))), ..view.clone() };
        let fresh_host = Supervisor::new(&self.workspace);
        let tested = examples::run(&fresh_host, &trial, Scope::Project, id, cancel).await?;

        let mut failures = tested.failures();
        let ignored = files::resolve(&scratch.path);
        for file in tested.files.iter().filter(|it| it.starts_with(&ignored) && it.is_file()) {
            failures.push(format!("it imports {}, which is not in git", file.display()));
        }
        if failures.is_empty() {
            return Ok(tested.examples.len());
        }
        let name_of = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        let failures = failures.join("; ").replace(&name_of(&draft.path), &name_of(&file));
        Err(refused(format!("as a project plugin, {id} fails: {failures}")))
    }
}

impl NewVersion {
    /// The file that it would be written to, unless that holds something else.
    fn target_file(&self, project: &ScopeDir, list: &List) -> Result<PathBuf> {
        let file = project.file_for(list, &self.name).map_err(|error| refused(error.message))?;
        if !self.overwrite && files::read(&file)?.is_some_and(|old| old != self.source.as_bytes()) {
            let name = self.name.as_str();
            return Err(refused(format!(
                "the project already has a different plugin called {name}. Choose another target_name, or pass overwrite: true"
            )));
        }
        Ok(file)
    }
}

fn refused(cause: String) -> Error {
    let cause = cause.trim_end_matches('.');
    Error::new(Code::PromotionRefused, format!("{cause}. Nothing was changed."))
}

/// A copy next to where the real file will be, so that its imports resolve the same. It is removed
/// when dropped, along with any directories that were made for it.
struct Draft {
    path: PathBuf,
    made: Vec<PathBuf>,
}

impl Draft {
    fn beside(file: &Path, source: &str) -> Result<Self> {
        let dir = file.parent().unwrap_or(file);
        let made = dir.ancestors().take_while(|dir| !dir.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(dir).cannot("create", dir)?;
        let suffix = format!(".{}", file.extension().unwrap_or_default().display());
        let reserved = tempfile::Builder::new().prefix(".trial-").suffix(&suffix).tempfile_in(dir);
        let path = reserved.and_then(|file| Ok(file.keep()?.1)).cannot("write in", dir)?;
        let draft = Self { path, made };
        files::write(&draft.path, source)?;
        Ok(draft)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        for dir in &self.made {
            let _ = fs::remove_dir(dir);
        }
    }
}
