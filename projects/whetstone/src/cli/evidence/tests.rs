use whetstone_gate::Test;

use super::*;

#[test]
fn tests_that_fail_for_one_cause_share_its_message() {
    let python =
        |n| format!("ImportError: no db\ntest_{n}.py:1: in <module>\nE   ImportError: no db");
    let script = |n, got| format!("Error: expect(a).toBe(b)\nReceived: {got}\n    at a.js:{n}");
    let messages = (0..7).map(python).chain([script(1, 1), script(2, 1), script(3, 2)]);
    let mut tests = Tests::default();
    for (number, message) in messages.enumerate() {
        tests.lists.broken.push(Test { name: format!("t{number}"), message: Some(message) });
        tests.totals.broken += 1;
    }
    let shown = lists(&tests);
    assert_eq!(shown.matches("in <module>").count(), 1, "{shown}");
    assert!(shown.contains("t4\n  broken: 2 more with the same cause\n"), "{shown}");
    assert!(shown.contains("t7\n  broken: t8\n"), "{shown}");
    assert_eq!(shown.matches("Received").count(), 2, "{shown}");
}
