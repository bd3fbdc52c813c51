//! The limit on how many values a request may have.
//!
//! Once parsed, each value takes a few hundred bytes, however short its text is. So the values are
//! counted first.

use std::sync::LazyLock;

use regex::bytes::Regex;
use whetstone_core::{Code, Error, Result};

const MAX_VALUES: usize = 250_000;

/// The values that one request has used so far.
#[derive(Default)]
pub struct ValueBudget(usize);

impl ValueBudget {
    /// Counts the values in `json`, and fails if the request now has too many.
    pub fn spend(&mut self, json: &[u8]) -> Result<()> {
        // A value follows each opening bracket and each comma, except inside a string.
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"?|[\[{,]"#).unwrap());
        self.0 += TOKEN.find_iter(json).filter(|token| token.as_bytes()[0] != b'"').count();
        if self.0 > MAX_VALUES {
            let message = format!("the request has over {MAX_VALUES} values, which is the limit.");
            return Err(Error::new(Code::TooLarge, message));
        }
        Ok(())
    }
}
