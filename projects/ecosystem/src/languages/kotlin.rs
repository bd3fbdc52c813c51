//! Kotlin. Its projects are built as Java's are, so this only reads its tests.

mod syntax;

use super::java;
use crate::language::{Language, TestIds, Tools};

pub static LANGUAGE: Language = Language {
    suffixes: &[".kt"],
    propose: |_| Ok(None),
    projects: java::PROJECTS,
    configuration: &[],
    optional_tools: &[],
    essence: |_, _, _| None,
    manifests: &[],
    anatomy: None,
    syntax: &syntax::Kotlin,
    inline_tests: None,
    shadows: |_, _, _| Ok(false),
    test_ids: TestIds::PLAIN,
    tools: Tools::NONE,
};
