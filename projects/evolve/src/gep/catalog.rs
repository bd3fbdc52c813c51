//! The assets that a repository has: the built-in genes, and all that was imported.

use serde_json::Value;
use whetstone_core::{Error, Result};
use whetstone_store::Transaction;

use super::asset::{Asset, Kind, id_of};
use super::shape;
use crate::db;

/// The assets of one kind. An imported one replaces a built-in one with the same id.
pub fn stored(tx: &Transaction, kind: Kind) -> Result<Vec<Asset>> {
    let imported = db::imported_assets(tx, kind)?;
    let mut assets = if kind == Kind::Gene { built_in_genes()? } else { Vec::new() };
    assets.retain(|own| imported.iter().all(|other| id_of(other) != id_of(own)));
    assets.extend(imported);
    Ok(assets)
}

pub fn built_in_genes() -> Result<Vec<Asset>> {
    let genes: Vec<Asset> =
        serde_json::from_str(include_str!("genes.json")).map_err(Error::internal)?;
    genes.into_iter().map(|gene| own(Kind::Gene, gene.into())).collect()
}

/// An asset of Whetstone's own making, completed.
pub fn own(kind: Kind, fields: Value) -> Result<Asset> {
    let fields = serde_json::from_value(fields).map_err(Error::internal)?;
    Ok(shape::conform(kind, fields).map_err(Error::internal)?.0)
}
