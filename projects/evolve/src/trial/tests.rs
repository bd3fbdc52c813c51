//! Whole trials, in a lab whose checks and benchmark are scripted.

mod measuring;
mod repairs;

use std::time::Duration;

use serde_json::json;
use whetstone_core::{Fault, Result};
use whetstone_exec::process::Usage;
use whetstone_gate::{CheckEvidence, CommandResult, Failure, Frozen, Side};
use whetstone_repo::Commit;

use super::findings::{Findings, Halt, Trial};
use super::judge::judge;
use super::lab::{Checks, Lab, NoScore, Place, Probe, Reading};
use super::output::Reader;
use crate::baseline::Baseline;
use crate::run::record::Reason;
use crate::samples::{commit, frozen};

const START: char = '0';
const PARENT: char = '1';
const CANDIDATE: char = '2';

/// One measurement, as the benchmark sees it.
struct Visit<'a> {
    /// [`START`], [`PARENT`] or [`CANDIDATE`].
    commit: char,
    place: Place,
    command: &'a str,
    /// How many came before it since this commit was built in this checkout.
    earlier: usize,
}

impl Visit<'_> {
    fn pick<T>(&self, others: T, candidate: T) -> T {
        if self.commit == CANDIDATE { candidate } else { others }
    }
}

struct Scripted<'a> {
    /// Gives the output. In that, `EXIT` and `TIMEOUT` are how the command ends.
    benchmark: &'a dyn Fn(&Visit<'_>) -> String,
    /// For each round of checks, those that fail on the Parent, or `REJECT` if the candidate fails.
    /// After the last, all pass.
    rounds: &'a [&'a str],
    checked: usize,
    visits: Vec<(Place, Commit)>,
}

impl<'a> Scripted<'a> {
    fn new(benchmark: &'a dyn Fn(&Visit<'_>) -> String) -> Self {
        Self { benchmark, rounds: &[], checked: 0, visits: Vec::new() }
    }

    fn judge_under(&mut self, frozen: &Frozen, known: Option<Baseline>) -> Result<Findings> {
        let [start, parent, candidate] = &[START, PARENT, CANDIDATE].map(commit);
        let (settings, digest) = (&frozen.evolve, frozen.digest()?);
        judge(self, &Trial { parent, candidate, start, settings, digest }, known)
    }
}

impl Lab for Scripted<'_> {
    fn check(&mut self, _: &Commit, _: &Commit) -> Result<Checks, Fault> {
        let round = self.rounds.get(self.checked).copied().unwrap_or_default();
        self.checked += 1;
        let repaired = match round {
            "REJECT" => Err(Halt::rejected(Reason::CheckFailed, "")),
            checks => Ok(checks.split_whitespace().map(failed_check).collect()),
        };
        Ok(Checks { evidence: Vec::new(), repaired })
    }

    fn read(
        &mut self,
        place: Place,
        commit: &Commit,
        probe: &Probe<'_>,
    ) -> Result<Result<Reading, NoScore>> {
        let here = self.visits.iter().rev().filter(|(at, _)| *at == place);
        let earlier = here.take_while(|(_, held)| held == commit).count();
        self.visits.push((place, commit.clone()));
        let commit = commit.as_str().chars().next().unwrap();
        let output =
            (self.benchmark)(&Visit { commit, place, command: probe.command.as_str(), earlier });

        let endings = [("EXIT", Failure::Exit), ("TIMEOUT", Failure::Timeout)];
        let failure = endings.into_iter().find(|(word, _)| output.contains(word)).map(|it| it.1);
        let mut reader = Reader::new(probe.metric);
        reader.push(output.as_bytes());
        let usage = Usage::default();
        Ok(reader.finish(CommandResult { failure, ..CommandResult::default() }, usage))
    }

    fn report(&self, _: &str) {}
}

fn failed_check(check: &str) -> CheckEvidence {
    let stored = json!({
        "check": check, "verdict": "fail", "duration_ms": 0, "confined": true, "log_tail": "",
        "log_path": "", "log_sha256": "",
    });
    serde_json::from_value(stored).unwrap()
}

fn cost(value: impl std::fmt::Display) -> String {
    format!("METRIC cost={value}\n")
}

/// Judges a candidate that passes the checks, with `settings` added under `[evolve]`.
fn measured(settings: &str, benchmark: impl Fn(&Visit<'_>) -> String) -> Findings {
    Scripted::new(&benchmark).judge_under(&frozen(settings), None).unwrap()
}

impl Findings {
    /// The reason for a rejection, or else the verdict.
    fn outcome(&self) -> String {
        self.ruling.reason.map_or(self.ruling.verdict.to_string(), |reason| reason.to_string())
    }

    fn gain(&self) -> Option<f64> {
        self.ruling.metric.as_ref().map(|metric| metric.gain)
    }
}
