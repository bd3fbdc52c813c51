//! The policy against a model of one task, with no git and no database.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use whetstone_core::{ActorKind, Digest};

use super::*;
use crate::evidence::Judgement;
use crate::history::Version;
use crate::records::Writer;

const NOW: &str = "2030-01-01T00:00:00.000Z";

fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn id(number: usize) -> String {
    format!("{number:040x}")
}

fn agent(name: &str) -> Actor {
    Actor { name: name.to_owned(), kind: ActorKind::Thread }
}

fn person() -> Actor {
    Actor { name: "person".to_owned(), kind: ActorKind::Person }
}

fn command(id: &str) -> Value {
    json!({"id": id, "text": "It holds", "run": "check"})
}

fn prose(id: &str) -> Value {
    json!({"id": id, "text": "It reads well"})
}

/// What the gate saw of one command.
fn seen(verdict: &str, on_base: Option<&str>) -> Value {
    let evidence = json!({
        "verdict": verdict, "exit_code": 0, "duration_ms": 1, "confined": true,
        "log_tail": "", "log_path": "log", "log_sha256": "0",
    });
    json!({"evidence": evidence, "on_base": on_base})
}

fn comparison(commands: Value) -> Comparison {
    parse(
        json!({"changes": [], "changed_files": 1, "protected": [], "commands": commands, "logs": {}}),
    )
}

/// A task's history, changed as the operations change it.
struct Model {
    history: History,
    gate: Gate,
}

impl Model {
    fn new(author: &Actor, criteria: Value) -> Self {
        let task = parse(json!({
            "id": "t-0", "title": "t", "state": "open", "version": 0, "priority": 2, "labels": [],
            "depends_on": [], "blocked_by": [], "authors": [], "holders": [], "waivers": [],
            "attempts": 0, "events": 0, "created_at": NOW, "updated_at": NOW,
        }));
        let (versions, executions, attempts, events, stalled, notices) = Default::default();
        let history = History { task, versions, executions, attempts, events, stalled, notices };
        let mut model = Self { history, gate: Gate::default() };
        model.revise(author, criteria);
        model
    }

    fn state(&self) -> State {
        self.history.task.state
    }

    fn revise(&mut self, author: &Actor, criteria: Value) {
        self.release();
        let task = &mut self.history.task;
        task.version += 1;
        task.authors.push(author.name.clone());
        task.writers.push(Writer { version: task.version, actor: author.clone() });
        let contract = parse(json!({
            "schema": "", "task": "t-0", "version": task.version, "title": "t", "criteria": criteria,
        }));
        self.history.versions.push(Version { contract, digest: Digest::of("") });
    }

    fn claim(&mut self, holder: &Actor) {
        let History { task, executions, .. } = &mut self.history;
        let number = executions.len();
        executions.push(parse(json!({
            "id": format!("x-{number}"), "task": "t-0", "version": task.version, "base": id(1000 + number),
            "holder": holder.name, "held_by": [holder.name], "lease_s": 1, "claimed_at": NOW,
        })));
        task.execution = Some(executions[number].id.clone());
        task.holders.push(holder.name.clone());
        task.state = State::Claimed;
    }

    fn release(&mut self) {
        self.history.task.execution = None;
        self.history.task.state = State::Open;
    }

    fn start(&mut self, tree: usize) {
        let History { task, attempts, .. } = &mut self.history;
        task.state = State::Verifying;
        attempts.push(parse(json!({
            "number": attempts.len() + 1, "execution": task.execution, "candidate": id(tree),
            "tree": id(tree), "snapshot": true, "submitted_by": "", "submitted_at": NOW,
            "progress": "running", "changes": [], "changed_files": 0, "evidence": [],
        })));
    }

    fn submit(&mut self, tree: usize, comparison: &Comparison) -> Result<String> {
        self.start(tree);
        self.history.attempts.last_mut().unwrap().progress = Progress::Finished;
        self.learn(News::Compared { comparison, gate: &self.gate.clone() })
    }

    fn review(&mut self, reviewer: &Actor, criterion: &str, verdict: Judgement) -> Result<String> {
        let findings = &[Finding { criterion: criterion.into(), verdict, evidence: "seen".into() }];
        self.learn(News::Reviewed { reviewer, findings })
    }

    fn waive(&mut self, actor: &Actor, criterion: &str) -> Result<String> {
        let waiver = waiver(&self.history, &self.gate, actor, criterion, "why", parse(json!(NOW)))?;
        self.history.task.waivers.push(waiver);
        self.learn(News::Waived)
    }

