//! The gate's checks on both sides, and telling a repair from a flaky check.

use whetstone_core::{Code, Error};

use super::findings::{Findings, Halt, Trial};
use super::lab::{Checks, Lab};
use crate::baseline::{Baseline, CheckName};

/// How many comparisons must show a repair. In each, the candidate passes once and the Parent fails
/// twice. A flaky check does that four times running at most 1 time in 2,000, whatever its odds.
const REPAIR_ROUNDS: usize = 4;

/// Rejects a candidate that fails, and notes in `found` what one that passes repairs.
pub fn run(lab: &mut dyn Lab, trial: &Trial<'_>, found: &mut Findings) -> Result<(), Halt> {
    for _ in 0..REPAIR_ROUNDS {
        let Checks { evidence, repaired } = lab.check(trial.parent, trial.candidate)?;
        found.ruling.evidence = evidence;
        let baseline = match &found.baseline {
            Some(known) => known.after(&repaired?),
            None => Baseline::first(trial.parent, &trial.digest, &repaired?),
        };
        if baseline.flaky.contains(&CheckName::Setup) {
            let message = "the gate's setup failed on the Parent, where it has passed before.";
            return Err(Halt::Machine(Error::new(Code::IoError, message)));
        }
        found.ruling.repaired = baseline.failing.iter().map(|it| it.check.to_string()).collect();
        found.baseline = Some(baseline);
        if found.ruling.repaired.is_empty() {
            break;
        }
    }
    Ok(())
}
