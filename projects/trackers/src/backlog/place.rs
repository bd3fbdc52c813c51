//! What a file's folder, and the settings of the backlog around it, say about its task.

use std::path::{Path, PathBuf};

use whetstone_core::{Result, files};

use crate::front_matter::FrontMatter;

/// At the top of a project. Without it, the settings are in the backlog's own folder.
const PROJECT_SETTINGS: &str = "backlog.config.yml";

pub struct Place {
    pub folder: Folder,
    /// The last of the backlog's statuses, which means done whatever it is called. In lower case.
    pub final_status: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Folder {
    Tasks,
    Completed,
    Archive,
    Drafts,
    Documents,
    Elsewhere,
}

impl Place {
    /// The place of the files in `dir`.
    pub fn of(dir: &Path) -> Result<Self> {
        let (backlog, settings) = backlog_around(dir)?;
        // Outside any known backlog, only the file's own folder counts, or `archive/` above that.
        let archive = dir.parent().filter(|parent| parent.ends_with("archive"));
        let top = backlog.as_deref().or_else(|| archive.unwrap_or(dir).parent());
        let inside = top.and_then(|top| dir.strip_prefix(top).ok()).unwrap_or(dir);
        let is_in = |names: &[&str]| inside.iter().any(|it| names.iter().any(|name| it == *name));
        let folder = if is_in(&["docs", "decisions", "milestones"]) && !is_in(&["tasks"]) {
            Folder::Documents
        } else if is_in(&["archive"]) {
            Folder::Archive
        } else if is_in(&["drafts"]) {
            Folder::Drafts
        } else if is_in(&["completed"]) {
            Folder::Completed
        } else if backlog.is_some() || is_in(&["tasks"]) {
            Folder::Tasks
        } else {
            Folder::Elsewhere
        };
        let final_status = FrontMatter::of(&settings).list("statuses").pop();
        Ok(Self { folder, final_status: final_status.map(|status| status.to_lowercase()) })
    }

    /// Whether tasks are expected here.
    pub fn is_for_tasks(&self) -> bool {
        matches!(self.folder, Folder::Tasks | Folder::Completed | Folder::Archive)
    }
}

/// The backlog's folder, if the settings at the top of `project` name one.
pub fn configured_dir(project: &Path) -> Result<Option<PathBuf>> {
    let settings = files::read_text(&project.join(PROJECT_SETTINGS))?.unwrap_or_default();
    let settings = FrontMatter::of(&settings);
    let named = settings.text("backlog_directory").or_else(|| settings.text("backlogDirectory"));
    Ok(named.map(|dir| files::resolve(&project.join(dir))))
}

/// The folder of the backlog that holds `dir`, and the text of its settings.
fn backlog_around(dir: &Path) -> Result<(Option<PathBuf>, String)> {
    let first_of = |candidates: &[PathBuf]| match candidates.iter().find(|file| file.is_file()) {
        Some(file) => files::read_text(file).map(Option::unwrap_or_default),
        None => Ok(String::new()),
    };
    for above in dir.ancestors() {
        let configured = configured_dir(above)?.filter(|backlog| dir.starts_with(backlog));
        if configured.is_some() {
            return Ok((configured, first_of(&[above.join(PROJECT_SETTINGS)])?));
        }
        if above.ends_with("backlog") || above.ends_with(".backlog") {
            let own = ["config.yml", "config.yaml"].map(|name| above.join(name));
            let settings =
                first_of(&[&[above.with_file_name(PROJECT_SETTINGS)], &own[..]].concat())?;
            return Ok((Some(above.to_owned()), settings));
        }
    }
    Ok((None, String::new()))
}
