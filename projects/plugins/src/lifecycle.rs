//! Starting, stopping, reloading and removing a plugin.

use schemars::JsonSchema;
use serde::Deserialize;
use whetstone_core::{Cancel, Result, files};

use crate::catalog::Package;
use crate::host::protocol::Request;
use crate::list::{Entry, List, Switch};
use crate::names::{Scope, State};
use crate::plugins::Plugins;
use crate::scope::ScopeDir;

/// One plugin.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "a doc comment here would be sent to every model")]
pub struct Target {
    pub name: String,
    pub scope: Option<Scope>,
}

impl Plugins {
    /// Switches a plugin on, and tries again if it had failed.
    pub async fn run(&self, target: Target, cancel: &Cancel) -> Result<Package> {
        let view = self.disk.view()?;
        let (scope, entry) = view.find(&target.name, target.scope)?;
        let before = self.status(&view, scope, &target.name, false, cancel).await?.package;
        self.edit(&target, |dir, list, entry| dir.save(&list.switched(entry, true)?)).await?;
        // An entry that was on already is disabled if its plugin has disposed of itself.
        let has_ended = before.state == State::Disabled && entry.switch == Switch::On;
        self.package(&target, has_ended || before.state == State::Failed, cancel).await
    }

    /// Switches a plugin off. Its disposers have run when this returns.
    pub async fn stop(&self, target: Target, cancel: &Cancel) -> Result<Package> {
        self.edit(&target, |dir, list, entry| dir.save(&list.switched(entry, false)?)).await?;
        self.package(&target, false, cancel).await
    }

    /// Loads a plugin and all that it imports again, changed or not.
    pub async fn reload(&self, target: Target, cancel: &Cancel) -> Result<Package> {
        self.package(&target, true, cancel).await
    }

    /// Removes a plugin's entry, and its file if that is in `plugins/` and no other entry's.
    pub async fn remove(&self, target: Target, cancel: &Cancel) -> Result<Package> {
        let removal = self.edit(&target, |dir, list, entry| {
            let rest = list.without(entry)?;
            dir.save(&rest)?;
            let own = dir.file_of(entry).filter(|file| {
                file.parent() == Some(&dir.path.join("plugins"))
                    && !file.is_dir()
                    && dir.check_inside(&dir.path.join("plugins")).is_ok()
                    && rest.plugins().all(|other| dir.file_of(other).as_ref() != Some(file))
            });
            own.as_deref().map_or(Ok(()), files::remove)
        });
        let scope = removal.await?;
        self.worktrees.end_hosts();
        self.ask::<()>(&self.disk.view()?, Request::Sync, cancel).await?;
        self.supervisor.records().forget(&scope.key(&target.name));
        Ok(Package { scope, name: target.name, state: State::Removed, error: None })
    }

    async fn edit(
        &self,
        target: &Target,
        change: fn(&ScopeDir, &List, &Entry) -> Result<()>,
    ) -> Result<Scope> {
        let view = self.disk.view()?;
        let (scope, _) = view.find(&target.name, target.scope)?;
        let id = target.name.clone();
        // If another server has just removed the entry, there is nothing left to change.
        let edit = move |dir: &ScopeDir, list: List| {
            list.get(&id).map_or(Ok(()), |entry| change(dir, &list, entry))
        };
        self.dir(&view, scope).change(edit).await.map(|()| scope)
    }

    async fn package(&self, target: &Target, reload: bool, cancel: &Cancel) -> Result<Package> {
        let view = self.disk.view()?;
        let (scope, _) = view.find(&target.name, target.scope)?;
        self.worktrees.end_hosts();
        Ok(self.status(&view, scope, &target.name, reload, cancel).await?.package)
    }
}
