//! `cordis.yaml`: a list of entries, read as people type it and edited without disturbing it.

mod edit;
mod splice;
#[cfg(test)]
mod tests;
mod yaml;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use whetstone_core::{Error, Result, text};

use yaml::{Mistake, Node};

const KEYS: [&str; 8] =
    ["id", "name", "config", "disabled", "group", "inject", "isolate", "intercept"];
const GROUP_NAMES: [&str; 2] = ["cordis:group", "@deepseek-ai/cordis-plugin-group"];

/// A valid entry list.
#[derive(Clone, Debug)]
pub struct List {
    pub path: PathBuf,
    /// Exactly as saved. Empty if there is no file.
    pub text: String,
    /// In the order of the text, so a group comes just before its members.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// As typed, or else made from `name`.
    pub id: String,
    /// The module: a path or a package.
    pub name: String,
    pub group: bool,
    pub switch: Switch,
    pub line: usize,
    /// How many groups it is in.
    pub depth: usize,
    /// Its keys and their values, each as one line of YAML. A group's members are left out.
    pub fields: Vec<(String, String)>,
}

impl Entry {
    /// The fields that a copy of it under another name should keep, such as `config`.
    pub fn settings(&self) -> Vec<(String, String)> {
        let own = |key: &str| ["id", "name", "disabled"].contains(&key);
        self.fields.iter().filter(|(key, _)| !own(key)).cloned().collect()
    }
}

/// What an entry's `disabled` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    On,
    Off,
    /// A `!!js` expression decides.
    Computed,
}

impl List {
    pub fn parse(path: &Path, text: String) -> Result<Self> {
        let entries = locate(&text).and_then(|places| entries(&places));
        let entries = entries.map_err(|(line, cause)| Error::config_invalid(path, line, cause))?;
        Ok(Self { path: path.to_owned(), text, entries })
    }

    pub fn get(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.id == id)
    }

    /// The entries that are plugins, not groups.
    pub fn plugins(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.group)
    }
}

/// Where an entry stands in the plain text.
struct Place {
    node: Rc<Node>,
    /// The sequence that holds it.
    siblings: Rc<Node>,
    depth: usize,
}

fn locate(saved: &str) -> Result<Vec<Place>, Mistake> {
    let mut places = Vec::new();
    if let Some(root) = yaml::parse(&text::plain(saved))? {
        collect(&root, 0, &mut places)?;
    }
    Ok(places)
}

fn collect(list: &Rc<Node>, depth: usize, places: &mut Vec<Place>) -> Result<(), Mistake> {
    let Some(items) = list.items().or(list.is_null().then_some(&[])) else {
        return Err((list.line, "expected a list of entries, each beginning with `- `".to_owned()));
    };
    for node in items {
        places.push(Place { node: node.clone(), siblings: list.clone(), depth });
        if let Some(members) = node.get("config").filter(|_| is_group(node)) {
            collect(members, depth + 1, places)?;
        }
    }
    Ok(())
}

fn is_group(node: &Node) -> bool {
    let name = node.get("name").and_then(|name| name.text());
    node.get("group").and_then(|value| value.boolean()) == Some(true)
        || name.is_some_and(|name| GROUP_NAMES.contains(&name))
}

fn entries(places: &[Place]) -> Result<Vec<Entry>, Mistake> {
    let mut entries = places.iter().map(entry).collect::<Result<Vec<_>, _>>()?;
    let mut taken = HashSet::new();
    for entry in entries.iter().filter(|entry| !entry.id.is_empty()) {
        if !taken.insert(entry.id.clone()) {
            return Err((entry.line, format!("the id {:?} is used twice", entry.id)));
        }
    }
    // Cordis would make up a random id, which no later call could name.
    for entry in entries.iter_mut().filter(|entry| entry.id.is_empty()) {
        let file = entry.name.rsplit(['/', ':']).next().unwrap_or_default();
        let is_script =
            |(_, extension): &(&str, &str)| ["mjs", "js", "cjs", "ts"].contains(extension);
        let stem = file.rsplit_once('.').filter(is_script).map_or(file, |(stem, _)| stem);
        let stem = if stem.is_empty() { "plugin" } else { stem };
        let mut candidates =
            (1..).map(|n| if n == 1 { stem.to_owned() } else { format!("{stem}_{n}") });
        entry.id = candidates.find(|id| taken.insert(id.clone())).unwrap_or_default();
    }
    Ok(entries)
}

fn entry(&Place { ref node, depth, .. }: &Place) -> Result<Entry, Mistake> {
    let Some(pairs) = node.pairs() else {
        return Err((node.line, "expected an entry with `id` and `name`".to_owned()));
    };
    for (key, _) in pairs {
        // Cordis ignores keys that it does not know, so only a likely typo is worth refusing.
        let typed = key.text().unwrap_or_default();
        let is_near = |known: &&str| strsim::damerau_levenshtein(&typed.to_lowercase(), known) <= 1;
        if let Some(known) = KEYS.into_iter().find(is_near).filter(|known| *known != typed) {
            return Err((key.line, format!("unknown key `{typed}`; did you mean `{known}`?")));
        }
    }
    let given = |key| node.get(key).filter(|value| !value.is_null());
    let text = |key| {
        let read = |value: &Rc<Node>| {
            value.text().map(str::to_owned).ok_or((value.line, format!("`{key}` must be text")))
        };
        given(key).map(read).transpose()
    };
    let boolean = |key, value: &Node| {
        value.boolean().ok_or((value.line, format!("`{key}` must be true or false")))
    };
    given("group").map(|value| boolean("group", value)).transpose()?;
    let group = is_group(node);
    let name =
        text("name")?.filter(|name| !name.is_empty()).or(group.then(|| GROUP_NAMES[0].to_owned()));
    let name = name
        .ok_or((node.line, "the entry has no `name`. Set it to a path or a package".to_owned()))?;
    let switch = match given("disabled") {
        Some(value) if value.is_expression() => Switch::Computed,
        Some(value) if boolean("disabled", value)? => Switch::Off,
        _ => Switch::On,
    };
    let own = pairs.iter().filter(|(key, _)| !(group && key.text() == Some("config")));
    let fields = own.map(|(key, value)| (key.key_text(), value.to_flow())).collect();
    let id = text("id")?.unwrap_or_default();
    Ok(Entry { id, name, group, switch, line: node.line, depth, fields })
}
