//! Finding the assets in GEP's files and folders.

use std::path::{Path, PathBuf};

use serde_json::Value;
use whetstone_core::{Context, Error, Result, files};

use super::asset::{Asset, Kind};

/// The lists that a file may hold, which also give their names to files and to an archive's folders.
pub const LISTS: [(&str, Kind); 3] =
    [("genes", Kind::Gene), ("capsules", Kind::Capsule), ("events", Kind::EvolutionEvent)];

/// Each object in a JSON or JSON Lines file, with the kind that its `type` or its list gives it.
pub fn read(file: &Path) -> Result<Vec<(Option<Kind>, Asset)>> {
    let text = files::read_text(file)?.unwrap_or_default();
    let mut found = Vec::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter() {
        let value = value.map_err(|cause| Error::config_invalid(file, cause.line(), cause))?;
        collect(value, None, &mut found);
    }
    Ok(found)
}

fn collect(value: Value, listed_as: Option<Kind>, found: &mut Vec<(Option<Kind>, Asset)>) {
    match value {
        Value::Array(items) => items.into_iter().for_each(|item| collect(item, listed_as, found)),
        Value::Object(mut object)
            if LISTS.iter().any(|(name, _)| object.contains_key(*name))
                && !object.contains_key("id") =>
        {
            for (name, kind) in LISTS {
                collect(object.shift_remove(name).unwrap_or_default(), Some(kind), found);
            }
        }
        Value::Object(asset) => {
            let typed = asset.get("type").map(|name| serde_json::from_value(name.clone()).ok());
            found.push((typed.unwrap_or(listed_as), asset));
        }
        _ => {}
    }
}

pub fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if path.extension().is_some_and(|extension| extension == "gepx") && path.is_file() {
        let message = format!(
            "{} is an archive. Unpack it with `tar -xzf`, and import the folder.",
            path.display()
        );
        return Err(Error::invalid_arguments(message));
    }
    if !path.metadata().cannot("read", path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let names = LISTS.iter().flat_map(|(list, _)| {
        [path.to_owned(), path.join(list)]
            .into_iter()
            .flat_map(move |dir| ["json", "jsonl"].map(|form| dir.join(format!("{list}.{form}"))))
    });
    Ok(names.filter(|file| file.is_file()).collect())
}
