//! The sandbox for an agent's code. It stops accidents and shortcuts, not a hostile program.

mod grants;
mod secrets;

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::process::Command;

use whetstone_core::settings::Sandbox;
use whetstone_core::temp::TempDir;
use whetstone_core::{Result, State, Workspace, files};

use crate::GIT_REDIRECTS;
pub use crate::os::Support;
use crate::os::{self, Rules};

impl Support {
    /// Asks the kernel.
    pub fn detect() -> Self {
        os::sandbox_support()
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
    /// Folders within those that it may read anyway.
    pub visible: &'a [PathBuf],
}

impl<'a> Reach<'a> {
    /// Just `dir`.
    pub fn of(dir: &'a Path) -> Self {
        Self { dir, writable: &[], sealed: false, hidden: &[], visible: &[] }
    }
}

/// The sandbox of one job, with its private `TMPDIR`, which is removed when this is dropped.
#[derive(Debug)]
pub struct Jail {
    ruleset: Option<OwnedFd>,
    tmp: TempDir,
    pass_env: Vec<String>,
    gap: Option<String>,
}

impl Jail {
    /// Prepares a sandbox under the frozen `settings`.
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

    /// Whether the sandbox enforces all the settings, and protects Whetstone's state.
    pub fn confined(&self) -> bool {
        self.gap.is_none()
    }

    /// Why it does not, if it does not.
    pub fn gap(&self) -> Option<&str> {
        self.gap.as_deref()
    }

    /// The job's private temporary directory.
    pub fn tmp(&self) -> &Path {
        self.tmp.path()
    }

    /// Advice on which setting to change, if `output` suggests that the sandbox denied something.
    pub fn hint(&self, output: &str) -> Option<&'static str> {
        let denied = ["Permission denied", "permission denied", "EACCES"];
        (self.ruleset.is_some() && denied.iter().any(|sign| output.contains(sign))).then_some(
            "Whetstone's sandbox may have denied this. To allow a path, add it to `writable` or \
             `readable` under [sandbox] in .whetstone/config.toml; for TCP, set `network = true`. \
             Then have a person run `whetstone freeze`. Checks cannot read your own checkout, so an \
             editable install of it will not work: install the project in the gate's `setup` instead.",
        )
    }

    /// Sets up the environment of `command`, and gives the rules that its process must apply.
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

impl Rules {
    fn gap(&self, state: &Path) -> Option<String> {
        let support = Support::detect();
        if !support.files {
            return Some("the sandbox needs Linux 6.2 or later, with Landlock enabled".to_owned());
        }
        if !self.network && !support.network {
            return Some("`network = false` needs Linux 6.7 or later".to_owned());
        }
        let wide = self.writable.iter().find(|grant| state.starts_with(files::resolve(grant)))?;
        Some(format!("{} is writable and contains Whetstone's state or checkouts", wide.display()))
    }
}
