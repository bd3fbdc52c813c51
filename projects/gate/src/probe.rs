//! The probe: planting one small fault after another in a change, to see whether any test notices.
//!
//! `targets` chooses the mutants, and `hunt` runs the tests on each.

mod hunt;
mod request;
mod targets;

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Fault, Result};

use crate::judge::Judge;
use crate::trial::Trial;
use crate::watcher::Watcher;
use hunt::{Fate, Hunt};
pub use request::Request;
pub use targets::Targets;

/// How many mutants are tried, unless a person says otherwise.
pub const DEFAULT_MUTANTS: u32 = 12;

/// No mutant is begun after this many times the tests' own time, or after [`LEAST_TIME`] if that is later.
const MOST_TIMES: u32 = 5;
const LEAST_TIME: Duration = Duration::from_secs(60);

/// What became of the faults that were planted in a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Probe {
    /// How many made a test fail or hang.
    pub caught: usize,
    /// How many more could have been planted, but for the limits on their number and time.
    pub untried: usize,
    /// Those with which every test still passed.
    pub survivors: Vec<Survivor>,
}

/// A planted fault that no test noticed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Survivor {
    /// Its file.
    pub path: String,
    /// From 1.
    pub line: usize,
    /// The code as the change has it.
    pub before: String,
    /// The same, with the fault.
    pub after: String,
}

/// Plants faults in the lines that the candidate has added or altered.
pub fn probe(judge: &Judge, request: &Request<'_>, watcher: Watcher<'_>) -> Result<Probe, Fault> {
    let targets = Targets::find(judge, request.base, request.candidate)?;
    let mut probe = Probe { untried: targets.mutants.len(), ..Probe::default() };
    if targets.is_empty() || request.most == 0 {
        return Ok(probe);
    }
    let quiet = Watcher { progress: &|_| {}, ..watcher };
    (watcher.progress)("probing: running the tests as they are");
    let Some(mut hunt) = Hunt::begin(Trial::begin(judge, request.base, quiet)?, request)? else {
        return Ok(probe);
    };
    let deadline = Instant::now() + LEAST_TIME.max(hunt.tests_time() * MOST_TIMES);
    let total = targets.mutants.len().min(request.most as usize);
    for (number, mutant) in (1..).zip(&targets.mutants[..total]) {
        if Instant::now() >= deadline {
            break;
        }
        (watcher.progress)(&format!("probing: planted fault {number} of {total}"));
        probe.untried -= 1;
        match hunt.fate_of(mutant, &targets.commit(judge, request.candidate, mutant)?)? {
            Fate::Caught => probe.caught += 1,
            Fate::Survived => probe.survivors.push(Survivor {
                path: mutant.path.clone(),
                line: mutant.line,
                before: mutant.before.clone(),
                after: mutant.after.clone(),
            }),
            Fate::DoesNotCount => {}
        }
    }
    probe.survivors.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    Ok(probe)
}

impl Probe {
    /// Whether faults were planted, and the tests noticed none of them.
    pub fn finds_no_test(&self) -> bool {
        self.caught == 0 && !self.survivors.is_empty()
    }

    /// In a phrase, unless no mutant counted.
    pub fn summary(&self) -> Option<String> {
        const NAMED: usize = 3;
        let (caught, missed) = (self.caught, self.survivors.len());
        let faults = if caught + missed == 1 { "fault" } else { "faults" };
        let mut summary = format!("tests caught {caught} of {} planted {faults}", caught + missed);
        let places = self.survivors.iter().take(NAMED).map(|it| format!("{}:{}", it.path, it.line));
        let more = (missed > NAMED).then(|| format!("{} more", missed - NAMED));
        if missed > 0 {
            summary += &format!(" (missed: {})", Vec::from_iter(places.chain(more)).join(", "));
        }
        (caught + missed > 0).then_some(summary)
    }
}

impl std::fmt::Display for Survivor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { path, line, before, after } = self;
        match after.as_str() {
            "" | ";" | "pass" => write!(formatter, "{path}:{line}: `{before}` was removed"),
            _ => write!(formatter, "{path}:{line}: `{before}` became `{after}`"),
        }
    }
}
