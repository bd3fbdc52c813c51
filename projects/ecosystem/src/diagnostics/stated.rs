//! What the readers of each form give.

/// A diagnostic as a checker gives it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stated {
    pub path: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub rule: String,
    pub message: String,
}

/// The rule of a file that a formatter would change. Its lines do not tell such findings apart,
/// since a formatter names those around the fault.
pub const FORMAT: &str = "format";
