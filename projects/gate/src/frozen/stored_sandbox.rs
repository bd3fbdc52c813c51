//! `[sandbox]` as it is stored, which differs from how it is typed in the one key `network`.
//!
//! Settings that leave the key out are stored with `true` there, and their digests depend on that.
//! So a stored `true` means the default, and an open network has a word of its own.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::{Value, json};
use whetstone_core::settings::{Network, Sandbox};

pub fn serialize<S: Serializer>(sandbox: &Sandbox, target: S) -> Result<S::Ok, S::Error> {
    let mut stored = serde_json::to_value(sandbox).map_err(ser::Error::custom)?;
    stored["network"] = match sandbox.network {
        Network::Closed => json!(false),
        Network::Setup => json!(true),
        Network::Open => json!("open"),
    };
    stored.serialize(target)
}

pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Sandbox, D::Error> {
    let mut stored = serde_json::Map::deserialize(source)?;
    let network = match stored.remove("network") {
        Some(Value::Bool(false)) => Network::Closed,
        Some(word) if word == "open" => Network::Open,
        _ => Network::Setup,
    };
    let rest = serde_json::from_value(stored.into()).map_err(de::Error::custom)?;
    Ok(Sandbox { network, ..rest })
}
