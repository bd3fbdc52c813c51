//! `whetstone check`: the comparison and the policy, for a change that belongs to no task.

mod reason;

use std::time::Instant;

use serde::Serialize;
use whetstone_core::{Caller, Code, Error, Fault, Result, Workspace, text};
use whetstone_gate::exam::Subject;
use whetstone_gate::probe::{self, Probe};
use whetstone_gate::{Frozen, Judge, Request, Watcher};
use whetstone_repo::{Commit, Git, Repository};

use crate::model::evidence::{Evidence, probe_request};
use crate::model::exam::{Exam, Standing};
use crate::policy;
pub use crate::policy::Answer;

/// What a change comes to.
#[derive(Debug, Serialize)]
pub struct Reply {
    /// In one word.
    pub verdict: Answer,
    /// Why, in one line.
    pub reason: String,
    /// What it was compared with.
    pub base: Commit,
    /// The change.
    pub candidate: Commit,
    /// At how many paths the two differ.
    pub changed_files: usize,
    /// The changed source files that no check covers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<String>,
    /// How each check went, and what a person should look at.
    pub evidence: Vec<Evidence>,
    /// Its exam, if one was asked for and the checks passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exam: Option<Examined>,
    /// What the probe found, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe: Option<Probe>,
    /// How long that took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe_ms: Option<u128>,
}

/// An exam for a change that belongs to no task.
#[derive(Debug, Serialize)]
pub struct Examined {
    /// What the task requires, as the examiner read it.
    pub requires: Vec<String>,
    /// The paths of its files.
    pub files: Vec<String>,
    /// The change with those files, unless the exam cannot be used.
    pub commit: Option<Commit>,
}

/// Has an exam written for a change.
pub type Examiner<'a> = &'a dyn Fn(Subject<'_>) -> Result<Exam, Fault>;

/// What more is asked of a change that passes its checks.
#[derive(Default)]
pub struct Further<'a> {
    /// Writes its exam.
    pub examiner: Option<Examiner<'a>>,
    /// The most faults to plant in it.
    pub probe: Option<u32>,
}

/// The commit that `revision` names, for the flag `flag`.
pub fn resolve(workspace: &Workspace, flag: &str, revision: &str) -> Result<Commit> {
    Git::at(workspace.root()).resolve(revision)?.ok_or_else(|| {
        let revision = text::clip(revision, 100);
        Error::invalid_arguments(format!(
            "{flag}: {revision:?} names no commit. In CI, fetch it first."
        ))
    })
}

/// Where `tip` left `named`, or by default the default branch. If there is no such branch, `tip` itself.
pub fn base_of(workspace: &Workspace, tip: &Commit, named: Option<&str>) -> Result<Commit> {
    let repository = Repository::open(workspace.root())?;
    let others = match named {
        Some(revision) => vec![resolve(workspace, "--base", revision)?],
        None => default_branches(workspace, &repository)?,
    };
    if others.is_empty() {
        return Ok(tip.clone());
    }
    repository.merge_base(tip, &others)?.ok_or_else(|| {
        let message = format!(
            "{} has no history in common with {}. A shallow clone needs `git fetch --unshallow`.",
            tip.short(),
            named.unwrap_or("the default branch")
        );
        Error::new(Code::NotDescendant, message)
    })
}

