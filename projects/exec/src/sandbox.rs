//! Confining an agent's code. This stops accidents and shortcuts, not a hostile program.

mod grants;
mod secrets;

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::process::Command;

use whetstone_core::settings::Sandbox;
use whetstone_core::temp::TempDir;
use whetstone_core::{Result, State, Workspace, files};

use crate::{GIT_REDIRECTS, os};

/// What this system can confine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Support {
    /// Writing to files.
    pub files: bool,
    /// TCP.
    pub network: bool,
}

impl Support {
    /// Asks the kernel.
    pub fn detect() -> Self {
        os::confinement()
    }
}

/// What one job may touch, besides the defaults and what `[sandbox]` grants.
#[derive(Clone, Copy, Debug)]
pub struct Reach<'a> {
    /// The directory that it works in and may write.
    pub dir: &'a Path,
    /// More that it may write.
    pub writable: &'a [PathBuf],
    /// Whether it may read the sealed data.
    pub sealed: bool,
    /// What it may not read, unless `[sandbox]` says that it may.
    pub hidden: &'a [PathBuf],
    /// Folders within those that it may read all the same.
    pub visible: &'a [PathBuf],
}

impl<'a> Reach<'a> {
    /// Just `dir`.
    pub fn of(dir: &'a Path) -> Self {
        Self { dir, writable: &[], sealed: false, hidden: &[], visible: &[] }
    }
}

/// The confinement of one job, with its private `TMPDIR`, which is removed when this is dropped.
#[derive(Debug)]
pub struct Jail {
    ruleset: Option<OwnedFd>,
    tmp: TempDir,
    pass_env: Vec<String>,
    gap: Option<String>,
}

impl Jail {
    /// Prepares confinement under the frozen `settings`.
    pub fn new(workspace: &Workspace, settings: &Sandbox, reach: Reach<'_>) -> Result<Self> {
        let tmp = TempDir::new()?;
        let mut writable = grants::writable(settings, reach.dir);
        writable.extend([tmp.path().to_owned(), reach.dir.to_owned()]);
        writable.extend_from_slice(reach.writable);

        let state = workspace.existing_state()?;
        let sealed = state.as_ref().map(|state| state.sealed_dir());
        let mut hidden = grants::not_readable(settings, reach.hidden);
        hidden.extend(sealed.filter(|dir| !reach.sealed && dir.exists()));
        let granted = settings.readable.iter().map(|typed| grants::absolute(typed, reach.dir));
        let exceptions = writable.iter().chain(reach.visible).cloned().chain(granted);
        let guarded = state.as_ref().map_or(workspace.state_home()?, |state| state.dir());
        let rules = Rules {
            readable: (!hidden.is_empty()).then(|| grants::everything_but(&hidden, exceptions)),
            network: settings.network,
            writable,
        };
        let checkouts = state.as_ref().and_then(State::checkouts_outside);
        let gap = rules.gap(guarded).or_else(|| rules.gap(&checkouts?));
        let pass_env = settings.pass_env.clone();
        Ok(Self { ruleset: os::ruleset(&rules)?, tmp, pass_env, gap })
    }

    /// Whether the job is held to all that the settings say, and cannot write Whetstone's state.
    pub fn confined(&self) -> bool {
        self.gap.is_none()
    }

    /// Why it is not, if it is not.
    pub fn gap(&self) -> Option<&str> {
        self.gap.as_deref()
    }

    /// The job's private temporary directory.
    pub fn tmp(&self) -> &Path {
        self.tmp.path()
    }

    /// A sentence that names the setting, if `output` reads as if confinement refused something.
    pub fn hint(&self, output: &str) -> Option<&'static str> {
        let denied = ["Permission denied", "permission denied", "EACCES"];
        (self.ruleset.is_some() && denied.iter().any(|sign| output.contains(sign))).then_some(
            "Whetstone's confinement may have denied this. A check may not read your own checkout, \
             as an editable install of it would: have the gate's `setup` install the candidate \
             instead. To allow a path, add it to `writable` or `readable` (for TCP, set `network = \
             true`) under [sandbox] in .whetstone/config.toml, and have a person run `whetstone freeze`.",
        )
    }

    /// Sets up the environment of `command`, and gives the rules that its process must take on.
    pub(crate) fn prepare(&self, command: &mut Command) -> Option<RawFd> {
        for (name, value) in std::env::vars_os() {
            let (key, value) = (name.to_string_lossy(), value.to_string_lossy());
            let passed = self.pass_env.iter().any(|passed| *passed == key);
            let set_by_caller = command.get_envs().any(|(set, _)| set == name);
            let withheld = secrets::is_whetstones(&key)
                || GIT_REDIRECTS.contains(&&*key)
                || (!passed && secrets::looks_secret(&key, &value));
            if !withheld || set_by_caller {
                continue;
            }
            match secrets::git_setting_number(&key) {
                // Git fails if one of its numbered settings is missing, so another takes its place.
                Some(number) => command
                    .env(format!("GIT_CONFIG_KEY_{number}"), "whetstone.withheld")
                    .env(format!("GIT_CONFIG_VALUE_{number}"), ""),
                None => command.env_remove(&name),
            };
        }
        command.env("TMPDIR", self.tmp.path());
        self.ruleset.as_ref().map(AsRawFd::as_raw_fd)
    }
}

/// What a child may do, in terms that do not depend on the system.
pub(crate) struct Rules {
    pub writable: Vec<PathBuf>,
    /// `None` is everything.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub readable: Option<Vec<PathBuf>>,
    pub network: bool,
}

impl Rules {
    fn gap(&self, state: &Path) -> Option<String> {
        let support = Support::detect();
        if !support.files {
            return Some("this system lacks the Landlock of Linux 6.2 or later".to_owned());
        }
        if !self.network && !support.network {
            return Some("`network = false` needs Linux 6.7 or later".to_owned());
        }
        let wide = self.writable.iter().find(|grant| state.starts_with(files::resolve(grant)))?;
        Some(format!("{} is writable and contains Whetstone's state or checkouts", wide.display()))
    }
}
