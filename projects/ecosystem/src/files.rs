//! A read-only view of a project's files, wherever they are kept.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use serde_json::Value;
use whetstone_core::{Error, Result, text};

use crate::paths::is_any_under;
use crate::yaml;

type Read = dyn Fn(&str) -> Result<Vec<u8>>;

/// The files of a project, by their paths from its top.
pub struct Files {
    paths: BTreeSet<String>,
    read: Rc<Read>,
    /// Their folder in the repository, with a slash after it. Empty for the top.
    prefix: String,
}

impl Files {
    /// The files at `paths`. `read` is asked for no others.
    pub fn new(paths: BTreeSet<String>, read: impl Fn(&str) -> Result<Vec<u8>> + 'static) -> Self {
        Self { paths, read: Rc::new(read), prefix: String::new() }
    }

    #[cfg(test)]
    pub(crate) fn of(files: &[(&str, &str)]) -> Self {
        let texts: std::collections::BTreeMap<_, _> =
            files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        Self::new(texts.keys().cloned().collect(), move |path| Ok(texts[path].clone().into()))
    }

    /// Those in the folder `dir`, by their paths from there.
    pub(crate) fn within(&self, dir: &str) -> Self {
        let dir = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let from_there = self.paths.range(dir.clone()..).map_while(|path| path.strip_prefix(&dir));
        let paths = from_there.map(str::to_owned).collect();
        Self { paths, read: self.read.clone(), prefix: self.prefix.clone() + &dir }
    }

    /// The same, less those in the folders `dirs`.
    pub(crate) fn without(mut self, dirs: &[String]) -> Self {
        self.paths.retain(|path| !dirs.iter().any(|dir| Path::new(path).starts_with(dir)));
        self
    }

    /// Whether `path` is a file, or a folder with one in it.
    pub(crate) fn has_under(&self, path: &str) -> bool {
        self.has(path)
            || (!path.is_empty() && is_any_under(&self.paths, path.trim_end_matches('/')))
    }

    fn full(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    /// Another tool's file is only a clue, so one that is missing or oddly encoded is no error.
    pub(crate) fn read(&self, path: &str) -> Result<String> {
        let bytes = if self.has(path) { (self.read)(&self.full(path))? } else { Vec::new() };
        Ok(text::plain(&text::decode(&bytes)))
    }

    /// A JSON manifest, or null if there is none. A mistake in it is an error, because skipping the
    /// file would leave its tests out of the gate.
    pub(crate) fn json(&self, path: &str) -> Result<Value> {
        if !self.has(path) {
            return Ok(Value::Null);
        }
        serde_json::from_str(&self.read(path)?).map_err(|error| {
            Error::config_invalid(Path::new(&self.full(path)), error.line(), error)
        })
    }

    /// A YAML manifest, or null if there is none.
    pub(crate) fn yaml(&self, path: &str) -> Result<Value> {
        yaml::parse(&self.read(path)?).map_err(|line| {
            Error::config_invalid(Path::new(&self.full(path)), line, "this is not valid YAML")
        })
    }

    /// A TOML manifest, or an empty table if there is none.
    pub(crate) fn toml(&self, path: &str) -> Result<Value> {
        let typed = self.read(path)?;
        toml::from_str(&typed).map_err(|error| {
            let line = text::line_at(&typed, error.span().map_or(0, |span| span.start));
            Error::config_invalid(Path::new(&self.full(path)), line, error.message())
        })
    }
}

/// The last part of `path`.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
