//! Reading JSON so that an error gives the line and the field.

use std::path::Path;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use whetstone_core::{Error, Result};

/// A JSON value that trackers write as a string, a number or null, as text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        match Value::deserialize(source)? {
            Value::Null => Ok(Self::default()),
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) => Ok(Self(number.to_string().trim_end_matches(".0").to_owned())),
            _ => Err(serde::de::Error::custom("expected text or a number")),
        }
    }
}

/// Parses JSON that begins on `line` of `file`. An error gives the line and the field.
pub fn parse<'a, T: Deserialize<'a>>(file: &Path, line: usize, json: &'a str) -> Result<T> {
    parse_under("", file, line, json)
}

/// As [`parse`], for the value of `key` in a larger text.
pub(crate) fn parse_under<'a, T: Deserialize<'a>>(
    key: &str,
    file: &Path,
    line: usize,
    json: &'a str,
) -> Result<T> {
    let mistake = |cause: &serde_json::Error, field: &str| {
        let message = cause.to_string();
        let message = message.split(" at line ").next().unwrap_or_default();
        Error::config_invalid(
            file,
            line + cause.line().saturating_sub(1),
            format!("{field}{message}"),
        )
    };
    let mut source = serde_json::Deserializer::from_str(json);
    let value = serde_path_to_error::deserialize(&mut source).map_err(|error| {
        let path = format!("{key}.{}", error.path());
        match path.trim_matches('.') {
            field if field.is_empty() || !error.inner().is_data() => mistake(error.inner(), ""),
            field => mistake(error.inner(), &format!("{field}: ")),
        }
    })?;
    source.end().map_err(|cause| mistake(&cause, ""))?;
    Ok(value)
}