/// The last `count` commits that lead to `tip` by first parents, oldest first, each after its parent.
pub fn history(workspace: &Workspace, tip: &Commit, count: u32) -> Result<Vec<(Commit, Commit)>> {
    let limit = format!("--max-count={}", count.saturating_add(1));
    let asked = ["rev-list", "--first-parent", "--reverse", &limit, tip.as_str()];
    let listed = Repository::open(workspace.root())?.git().text(asked)?;
    let commits: Vec<Commit> =
        listed.lines().map(|id| id.to_owned().try_into()).collect::<Result<_>>()?;
    Ok(commits.windows(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
}

/// Compares `candidate` with `base` under `frozen`.
pub fn check(
    workspace: &Workspace,
    caller: &Caller,
    frozen: Frozen,
    base: Commit,
    candidate: Commit,
    further: &Further<'_>,
) -> Result<Reply> {
    let gate = frozen.gate.clone();
    let judge = Judge::new(workspace, frozen)?;
    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    let judge_by = |candidate: &Commit, exam| -> Result<_> {
        let request = Request { exam, ..Request::new(&base, candidate) };
        let comparison = whetstone_gate::compare(&judge, &request, watcher)?;
        Ok((policy::decide_change(&gate, &comparison)?, comparison))
    };
    let has_passed = |verdict| matches!(verdict, Answer::Pass | Answer::Review);
    let ((mut verdict, mut evidence), mut comparison) = judge_by(&candidate, None)?;
    let changed_files = comparison.changed_files;

    let subject = Subject { judge: &judge, base: &base, work: &candidate };
    let exam =
        further.examiner.filter(|_| has_passed(verdict)).map(|it| it(subject)).transpose()?;
    let mut examined = None;
    if let Some(sitting) = exam.as_ref().and_then(Exam::sitting) {
        let commit = examined.insert(sitting.paper.laid_over(judge.repository(), &candidate)?);
        ((verdict, evidence), comparison) = judge_by(commit, Some(sitting))?;
    } else if let Some(Exam { standing: Standing::Unusable(why), .. }) = &exam {
        policy::add_doubt(&mut verdict, &mut evidence, &format!("There is no exam: {why}."));
    }

    let probed = [&base, examined.as_ref().unwrap_or(&candidate)];
    let request = further
        .probe
        .filter(|_| has_passed(verdict))
        .map(|most| probe_request(&evidence, probed, most));
    let began = Instant::now();
    let probe = request.map(|request| probe::probe(&judge, &request, watcher)).transpose()?;
    let probe_ms = probe.as_ref().map(|_| began.elapsed().as_millis());
    if probe.as_ref().is_some_and(Probe::finds_no_test) {
        let doubt = "No test notices this change: every fault that was planted in it went unseen.";
        policy::add_doubt(&mut verdict, &mut evidence, doubt);
    }

    let exam = exam.map(|it| Examined {
        requires: it.requires,
        files: it.files.0.into_keys().collect(),
        commit: examined,
    });
    let reason = reason::of(verdict, &evidence, &comparison);
    Ok(Reply {
        verdict,
        reason,
        base,
        candidate,
        changed_files,
        uncovered: comparison.uncovered,
        evidence,
        exam,
        probe,
        probe_ms,
    })
}

/// The tips of the default branch, here and on `origin`. Someone who is on that branch wants the
/// commits that they have not pushed judged too, so their own tip is then left out.
fn default_branches(workspace: &Workspace, repository: &Repository) -> Result<Vec<Commit>> {
    let git = Git::at(workspace.root());
    let line = |args: &[&str]| -> Result<_> {
        Ok(git.ask(args)?.map(|it| text::decode(&it).trim().to_owned()))
    };
    let origins = line(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"])?;
    let origins =
        origins.and_then(|name| Some(name.strip_prefix("refs/remotes/origin/")?.to_owned()));
    let usual = ["main", "master", "trunk"].map(str::to_owned);
    let current = git.branch()?;
    for name in origins.into_iter().chain(line(&["config", "init.defaultBranch"])?).chain(usual) {
        let remote = repository.git().resolve(&format!("refs/remotes/origin/{name}"))?;
        let local = repository.git().resolve(&format!("refs/heads/{name}"))?;
        let local = local.filter(|_| remote.is_none() || current.as_ref() != Some(&name));
        if remote.is_some() || local.is_some() {
            return Ok(remote.into_iter().chain(local).collect());
        }
    }
    Ok(Vec::new())
}
