//! Setting values that are checked when they are read.

use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

/// A shell command that is not blank, since a blank one would always pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Command(String);

impl Command {
    /// The command as typed.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Command {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() {
            return Err("the command is empty, so it would always pass");
        }
        if text.contains('\0') {
            return Err("the command contains a NUL character, which no shell accepts");
        }
        Ok(Self(text))
    }
}

/// The name of a check: 1 to 64 ASCII letters, digits, `_`, `-` and `.`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct CheckId(String);

impl CheckId {
    /// The id as typed.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for CheckId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let allowed = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
        if (1..=64).contains(&text.len()) && text.chars().all(allowed) {
            return Ok(Self(text));
        }
        Err(format!("{text:?} is not an id: use 1 to 64 letters, digits, '_', '-' and '.'"))
    }
}

/// The name of an environment variable, as a shell can use it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct VariableName(String);

impl VariableName {
    /// The name as typed.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for VariableName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if is_plain && text.starts_with(|letter: char| !letter.is_ascii_digit()) {
            return Ok(Self(text));
        }
        Err(format!("{text:?} is not the name of a variable: use letters, digits and '_'"))
    }
}

/// A relative path that names something inside the directory it is joined to, and not in `.git`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct InnerPath(pub(super) PathBuf);

impl AsRef<Path> for InnerPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl TryFrom<PathBuf> for InnerPath {
    type Error = String;

    fn try_from(typed: PathBuf) -> Result<Self, String> {
        let path: PathBuf = typed.components().filter(|part| *part != Component::CurDir).collect();
        let plain = |part| matches!(part, Component::Normal(name) if name != ".git");
        if path.as_os_str().is_empty() || !path.components().all(plain) {
            return Err(format!(
                "{typed:?} must be a relative path inside the repository, without \"..\" or \".git\""
            ));
        }
        Ok(Self(path))
    }
}

/// Path patterns from the top of the repository. `*` stays within a directory, `**` crosses them,
/// and a pattern that names a directory covers everything in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    typed: Vec<String>,
    set: GlobSet,
}

impl Globs {
    /// The patterns as typed.
    pub fn patterns(&self) -> &[String] {
        &self.typed
    }

    /// For each pattern, the leading part that has no wildcard.
    pub fn roots(&self) -> impl Iterator<Item = PathBuf> {
        let is_literal = |part: &&str| *part != ".." && !part.contains(['*', '?', '[', '{', '\\']);
        self.typed.iter().map(move |pattern| pattern.split('/').take_while(is_literal).collect())
    }

    /// The same patterns, each read both from the top and from the folder `dir`.
    pub fn also_from(&self, dir: &Path) -> Self {
        if dir.as_os_str().is_empty() {
            return self.clone();
        }
        let dir = globset::escape(&dir.to_string_lossy().replace('\\', "\\\\"));
        let within = self.typed.iter().map(|it| format!("{dir}/{}", it.trim_start_matches("./")));
        let patterns: Vec<_> = within.chain(self.typed.iter().cloned()).collect();
        patterns.try_into().expect("a valid pattern stays valid after an escaped path")
    }

    /// Whether there are no patterns.
    pub fn is_empty(&self) -> bool {
        self.typed.is_empty()
    }

    /// Whether any pattern covers `path`.
    pub fn covers(&self, path: impl AsRef<Path>) -> bool {
        path.as_ref().ancestors().any(|part| self.set.is_match(part))
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(typed: Vec<String>) -> Result<Self, globset::Error> {
        let mut set = GlobSet::builder();
        for pattern in &typed {
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
        Ok(Self { set: set.build()?, typed })
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.typed
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.typed == other.typed
    }
}

/// The default time limit of a command, in seconds.
pub fn default_timeout() -> NonZeroU32 {
    positive(600)
}

pub(super) fn positive(value: u32) -> NonZeroU32 {
    NonZeroU32::new(value).expect("defaults are positive")
}
