//! What genes, capsules and events have in common.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The version of GEP's schemas that assets are held to.
pub const SCHEMA_VERSION: &str = "1.13.0";

/// A gene, a capsule or an event. It keeps the fields that the loop has no use for.
pub type Asset = Map<String, Value>;

/// An asset's `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Gene,
    Capsule,
    EvolutionEvent,
}

pub fn id_of(asset: &Asset) -> &str {
    asset.get("id").and_then(Value::as_str).unwrap_or_default()
}
