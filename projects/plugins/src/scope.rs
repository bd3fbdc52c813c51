//! A scope's directory, and the one way to change it.

use std::path::{Path, PathBuf};

use whetstone_core::files::{self, Lock};
use whetstone_core::{Code, Context, Error, Result, Workspace, settings};

use crate::list::{Entry, List};
use crate::names::{PluginName, Scope};

#[derive(Clone)]
pub struct ScopeDir {
    pub path: PathBuf,
    scope: Scope,
    workspace: Workspace,
}

impl ScopeDir {
    pub fn new(workspace: &Workspace, settings: &settings::Plugins, scope: Scope) -> Self {
        let dir = match scope {
            Scope::Project => &settings.project_dir,
            Scope::Scratch => &settings.scratch_dir,
        };
        Self { path: workspace.root().join(dir), scope, workspace: workspace.clone() }
    }

    pub fn list_path(&self) -> PathBuf {
        self.path.join("cordis.yaml")
    }

    pub fn read_list(&self) -> Result<List> {
        let path = self.list_path();
        List::parse(&path, files::read_as_saved(&path)?.unwrap_or_default())
    }

    /// The file that `entry` names, unless it names a package or is a group.
    pub fn file_of(&self, entry: &Entry) -> Option<PathBuf> {
        let is_path = ["./", "../", "/"].iter().any(|prefix| entry.name.starts_with(prefix));
        is_path.then(|| self.path.join(&entry.name).components().collect())
    }

    /// The file that holds, or would hold, the source of the plugin `name`.
    pub fn file_for(&self, list: &List, name: &PluginName) -> Result<PathBuf> {
        let taken = |why: String| {
            let (name, list) = (name.as_str(), self.workspace.relative(&list.path).display());
            Error::invalid_arguments(format!(
                "name: {name} is taken: in {list}, {why}. Choose another."
            ))
        };
        if let Some(entry) = list.get(name.as_str()) {
            let not_a_file = || taken(format!("it refers to {}", entry.name));
            return self.file_of(entry).ok_or_else(not_a_file);
        }
        let file: PathBuf = self.path.join(name.module()).components().collect();
        match list.plugins().find(|entry| self.file_of(entry).as_ref() == Some(&file)) {
            Some(other) => Err(taken(format!("its file belongs to {}", other.id))),
            None => Ok(file),
        }
    }

    /// Makes the directory. The scratch one hides itself from git.
    pub fn create(&self) -> Result<()> {
        self.check_inside(&self.path)?;
        match self.scope {
            Scope::Project => std::fs::create_dir_all(&self.path).cannot("create", &self.path),
            Scope::Scratch => files::create_ignored_dir(&self.path),
        }
    }

    /// Runs `change` on the list as it is now, while no other server changes this scope.
    pub fn locked<T>(&self, change: impl FnOnce(&Self, List) -> Result<T>) -> Result<T> {
        self.create()?;
        let _lock = Lock::acquire(&self.path)?;
        change(self, self.read_list()?)
    }

    /// As [`Self::locked`], on a thread that may wait for the lock.
    pub async fn change<T: Send + 'static>(
        self,
        change: impl FnOnce(&Self, List) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        tokio::task::spawn_blocking(move || self.locked(change)).await.map_err(Error::internal)?
    }

    /// Replaces a file of this scope unless it has these contents already. True if it did.
    pub fn write(&self, file: &Path, contents: &str) -> Result<bool> {
        self.check_inside(file)?;
        let differs = files::read(file)?.is_none_or(|old| old != contents.as_bytes());
        if differs {
            files::write(file, contents)?;
        }
        Ok(differs)
    }

    pub fn save(&self, list: &List) -> Result<()> {
        self.write(&self.list_path(), &list.text).map(drop)
    }

    /// The server is not sandboxed, so a symlink or an entry must not steer its writes elsewhere.
    pub fn check_inside(&self, file: &Path) -> Result<()> {
        let real = files::resolve(file);
        let inside =
            real.starts_with(self.workspace.root()) || real.starts_with(files::resolve(&self.path));
        if inside && !self.workspace.state_home().is_ok_and(|state| real.starts_with(state)) {
            return Ok(());
        }
        let (file, real) = (file.display(), real.display());
        let message = format!(
            "refusing to write {file}: it resolves to {real}, which is outside the workspace or in Whetstone's state directory"
        );
        Err(Error::new(Code::OutsideWorkspace, message))
    }
}
