//! Measuring two commits in turns.

use whetstone_core::{Error, Result};
use whetstone_gate::Side;
use whetstone_repo::Commit;

use super::findings::Halt;
use super::lab::{Cause, Lab, NoScore, Place, Probe, Reading};
use crate::run::record::Reason;
use crate::stats::Subjects;
use crate::words::list;

/// Two commits, and which checkout each is measured in.
pub struct Pairing<'a> {
    pub base: &'a Commit,
    candidate: &'a Commit,
    place: fn(Side) -> Place,
    is_swapped: bool,
}

impl<'a> Pairing<'a> {
    pub fn new(base: &'a Commit, candidate: &'a Commit, place: fn(Side) -> Place) -> Self {
        Self { base, candidate, place, is_swapped: false }
    }

    /// Measures the commit of `side` once.
    pub fn read(
        &self,
        lab: &mut dyn Lab,
        side: Side,
        probe: &Probe<'_>,
    ) -> Result<Result<Reading, NoScore>> {
        let commit = if side == Side::Base { self.base } else { self.candidate };
        let checkout =
            if (side == Side::Base) != self.is_swapped { Side::Base } else { Side::Candidate };
        lab.read((self.place)(checkout), commit, probe)
    }
}

/// Gives the statistics one metric of a [`Pairing`].
pub struct Meter<'m, 'a> {
    lab: &'m mut dyn Lab,
    probe: &'m Probe<'m>,
    pairing: &'m mut Pairing<'a>,
    compares_invariants: bool,
    /// Those of the first reading, of either side.
    first_invariants: Option<Vec<String>>,
}

/// Why measuring ended without a result.
pub enum Problem {
    NoScore(Side, NoScore),
    /// The candidate's invariants are not the base's, in these ways.
    OutputChanged(Vec<String>),
    /// The base's invariants differ from one measurement to the next, in these ways.
    UnstableOutput(Vec<String>),
    Machine(Error),
}

impl<'m, 'a> Meter<'m, 'a> {
    pub fn new(lab: &'m mut dyn Lab, probe: &'m Probe<'m>, pairing: &'m mut Pairing<'a>) -> Self {
        Self { lab, probe, pairing, compares_invariants: false, first_invariants: None }
    }

    /// The same, but every measurement must print the same invariants.
    pub fn comparing_invariants(self) -> Self {
        Self { compares_invariants: true, ..self }
    }

    fn read(&mut self, side: Side) -> Result<Reading, Problem> {
        let reading = self.pairing.read(self.lab, side, self.probe).map_err(Problem::Machine)?;
        reading.map_err(|no_score| Problem::NoScore(side, no_score))
    }

    /// Finds out whose fault it is that two measurements printed `one` and `other`.
    fn blame(&mut self, one: &[String], other: &[String]) -> Result<Problem, Problem> {
        let expected = self.read(Side::Base)?.invariants;
        let again = self.read(Side::Base)?.invariants;
        if again != expected {
            return Ok(Problem::UnstableOutput(differences(&expected, &again)));
        }
        let unexpected = if one == expected { other } else { one };
        Ok(Problem::OutputChanged(differences(&expected, unexpected)))
    }
}

impl Subjects for Meter<'_, '_> {
    type Error = Problem;

    fn measure(&mut self, side: Side, pair: usize) -> Result<f64, Problem> {
        let swapped = if self.pairing.is_swapped { ", with the checkouts swapped" } else { "" };
        self.lab.report(&format!("measuring pair {pair}{swapped}"));
        let Reading { value, invariants } = self.read(side)?;
        let first = self.first_invariants.get_or_insert_with(|| invariants.clone());
        if self.compares_invariants && invariants != *first {
            let first = first.clone();
            return Err(self.blame(&first, &invariants)?);
        }
        Ok(value)
    }

    fn swap_checkouts(&mut self) {
        self.pairing.is_swapped = !self.pairing.is_swapped;
    }
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::NoScore(Side::Base, NoScore { result, .. }) => {
                Self::failed(Reason::BadMetric, "The Parent could not be measured", *result)
            }
            Problem::NoScore(Side::Candidate, NoScore { cause, result }) => {
                let reason =
                    if cause == Cause::Build { Reason::CheckFailed } else { Reason::BadMetric };
                Self::failed(reason, "The change could not be measured", *result)
            }
            Problem::OutputChanged(ways) => {
                let detail = format!(
                    "The change alters the benchmark's answer. Compared with the Parent's output, \
                     it {}.",
                    list(&ways)
                );
                Self::rejected(Reason::OutputChanged, detail)
            }
            Problem::UnstableOutput(ways) => Self::rejected(Reason::BadMetric, unstable(&ways)),
            Problem::Machine(error) => Self::Machine(error),
        }
    }
}

pub fn unstable(ways: &[String]) -> String {
    format!(
        "The benchmark gives different answers each time on the Parent: one measurement {}. Make \
         it print only what never varies on its `INVARIANT` lines.",
        list(ways)
    )
}

/// How two different lists of invariants differ, in words.
pub fn differences(expected: &[String], seen: &[String]) -> Vec<String> {
    let missing = expected.iter().filter(|it| !seen.contains(it));
    let extra = seen.iter().filter(|it| !expected.contains(it));
    let missing = missing.map(|it| format!("lacks `INVARIANT {it}`"));
    let ways: Vec<_> = missing.chain(extra.map(|it| format!("adds `INVARIANT {it}`"))).collect();
    if ways.is_empty() {
        vec![format!("has {} `INVARIANT` lines instead of {}", seen.len(), expected.len())]
    } else {
        ways
    }
}
