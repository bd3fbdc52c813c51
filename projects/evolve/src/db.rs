//! All the SQL of the loop.

pub mod rows;

use std::collections::HashMap;

use whetstone_core::{Code, Error, Result, text};
use whetstone_store::{Json, Transaction};

use crate::gep::asset::{Asset, Kind};
use crate::run::record::{Ruling, Run, Verdict};
use crate::view::LoopRecord;
use rows::{LedgerRow, RunRow};

/// The migration that the loop's tables last changed in.
pub const MIGRATION: usize = 3;

/// How the runs that were offered one gene have fared.
#[derive(Clone, Copy, Default)]
pub struct GeneRecord {
    pub runs: u32,
    pub accepted: u32,
}

fn record(tx: &Transaction) -> Result<LoopRecord> {
    let found = tx.value("SELECT body FROM evolve_ledger", ())?;
    Ok(found.map(|Json::<LedgerRow>(row)| row.into()).unwrap_or_default())
}

/// The loop's record, and the runs since the last restart.
pub fn record_and_runs(tx: &Transaction) -> Result<(LoopRecord, Vec<Run>)> {
    let record = record(tx)?;
    let runs = runs_since(tx, record.era)?;
    Ok((record, runs))
}

pub fn update_record(tx: &Transaction, change: impl FnOnce(&mut LoopRecord)) -> Result<()> {
    let mut record = record(tx)?;
    change(&mut record);
    let sql = "INSERT INTO evolve_ledger VALUES (1, $1)
               ON CONFLICT (id) DO UPDATE SET body = excluded.body";
    tx.execute(sql, (Json(LedgerRow::from(record)),)).map(drop)
}

fn run_of(Json(row): Json<RunRow>) -> Run {
    row.into()
}

/// The runs of `era` and later, oldest first.
pub fn runs_since(tx: &Transaction, era: u32) -> Result<Vec<Run>> {
    let runs = tx.values("SELECT body FROM evolve_runs WHERE era >= $1 ORDER BY number", [era])?;
    Ok(runs.into_iter().map(run_of).collect())
}

/// The run with this id, or with this number.
pub fn run(tx: &Transaction, name: &str) -> Result<Run> {
    let sql = "SELECT body FROM evolve_runs WHERE id = $1 OR number = $2";
    if let Some(row) = tx.value(sql, (name, name.parse::<u32>().ok()))? {
        return Ok(run_of(row));
    }
    let known: Vec<String> = tx.values("SELECT id FROM evolve_runs", ())?;
    Err(no_such_run(name, &known))
}

pub fn no_such_run(name: &str, known: &[String]) -> Error {
    let nearest = text::nearest(name, known.iter().map(String::as_str));
    Error::new(Code::NotFound, format!("there is no run {:?}. {nearest}", text::clip(name, 100)))
}

/// The newest run of any era.
pub fn last_run(tx: &Transaction) -> Result<Option<Run>> {
    let found = tx.value("SELECT body FROM evolve_runs ORDER BY number DESC LIMIT 1", ())?;
    Ok(found.map(run_of))
}

pub fn save_run(tx: &Transaction, run: &Run) -> Result<()> {
    let sql = "INSERT INTO evolve_runs VALUES ($1, $2, $3, $4, $5, $6)
               ON CONFLICT (number) DO UPDATE SET verdict = excluded.verdict, body = excluded.body";
    tx.execute(
        sql,
        (run.number, &run.id, run.era, &run.gene, run.verdict(), Json(RunRow::from(run.clone()))),
    )
    .map(drop)
}

/// Closes `run`. But for what a person does, this is the only way in which the Parent moves.
pub fn settle(tx: &Transaction, run: Run, ruling: Ruling) -> Result<()> {
    if let (Verdict::Accepted, Some(candidate)) = (ruling.verdict, &run.candidate) {
        update_record(tx, |record| record.parent = Some(candidate.commit.clone()))?;
    }
    save_run(tx, &Run { ruling: Some(ruling), settled_at: Some(tx.now()), ..run })
}

pub fn gene_records(tx: &Transaction) -> Result<HashMap<String, GeneRecord>> {
    let sql = "SELECT gene, count(*), count(CASE WHEN verdict = 'accepted' THEN 1 END)
               FROM evolve_runs GROUP BY gene";
    let rows = tx.rows(sql, ())?.into_iter();
    Ok(rows.map(|(gene, runs, accepted)| (gene, GeneRecord { runs, accepted })).collect())
}

pub fn imported_assets(tx: &Transaction, kind: Kind) -> Result<Vec<Asset>> {
    let assets =
        tx.values("SELECT body FROM evolve_assets WHERE kind = $1 ORDER BY seq", [kind])?;
    Ok(assets.into_iter().map(|Json(asset)| asset).collect())
}

pub fn save_asset(tx: &Transaction, kind: Kind, id: &str, asset: &Asset) -> Result<()> {
    let sql = "INSERT INTO evolve_assets (kind, id, body) VALUES ($1, $2, $3)
               ON CONFLICT (kind, id) DO UPDATE SET body = excluded.body";
    tx.execute(sql, (kind, id, Json(asset))).map(drop)
}
