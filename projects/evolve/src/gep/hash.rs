//! `asset_id`: the SHA-256 of an asset's key-sorted, compact JSON without that field.

#[cfg(test)]
mod tests;

use serde_json::Value;
use whetstone_core::{Digest, Result};

use super::asset::Asset;

/// The id as GEP's SDK computes it, whose form of JSON is RFC 8785's.
pub(super) fn asset_id(asset: &Asset) -> Result<Digest> {
    Digest::of_json(&content(asset))
}

/// Whether `claimed` is the asset's id, by the SDK or by Python's `json.dumps`, which writes `1.0`
/// for `1` and by default escapes all that is not ASCII.
pub(super) fn is_id_of(asset: &Asset, claimed: &str) -> bool {
    let python = python_json(&content(asset));
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte < 0x7f => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let ascii: String = python.encode_utf16().map(escape).collect();
    let mut ids = asset_id(asset).into_iter().chain([python, ascii].map(Digest::of));
    ids.any(|id| id.as_str() == claimed)
}

fn content(asset: &Asset) -> Value {
    let mut content = asset.clone();
    content.shift_remove("asset_id");
    content.into()
}

fn python_json(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(python_json).collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| *key);
            let field = |(key, value): (&String, _)| {
                format!("{}:{}", Value::from(key.as_str()), python_json(value))
            };
            format!("{{{}}}", fields.into_iter().map(field).collect::<Vec<_>>().join(","))
        }
        Value::Number(number) if number.is_f64() => {
            // Rust and Python differ only in how they write an exponent.
            let text = format!("{:?}", number.as_f64().unwrap_or_default());
            let parts = text
                .split_once('e')
                .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
            parts.map_or_else(|| text.clone(), |(digits, power)| format!("{digits}e{power:+03}"))
        }
        plain => plain.to_string(),
    }
}
