//! Writing the genes, and the runs as capsules and events.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use whetstone_core::{Error, Result, files};
use whetstone_store::Transaction;

use super::asset::{Asset, Kind, id_of};
use super::catalog::{own, stored};
use super::reading;
use crate::db;
use crate::evolution::Evolution;
use crate::gep::genes::Library;
use crate::run::record::{Ruling, Run, Verdict};

/// How many assets an export wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Exported {
    /// In `genes.json`.
    pub genes: usize,
    /// In `capsules.json`.
    pub capsules: usize,
    /// In `events.jsonl`.
    pub events: usize,
}

/// Writes `genes.json`, `capsules.json` and `events.jsonl` in `dir`. It replaces an earlier
/// export, but no file that holds an asset which this one lacks.
pub fn export(evolution: &Evolution, dir: &Path) -> Result<Exported> {
    let (genes, capsules, events) = evolution.ledger.storage()?.store.read(|tx| {
        Ok((all(tx, Kind::Gene)?, all(tx, Kind::Capsule)?, all(tx, Kind::EvolutionEvent)?))
    })?;
    let listed = |name: &str, assets| format!("{:#}\n", json!({"version": 1, name: assets}));
    let lines = events.iter().map(|event| format!("{}\n", json!(event))).collect();
    let outputs = [
        (dir.join("genes.json"), &genes, listed("genes", &genes)),
        (dir.join("capsules.json"), &capsules, listed("capsules", &capsules)),
        (dir.join("events.jsonl"), &events, lines),
    ];
    for (file, assets, _) in &outputs {
        let ids: HashSet<_> = assets.iter().map(id_of).collect();
        if reading::read(file)?.iter().any(|(_, there)| !ids.contains(id_of(there))) {
            let message = format!(
                "{} holds assets that would be lost. Export to another folder.",
                file.display()
            );
            return Err(Error::invalid_arguments(message));
        }
    }
    outputs.iter().try_for_each(|(file, _, text)| files::write(file, text))?;
    Ok(Exported { genes: genes.len(), capsules: capsules.len(), events: events.len() })
}

/// The stored assets of one kind, and those that the settled runs give.
pub(super) fn all(tx: &Transaction, kind: Kind) -> Result<Vec<Asset>> {
    let (library, runs) = (Library::load(tx)?, db::runs_since(tx, 0)?);
    let mut made = Vec::new();
    let mut previous = None;
    for (run, ruling) in runs.iter().filter_map(|run| Some((run, run.ruling.as_ref()?))) {
        let fields = match kind {
            Kind::Capsule if is_success(run) => capsule(run, ruling),
            Kind::EvolutionEvent => event(run, ruling, previous.replace(run), &library),
            Kind::Capsule | Kind::Gene => continue,
        };
        made.push(own(kind, fields)?);
    }
    let ids: HashSet<_> = made.iter().map(id_of).collect();
    let mut assets = stored(tx, kind)?;
    assets.retain(|asset| !ids.contains(id_of(asset)));
    Ok([assets, made].concat())
}

fn capsule(run: &Run, ruling: &Ruling) -> Value {
    json!({
        "id": format!("capsule_{}", run.id),
        "trigger": run.signals,
        "gene": run.gene,
        "summary": run.summary.as_ref().unwrap_or(&ruling.detail),
        // One less the rate of false wins that the comparison is held to.
        "confidence": 0.99,
        "blast_radius": blast_radius(run),
        "outcome": outcome(run),
        "success_reason": ruling.detail,
        "source_type": "generated",
        "resolution_status": "resolved_by_evidence",
        "content": record(run, ruling),
    })
}

fn event(run: &Run, ruling: &Ruling, previous: Option<&Run>, library: &Library) -> Value {
    json!({
        "id": format!("evt_{}", run.id),
        "parent": previous.map(|previous| format!("evt_{}", previous.id)),
        "intent": library.get(&run.gene).map_or("optimize", |gene| &gene.category),
        "signals": run.signals,
        "genes_used": [run.gene],
        "mutation_id": run.id,
        "blast_radius": blast_radius(run),
        "outcome": outcome(run),
        "capsule_id": is_success(run).then(|| format!("capsule_{}", run.id)),
        "source_type": "generated",
        "meta": record(run, ruling),
    })
}

fn blast_radius(run: &Run) -> Value {
    let (files, lines) = run.candidate.as_ref().map_or((0, 0), |it| (it.files, it.lines));
    json!({"files": files, "lines": lines})
}

fn is_success(run: &Run) -> bool {
    run.verdict() == Some(Verdict::Accepted) && run.reverted.is_none()
}

fn outcome(run: &Run) -> Value {
    if is_success(run) {
        json!({"status": "success", "score": 1})
    } else {
        json!({"status": "failed", "score": 0})
    }
}

fn record(run: &Run, ruling: &Ruling) -> Value {
    json!({
        "at": run.settled_at,
        "verdict": ruling.verdict,
        "reason": ruling.reason,
        "waived": run.waiver.is_some(),
        "summary": run.summary,
        "lesson": run.lesson,
        "parent": run.parent,
        "candidate": run.candidate.as_ref().map(|candidate| &candidate.commit),
        "metric": ruling.metric,
    })
}
