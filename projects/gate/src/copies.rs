//! `gate.copy`: ignored files of the user's checkout, such as `.env`, that the checks need.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use whetstone_core::settings::InnerPath;
use whetstone_core::{Code, Context, Digest, Error, Result, files};
use whetstone_repo::Git;

/// The files to copy.
#[derive(Clone, Debug, Default)]
pub struct Copies {
    from: PathBuf,
    paths: Vec<PathBuf>,
    /// Changes whenever one of them does. `None` if there are none.
    pub stamp: Option<Digest>,
}

impl Copies {
    /// The files at and under `listed`, in the user's `checkout`.
    pub fn find(checkout: &Path, listed: &[InnerPath]) -> Result<Self> {
        let (mut paths, mut stamps) = (Vec::new(), Vec::new());
        for path in listed.iter().map(AsRef::<Path>::as_ref) {
            require_ignored(checkout, path)?;
            for entry in WalkDir::new(checkout.join(path)).sort_by_file_name() {
                let entry = entry.map_err(Into::into).cannot("read", path)?;
                let file = fs::metadata(entry.path()).cannot("read", entry.path())?;
                if let (true, Ok(inner)) = (file.is_file(), entry.path().strip_prefix(checkout)) {
                    stamps.push(format!("{inner:?} {} {:?}", file.len(), file.modified().ok()));
                    paths.push(inner.to_owned());
                }
            }
        }
        let stamp = (!stamps.is_empty()).then(|| Digest::of(stamps.join("\n")));
        Ok(Self { from: checkout.to_owned(), paths, stamp })
    }

    /// Puts them into the checkout `top`, in place of anything that its commit has there. Those
    /// under `kept` are there already, as a setup left them.
    pub fn put_in(&self, top: &Path, kept: &[PathBuf]) -> Result<()> {
        for path in self.paths.iter().filter(|path| !kept.iter().any(|it| path.starts_with(it))) {
            let target = top.join(path);
            // A commit can have a symlink on the way, which would lead out of the checkout.
            let on_the_way = target.ancestors().skip(1).take_while(|folder| *folder != top);
            let is_no_folder = |it: &&Path| it.symlink_metadata().is_ok_and(|it| !it.is_dir());
            let obstacles: Vec<_> = on_the_way.filter(is_no_folder).collect();
            files::remove(obstacles.last().copied().unwrap_or(&target))?;
            let folder = target.parent().unwrap_or(top);
            fs::create_dir_all(folder).cannot("create", folder)?;
            fs::copy(self.from.join(path), &target).cannot("copy", path)?;
        }
        Ok(())
    }
}

/// A tracked file would hide the candidate's version of itself. And an agent that can edit the
/// checkout could point a symlink at anything, so what is copied must really be in there.
fn require_ignored(checkout: &Path, path: &Path) -> Result<()> {
    let is_inside = |it: &Path| files::resolve(it).starts_with(checkout);
    let mut all = WalkDir::new(checkout.join(path)).into_iter().flatten();
    let asked = [Path::new("check-ignore"), Path::new("--quiet"), &Path::new(".").join(path)];
    let cause = if !checkout.join(path).exists() {
        format!("is missing from {}", checkout.display())
    } else if !all.all(|entry| is_inside(entry.path())) {
        "leads out of the checkout through a symlink".to_owned()
    } else if Git::at(checkout).ask(asked)?.is_none() {
        "is not ignored by git".to_owned()
    } else {
        return Ok(());
    };
    let message = format!("gate.copy lists {}, which {cause}.", path.display());
    Err(Error::new(Code::ConfigInvalid, message))
}
