//! The error type of every operation.

use std::fmt::Display;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::code::Code;

/// The result of any operation that a user can ask for.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure as its caller sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// A stable name for programs to match on.
    #[schemars(with = "String")]
    pub code: Code,
    /// The cause, the bad value and the way out.
    pub message: String,
    /// For a mistake in a file, its line, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// For a mistake in a file, its column, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
}

impl Error {
    /// A failure with the given public `code`.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), line: None, column: None }
    }

    /// A bad argument. The message should name the field.
    pub fn invalid_arguments(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArguments, message)
    }

    /// A fault in Whetstone itself.
    pub fn internal(cause: impl Display) -> Self {
        Self::new(
            Code::Internal,
            format!("Whetstone failed: {cause}. Please report this as a bug."),
        )
    }

    /// A mistake in a file that a person typed.
    pub fn config_invalid(file: &Path, line: usize, cause: impl Display) -> Self {
        let message = format!("{}, line {line}: {cause}", file.display());
        Self { line: Some(line), ..Self::new(Code::ConfigInvalid, message) }
    }
}

/// Turns a failure of the operating system into an [`Error`] that says what was being done.
pub trait Context<T> {
    /// Gives `io_error` with the message "cannot `action` `path`: cause".
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> Context<T> for std::io::Result<T> {
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| {
            Error::new(
                Code::IoError,
                format!("cannot {action} {}: {cause}", path.as_ref().display()),
            )
        })
    }
}