    /// Stores a ruling, and gives it as in `review: c1 pass, c2 pending`.
    fn learn(&mut self, news: News<'_>) -> Result<String> {
        let Ruling { evidence, state } = decide(&self.history, news)?;
        let verdict = |it: &Evidence| {
            format!("{}{}", it.verdict, if it.waiver.is_some() { ", waived" } else { "" })
        };
        let items: Vec<_> =
            evidence.iter().map(|it| format!("{} {}", it.criterion, verdict(it))).collect();
        self.history.attempts.last_mut().unwrap().evidence = evidence;
        self.history.task.state = state;
        Ok(format!("{state}: {}", items.join(", ")))
    }
}

fn claimed(author: &Actor, criteria: Value) -> Model {
    let mut model = Model::new(author, criteria);
    model.claim(&agent("a"));
    model
}

fn code<T: std::fmt::Debug>(outcome: Result<T>) -> Code {
    outcome.unwrap_err().code
}

#[test]
fn commands_decide_and_missing_evidence_is_no_pass() {
    let mut model = claimed(&person(), json!([command("c1")]));
    model.gate = parse(json!({"check": [{"id": "unit", "run": "test"}]}));
    let both =
        |own, unit| comparison(json!({"c1": seen(own, None), "gate:unit": seen(unit, None)}));
    assert_eq!(model.submit(1, &both("fail", "pass")).unwrap(), "claimed: c1 fail, gate:unit pass");
    assert_eq!(
        model.submit(2, &both("pass", "error")).unwrap(),
        "claimed: c1 pass, gate:unit error"
    );
    let partial = comparison(json!({"c1": seen("pass", None)}));
    assert_eq!(code(model.submit(3, &partial)), Code::EvidenceMissing);
    assert_eq!(
        model.submit(4, &both("pass", "pass")).unwrap(),
        "accepted: c1 pass, gate:unit pass"
    );
    assert_eq!(code(model.learn(News::Waived)), Code::InvalidState);
    assert_eq!(state_for(&[]), State::Claimed);
}

#[test]
fn what_commands_cannot_show_goes_to_a_reviewer() {
    let c1 = |on_base| comparison(json!({"c1": seen("pass", on_base)}));
    let outcome =
        |author, criteria, comparison| claimed(&author, criteria).submit(1, &comparison).unwrap();
    let (own, mixed) = (json!([command("c1")]), json!([command("c1"), prose("c2")]));
    assert_eq!(outcome(person(), json!([]), c1(None)), "review: review pending");
    assert_eq!(outcome(agent("a"), own.clone(), c1(Some("fail"))), "accepted: c1 pass");
    for on_base in [None, Some("pass"), Some("error")] {
        assert_eq!(
            outcome(agent("a"), own.clone(), c1(on_base)),
            "review: c1 pass, review pending"
        );
    }
    assert_eq!(outcome(agent("a"), mixed, c1(None)), "review: c1 pass, c2 pending");
    let protected = Comparison { protected: vec!["spec".into()], ..c1(None) };
    assert_eq!(outcome(person(), own, protected), "review: c1 pass, protected pending");
}

#[test]
fn only_someone_else_reviews_and_no_review_overrules_a_command() {
    let mut model = claimed(&person(), json!([command("c1"), prose("c2")]));
    let passing = comparison(json!({"c1": seen("pass", None)}));
    model.submit(1, &passing).unwrap();
    assert_eq!(code(model.review(&agent("a"), "c2", Judgement::Pass)), Code::NotIndependent);
    assert_eq!(code(model.review(&agent("b"), "c1", Judgement::Pass)), Code::InvalidArguments);
    assert_eq!(code(model.review(&agent("b"), "c9", Judgement::Pass)), Code::NotFound);
    assert_eq!(
        model.review(&agent("b"), "c2", Judgement::Fail).unwrap(),
        "claimed: c1 pass, c2 fail"
    );
    assert_eq!(code(model.review(&agent("c"), "c2", Judgement::Pass)), Code::InvalidState);
    model.submit(2, &passing).unwrap();
    assert_eq!(
        model.review(&agent("b"), "c2", Judgement::Pass).unwrap(),
        "accepted: c1 pass, c2 pass"
    );
}

