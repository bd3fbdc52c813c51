//! Measuring two commits in turns.

use whetstone_core::{Error, files};
use whetstone_gate::Side;

use super::site::{CommandFailure, Kind, Probe, Reading, Site};
use super::{Halt, Tester};
use crate::Reason;
use crate::stats::Subjects;
use crate::words::list;

/// The two sides of a comparison.
pub(super) struct Sites<'a> {
    base: Site<'a>,
    candidate: Site<'a>,
    is_swapped: bool,
    is_candidate_trusted: bool,
}

impl<'a> Sites<'a> {
    pub fn new(base: Site<'a>, candidate: Site<'a>) -> Self {
        Self { base, candidate, is_swapped: false, is_candidate_trusted: false }
    }

    pub fn get(&mut self, side: Side) -> &mut Site<'a> {
        match side {
            Side::Base => &mut self.base,
            Side::Candidate => &mut self.candidate,
        }
    }

    /// Lets what the candidate has left in the caches of the base's checkout stay there.
    pub fn trust_candidate(&mut self) {
        self.is_candidate_trusted = true;
    }

    fn swap_checkouts(&mut self) {
        let (base, candidate) = (self.base.commit().clone(), self.candidate.commit().clone());
        std::mem::swap(&mut self.base, &mut self.candidate);
        self.base.switch_to(&base);
        self.candidate.switch_to(&candidate);
        self.is_swapped = true;
    }
}

/// Later verdicts rest on the base's caches, so they do not outlive a rejected candidate's visit.
impl Drop for Sites<'_> {
    fn drop(&mut self) {
        if self.is_swapped && !self.is_candidate_trusted {
            let _ = files::remove(self.candidate.dir());
        }
    }
}

/// Gives the statistics one metric of two [`Sites`].
pub(super) struct Meter<'m, 'a> {
    tester: &'m Tester<'m>,
    probe: &'m Probe<'m>,
    sites: &'m mut Sites<'a>,
    compares_invariants: bool,
    /// Those of the first reading, of either side.
    first_invariants: Option<Vec<String>>,
}

/// Why measuring ended without a result.
pub(super) enum Problem {
    NoScore(Side, CommandFailure),
    /// The candidate's invariants are not the base's, in these ways.
    OutputChanged(Vec<String>),
    /// The base's invariants differ from one measurement to the next, in these ways.
    UnstableOutput(Vec<String>),
    Fault(Error),
}

impl<'m, 'a> Meter<'m, 'a> {
    pub fn new(tester: &'m Tester<'m>, probe: &'m Probe<'m>, sites: &'m mut Sites<'a>) -> Self {
        Self { tester, probe, sites, compares_invariants: false, first_invariants: None }
    }

    /// The same, but every measurement must print the same invariants.
    pub fn comparing_invariants(self) -> Self {
        Self { compares_invariants: true, ..self }
    }

    fn read(&mut self, side: Side) -> Result<Reading, Problem> {
        let reading = self.sites.get(side).read(self.tester, self.probe).map_err(Problem::Fault)?;
        reading.map_err(|failure| Problem::NoScore(side, failure))
    }

    /// Finds out whose fault it is that two measurements printed `one` and `other`.
    fn blame(&mut self, one: &[String], other: &[String]) -> Result<Problem, Problem> {
        let expected = self.read(Side::Base)?.invariants;
        let again = self.read(Side::Base)?.invariants;
        if again != expected {
            return Ok(Problem::UnstableOutput(differences(&expected, &again)));
        }
        Ok(Problem::OutputChanged(differences(
            &expected,
            if one == expected { other } else { one },
        )))
    }
}

impl Subjects for Meter<'_, '_> {
    type Error = Problem;

    fn measure(&mut self, side: Side, pair: usize) -> Result<f64, Problem> {
        let swapped = if self.sites.is_swapped { ", with the checkouts swapped" } else { "" };
        (self.tester.report)(&format!("measuring pair {pair}{swapped}"));
        let Reading { value, invariants } = self.read(side)?;
        let first = self.first_invariants.get_or_insert_with(|| invariants.clone());
        if self.compares_invariants && invariants != *first {
            let first = first.clone();
            return Err(self.blame(&first, &invariants)?);
        }
        Ok(value)
    }

    fn swap_checkouts(&mut self) {
        self.sites.swap_checkouts();
    }
}

impl Problem {
    /// How the base failed, if it was the base that gave no score.
    pub fn of_base(&self) -> Option<&CommandFailure> {
        if let Self::NoScore(Side::Base, failure) = self { Some(failure) } else { None }
    }
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::NoScore(Side::Base, failure) => {
                failure.reject(Reason::BadMetric, "`measure` gave no score for the Parent")
            }
            Problem::NoScore(Side::Candidate, failure) => {
                let reason = if failure.kind == Kind::Build {
                    Reason::CheckFailed
                } else {
                    Reason::BadMetric
                };
                failure.reject(reason, "`measure` gave no score for the candidate")
            }
            Problem::OutputChanged(ways) => {
                let detail =
                    format!("Its `INVARIANT` lines are not the Parent's: {}.", list(&ways));
                Self::rejected(Reason::OutputChanged, detail)
            }
            Problem::UnstableOutput(ways) => Self::rejected(Reason::BadMetric, unstable(&ways)),
            Problem::Fault(error) => Self::Fault(error),
        }
    }
}

pub(super) fn unstable(ways: &[String]) -> String {
    format!("The Parent's own `INVARIANT` lines change between measurements: {}.", list(ways))
}

/// How two different lists of invariants differ, in words.
pub(super) fn differences(expected: &[String], seen: &[String]) -> Vec<String> {
    let missing = expected.iter().filter(|it| !seen.contains(it)).map(|it| format!("lacks {it}"));
    let extra = seen.iter().filter(|it| !expected.contains(it)).map(|it| format!("has {it}"));
    let ways: Vec<_> = missing.chain(extra).collect();
    if ways.is_empty() {
        vec![format!("has {} lines for {}", seen.len(), expected.len())]
    } else {
        ways
    }
}
