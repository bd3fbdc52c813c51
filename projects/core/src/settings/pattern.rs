//! The regular expression of `must_match`.

use std::sync::mpsc;
use std::time::Duration;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// How often a search checks whether its result is still wanted.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A regular expression, in which `^` and `$` match at the ends of each line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Regex);

impl Pattern {
    /// The expression as typed.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Whether it is found anywhere in `output`. `None` if `is_wanted` turned false first.
    ///
    /// A huge pattern can take minutes on a large output, and `regex` cannot be interrupted. So the
    /// search gets its own thread, which is left to finish by itself if nobody waits any longer.
    pub fn search(&self, output: &[u8], is_wanted: &dyn Fn() -> bool) -> Option<bool> {
        if !is_wanted() {
            return None;
        }
        let (regex, output) = (self.0.clone(), output.to_vec());
        let (sender, result) = mpsc::channel();
        std::thread::spawn(move || sender.send(regex.is_match(&output)));
        loop {
            let is_found = result.recv_timeout(POLL_INTERVAL).ok();
            if is_found.is_some() || !is_wanted() {
                return is_found;
            }
        }
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(typed: String) -> Result<Self, regex::Error> {
        RegexBuilder::new(&typed).multi_line(true).crlf(true).build().map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.as_str().to_owned()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

#[cfg(test)]
mod tests;
