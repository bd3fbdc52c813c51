//! Reading GEP files into the store.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use whetstone_core::{Code, Error, Result, text};
use whetstone_store::Transaction;

use super::asset::{Asset, Kind, id_of};
use super::reading::{LISTS, files_in, read};
use super::{export, hash, shape};
use crate::db;
use crate::evolution::Evolution;

/// What an import did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    /// Genes added or replaced.
    pub genes: usize,
    /// Capsules added or replaced.
    pub capsules: usize,
    /// Events added or replaced.
    pub events: usize,
    /// Assets that were there already.
    pub unchanged: usize,
    /// Assets that were left out.
    pub skipped: Vec<Skipped>,
    /// Assets that were taken without some of their fields.
    pub trimmed: Vec<Skipped>,
}

/// Something that an import left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// The file that holds it.
    pub file: PathBuf,
    /// The asset's id, if it has one.
    pub id: String,
    /// What was left out, and why.
    pub reason: String,
}

/// Takes the genes, capsules and events of a GEP file or folder: all that are sound, or none
/// if a file cannot be parsed. Nothing in them is ever run.
pub fn import(evolution: &Evolution, path: &Path) -> Result<Imported> {
    let mut report = Imported::default();
    let mut assets = Vec::new();
    for file in files_in(path)? {
        for (kind, asset) in read(&file)? {
            let id = text::clip(id_of(&asset), 100);
            let note = |reason| Skipped { file: file.clone(), id, reason };
            match admit(kind, asset) {
                Ok((kind, asset, dropped)) => {
                    assets.push((kind, asset));
                    let reason = format!("GEP does not allow its {}", dropped.join(", "));
                    report.trimmed.extend((!dropped.is_empty()).then(|| note(reason)));
                }
                Err(reason) => report.skipped.push(note(reason)),
            }
        }
    }
    if assets.is_empty() && report.skipped.is_empty() {
        let message = format!("{} holds no GEP genes, capsules or events.", path.display());
        return Err(Error::new(Code::NotFound, message));
    }
    evolution.ledger.storage()?.store.write(|tx| store(tx, &assets, report.clone()))
}

fn admit(kind: Option<Kind>, asset: Asset) -> Result<(Kind, Asset, Vec<String>), String> {
    let kind = kind.ok_or("its `type` is not Gene, Capsule or EvolutionEvent")?;
    let claimed = asset.get("asset_id").and_then(Value::as_str);
    if claimed.is_some_and(|claimed| !hash::is_id_of(&asset, claimed)) {
        return Err(
            "its `asset_id` is not the hash of its contents. If it was edited on purpose, \
                    remove that field"
                .to_owned(),
        );
    }
    if id_of(&asset).contains('\0') {
        return Err("its `id` holds a NUL character".to_owned());
    }
    shape::conform(kind, asset).map(|(asset, dropped)| (kind, asset, dropped))
}

fn store(tx: &Transaction, assets: &[(Kind, Asset)], mut report: Imported) -> Result<Imported> {
    let counts = [&mut report.genes, &mut report.capsules, &mut report.events];
    for ((_, kind), count) in LISTS.into_iter().zip(counts) {
        let held = export::all(tx, kind)?;
        let held: HashMap<_, _> = held.iter().map(|it| (id_of(it), &it["asset_id"])).collect();
        let given = || assets.iter().filter(|(of, _)| *of == kind).map(|(_, asset)| asset);
        // These files are logs, in which the last line with an id is the one that counts.
        let last: HashMap<_, _> = given().enumerate().map(|(at, it)| (id_of(it), at)).collect();
        for (_, asset) in given().enumerate().filter(|(at, it)| last[id_of(it)] == *at) {
            if held.get(id_of(asset)) == Some(&&asset["asset_id"]) {
                report.unchanged += 1;
                continue;
            }
            db::save_asset(tx, kind, id_of(asset), asset)?;
            *count += 1;
        }
    }
    Ok(report)
}
