//! Changing another tool's file, and keeping the way it was saved.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use toml_edit::DocumentMut;
use whetstone_core::{Error, Result, files, text};

/// Changes a file, given as text without a byte-order mark.
type Edit<'a> = &'a dyn Fn(&Path, &str) -> Result<String>;

/// Applies `edit` to the plain text, and puts back the byte-order mark and line endings.
pub fn change(path: PathBuf, edit: Edit<'_>) -> Result<Option<(PathBuf, String)>> {
    let saved = files::read_as_saved(&path)?.unwrap_or_default();
    let plain = text::plain(&saved);
    let edited = edit(&path, &plain)?;
    if edited.trim_end() == plain.trim_end() {
        return Ok(None);
    }
    Ok(Some((path, text::saved_like(&saved, &edited))))
}

/// JSON with its comments and its layout.
pub fn parse_json(path: &Path, typed: &str) -> Result<CstRootNode> {
    CstRootNode::parse(typed, &ParseOptions::default())
        .map_err(|error| Error::config_invalid(path, error.line_display(), error.kind()))
}

/// TOML with its comments and its layout.
pub fn parse_toml(path: &Path, typed: &str) -> Result<DocumentMut> {
    typed.parse().map_err(|error: toml_edit::TomlError| {
        let line = text::line_at(typed, error.span().map_or(0, |span| span.start));
        Error::config_invalid(path, line, error.message())
    })
}
