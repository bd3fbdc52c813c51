//! What Whetstone knows about each programming language and its tools. Nothing here runs a program.
//!
//! Each public module answers one question, for every language:
//!
//! | module | question |
//! |---|---|
//! | [`proposal`] | Which checks should this project have? |
//! | [`edits`] | Does this change only add tests? |
//! | [`coverage`] | Does any check reach this file? |
//! | [`code`] | What does this file declare, and how could its new lines be wrong? |
//! | [`colours`] | Which parts of this file are keywords, strings or comments? |
//! | [`focus`] | How does this command run only these tests? |
//! | [`reader`] | Which tests passed? |
//! | [`diagnostics`] | Which of a linter's findings are new? |
//! | [`names`] | Which tests does this name stand for? |
//! | [`tools`] | Where do the tools keep their caches, and which files does a command run? |
//!
//! To add a language, fill in a `Language` (see `language.rs`) in a new file under `languages/`,
//! and list it in `languages.rs`.

pub mod code;
pub mod colours;
pub mod coverage;
pub mod diagnostics;
pub mod edits;
pub mod focus;
pub mod names;
pub mod proposal;
pub mod reader;
pub mod report;
pub mod shell;
pub mod tools;

mod additions;
mod anatomy;
mod base;
mod ci;
mod commands;
mod effects;
mod files;
mod ini;
mod language;
mod languages;
mod manifest;
mod members;
mod part;
mod paths;
mod programs;
mod surroundings;
mod syntax;
mod tree;
mod yaml;

pub use commands::Commands;
pub use files::Files;
pub use languages::javascript::style;
