//! Reading INI files, as Python's tools do.

use std::collections::BTreeMap;

/// Each section's keys. The lines of a value are parted by newlines.
pub type Ini = BTreeMap<String, BTreeMap<String, String>>;

pub fn parse(text: &str) -> Ini {
    let (mut ini, mut section, mut key) = (Ini::new(), "", "");
    for line in text.lines() {
        let mut value = line.trim();
        if value.is_empty() || value.starts_with(['#', ';']) {
            continue;
        }
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (section, key) = (name, "");
            ini.entry(name.to_owned()).or_default();
            continue;
        }
        if !line.starts_with([' ', '\t']) || key.is_empty() {
            let (name, rest) = value.split_once(['=', ':']).unwrap_or((value, ""));
            (key, value) = (name.trim(), rest.trim());
        }
        let lines = ini.entry(section.to_owned()).or_default().entry(key.to_owned()).or_default();
        lines.extend([if lines.is_empty() { "" } else { "\n" }, value]);
    }
    ini
}
