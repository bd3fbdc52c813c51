//! Records for unit tests, made with no git and no store.

use std::path::Path;
use std::time::SystemTime;

use whetstone_core::settings::Settings;
use whetstone_core::{Actor, ActorKind};
use whetstone_gate::Frozen;
use whetstone_repo::Commit;

use crate::run::record::{Candidate, Reason, Ruling, Run, Verdict};
use crate::view::{LoopRecord, LoopView};

pub fn commit(digit: char) -> Commit {
    digit.to_string().repeat(40).try_into().unwrap()
}

/// Settings with the metric `cost`, and `more` under `[evolve]`.
pub fn frozen(more: &str) -> Frozen {
    let typed = format!("[evolve]\nmeasure = 'bench'\nmetric = 'cost'\n{more}");
    Frozen::of(&Settings::parse(&typed, Path::new("config.toml")).unwrap())
}

/// A loop with no runs, under [`frozen`] settings.
pub fn view(more: &str) -> LoopView {
    let frozen = frozen(more);
    let (record, digest) = (LoopRecord::default(), frozen.digest().unwrap());
    LoopView { record, runs: Vec::new(), parent: commit('1'), frozen, is_frozen: true, digest }
}

pub fn candidate(tree: char, files: u64, lines: u64) -> Candidate {
    let tree = serde_json::from_value(tree.to_string().repeat(40).into()).unwrap();
    Candidate {
        commit: commit('2'),
        tree,
        reference: "refs/r".into(),
        files,
        lines,
        paths: Vec::new(),
    }
}

pub fn accepted() -> Option<Ruling> {
    Some(Ruling::new(Verdict::Accepted, ""))
}

pub fn rejected(reason: Reason) -> Option<Ruling> {
    Some(Ruling::rejected(reason, ""))
}

impl LoopView {
    /// Adds a run, which is open if it has no `ruling`.
    pub fn add_run(&mut self, ruling: Option<Ruling>) -> &mut Run {
        let number = self.runs.len() as u32 + 1;
        self.runs.push(Run {
            id: format!("r-{number}"),
            number,
            era: 0,
            actor: Actor { name: "agent".into(), kind: ActorKind::Name },
            opened_at: SystemTime::UNIX_EPOCH.into(),
            parent: self.parent.clone(),
            settings: self.digest.clone(),
            worktree: "/work".into(),
            gene: "gene".into(),
            signals: Vec::new(),
            redirects: 0,
            summary: None,
            lesson: None,
            candidate: None,
            ruling,
            settled_at: None,
            waiver: None,
            reverted: None,
        });
        self.runs.last_mut().unwrap()
    }
}
