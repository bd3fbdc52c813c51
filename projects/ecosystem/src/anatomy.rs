//! What a language says about how its code is built, for `code` to read it by.

use tree_sitter::Language as Grammar;

/// How the code of one language is built. Each list has the names of kinds of node, with spaces between.
pub struct Anatomy {
    /// The grammar of the file at a path.
    pub grammar: fn(&str) -> Grammar,
    /// What has parameters and a body, with or without a name.
    pub functions: &'static str,
    /// What has declarations in its `body`, as a class does.
    pub containers: &'static str,
    /// Every other declaration.
    pub declarations: &'static str,
    /// What only adds something to the declaration that is its last child.
    pub wrappers: &'static str,
    /// Lists of statements.
    pub blocks: &'static str,
    /// The kind and the field of each value that a declaration may be given.
    pub values: &'static [(&'static str, &'static str)],
    /// What chooses by its `condition`.
    pub branches: &'static str,
    /// Statements that other code can be built without.
    pub effects: &'static str,
    /// A statement that does nothing.
    pub nothing: &'static str,
    /// What does not run, such as a type or an import.
    pub inert: &'static str,
    /// How conditions are written.
    pub logic: Logic,
    /// Given a function's type of result and one of its results, another result of that type.
    pub wrong_result: fn(&str, &str) -> Option<String>,
    /// Whether the last expression of a function is its result.
    pub returns_last_expression: bool,
}

/// The words of a language's conditions.
#[derive(Clone, Copy)]
pub struct Logic {
    pub and: &'static str,
    pub or: &'static str,
    pub not: &'static str,
    pub no: &'static str,
    pub yes: &'static str,
}

impl Logic {
    pub const OF_C: Self = Self { and: "&&", or: "||", not: "!", no: "false", yes: "true" };
}

/// The names and numbers in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|it| !it.is_empty())
}
