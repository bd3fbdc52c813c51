//! Syntax colours for a diff. They come from whole files, since a hunk may begin inside a comment.

use std::collections::HashMap;

use whetstone_core::Result;
use whetstone_ecosystem::colours;
use whetstone_repo::{ChangedFile, Object, Repository};

use crate::widgets::diff::Notes;

/// How much source code is parsed for one page.
const COLOURED_BYTES: u64 = 500_000;

/// The colours of each line of some files, by the id of their contents.
pub struct Colours(HashMap<String, Vec<colours::Line>>);

impl Colours {
    /// Of both versions of as many of `files` as there is time for.
    pub fn of<'a>(
        repository: &Repository,
        files: impl Iterator<Item = &'a ChangedFile>,
    ) -> Result<Self> {
        let files = files.filter(|file| colours::knows(&file.change.path));
        let versions = files.flat_map(|file| file.versions().map(|it| (&file.change.path, it)));
        let versions: Vec<_> = versions.filter(|(_, it)| it.is_plain_file()).collect();
        let (mut room, mut small) = (COLOURED_BYTES, Vec::new());
        for (version, size) in
            versions.iter().zip(repository.sizes(versions.iter().map(|it| it.1))?)
        {
            if size <= room {
                room -= size;
                small.push(*version);
            }
        }
        let contents = repository.read_files(&Vec::from_iter(small.iter().map(|it| it.1)))?;
        let coloured = small.iter().zip(contents).filter_map(|((path, version), bytes)| {
            Some((version.id.clone(), colours::by_line(path, str::from_utf8(&bytes).ok()?)))
        });
        Ok(Self(coloured.collect()))
    }

    pub fn notes_on(&self, file: &ChangedFile) -> Notes<'_> {
        let lines = |version: &Option<Object>| {
            version.as_ref().and_then(|it| self.0.get(&it.id)).map_or(&[][..], Vec::as_slice)
        };
        Notes { old: lines(&file.old), new: lines(&file.new), survivors: Vec::new() }
    }
}
