use std::time::Duration;

use whetstone_store::{Json, Timestamp};
use whetstone_workspace::{Error, Result};

use crate::{Scratch, notes};

#[test]
fn values_come_back_as_they_went_in() {
    let scratch = Scratch::new();
    let value = Json(vec!["'; DROP TABLE notes; -- $1 \0 😀".to_owned()]);
    let rows: Vec<(i64, Option<Json<Vec<String>>>)> = scratch
        .store()
        .write(|tx| {
            let sql = "INSERT INTO notes (text, id) VALUES ($2, $1), ($4, $3)";
            tx.execute(sql, (i64::MIN, &value, i64::MAX, None::<&str>))?;
            tx.rows("SELECT id, text FROM notes ORDER BY id FOR UPDATE", ())
        })
        .unwrap();
    assert_eq!(rows, [(i64::MIN, Some(value)), (i64::MAX, None)]);
}

#[test]
fn times_are_text_that_sorts() {
    let time = Timestamp::try_from("2026-12-31T23:59:59Z".to_owned()).unwrap();
    assert_eq!(time.to_string(), "2026-12-31T23:59:59.000Z");
    assert_eq!((time + Duration::from_micros(1_001_500)).to_string(), "2027-01-01T00:00:00.001Z");
}

#[test]
fn a_failed_transaction_changes_nothing() {
    let scratch = Scratch::new();
    let store = scratch.store();
    let outcome: Result<()> = store.write(|tx| {
        tx.execute("INSERT INTO notes VALUES (1, 'half')", ())?;
        Err(Error::new("refused", ""))
    });
    assert_eq!(outcome.unwrap_err().code, "refused");
    let nul = store.write(|tx| tx.execute("INSERT INTO notes VALUES (1, $1)", ["a\0b"]));
    assert_eq!(nul.unwrap_err().code, "invalid_arguments");
    assert_eq!(notes(&store), [""; 0]);
}

#[test]
fn writers_that_lock_a_row_lose_no_update() {
    let scratch = Scratch::new();
    let store = scratch.store();
    store.write(|tx| tx.execute("INSERT INTO notes VALUES (1, '')", ())).unwrap();
    let append = || {
        store.write(|tx| {
            let text: String = tx.value("SELECT text FROM notes FOR UPDATE", ())?.unwrap();
            tx.execute("UPDATE notes SET text = $1", [text + "x"])
        })
    };
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| (0..5).for_each(|_| assert_eq!(append(), Ok(1))));
        }
    });
    assert_eq!(notes(&store), ["x".repeat(100)]);
}

#[test]
fn a_newer_store_is_refused() {
    let scratch = Scratch::new();
    let newer = "INSERT INTO migrations VALUES (9999, '')";
    scratch.store().write(|tx| tx.execute(newer, ())).unwrap();
    let before = scratch.files();
    let error = whetstone_store::Store::open(&scratch.state).err().unwrap();
    assert_eq!(error.code, "store_too_new");
    assert!(error.message.contains("9999"), "{error}");
    assert_eq!(scratch.files(), before);
}
