//! Choosing the settings for `whetstone check`.

use std::path::Path;

use serde::Serialize;
use whetstone_core::settings::{self, Settings};
use whetstone_core::{Code, Error, Result, Workspace, text};
use whetstone_gate::Frozen;
use whetstone_repo::{Commit, Repository};

use crate::init;

/// Where the settings came from.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Frozen,
    Base,
    Proposed,
    Change,
}

/// The settings by which a change from `base` is judged. It is an error if they have no checks.
pub fn settings_with_checks(workspace: &Workspace, base: &Commit) -> Result<(Frozen, Source)> {
    let (frozen, source) = settings_for(workspace, base)?;
    if frozen.gate.checks.is_empty() {
        let message = format!(
            "there is nothing to run: {} have no checks. Run `whetstone init`, add a \
             [[gate.check]] to {}, then run `whetstone freeze`.",
            source.describe(),
            settings::PATH
        );
        return Err(Error::new(Code::ConfigInvalid, message));
    }
    Ok((frozen, source))
}

fn settings_for(workspace: &Workspace, base: &Commit) -> Result<(Frozen, Source)> {
    if let Some(frozen) = Frozen::load(workspace)? {
        return Ok((frozen, Source::Frozen));
    }
    match Repository::open(workspace.root())?.read_at(base, settings::PATH)? {
        Some(bytes) => Ok((parse(&text::plain(&text::decode(&bytes)), base)?, Source::Base)),
        None => Ok((detected_at(workspace, base)?, Source::Proposed)),
    }
}

/// The settings that `init` would write at `commit`.
pub fn detected_at(workspace: &Workspace, commit: &Commit) -> Result<Frozen> {
    parse(&init::propose_at(&Repository::open(workspace.root())?, commit)?, commit)
}

fn parse(typed: &str, commit: &Commit) -> Result<Frozen> {
    let name = format!("{}:{}", commit.short(), settings::PATH);
    Ok(Frozen::of(&Settings::parse(typed, Path::new(&name))?))
}

impl Source {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Frozen => "the frozen settings",
            Self::Base => "the base commit's settings",
            Self::Proposed => "the settings detected from the base commit",
            Self::Change => "the settings detected from the change",
        }
    }
}
