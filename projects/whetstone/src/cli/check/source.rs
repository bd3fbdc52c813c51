//! Choosing the settings for `whetstone check`. They never come from the change itself.

use std::path::Path;

use serde::Serialize;
use whetstone_core::settings::{self, Settings};
use whetstone_core::{Code, Error, Result, Workspace, text};
use whetstone_gate::Frozen;
use whetstone_repo::{Commit, Repository};

use crate::init;

/// Where the settings came from.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Frozen,
    Base,
    Proposed,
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
    let repository = Repository::open(workspace.root())?;
    let (typed, source) = match repository.read_at(base, settings::PATH)? {
        Some(bytes) => (text::plain(&text::decode(&bytes)), Source::Base),
        None => (init::propose_at(&repository, base)?, Source::Proposed),
    };
    let name = format!("{}:{}", base.short(), settings::PATH);
    Ok((Frozen::of(&Settings::parse(&typed, Path::new(&name))?), source))
}

impl Source {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Frozen => "the frozen settings",
            Self::Base => "the base commit's settings",
            Self::Proposed => "the settings detected from the base commit",
        }
    }
}
