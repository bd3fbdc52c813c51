//! The stored form, with every field set. If one of these fails, stored loops would not open.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;
use crate::samples::commit;

/// What is written back after `stored` has been read as a `Record`.
fn rewritten<Row, Record>(stored: &Value) -> serde_json::Result<Value>
where
    Row: Serialize + DeserializeOwned + From<Record> + Into<Record>,
{
    let record: Record = Row::deserialize(stored)?.into();
    serde_json::to_value(Row::from(record))
}

fn run() -> Value {
    let (actor, at) = (json!({"name": "a", "kind": "name"}), "2025-01-01T07:19:15.426Z");
    let metric = json!({"name": "s", "parent": 2.0, "candidate": 1.0, "gain": 1.0, "interval": [0.5, 1.5], "pairs": 5});
    let evidence = json!({
        "check": "unit", "verdict": "fail", "exit_code": 1, "duration_ms": 2, "confined": true,
        "failure": "exit", "reason": "r", "hint": "h", "log_tail": "t", "log_path": "p", "log_sha256": "0",
    });
    let by_hand = json!({"actor": actor, "at": at, "reason": "r", "commit": commit('4')});
    json!({
        "version": 1, "id": "r-1", "number": 1, "era": 2, "actor": actor, "opened_at": at,
        "parent": commit('1'), "settings": Digest::of(""), "worktree": "/w", "gene": "g",
        "signals": ["s"], "redirects": 3, "summary": "s", "lesson": "l", "settled_at": at,
        "waiver": by_hand, "reverted": by_hand,
        "candidate": {
            "commit": commit('2'), "tree": commit('3'), "reference": "r", "files": 1, "lines": 2,
            "paths": ["a"],
        },
        "ruling": {
            "verdict": "rejected", "reason": "check_failed", "detail": "d", "output": "o",
            "metric": metric, "guards": [metric], "cautions": ["c"], "machine_fault": true,
            "repaired": ["unit"], "holdout_passed": false, "evidence": [evidence],
        },
    })
}

#[test]
fn a_run_keeps_its_form() {
    assert_eq!(rewritten::<RunRow, Run>(&run()).unwrap(), run());
}

#[test]
fn the_ledger_keeps_its_form() {
    let total = json!({"name": "s", "start": 2.0, "parent": 1.0, "gain": 1.0, "interval": [0.5, 1.5], "pairs": 10});
    let failing = ["setup", "measure", "unit"].map(|check| json!({"check": check, "output": "o"}));
    let stored = json!({
        "version": 1, "era": 1, "parent": commit('1'), "stopped": true, "resumed_after": 2,
        "closing": {"key": "k", "outcome": {"Ok": total}},
        "baseline": {
            "commit": commit('1'), "settings": Digest::of(""), "value": 1.0, "failing": failing,
            "flaky": ["lint"], "fails_holdout": true,
        },
    });
    assert_eq!(rewritten::<LedgerRow, LoopRecord>(&stored).unwrap(), stored);
}

#[test]
fn a_row_with_no_version_is_read_and_one_from_a_newer_version_is_not() {
    let mut stored = run();
    stored.as_object_mut().unwrap().shift_remove("version");
    assert_eq!(rewritten::<RunRow, Run>(&stored).unwrap(), run());
    stored["version"] = json!(2);
    let error = rewritten::<RunRow, Run>(&stored).unwrap_err();
    assert!(error.to_string().contains("newer Whetstone"), "{error}");
}
