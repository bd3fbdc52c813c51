//! The languages that Whetstone knows.

pub mod go;
pub mod java;
pub mod javascript;
pub mod kotlin;
pub mod python;
pub mod rust;

use std::path::Path;

use crate::language::Language;

/// In a project with several languages, their checks are proposed in this order.
pub static ALL: [&Language; 6] = [
    &rust::LANGUAGE,
    &javascript::LANGUAGE,
    &python::LANGUAGE,
    &go::LANGUAGE,
    &java::LANGUAGE,
    &kotlin::LANGUAGE,
];

/// The language of the source file at `path`.
pub fn of(path: &Path) -> Option<&'static Language> {
    ALL.into_iter().find(|language| language.is_of(path))
}
