//! The languages that Whetstone knows.

pub mod go;
pub mod javascript;
pub mod python;
pub mod rust;

use crate::language::Language;

/// In a project with several languages, their checks are proposed in this order.
pub static ALL: [&Language; 4] =
    [&rust::LANGUAGE, &javascript::LANGUAGE, &python::LANGUAGE, &go::LANGUAGE];
