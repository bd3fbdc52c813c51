//! The loop's rows in the store.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Digest, Error, Result, text};
use whetstone_repo::Commit;
use whetstone_store::{Json, Transaction};

use crate::{Ruling, Run, Verdict};

/// What the loop knows besides its runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    /// How many times it has been restarted. Each era has a budget of its own.
    pub era: u32,
    /// `None` until the era's first run, and until then the Parent is whatever `HEAD` is.
    pub parent: Option<Commit>,
    /// Whether a person has stopped it.
    pub stopped: bool,
    /// The last run before a person resumed it. Only later ones count towards a stall.
    pub resumed_after: u32,
    /// It holds only for the commit and the settings that it names.
    pub baseline: Option<Baseline>,
}

/// How the Parent did when it was last tried. It informs the agent; no verdict rests on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    /// The Parent.
    pub commit: Commit,
    /// The frozen settings that it was tried under.
    pub settings: Digest,
    /// The median of its metric.
    pub value: Option<f64>,
    /// What failed on it: `setup`, checks, or `measure`.
    pub failing: Vec<FailedCheck>,
}

/// A command that fails on the Parent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailedCheck {
    /// Its name.
    pub check: String,
    /// Why it failed, and the end of its output.
    pub output: String,
}

impl Ledger {
    pub fn load(tx: &Transaction) -> Result<Self> {
        let found = tx.value("SELECT body FROM evolve_ledger", ())?;
        Ok(found.map(|Json(ledger)| ledger).unwrap_or_default())
    }

    /// The ledger and the runs of its era.
    pub fn load_with_runs(tx: &Transaction) -> Result<(Self, Vec<Run>)> {
        let ledger = Self::load(tx)?;
        let runs = runs_since(tx, ledger.era)?;
        Ok((ledger, runs))
    }

    pub fn update(tx: &Transaction, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut ledger = Self::load(tx)?;
        change(&mut ledger);
        let sql = "INSERT INTO evolve_ledger VALUES (1, $1)
                   ON CONFLICT (id) DO UPDATE SET body = excluded.body";
        tx.execute(sql, (Json(ledger),)).map(drop)
    }
}

/// The runs of `era` and later, oldest first.
pub(crate) fn runs_since(tx: &Transaction, era: u32) -> Result<Vec<Run>> {
    let runs = tx.values("SELECT body FROM evolve_runs WHERE era >= $1 ORDER BY number", [era])?;
    Ok(runs.into_iter().map(|Json(run)| run).collect())
}

/// The run with this id, or with this number.
pub(crate) fn run(tx: &Transaction, name: &str) -> Result<Run> {
    let sql = "SELECT body FROM evolve_runs WHERE id = $1 OR number = $2";
    if let Some(Json(run)) = tx.value(sql, (name, name.parse::<u32>().ok()))? {
        return Ok(run);
    }
    let known: Vec<String> = tx.values("SELECT id FROM evolve_runs", ())?;
    Err(no_such_run(name, &known))
}

pub(crate) fn no_such_run(name: &str, known: &[String]) -> Error {
    let nearest = text::nearest(name, known.iter().map(String::as_str));
    Error::new(Code::NotFound, format!("there is no run {:?}. {nearest}", text::clip(name, 100)))
}

/// The newest run of any era.
pub(crate) fn last_run(tx: &Transaction) -> Result<Option<Run>> {
    let found = tx.value("SELECT body FROM evolve_runs ORDER BY number DESC LIMIT 1", ())?;
    Ok(found.map(|Json(run)| run))
}

pub(crate) fn save(tx: &Transaction, run: &Run) -> Result<()> {
    let sql = "INSERT INTO evolve_runs VALUES ($1, $2, $3, $4, $5, $6)
               ON CONFLICT (number) DO UPDATE SET verdict = excluded.verdict, body = excluded.body";
    tx.execute(sql, (run.number, &run.id, run.era, &run.gene, run.verdict(), Json(run))).map(drop)
}

/// Closes `run`. But for a waiver or a restart, this is the only way in which the Parent moves.
pub(crate) fn settle(tx: &Transaction, run: Run, ruling: Ruling) -> Result<()> {
    if let (Verdict::Accepted, Some(candidate)) = (ruling.verdict, &run.candidate) {
        Ledger::update(tx, |ledger| ledger.parent = Some(candidate.commit.clone()))?;
    }
    save(tx, &Run { ruling: Some(ruling), settled_at: Some(tx.now()), ..run })
}
