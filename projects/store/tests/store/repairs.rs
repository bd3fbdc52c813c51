//! A write that was acknowledged is kept, whatever happens to the embedded store's files.

use std::process::Command;

use whetstone_core::{Code, Result};
use whetstone_store::Store;
use whetstone_testkit::stdout;

use crate::{Scratch, notes};

fn add(store: &Store, text: &str) -> Result<u64> {
    store.write(|tx| tx.execute("INSERT INTO notes SELECT count(*), $1 FROM notes", [text]))
}

fn in_state(scratch: &Scratch, script: &str) {
    stdout(Command::new("sh").args(["-ec", script]).current_dir(scratch.state.dir()));
}

#[test]
fn writes_are_refused_while_the_file_is_away_and_nothing_is_lost_once_it_is_back() {
    let scratch = Scratch::new();
    let running = scratch.store();
    add(&running, "Before").unwrap();
    in_state(&scratch, "mv store.sqlite aside");
    for error in [add(&running, "Meanwhile").unwrap_err(), scratch.open().err().unwrap()] {
        assert_eq!(error.code, Code::StateDamaged);
        assert!(error.message.contains("moved or deleted"), "{error}");
    }

    in_state(&scratch, "mv aside store.sqlite");
    add(&running, "After").unwrap();
    assert_eq!(notes(&scratch.store()), ["Before", "After"]);
}

#[test]
fn a_lost_store_is_restored_from_its_backup_while_it_is_in_use() {
    for harm in [": > store.sqlite", "rm store.sqlite", "rm store.sqlite*"] {
        let scratch = Scratch::new();
        add(&scratch.store(), "Before").unwrap();
        let running = scratch.open().unwrap();
        in_state(&scratch, harm);
        assert_eq!(add(&running, "Meanwhile").unwrap_err().code, Code::StateDamaged, "{harm}");
        assert_eq!(scratch.open().err().unwrap().code, Code::StateDamaged, "{harm}");

        assert!(Store::repair(&scratch.state).unwrap().unwrap().restored.is_some(), "{harm}");
        add(&running, "After").unwrap();
        assert_eq!(notes(&scratch.store()), ["Before", "After"], "{harm}");
    }
}

#[test]
fn a_repair_leaves_a_good_store_alone_and_deletes_nothing_of_a_damaged_one() {
    let scratch = Scratch::new();
    add(&scratch.store(), "Kept").unwrap();
    assert!(Store::repair(&scratch.state).unwrap().is_none());
    assert_eq!(notes(&scratch.store()), ["Kept"]);

    in_state(
        &scratch,
        "yes store | head -999 > store.sqlite; yes backup | head -999 > store.backup",
    );
    assert_eq!(Store::repair(&scratch.state).unwrap().unwrap().restored, None);
    assert_eq!(notes(&scratch.store()), [""; 0]);
    in_state(
        &scratch,
        "grep -q store damaged-*/store.sqlite; grep -q backup damaged-*/store.backup",
    );
}

#[test]
fn a_large_change_is_backed_up_at_once_even_if_the_store_is_large() {
    let scratch = Scratch::new();
    for _ in 0..2 {
        add(&scratch.store(), &"x".repeat(9 << 20)).unwrap();
    }
    in_state(&scratch, "rm store.sqlite*");
    Store::repair(&scratch.state).unwrap();
    assert_eq!(notes(&scratch.store()).len(), 2);
}

#[test]
fn a_store_that_is_lost_along_with_its_backup_is_replaced_by_an_empty_one() {
    let scratch = Scratch::new();
    add(&scratch.store(), "Lost").unwrap();
    in_state(&scratch, "rm store.sqlite* store.backup");
    assert_eq!(Store::repair(&scratch.state).unwrap().unwrap().restored, None);
    assert_eq!(notes(&scratch.store()), [""; 0]);
}
