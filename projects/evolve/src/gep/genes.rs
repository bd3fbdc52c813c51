//! Genes: strategies to offer an agent, chosen by signals and by how they have fared here.

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use regex::RegexBuilder;
use serde::Deserialize;
use whetstone_core::{Error, Result};
use whetstone_store::Transaction;

use crate::db::{self, GeneRecord};
use crate::gep::asset::{Asset, Kind};
use crate::gep::catalog;
use crate::gep::signals::Signal;
use crate::view::LoopView;

/// What the loop reads of a GEP gene. Its commands are not among that, so they are never run.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Gene {
    pub id: String,
    pub category: String,
    pub strategy: Vec<String>,
    signals_match: Vec<String>,
}

/// The built-in genes and the imported ones. It is never empty.
pub(crate) struct Library {
    genes: Vec<Gene>,
    records: HashMap<String, GeneRecord>,
}

impl Library {
    pub fn load(tx: &Transaction) -> Result<Self> {
        Self::new(catalog::stored(tx, Kind::Gene)?, db::gene_records(tx)?)
    }

    fn new(assets: Vec<Asset>, records: HashMap<String, GeneRecord>) -> Result<Self> {
        let genes = assets
            .into_iter()
            .map(|asset| serde_json::from_value(asset.into()).map_err(Error::internal));
        Ok(Self { genes: genes.collect::<Result<_>>()?, records })
    }

    pub fn get(&self, id: &str) -> Option<&Gene> {
        self.genes.iter().find(|gene| gene.id == id)
    }

    /// The gene with the highest product of the signals that it matches and its chance of a gain,
    /// halved for each time that it has failed since the last gain. The first wins a tie.
    pub fn select(&self, signals: &[Signal], view: &LoopView) -> &Gene {
        let score = |gene: &Gene| {
            let matched = signals.iter().filter(|signal| gene.matches(&signal.name));
            let fit: u32 = matched.map(|signal| signal.weight).sum();
            let GeneRecord { runs, accepted } =
                self.records.get(&gene.id).copied().unwrap_or_default();
            let lately = view.since_last_gain().take(3).filter(|run| run.gene == gene.id).count();
            f64::from(fit) * f64::from(accepted + 1) / f64::from(runs + 2) / f64::from(1 << lately)
        };
        let scored = self.genes.iter().rev().map(|gene| (score(gene), gene));
        let best = scored.max_by(|(one, _), (other, _)| one.total_cmp(other));
        best.map_or(&self.genes[0], |(_, gene)| gene)
    }
}

impl Gene {
    fn matches(&self, signal: &str) -> bool {
        self.signals_match.iter().any(|pattern| pattern_matches(pattern, signal))
    }
}

/// GEP's patterns: `/regex/flags`, or substrings with `|` between them, in which case is ignored.
fn pattern_matches(pattern: &str, signal: &str) -> bool {
    let slashed = pattern.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    if let Some((source, flags)) =
        slashed.filter(|(_, flags)| flags.chars().all(|flag| "dgimsuvy".contains(flag)))
    {
        let regex = RegexBuilder::new(source).case_insensitive(flags.contains('i')).build();
        return regex.is_ok_and(|regex| regex.is_match(signal));
    }
    let signal = signal.to_lowercase();
    let mut terms = pattern.split('|').map(str::trim).filter(|term| !term.is_empty());
    terms.any(|term| signal.contains(&term.to_lowercase()))
}
