//! Reading GEP files into the store.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use whetstone_core::{Code, Context, Error, Result, files, text};
use whetstone_store::Transaction;

use super::{Asset, Kind, export, hash, id_of, shape};
use crate::{Evolution, db};

/// The lists that a file may hold, which also give their names to files and to an archive's folders.
const LISTS: [(&str, Kind); 3] =
    [("genes", Kind::Gene), ("capsules", Kind::Capsule), ("events", Kind::EvolutionEvent)];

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
    evolution.storage()?.store.write(|tx| store(tx, &assets, report.clone()))
}

/// Each object in a JSON or JSON Lines file, with the kind that its `type` or its list gives it.
pub(super) fn read(file: &Path) -> Result<Vec<(Option<Kind>, Asset)>> {
    let text = files::read_text(file)?.unwrap_or_default();
    let mut found = Vec::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter() {
        let value = value.map_err(|cause| Error::config_invalid(file, cause.line(), cause))?;
        collect(value, None, &mut found);
    }
    Ok(found)
}

fn collect(value: Value, listed_as: Option<Kind>, found: &mut Vec<(Option<Kind>, Asset)>) {
    match value {
        Value::Array(items) => items.into_iter().for_each(|item| collect(item, listed_as, found)),
        Value::Object(mut object)
            if LISTS.iter().any(|(name, _)| object.contains_key(*name))
                && !object.contains_key("id") =>
        {
            for (name, kind) in LISTS {
                collect(object.shift_remove(name).unwrap_or_default(), Some(kind), found);
            }
        }
        Value::Object(asset) => {
            let typed = asset.get("type").map(|name| serde_json::from_value(name.clone()).ok());
            found.push((typed.unwrap_or(listed_as), asset));
        }
        _ => {}
    }
}

fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if path.extension().is_some_and(|extension| extension == "gepx") && path.is_file() {
        let message = format!(
            "{} is an archive. Unpack it with `tar -xzf`, and import the folder.",
            path.display()
        );
        return Err(Error::invalid_arguments(message));
    }
    if !path.metadata().cannot("read", path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let names = LISTS.iter().flat_map(|(list, _)| {
        [path.to_owned(), path.join(list)]
            .into_iter()
            .flat_map(move |dir| ["json", "jsonl"].map(|form| dir.join(format!("{list}.{form}"))))
    });
    Ok(names.filter(|file| file.is_file()).collect())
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