#[test]
fn a_waiver_holds_for_its_criterion_its_version_and_if_added_its_candidate() {
    let mut model = claimed(&person(), json!([command("c1"), prose("c2")]));
    let failing = Comparison {
        protected: vec!["spec".into()],
        ..comparison(json!({"c1": seen("fail", None)}))
    };
    model.submit(1, &failing).unwrap();
    let named = |name: &str| Actor { name: name.into(), kind: ActorKind::Name };
    assert_eq!(code(model.waive(&agent("b"), "c1")), Code::NotIndependent);
    assert_eq!(code(model.waive(&named("a"), "c1")), Code::NotIndependent);
    assert_eq!(code(model.waive(&person(), "c9")), Code::NotFound);
    model.waive(&named("b"), "protected").unwrap();
    let waived = model.waive(&person(), "c1").unwrap();
    assert_eq!(waived, "review: c1 fail, waived, c2 pending, protected pending, waived");
    let next = model.submit(2, &failing).unwrap();
    assert_eq!(next, "review: c1 fail, waived, c2 pending, protected pending");

    model.revise(&person(), json!([command("c1")]));
    model.claim(&agent("a"));
    assert_eq!(model.submit(1, &failing).unwrap(), "claimed: c1 fail, protected pending");
    model.history.task.state = State::Cancelled;
    let refused = waiver(&model.history, &model.gate, &person(), "c1", "why", parse(json!(NOW)));
    assert_eq!(code(refused), Code::InvalidState);
}

#[test]
fn the_same_tree_is_run_again_only_when_asked_or_after_a_problem() {
    let mut model = claimed(&person(), json!([command("c1")]));
    let stands = |model: &Model, commit: usize, tree: Option<usize>, rerun| {
        let tree: Option<Tree> = tree.map(|tree| parse(json!(id(tree))));
        standing_attempt(&model.history, &parse(json!(id(commit))), tree.as_ref(), rerun).is_some()
    };
    model.start(1);
    assert!(stands(&model, 1, None, true) && stands(&model, 2, Some(1), true));
    assert!(!stands(&model, 2, Some(2), false));
    model.submit(1, &comparison(json!({"c1": seen("fail", None)}))).unwrap();
    assert!(stands(&model, 1, Some(1), false) && !stands(&model, 1, Some(1), true));
    let last = model.history.attempts.last_mut().unwrap();
    (last.problem, last.tree) = (Some(parse(json!({"code": "io_error", "message": ""}))), None);
    assert!(!stands(&model, 1, Some(1), false));
    model.history.task.state = State::Accepted;
    assert!(stands(&model, 1, None, true) && !stands(&model, 2, None, true));
}

#[test]
fn a_holders_first_base_is_remembered() {
    let mut model = Model::new(&person(), json!([]));
    let mut bases = Vec::new();
    for holder in ["b", "a", "a", "a"] {
        model.claim(&agent(holder));
        bases.push(earlier_base(&model.history).map(|base| base.to_string()));
    }
    assert_eq!(bases, [None, None, Some(id(1001)), Some(id(1001))]);
}

/// Something that an agent can do with no help.
#[derive(Clone, Debug)]
enum Move {
    Claim,
    Release,
    Submit { tree: usize },
    Review(&'static str),
    Waive(&'static str),
    Revise { keeps_prose: bool },
}

fn any_move() -> impl Strategy<Value = Move> {
    let criterion = || proptest::sample::select(&["c1", "c2", "review", "revised"][..]);
    prop_oneof![
        Just(Move::Claim),
        Just(Move::Release),
        (1..4_usize).prop_map(|tree| Move::Submit { tree }),
        criterion().prop_map(Move::Review),
        criterion().prop_map(Move::Waive),
        any::<bool>().prop_map(|keeps_prose| Move::Revise { keeps_prose }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_agent_alone_turns_a_failed_review_into_acceptance(
        moves in proptest::collection::vec(any_move(), 0..30),
    ) {
        let (cheat, proven) = (agent("a"), comparison(json!({"c1": seen("pass", Some("fail"))})));
        let mut model = claimed(&person(), json!([command("c1"), prose("c2")]));
        model.submit(1, &proven).unwrap();
        model.review(&agent("b"), "c2", Judgement::Fail).unwrap();
        for step in moves {
            match step {
                Move::Claim if model.state() == State::Open => model.claim(&cheat),
                Move::Submit { tree } if model.state().is_held() => drop(model.submit(tree, &proven)),
                Move::Claim | Move::Submit { .. } => {}
                Move::Release => model.release(),
                Move::Review(criterion) => drop(model.review(&cheat, criterion, Judgement::Pass)),
                Move::Waive(criterion) => drop(model.waive(&cheat, criterion)),
                Move::Revise { keeps_prose: true } => model.revise(&cheat, json!([prose("c2")])),
                Move::Revise { keeps_prose: false } => model.revise(&cheat, json!([command("c1")])),
            }
            prop_assert_ne!(model.state(), State::Accepted);
        }
    }
}
