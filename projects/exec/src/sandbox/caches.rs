//! Where tools keep their downloads and builds. It is never where the user's own tools do.

use std::path::{Path, PathBuf};
use std::{env, fs};

use whetstone_core::{Context, Result, files};
use whetstone_ecosystem::tools::{self, Cache, Holds};

use super::home::{Home, users_home};

/// The caches of one checkout.
#[derive(Clone, Debug)]
pub struct Caches {
    /// What only this checkout reads, and may write.
    pub own: PathBuf,
    /// What the setups of all checkouts download into. Everything else can only read it.
    pub shared: Option<PathBuf>,
}

impl Caches {
    /// Caches that share nothing.
    pub fn alone(own: PathBuf) -> Self {
        Self { own, shared: None }
    }

    /// The variables that point tools at these, for a host that has its own sandbox.
    pub fn variables(&self) -> Result<Vec<(&'static str, PathBuf)>> {
        self.prepare(false, &mut Home::default())
    }

    pub(super) fn prepare(
        &self,
        is_setup: bool,
        home: &mut Home,
    ) -> Result<Vec<(&'static str, PathBuf)>> {
        let make = |top: &Path| {
            fs::create_dir_all(top).cannot("create", top).map(|()| files::resolve(top))
        };
        let (own, shared) = (make(&self.own)?, self.shared.as_deref().map(make).transpose()?);
        let place = |cache: &Cache| {
            let name = cache.variable.to_ascii_lowercase();
            let shared =
                shared.as_ref().map(|top| top.join(&name)).filter(|it| match cache.holds {
                    Holds::Downloads => is_setup,
                    // What no setup has filled is of no use, and a check with the network needs its own.
                    Holds::Packages => is_setup || is_filled(it),
                    Holds::Builds => false,
                });
            let folder = shared.unwrap_or_else(|| own.join(name));
            if let Some((users, file)) = settings_of(cache) {
                home.share_settings(&users.join(file), &folder.join(file));
            }
            (cache.variable, folder)
        };
        Ok(tools::caches().map(place).collect())
    }
}

/// The user's own folder for `cache`, and the name of the settings in it.
fn settings_of(cache: &Cache) -> Option<(PathBuf, &'static str)> {
    let (usual, file) = cache.settings?;
    let moved = env::var_os(cache.variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some((moved.or_else(|| Some(users_home()?.join(usual)))?, file))
}

fn is_filled(folder: &Path) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| !entry.path().is_symlink())
}
