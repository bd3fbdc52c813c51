use super::request_after;
use crate::agent::turn::Ending;
use crate::samples::turn;

#[test]
fn the_last_lines_give_the_summary_and_the_lesson() {
    for (words, summary, lesson, discard) in [
        ("Done.\nSUMMARY: Batch it\n LESSON: Mind\0 it ", Some("Batch it"), Some("Mind it"), false),
        ("SUMMARY: First\nSUMMARY: Second\nLESSON:", Some("Second"), None, false),
        ("It is better.", None, None, false),
        ("LESSON: None\n**BLOCKED:** no data", None, Some("no data"), true),
    ] {
        let request = request_after(&turn(Ending::Finished, words));
        let found = (request.summary.as_deref(), request.lesson.as_deref(), request.discard);
        assert_eq!(found, (summary, lesson, discard));
    }
}
