//! What only the embedded store has: its files.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use whetstone_core::{Code, Digest};
use whetstone_store::Store;

use crate::{Scratch, notes};

impl Scratch {
    pub fn files(&self) -> BTreeMap<PathBuf, Digest> {
        let paths = fs::read_dir(self.state.dir()).unwrap().map(|entry| entry.unwrap().path());
        // A backup is made in the background, some time after any change.
        let paths = paths.filter(|path| !path.to_str().unwrap().contains("store.backup"));
        paths.map(|path| (path.clone(), Digest::of(fs::read(path).unwrap()))).collect()
    }
}

#[test]
fn reading_only_changes_no_byte_and_creates_no_file() {
    let (closed, crashed) = (Scratch::new(), Scratch::new());
    assert!(Store::open_read_only(&closed.state, 1).unwrap().is_none());
    assert_eq!(closed.files().len(), 0);

    let store = closed.store();
    store.write(|tx| tx.execute("INSERT INTO notes VALUES (1, 'kept')", ())).unwrap();
    // A copy of an open store is what a crash leaves: the note is only in the log.
    let (from, to) = (closed.state.dir().join("."), crashed.state.dir());
    assert!(Command::new("cp").arg("-R").arg(from).arg(to).status().unwrap().success());
    drop(store);
    assert!(crashed.files().len() > closed.files().len());

    for scratch in [closed, crashed] {
        let before = scratch.files();
        assert!(Store::open_read_only(&scratch.state, 9999).unwrap().is_none());
        let reader = Store::open_read_only(&scratch.state, 1).unwrap().unwrap();
        assert_eq!(notes(&reader), ["kept"]);
        assert_eq!(reader.check(), Ok(()));
        assert!(reader.write(|tx| tx.execute("DELETE FROM notes", ())).is_err());
        assert_eq!(scratch.files(), before);

        let writer = scratch.store();
        writer.write(|tx| tx.execute("INSERT INTO notes VALUES (2, 'new')", ())).unwrap();
        assert_eq!(notes(&reader), ["kept", "new"]);
    }
}

#[test]
fn a_damaged_store_is_named_and_left_as_it_is() {
    let scratch = Scratch::new();
    let path = Store::path(&scratch.state);
    drop(scratch.store());
    let mut bytes = fs::read(&path).unwrap();
    let last_page = bytes.len() - 4096;
    bytes[last_page..].fill(0xff);
    fs::write(&path, &bytes).unwrap();
    let reader = Store::open_read_only(&scratch.state, 1).unwrap().unwrap();
    assert_eq!(reader.check().unwrap_err().code, Code::StateDamaged);

    fs::write(&path, "not a database ".repeat(100)).unwrap();
    let before = scratch.files();
    for error in [Store::open(&scratch.state).err(), Store::open_read_only(&scratch.state, 1).err()]
    {
        let error = error.unwrap();
        assert_eq!(error.code, Code::StateDamaged);
        assert!(error.message.contains(path.to_str().unwrap()), "{error}");
    }
    assert_eq!(scratch.files(), before);
}
