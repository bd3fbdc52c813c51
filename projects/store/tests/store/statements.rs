//! One statement serves both databases, and both kinds of transaction.

use whetstone_store::Transaction;

use crate::Scratch;

on_each_store!(
    a_statement_that_locks_rows_also_serves_a_reader,
    text_in_a_statement_is_left_as_it_is,
    the_wrong_number_of_parameters_is_an_error
);

fn a_statement_that_locks_rows_also_serves_a_reader(scratch: Scratch) {
    let store = scratch.store();
    store.write(|tx| tx.execute("INSERT INTO notes VALUES (1, 'one')", ())).unwrap();
    for sql in [
        "SELECT text FROM notes WHERE id = $1 FOR UPDATE",
        "SELECT text FROM notes WHERE id = $1 FOR UPDATE SKIP LOCKED",
        "SELECT text FROM notes WHERE id IN (SELECT id FROM notes WHERE id = $1 FOR UPDATE SKIP LOCKED)",
    ] {
        let select = |tx: &Transaction| Ok((tx.is_write(), tx.value::<String>(sql, [1])?));
        assert_eq!(store.read(select), Ok((false, Some("one".into()))));
        assert_eq!(store.write(select), Ok((true, Some("one".into()))));
    }
}

fn text_in_a_statement_is_left_as_it_is(scratch: Scratch) {
    let text = scratch.store().read(|tx| tx.value::<String>("SELECT '$1 FOR UPDATE'", ()));
    assert_eq!(text, Ok(Some("$1 FOR UPDATE".into())));
}

fn the_wrong_number_of_parameters_is_an_error(scratch: Scratch) {
    let sql = "INSERT INTO notes VALUES ($1, $2)";
    assert!(scratch.store().write(|tx| tx.execute(sql, [1])).is_err());
}
