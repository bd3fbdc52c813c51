//! Genes, capsules and events in the formats of the Genome Evolution Protocol.

pub(crate) mod genes;
pub(crate) mod signals;

mod export;
mod hash;
mod import;
mod shape;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use whetstone_core::{Error, Result};
use whetstone_store::Transaction;

use crate::db;
pub use export::{Exported, export};
pub use import::{Imported, Skipped, import};

/// The version of GEP's schemas that assets are held to.
const SCHEMA_VERSION: &str = "1.13.0";

/// A gene, a capsule or an event. It keeps the fields that the loop has no use for.
pub(crate) type Asset = Map<String, Value>;

/// An asset's `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Gene,
    Capsule,
    EvolutionEvent,
}

/// The built-in and the imported assets of one kind. An imported one replaces its namesake.
pub(crate) fn stored(tx: &Transaction, kind: Kind) -> Result<Vec<Asset>> {
    let imported = db::imported_assets(tx, kind)?;
    let mut assets = if kind == Kind::Gene { built_in_genes()? } else { Vec::new() };
    assets.retain(|own| imported.iter().all(|other| id_of(other) != id_of(own)));
    assets.extend(imported);
    Ok(assets)
}

fn built_in_genes() -> Result<Vec<Asset>> {
    let genes: Vec<Asset> =
        serde_json::from_str(include_str!("gep/genes.json")).map_err(Error::internal)?;
    genes.into_iter().map(|gene| own(Kind::Gene, gene.into())).collect()
}

/// An asset of Whetstone's own making, completed.
fn own(kind: Kind, fields: Value) -> Result<Asset> {
    let fields = serde_json::from_value(fields).map_err(Error::internal)?;
    Ok(shape::conform(kind, fields).map_err(Error::internal)?.0)
}

fn id_of(asset: &Asset) -> &str {
    asset.get("id").and_then(Value::as_str).unwrap_or_default()
}
