use std::time::Duration;

use whetstone_core::{Code, Error, Result};
use whetstone_store::{Json, Timestamp};

use crate::{Scratch, notes};

on_each_store!(
    values_come_back_as_they_went_in,
    a_failed_transaction_changes_nothing,
    writers_that_lock_a_row_lose_no_update,
    a_newer_store_is_refused,
    writers_that_lock_in_opposite_orders_both_succeed,
    of_many_that_find_no_store_one_creates_it
);

fn values_come_back_as_they_went_in(scratch: Scratch) {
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

fn a_failed_transaction_changes_nothing(scratch: Scratch) {
    let store = scratch.store();
    let outcome: Result<()> = store.write(|tx| {
        tx.execute("INSERT INTO notes VALUES (1, 'half')", ())?;
        Err(Error::new(Code::Forbidden, ""))
    });
    assert_eq!(outcome.unwrap_err().code, Code::Forbidden);
    let nul = store.write(|tx| tx.execute("INSERT INTO notes VALUES (1, $1)", ["a\0b"]));
    assert_eq!(nul.unwrap_err().code, Code::InvalidArguments);
    assert_eq!(notes(&store), [""; 0]);
}

fn writers_that_lock_a_row_lose_no_update(scratch: Scratch) {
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

fn a_newer_store_is_refused(scratch: Scratch) {
    let newer = "INSERT INTO migrations VALUES (9999, '')";
    let open = scratch.store();
    open.write(|tx| tx.execute(newer, ())).unwrap();
    let steps =
        || open.read(|tx| tx.rows::<(u32, String)>("SELECT * FROM migrations", ())).unwrap();
    let before = (steps(), scratch.files());
    let error = scratch.open().err().unwrap();
    assert_eq!(error.code, Code::StoreTooNew);
    assert!(error.message.contains("9999"), "{error}");
    assert_eq!((steps(), scratch.files()), before);
}

fn writers_that_lock_in_opposite_orders_both_succeed(scratch: Scratch) {
    let store = scratch.store();
    store.write(|tx| tx.execute("INSERT INTO notes VALUES (1, ''), (2, '')", ())).unwrap();
    let both_hold_one = std::sync::Barrier::new(2);
    let append = |first: u8| {
        let mut meets = store.is_shared();
        store.write(|tx| {
            let sql = "UPDATE notes SET text = text || 'x' WHERE id = $1";
            tx.execute(sql, [first])?;
            if std::mem::take(&mut meets) {
                both_hold_one.wait();
            }
            tx.execute(sql, [3 - first])
        })
    };
    std::thread::scope(|scope| {
        for first in [1, 2] {
            scope.spawn(move || assert_eq!(append(first), Ok(1)));
        }
    });
    assert_eq!(notes(&store), ["xx", "xx"]);
}

fn of_many_that_find_no_store_one_creates_it(scratch: Scratch) {
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(scratch.open().err(), None));
        }
    });
}
