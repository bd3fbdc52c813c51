//! Trying a commit on the sealed data. Nothing leaves this module but whether it passed.

use fastrand::Rng;
use whetstone_core::Result;
use whetstone_gate::Side;
use whetstone_repo::Commit;

use super::pairs::{Meter, Problem, Sites};
use super::site::{Kind, Probe, Site};
use super::{Halt, Tester, Trial};
use crate::{Reason, Ruling, stats};

/// How the `holdout` command went on one commit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tried {
    Failed,
    PassedWithoutMetric,
    Scored,
}

/// Rejects a candidate that fails there, or does worse than the Parent.
pub(super) fn check(tester: &Tester<'_>, trial: &Trial, ruling: &mut Ruling) -> Result<(), Halt> {
    let is_repair = !ruling.repaired.is_empty();
    let Some(objection) = with_probe(tester, |probe| objection(tester, probe, trial, is_repair))?
    else {
        return Ok(());
    };
    ruling.holdout_passed = Some(objection.is_none());
    objection.map_or(Ok(()), |detail| Err(Halt::rejected(Reason::HoldoutFailed, detail)))
}

/// Whether there is a holdout, and `parent` fails it.
pub(super) fn fails(tester: &Tester<'_>, parent: &Commit) -> Result<bool> {
    let try_parent =
        |probe: &Probe<'_>| try_once(tester, probe, &mut site(tester, parent, Side::Base)?);
    Ok(with_probe(tester, try_parent)? == Some(Tried::Failed))
}

fn objection(
    tester: &Tester<'_>,
    probe: &Probe<'_>,
    trial: &Trial,
    is_repair: bool,
) -> Result<Option<&'static str>> {
    const FAILED: &str = "It did not pass the holdout, of which nothing more is told.";
    const PARENT_FAILS: &str = "The Parent fails the holdout, so there is nothing to hold the \
                                candidate to. A person must look at `holdout` and its data.";

    let mut candidate = site(tester, &trial.candidate, Side::Candidate)?;
    let on_candidate = try_once(tester, probe, &mut candidate)?;
    if on_candidate == Tried::Failed {
        return Ok(Some(FAILED));
    }
    let mut parent = site(tester, &trial.parent, Side::Base)?;
    match try_once(tester, probe, &mut parent)? {
        Tried::Failed if !is_repair => return Ok(Some(PARENT_FAILS)),
        Tried::Scored if on_candidate != Tried::Scored => return Ok(Some(FAILED)),
        Tried::Scored if !is_repair => {}
        _ => return Ok(None),
    }
    let sites = &mut Sites::new(parent, candidate);
    let meter = &mut Meter::new(tester, probe, sites).comparing_invariants();
    match stats::find_loss(meter, probe.direction, &mut Rng::new()) {
        Ok((false, _)) => Ok(None),
        Err(Problem::Fault(error)) => Err(error),
        Ok((true, _)) | Err(_) => Ok(Some(FAILED)),
    }
}

/// Gives `None` if there is no holdout.
fn with_probe<T>(
    tester: &Tester<'_>,
    work: impl FnOnce(&Probe<'_>) -> Result<T>,
) -> Result<Option<T>> {
    let settings = tester.settings();
    let Some(command) = &settings.holdout else { return Ok(None) };
    (tester.report)("running the holdout");
    let data = tester.workspace.state()?.holdout_dir();
    let (metric, env) =
        (settings.metric.as_deref().unwrap_or(""), [("WHETSTONE_HOLDOUT", data.as_path())]);
    work(&Probe { command, metric, direction: settings.direction, env: &env }).map(Some)
}

fn site<'a>(tester: &'a Tester<'_>, commit: &Commit, side: Side) -> Result<Site<'a>> {
    Ok(Site::clean(commit, tester.judge.sealed_checkout(commit, side)?))
}

fn try_once(tester: &Tester<'_>, probe: &Probe<'_>, site: &mut Site<'_>) -> Result<Tried> {
    Ok(match site.read(tester, probe)? {
        Ok(_) => Tried::Scored,
        Err(failure) if failure.kind == Kind::NoMetric => Tried::PassedWithoutMetric,
        Err(_) => Tried::Failed,
    })
}
