use serde_json::{Value, json};

use super::*;
use crate::view::Stop;

#[test]
fn each_way_to_be_done_tells_every_host_to_stop() {
    for (stop, reason) in [
        (Stop::ByPerson, "stopped"),
        (Stop::MaxRuns, "max_runs"),
        (Stop::Stall, "stall"),
        (Stop::MachineFaults, "machine_faults"),
    ] {
        let phase = Phase::Done(stop);
        let mut expected = json!({
            "ok": true, "state": "done", "tick_again": false, "retryable": false,
            "next_action": "stop_and_report", "stop_reason": reason,
        });
        assert_eq!(json!(Envelope::of_status(&phase, true)), expected);
        assert_eq!(json!(stop), reason);
        let doctor = json!({"ok": true, "state": "done", "next_action": "stop_and_report"});
        assert_eq!(json!(Envelope::of_doctor(&phase)), doctor);

        for key in ["ok", "soft_continue", "gate_soft_continue"] {
            expected[key] = Value::Bool(false);
        }
        expected["error"] = json!({"code": "loop_done", "message": stop.error().message});
        assert_eq!(json!(Envelope::of_failure(&phase, stop.error())), expected);
    }
}
