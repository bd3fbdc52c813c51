//! The sandbox for an agent's code. It is closed by default, and `[sandbox]` opens it.
//!
//! | file | decides |
//! |---|---|
//! | `reach` | What each kind of program is given. |
//! | `paths`, `toolchains` | What it may read and write. |
//! | `home`, `caches`, `variables` | What it finds in its environment. |
//! | `loopback`, `referee` | Which sockets and processes it may reach. |
//! | `denial`, `clues` | What to tell a person when the sandbox was in the way. |

mod caches;
mod clues;
mod denial;
mod home;
mod loopback;
mod paths;
mod reach;
mod referee;
mod secrets;
mod toolchains;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use whetstone_core::settings::Sandbox;
use whetstone_core::temp::TempDir;
use whetstone_core::{Code, Context, Error, Result, Workspace, files};

use crate::os::{self, Confinement, Rules};
pub use caches::Caches;
pub use clues::mentions_a_refused_file;
pub use denial::Denial;
use home::Home;
pub use home::files_with_credentials;
pub use loopback::Loopback;
pub use reach::{Purpose, Reach};
use referee::Referee;
pub use toolchains::toolchain_of;
use variables::Variables;

/// The sandbox of one job, with its private `TMPDIR`, which is removed when this is dropped.
#[derive(Debug)]
pub struct Jail {
    /// `None` if the system enforces nothing.
    confinement: Option<Arc<Confinement>>,
    referee: Arc<Referee>,
    variables: Variables,
    home: Home,
    /// The user's own.
    worktrees: Vec<PathBuf>,
    tmp: TempDir,
}

impl Jail {
    /// Prepares a sandbox under the frozen `settings`. Where none can be had, that is an error,
    /// unless they say `confine = false`.
    pub fn new(workspace: &Workspace, settings: &Sandbox, reach: Reach<'_>) -> Result<Self> {
        let tmp = TempDir::new()?;
        let own = files::resolve(tmp.path());
        let mut home = Home::new(reach.home.map_or(own.join("home"), Path::to_owned))?;
        home.furnish(settings, reach.readable);
        let default_caches = Caches::alone(own.join("caches"));
        let caches = reach.caches.unwrap_or(&default_caches);
        let moved = caches.prepare(reach.purpose == Purpose::Setup, &mut home)?;

        let has_network = reach.has_network(settings);
        let variables = Variables::new(settings, reach.purpose, has_network, &home, &own, moved);
        let mut rules = paths::rules(workspace, settings, &reach, &own, &home, caches)?;
        rules.has_network = has_network;

        let loopback = match reach.loopback {
            Some(loopback) => loopback.clone(),
            None if has_network => Arc::default(),
            None => Loopback::new(workspace, settings)?,
        };
        let namespace = loopback.namespace().filter(|_| !has_network);
        if reach.purpose == Purpose::Service {
            let data = own.join("data");
            std::fs::create_dir(&data).cannot("create", &data)?;
            rules.gives_up_root =
                settings.confine && namespace.is_none() && os::give_to_nobody(&data);
        }
        // Sandboxes do not nest. A check that calls a plugin holds that in its own already.
        let is_nested = std::env::var_os(variables::IN_SANDBOX).is_some() && os::is_supervised();
        let confinement =
            (settings.confine && !is_nested).then(|| confine(workspace, &rules, namespace));
        let referee = Arc::new(Referee::new(rules, loopback, reach.purpose));
        Ok(Self {
            confinement: confinement.transpose()?,
            referee,
            variables,
            home,
            worktrees: reach.hidden.to_owned(),
            tmp,
        })
    }

    /// A looser one, for git in a repository whose configuration may name a program. That needs the
    /// user's keys and settings, so it is only kept from writing anywhere but in `writable`.
    pub fn for_git(workspace: &Workspace, writable: &[PathBuf]) -> Result<Self> {
        let tmp = TempDir::new()?;
        let rules = paths::rules_for_git(workspace, writable, tmp.path())?;
        let confinement = os::obstacle().is_none().then(|| Confinement::new(&rules, None));
        Ok(Self {
            confinement: confinement.transpose()?.map(Arc::new),
            referee: Arc::new(Referee::new(rules, Arc::default(), Purpose::Plugin)),
            variables: Variables::for_git(tmp.path()),
            home: Home::default(),
            worktrees: Vec::new(),
            tmp,
        })
    }

    /// Whether the system enforces it.
    pub fn confined(&self) -> bool {
        self.confinement.is_some()
    }

    /// Whether [`Reach::is_traced`] has any effect.
    pub fn can_trace(&self) -> bool {
        self.confined() && os::HAS_REFEREE
    }

    /// The job's private temporary directory.
    pub fn tmp(&self) -> &Path {
        self.tmp.path()
    }

    /// A service's own empty folder.
    pub fn data(&self) -> PathBuf {
        self.tmp().join("data")
    }

    /// The folders that it hides, and what may be read in them, for a host that has its own sandbox.
    pub fn hidden_and_readable(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let rules = &self.referee.rules;
        let hidden: Vec<_> =
            rules.hidden.iter().filter(|it| !rules.can_read(it)).cloned().collect();
        let mut readable = rules.readable_parts();
        readable.retain(|path| os::is_within(path, &hidden));
        (hidden, readable)
    }

    /// What the sandbox has refused, if that is what a failure's `text` complains of.
    pub fn denial(&self, text: &str) -> Option<Denial> {
        let refused =
            self.confinement.as_ref().map(|_| (&self.referee.rules, self.referee.notes()));
        Some(match clues::find(text, refused, &self.home, &self.variables.withheld)? {
            Denial::Read(path) if os::is_within(&path, &self.worktrees) => Denial::Checkout(path),
            other => other,
        })
    }

    /// Advice on what to change, if the sandbox seems to be why a whole command printed `output`.
    pub fn hint(&self, output: &str) -> Option<String> {
        let is_setup = self.referee.purpose == Purpose::Setup;
        let credential = || clues::find_credential(output, &self.home).filter(|_| is_setup);
        self.denial(output).or_else(credential).map(|denial| denial.to_string())
    }

    /// Sets the variables of `command`, and gives what its process must enter.
    pub(crate) fn prepare(&self, command: &mut Command) -> Option<&Arc<Confinement>> {
        self.variables.apply(command);
        self.confinement.as_ref()
    }

    pub(crate) fn referee(&self) -> Arc<dyn os::Referee> {
        self.referee.clone()
    }
}

fn confine(
    workspace: &Workspace,
    rules: &Rules,
    namespace: Option<Arc<os::Namespace>>,
) -> Result<Arc<Confinement>> {
    let cause = match (os::obstacle(), paths::exposing_state(workspace, rules)?) {
        (Some(obstacle), _) => obstacle.to_owned(),
        (None, Some(path)) => format!(
            "{} would be writable, and holds Whetstone's state or checkouts. Name a narrower folder",
            path.display()
        ),
        (None, None) => return Confinement::new(rules, namespace).map(Arc::new),
    };
    let message = format!(
        "cannot start the sandbox, so no agent's code is run: {cause}. To go on without a sandbox, \
         set `confine = false` under [sandbox] in .whetstone/config.toml, and run `whetstone freeze`."
    );
    Err(Error::new(Code::Unconfined, message))
}
