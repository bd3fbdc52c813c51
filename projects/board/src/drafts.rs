//! A copy of what a person has typed into forms and not yet sent.
//!
//! The browser keeps that too, but for each port apart, and a board may come back at another.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use whetstone_core::files::{self, Lock};
use whetstone_core::{Digest, Error, Result};

use crate::visit::Visit;

/// How long it is remembered that a field was emptied, so that an older copy does not fill it again.
const EMPTIED_FOR: Duration = Duration::from_hours(30 * 24);

/// The fields of each form, by the form's key and the field's name.
type Drafts = BTreeMap<String, BTreeMap<String, Field>>;

#[derive(Serialize, Deserialize)]
struct Field {
    value: String,
    /// When it was typed, in milliseconds since 1970. The newest value wins.
    at: u64,
}

/// A change to one field.
#[derive(Deserialize)]
pub struct Edit {
    key: String,
    name: String,
    value: String,
    at: u64,
}

/// The visitor's drafts as a JavaScript module, which the page's script imports.
pub fn module(visit: &Visit) -> Result<String> {
    // Every page needs its script, so a copy that cannot be read counts as empty.
    let drafts = load(visit).unwrap_or_default();
    Ok(format!("export default {}\n", serde_json::to_string(&drafts).map_err(Error::internal)?))
}

pub fn save(visit: &Visit, Edit { key, name, value, at }: Edit) -> Result<()> {
    let path = file(visit)?;
    let _lock = Lock::acquire(&path.with_extension("lock"))?;
    let mut drafts = load(visit)?;
    let fields = drafts.entry(key).or_default();
    if fields.get(&name).is_none_or(|known| known.at < at) {
        fields.insert(name, Field { value, at });
    }
    let long_ago = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(EMPTIED_FOR);
    drafts.retain(|_, fields| {
        fields.values().any(|it| !it.value.is_empty() || Duration::from_millis(it.at) > long_ago)
    });
    files::write(&path, serde_json::to_vec(&drafts).map_err(Error::internal)?)
}

fn load(visit: &Visit) -> Result<Drafts> {
    let bytes = files::read(&file(visit)?)?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
}

/// A board that an agent has started must not read a person's drafts, or write any for them.
fn file(visit: &Visit) -> Result<PathBuf> {
    let owner = Digest::of(format!("{} {}", visit.actor.is_person(), visit.actor.name));
    let folder = visit.local()?.workspace.state()?.dir().join("drafts");
    Ok(folder.join(format!("{}.json", &owner.hex()[..32])))
}
