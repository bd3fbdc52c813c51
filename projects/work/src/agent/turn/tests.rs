use super::Ending;
use crate::samples::turn;

#[test]
fn only_a_last_line_blocks() {
    for (words, reason) in [
        ("I looked.\nBLOCKED: no key\n\n", Some("no key")),
        ("**BLOCKED:** which `date`?", Some("which `date`?")),
        ("**BLOCKED**: no key\r\n", Some("no key")),
        ("BLOCKED:", Some("it gave no reason")),
        ("BLOCKED: at first\nThen I found it.", None),
        ("I am not BLOCKED: it works", None),
        ("", None),
    ] {
        assert_eq!(turn(Ending::Finished, words).blocked(), reason);
    }
}
