//! The real [`Lab`]: checkouts on this machine, each built once for the commit that it holds.

use std::time::Duration;

use whetstone_core::settings::Evolve;
use whetstone_core::{Fault, Result, Workspace, files};
use whetstone_gate::{CheckEvidence, Checked, Checkout, Judge, Readiness, Side, Step, Watcher};
use whetstone_repo::Commit;

use super::findings::Halt;
use super::lab::{Cause, Checks, Lab, NoScore, Place, Probe, Reading};
use super::output::Reader;
use crate::run::record::Reason;
use crate::words::list;

/// As long as the gate's setup may take.
const BUILD_TIMEOUT: Duration = Duration::from_secs(3600);

pub struct Machine<'a> {
    workspace: &'a Workspace,
    judge: &'a Judge,
    settings: &'a Evolve,
    watcher: Watcher<'a>,
    sites: Vec<Site<'a>>,
    /// The candidate, until it is accepted.
    untrusted: Option<Commit>,
    /// Whether that has been in the base's open checkout.
    is_base_tainted: bool,
}

/// A checkout, and the commit that it holds.
struct Site<'a> {
    place: Place,
    commit: Commit,
    checkout: Checkout<'a>,
    stage: Stage,
}

/// What has run in a checkout.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Clean,
    Checked,
    Built,
}

impl<'a> Machine<'a> {
    pub fn new(
        workspace: &'a Workspace,
        judge: &'a Judge,
        settings: &'a Evolve,
        watcher: Watcher<'a>,
    ) -> Self {
        Self {
            workspace,
            judge,
            settings,
            watcher,
            sites: Vec::new(),
            untrusted: None,
            is_base_tainted: false,
        }
    }

    /// Lets what the candidate has left in the caches of the base's checkout stay there.
    pub fn trust_candidate(&mut self) {
        self.is_base_tainted = false;
    }

    /// Runs the gate on `parent` in the base's open checkout, and gives what fails.
    pub fn check_alone(&mut self, parent: &Commit) -> Result<Vec<CheckEvidence>> {
        let (checkout, failures) = whetstone_gate::check_alone(self.judge, parent, self.watcher)?;
        self.add_checked(Side::Base, parent, checkout);
        Ok(failures)
    }

    /// Makes `place` hold `commit`, ready to be measured.
    pub fn build(
        &mut self,
        place: Place,
        commit: &Commit,
    ) -> Result<Result<&Checkout<'a>, NoScore>> {
        let (Watcher { cancel, progress }, settings) = (self.watcher, self.settings);
        let site = self.site(place, commit)?;
        if site.stage == Stage::Clean {
            progress(&format!("building {}", commit.short()));
            site.checkout.build(cancel)?;
            site.stage = Stage::Checked;
        }
        if let (Stage::Checked, Some(build)) = (site.stage, &settings.build) {
            let step = Step::new(build.as_str(), BUILD_TIMEOUT);
            let result = site.checkout.probe(&step, cancel)?;
            if let Some(reason) = &result.reason {
                let reason = format!("`build` failed: {reason}");
                return Ok(Err(NoScore::new(Cause::Build, Some(reason), result)));
            }
        }
        site.stage = Stage::Built;
        Ok(Ok(&site.checkout))
    }

    fn site(&mut self, place: Place, commit: &Commit) -> Result<&mut Site<'a>> {
        self.is_base_tainted |=
            place == Place::Open(Side::Base) && self.untrusted.as_ref() == Some(commit);
        let Some(index) = self.sites.iter().position(|site| site.place == place) else {
            let checkout = match place {
                Place::Open(side) => self.judge.checkout(commit, side)?,
                Place::Sealed(side) => self.judge.sealed_checkout(commit, side)?,
            };
            self.sites.push(Site { place, commit: commit.clone(), checkout, stage: Stage::Clean });
            return self.site(place, commit);
        };
        let site = &mut self.sites[index];
        if site.commit != *commit {
            site.checkout.reset(commit)?;
            (site.commit, site.stage) = (commit.clone(), Stage::Clean);
        }
        Ok(site)
    }

    fn add_checked(&mut self, side: Side, commit: &Commit, checkout: Checkout<'a>) {
        let (place, commit) = (Place::Open(side), commit.clone());
        self.sites.push(Site { place, commit, checkout, stage: Stage::Checked });
    }
}

impl Lab for Machine<'_> {
    fn check(&mut self, parent: &Commit, candidate: &Commit) -> Result<Checks, Fault> {
        self.sites.clear();
        self.untrusted = Some(candidate.clone());
        let Checked { checks, readiness } =
            whetstone_gate::check_both(self.judge, parent, candidate, self.watcher)?;
        let repaired = match readiness {
            Readiness::Ready(checkouts) => {
                self.add_checked(Side::Base, parent, checkouts.base);
                self.add_checked(Side::Candidate, candidate, checkouts.candidate);
                Ok(checkouts.repaired)
            }
            Readiness::CheckFailed(CheckEvidence { check, evidence }) => {
                let subject = format!("The check {check} failed");
                Err(Halt::failed(Reason::CheckFailed, &subject, evidence.outcome))
            }
            Readiness::WeakensTests(tests) => {
                let detail = format!(
                    "A run may add tests, but this one changes or removes some: {}.",
                    list(&tests)
                );
                Err(Halt::rejected(Reason::ProtectedPath, detail))
            }
        };
        Ok(Checks { evidence: checks, repaired })
    }

    fn read(
        &mut self,
        place: Place,
        commit: &Commit,
        probe: &Probe<'_>,
    ) -> Result<Result<Reading, NoScore>> {
        let holdout = match place {
            Place::Open(_) => None,
            Place::Sealed(_) => Some(self.workspace.state()?.holdout_dir()),
        };
        let env = holdout.as_deref().map(|data| ("WHETSTONE_HOLDOUT", data));
        let timeout = Duration::from_secs(self.settings.timeout_s.get().into());
        let step = Step::new(probe.command.as_str(), timeout);
        let (cancel, mut reader) = (self.watcher.cancel, Reader::new(probe.metric));
        let (result, usage) = match self.build(place, commit)? {
            Ok(checkout) => {
                checkout.measure(&step, env.as_slice(), cancel, &mut |bytes| reader.push(bytes))?
            }
            Err(no_score) => return Ok(Err(no_score)),
        };
        Ok(reader.finish(result, usage))
    }

    fn report(&self, note: &str) {
        (self.watcher.progress)(note);
    }
}

/// Later verdicts rest on the base's caches, so those do not outlive a rejected candidate's visit.
impl Drop for Machine<'_> {
    fn drop(&mut self) {
        let base = self.sites.iter().find(|site| site.place == Place::Open(Side::Base));
        if let Some(base) = base.filter(|_| self.is_base_tainted) {
            let _ = files::remove(base.checkout.dir());
        }
    }
}
