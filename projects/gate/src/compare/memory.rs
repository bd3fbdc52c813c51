//! What earlier comparisons have shown, kept in the state directory by command and contents.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use whetstone_core::files::{self, Lock};
use whetstone_core::settings::Check;
use whetstone_core::{Digest, Error, Result, State};
use whetstone_ecosystem::report::Report;
use whetstone_repo::Commit;

use super::focus::{Ids, Suspect};
use super::observations::{Observed, Runs};
use super::tally::{Counts, Tally};
use crate::evidence::{Sample, Verdict};
use crate::judge::Judge;

/// A failure on the base excuses a candidate, but it may have been the machine's and be gone now.
/// So it is believed for only this long without being seen again.
const BELIEVED_FOR: Duration = Duration::from_hours(1);

/// The directory that holds the results.
pub fn home(state: &State) -> PathBuf {
    state.dir().join("results")
}

/// Names all the files that a command sees: a commit's tree, or those of its files that are `inputs`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents(pub String);

/// The results of one command under one set-up.
pub struct Memory {
    home: PathBuf,
    command: Digest,
}

impl Memory {
    pub fn of(judge: &Judge, check: &Check, base: &Commit) -> Result<Self> {
        let gate = &judge.frozen.gate;
        let of_checks = gate.checks.iter().flat_map(|check| &check.setup);
        let setup: Vec<_> = gate.setup.iter().chain(of_checks).collect();
        let mut commands = setup.iter().copied().chain([&check.run]);
        let base = commands.any(|it| it.as_str().contains("WHETSTONE_BASE")).then_some(base);
        let what = (&check.run, &check.dir, &check.must_match, check.report, &check.report_files);
        let mut command =
            Digest::of_json(&(what, check.network, setup, judge.surroundings()?, base))?;
        if let Some(inputs) = judge.inputs_of(check) {
            // The others with the same inputs may build what it runs.
            let fellows = Vec::from_iter(gate.checks.iter().filter(|it| it.inputs == *inputs));
            command = Digest::of_json(&(command, fellows))?;
        }
        Ok(Self { home: home(&judge.state), command })
    }

    /// Adds to `command` what is known of its tests on `base`.
    pub fn recall_tests(&self, base: &Contents, command: &mut Observed) -> Result<()> {
        command.known_flaky = read(&self.flaky_file())?.unwrap_or_default();
        command.base.tally = self.recall_tally(base)?;
        command.is_base_stale = is_stale(&self.tally_file(base));
        Ok(())
    }

    /// Whether any run of its tests on `tree` is remembered.
    pub fn knows_tests(&self, tree: &Contents) -> bool {
        self.tally_file(tree).exists()
    }

    pub fn recall_tally(&self, tree: &Contents) -> Result<Tally> {
        Ok(read(&self.tally_file(tree))?.unwrap_or_default())
    }

    /// For a command that reports no tests: fills in how it ended on `tree`, if that was seen lately.
    pub fn recall_result(&self, tree: &Contents, runs: &mut Runs) -> Result<bool> {
        let file = self.result_file(tree);
        let known = if is_stale(&file) { None } else { read(&file)? };
        let Some((result, findings, failures)) = known else { return Ok(false) };
        (runs.unreported, runs.findings, runs.failures) = (Some(result), findings, failures);
        Ok(true)
    }

    /// Keeps how such a command ended. An error is not kept, since the next try may have none.
    pub fn keep_result(&self, tree: &Contents, runs: &Runs) -> Result<()> {
        let result = runs.unreported.as_ref().filter(|result| result.verdict != Verdict::Error);
        let keep =
            |result| write(&self.result_file(tree), &(result, &runs.findings, runs.failures));
        result.map_or(Ok(()), keep)
    }

    /// Keeps the tests of one run of `command` on `base`.
    pub fn keep_base_tests(&self, base: &Contents, command: &Observed, run: &Sample) -> Result<()> {
        let Some(report) = run.report.as_ref().filter(|_| command.has_report()) else {
            return Ok(());
        };
        self.update(&self.tally_file(base), |tally: &mut Tally| {
            if command.base.count == 0 {
                tally.forget_if_outdated(report);
            }
            tally.add(report.clone());
        })
    }

    /// Keeps the runs on a candidate, which may be the base of the next comparison.
    pub fn keep_candidate_runs(&self, candidate: &Contents, runs: &Runs) -> Result<()> {
        if runs.findings.is_some() {
            return self.keep_result(candidate, runs);
        }
        self.keep_flaky(&runs.tally)?;
        self.update(&self.tally_file(candidate), |tally: &mut Tally| tally.merge(&runs.tally))
    }

