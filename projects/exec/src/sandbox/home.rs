//! The private `HOME` of a sandbox.
//!
//! It has links to the parts of the user's own that may be read, each in its usual place, so that
//! tools find their toolchains and settings as they always do.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use whetstone_core::settings::Sandbox;
use whetstone_core::{Context, Result, files, text};
use whetstone_ecosystem::tools;

use super::secrets;

/// Test suites make commits, and git refuses that to someone with no name. Without the filter, it
/// would take each file of Git LFS for changed.
const GIT_CONFIG: &str = "[user]
name = Whetstone
email = whetstone@localhost
[filter \"lfs\"]
clean = git-lfs clean -- %f
smudge = git-lfs smudge -- %f
";

#[derive(Debug, Default)]
pub(super) struct Home {
    pub dir: PathBuf,
    /// The real paths that its links lead to.
    pub linked: Vec<PathBuf>,
    /// The user's settings that were left out, because they hold a credential.
    pub withheld: Vec<PathBuf>,
    /// What a person has made readable, credentials or not.
    granted: Vec<PathBuf>,
}

impl Home {
    pub fn new(dir: PathBuf) -> Result<Self> {
        fs::create_dir_all(&dir).cannot("create", &dir)?;
        Ok(Self { dir: files::resolve(&dir), ..Self::default() })
    }

    /// Adds the links that it lacks, among them those to the user's files in `readable`.
    pub fn furnish(&mut self, settings: &Sandbox, readable: &[PathBuf]) {
        let Some(users) = users_home() else { return };
        let typed = settings.readable.iter().chain(&settings.writable).chain(&settings.sockets);
        self.granted = typed.chain(readable).filter_map(|path| in_users_home(path)).collect();
        for path in &self.granted {
            if let Ok(inner) = path.strip_prefix(&users) {
                link(path, &self.dir.join(inner));
            }
        }
        for installation in tools::installations() {
            let folder = Path::new(installation.trim_end_matches("/*"));
            let parts = match installation.ends_with("/*") {
                true => visible_entries(&users.join(folder)).map(|it| folder.join(it)).collect(),
                false => vec![folder.to_owned()],
            };
            parts.iter().for_each(|part| self.share(&users.join(part), &self.dir.join(part)));
        }
        for file in tools::settings() {
            self.share_settings(&users.join(file), &self.dir.join(file));
        }
        if let Ok(mut file) = fs::File::create_new(self.dir.join(".gitconfig")) {
            let _ = file.write_all(GIT_CONFIG.as_bytes());
        }
    }

    /// Makes the user's settings in `file` appear at `place`, unless they hold a credential.
    pub fn share_settings(&mut self, file: &Path, place: &Path) {
        if has_credential(file) && !self.granted.iter().any(|granted| file.starts_with(granted)) {
            self.withheld.push(file.to_owned());
            // Tools mind a file that they cannot read, but not one that is missing.
            if is_real(place) && fs::read_link(place).is_ok_and(|target| target == file) {
                let _ = fs::remove_file(place);
            }
        } else {
            self.share(file, place);
        }
    }

    /// The user's own file, if a program that looks for it at `path` finds nothing.
    pub fn missing_file(&self, path: &Path) -> Option<PathBuf> {
        let users = users_home()?.join(path.strip_prefix(&self.dir).ok()?);
        (!path.exists() && users.exists()).then_some(users)
    }

    fn share(&mut self, path: &Path, place: &Path) {
        if let Ok(real) = fs::canonicalize(path) {
            link(path, place);
            self.linked.push(real);
        }
    }
}

/// The settings of package managers that the sandbox leaves out, unless `sandbox.readable` names
/// them. They are given from `~`.
pub fn files_with_credentials() -> Vec<String> {
    let in_caches = tools::caches().filter_map(|cache| cache.settings);
    let in_caches = in_caches.map(|(folder, file)| format!("~/{folder}/{file}"));
    let all = tools::settings().map(|file| format!("~/{file}")).chain(in_caches);
    all.filter(|file| in_users_home(Path::new(file)).is_some_and(|it| has_credential(&it)))
        .collect()
}

pub(super) fn users_home() -> Option<PathBuf> {
    env::home_dir().map(|home| files::resolve(&home))
}

/// The absolute form of a `typed` path, if that begins at `~` or is absolute already.
pub(super) fn in_users_home(typed: &Path) -> Option<PathBuf> {
    match typed.strip_prefix("~") {
        Ok(rest) => Some(users_home()?.join(rest)),
        Err(_) => typed.is_absolute().then(|| typed.to_owned()),
    }
}

fn has_credential(file: &Path) -> bool {
    fs::read(file).is_ok_and(|bytes| secrets::holds_a_credential(&text::decode(&bytes)))
}

fn visible_entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.file_name());
    names.filter(|name| !name.as_encoded_bytes().starts_with(b".")).map(PathBuf::from)
}

/// Whatever is at `place` already stays.
fn link(target: &Path, place: &Path) {
    if is_real(place) {
        let _ = place.parent().map(fs::create_dir_all);
        let _ = symlink(target, place);
    }
}

/// An earlier program may have left a symlink on the way to `place`, which would lead outside.
fn is_real(place: &Path) -> bool {
    place.ancestors().skip(1).all(|folder| !folder.is_symlink())
}
