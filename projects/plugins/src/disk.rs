//! What is on disk now: the settings and both entry lists, read again only when they change.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use whetstone_core::settings::{self, Sandbox};
use whetstone_core::{Code, Error, Result, State, Workspace, files, text};
use whetstone_gate::Frozen;

use crate::list::{Entry, List};
use crate::names::Scope;
use crate::scope::ScopeDir;

/// File systems round their times, so a write this soon after another may leave them the same.
const COARSEST_CLOCK_S: i64 = 3;

/// What a host is started with. A change needs a new host.
#[derive(Debug, PartialEq)]
pub struct Launch {
    pub settings: settings::Plugins,
    pub sandbox: Sandbox,
    /// The workspace whose plugins it runs.
    pub root: PathBuf,
    /// Whether there is sealed data to hide.
    sealed: bool,
}

/// The disk at one moment.
#[derive(Clone)]
pub struct View {
    pub launch: Arc<Launch>,
    pub lists: [Arc<Result<List>>; 2],
    /// Grows with every change, so that a slow call never hands the host an older list.
    pub generation: u64,
}

impl View {
    pub fn list(&self, scope: Scope) -> Result<&List> {
        self.lists[scope as usize].as_ref().as_ref().map_err(Error::clone)
    }

    /// The lists of `scope`, or of both.
    pub fn lists(&self, scope: Option<Scope>) -> Result<Vec<(Scope, &List)>> {
        let chosen = Scope::ALL.into_iter().filter(|each| scope.is_none_or(|scope| scope == *each));
        chosen.map(|scope| Ok((scope, self.list(scope)?))).collect()
    }

    /// The one entry called `name`.
    pub fn find(&self, name: &str, scope: Option<Scope>) -> Result<(Scope, &Entry)> {
        let lists = self.lists(scope)?;
        let mut found = lists.iter().filter_map(|(scope, list)| Some((*scope, list.get(name)?)));
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only),
            (Some(_), Some(_)) => Err(Error::new(
                Code::AmbiguousScope,
                format!(
                    "both scopes have a plugin called {name}. Set scope (or --scope) to project or scratch."
                ),
            )),
            (None, _) => {
                let known =
                    lists.iter().flat_map(|(_, list)| &list.entries).map(|entry| entry.id.as_str());
                let place = scope.map(|scope| format!(" in the {scope} scope")).unwrap_or_default();
                let (name, nearest) = (text::clip(name, 100), text::nearest(name, known));
                let message = format!("there is no plugin {name:?}{place}. {nearest}");
                Err(Error::new(Code::NotFound, message))
            }
        }
    }
}

pub struct Disk {
    workspace: Workspace,
    last: Mutex<Option<Reading>>,
}

struct Reading {
    view: View,
    stamps: Vec<Stamp>,
}

impl Disk {
    pub fn new(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone(), last: Mutex::default() }
    }

    /// Reflects every write that ended before this call began.
    pub fn view(&self) -> Result<View> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(reading) = last.as_mut()
            && reading.stamps.iter_mut().all(Stamp::is_unchanged)
        {
            return Ok(reading.view.clone());
        }
        let reading = self.read(last.as_ref().map_or(0, |reading| reading.view.generation) + 1)?;
        Ok(last.insert(reading).view.clone())
    }

    /// Each file is stamped before it is read, so that a write at any moment shows later.
    fn read(&self, generation: u64) -> Result<Reading> {
        let mut stamps = vec![Stamp::of(self.workspace.settings_path())];
        let settings = self.workspace.settings()?.plugins;
        stamps.extend(self.workspace.freeze_marker().map(Stamp::of));
        let state = self.workspace.existing_state()?;
        stamps.extend(state.iter().map(State::sealed_dir).map(Stamp::of));
        let frozen = Frozen::load(&self.workspace)?;
        let lists = Scope::ALL.map(|scope| {
            let dir = ScopeDir::new(&self.workspace, &settings, scope);
            stamps.push(Stamp::of(dir.list_path()));
            Arc::new(dir.read_list())
        });
        let sealed = state.is_some_and(|state| state.sealed_dir().exists());
        let launch = Arc::new(Launch {
            settings,
            sandbox: frozen.unwrap_or_default().sandbox,
            root: self.workspace.root().to_owned(),
            sealed,
        });
        Ok(Reading { view: View { launch, lists, generation }, stamps })
    }
}

/// Tells cheaply whether a file has changed since it was read.
struct Stamp {
    path: PathBuf,
    identity: Option<Identity>,
    /// The contents, kept and compared for as long as the times could hide a write.
    bytes: Option<Vec<u8>>,
}

#[derive(PartialEq)]
struct Identity {
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    fn of(path: PathBuf) -> Self {
        let identity = Identity::of(&path);
        let bytes =
            identity.as_ref().filter(|identity| identity.is_recent()).map(|_| contents(&path));
        Self { path, identity, bytes }
    }

    fn is_unchanged(&mut self) -> bool {
        let recent = self.identity.as_ref().is_some_and(Identity::is_recent);
        let is_same = Identity::of(&self.path) == self.identity
            && self.bytes.as_ref().is_none_or(|bytes| *bytes == contents(&self.path));
        self.bytes.take_if(|_| is_same && !recent);
        is_same
    }
}

impl Identity {
    fn of(path: &Path) -> Option<Self> {
        let stat = std::fs::metadata(path).ok()?;
        let (modified, changed) =
            ((stat.mtime(), stat.mtime_nsec()), (stat.ctime(), stat.ctime_nsec()));
        Some(Self { inode: stat.ino(), size: stat.size(), modified, changed })
    }

    fn is_recent(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        now.cast_signed() - self.changed.0 <= COARSEST_CLOCK_S
    }
}

fn contents(path: &Path) -> Vec<u8> {
    files::read(path).ok().flatten().unwrap_or_default()
}