    /// Keeps a whole run on `inputs`, if it can stand for another.
    pub fn keep_run(&self, inputs: &Contents, run: &Sample) -> Result<()> {
        let outcome = &run.evidence.outcome;
        let is_clear = |report: &Report| report.blind_spot.is_none() && report.denials.is_empty();
        let is_sound = outcome.is_up_to_its_report() && run.report.as_ref().is_none_or(is_clear);
        if is_sound && outcome.confined {
            write(&self.file_of(inputs, "-run"), run)
        } else {
            Ok(())
        }
    }

    /// The last such run, unless its log is gone.
    pub fn recall_run(&self, inputs: &Contents) -> Result<Option<Sample>> {
        let mut run = read(&self.file_of(inputs, "-run"))?
            .filter(|it: &Sample| it.evidence.log_path.exists());
        run.iter_mut().for_each(|it| it.evidence.outcome.reused = true);
        Ok(run)
    }

    /// Keeps the tests that the latest attempt at `work` broke.
    pub fn keep_suspects(&self, work: &str, suspects: &BTreeMap<String, Suspect>) -> Result<()> {
        let file = self.suspects_file(work);
        if suspects.is_empty() { files::remove(&file) } else { write(&file, suspects) }
    }

    /// Those of them that have not been seen to be flaky.
    pub fn recall_suspects(&self, work: &str) -> Result<BTreeMap<String, Suspect>> {
        let flaky: Ids = read(&self.flaky_file())?.unwrap_or_default();
        let mut suspects: BTreeMap<_, _> = read(&self.suspects_file(work))?.unwrap_or_default();
        suspects.retain(|id, _| !flaky.contains(id));
        Ok(suspects)
    }

    /// Keeps the tests that have just passed by themselves on `base`.
    pub fn keep_sound_alone(&self, base: &Contents, ids: &Ids) -> Result<()> {
        write(&self.file_of(base, "-alone"), ids)
    }

    /// Those that have, if that was seen lately.
    pub fn recall_sound_alone(&self, base: &Contents) -> Result<Ids> {
        let file = self.file_of(base, "-alone");
        Ok(if is_stale(&file) { None } else { read(&file)? }.unwrap_or_default())
    }

    /// Notes that the command ran all its tests when it was asked for a few.
    pub fn keep_that_it_runs_all(&self) -> Result<()> {
        files::write(&self.file("runs-all"), "")
    }

    pub fn runs_all(&self) -> bool {
        self.file("runs-all").exists()
    }

    /// The lock that the comparison `name` holds until its results for this command are here.
    pub fn promise_file(&self, name: &str) -> PathBuf {
        self.file(&format!("promise-{name}"))
    }

    /// Keeps what a run on `tree` gave, in words for a person.
    pub fn keep_summary(&self, tree: &Contents, summary: &str) -> Result<()> {
        write(&self.summary_file(tree), &summary)
    }

    pub fn recall_summary(&self, tree: &Contents) -> Result<Option<String>> {
        read(&self.summary_file(tree))
    }

    /// Notes the tests that have both passed and failed in `runs`.
    pub fn keep_flaky(&self, runs: &Tally) -> Result<()> {
        let ids: Vec<_> = runs.ids(Counts::is_flaky).cloned().collect();
        if ids.is_empty() {
            return Ok(());
        }
        self.update(&self.flaky_file(), |known: &mut BTreeSet<String>| known.extend(ids))
    }

    fn update<T>(&self, file: &Path, change: impl FnOnce(&mut T)) -> Result<()>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        let _lock = Lock::acquire(&self.home.with_extension("lock"))?;
        let mut value = read(file)?.unwrap_or_default();
        change(&mut value);
        write(file, &value)
    }

    fn tally_file(&self, tree: &Contents) -> PathBuf {
        self.file_of(tree, "")
    }

    fn result_file(&self, tree: &Contents) -> PathBuf {
        self.file_of(tree, "-outcome")
    }

    fn summary_file(&self, tree: &Contents) -> PathBuf {
        self.file_of(tree, "-summary")
    }

    fn suspects_file(&self, work: &str) -> PathBuf {
        self.file(&format!("suspects-{}", &Digest::of(work).hex()[..32]))
    }

    fn file_of(&self, Contents(name): &Contents, ending: &str) -> PathBuf {
        self.file(&format!("{name}{ending}"))
    }

    fn flaky_file(&self) -> PathBuf {
        self.file("flaky")
    }

    fn file(&self, name: &str) -> PathBuf {
        self.home.join(format!("2-{}-{name}.json", &self.command.hex()[..32]))
    }
}

fn is_stale(file: &Path) -> bool {
    let written = file.metadata().and_then(|file| file.modified());
    written.is_ok_and(|time| time.elapsed().unwrap_or_default() > BELIEVED_FOR)
}

/// A file that cannot be understood is as good as none: the command is run again.
fn read<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    Ok(files::read(file)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

fn write(file: &Path, value: &impl Serialize) -> Result<()> {
    files::write(file, serde_json::to_vec(value).map_err(Error::internal)?)
}
