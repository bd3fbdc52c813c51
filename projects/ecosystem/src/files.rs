//! A read-only view of a project's files, wherever they are kept.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use whetstone_core::{Error, Result, text};

type Read = dyn Fn(&str) -> Result<Vec<u8>>;

/// The files of a project, by their paths from its top.
pub struct Files {
    paths: BTreeSet<String>,
    read: Box<Read>,
}

impl Files {
    /// The files at `paths`. `read` is asked for no others.
    pub fn new(paths: BTreeSet<String>, read: impl Fn(&str) -> Result<Vec<u8>> + 'static) -> Self {
        Self { paths, read: Box::new(read) }
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    /// Another tool's file is only a clue, so one that is missing or oddly encoded is no error.
    pub(crate) fn read(&self, path: &str) -> Result<String> {
        let bytes = if self.has(path) { (self.read)(path)? } else { Vec::new() };
        Ok(text::plain(&text::decode(&bytes)))
    }

    /// A JSON manifest, or null if there is none. A mistake in it is an error, because skipping the
    /// file would leave its tests out of the gate.
    pub(crate) fn json(&self, path: &str) -> Result<Value> {
        if !self.has(path) {
            return Ok(Value::Null);
        }
        serde_json::from_str(&self.read(path)?)
            .map_err(|error| Error::config_invalid(Path::new(path), error.line(), error))
    }

    /// A TOML manifest, or an empty table if there is none.
    pub(crate) fn toml(&self, path: &str) -> Result<Value> {
        let typed = self.read(path)?;
        toml::from_str(&typed).map_err(|error| {
            let line = text::line_at(&typed, error.span().map_or(0, |span| span.start));
            Error::config_invalid(Path::new(path), line, error.message())
        })
    }
}

/// The last part of `path`.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
