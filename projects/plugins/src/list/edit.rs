//! The three changes that Whetstone makes to a list.
//!
//! Each is a splice in the text, so everything else stays as typed. The result is parsed again and
//! must hold exactly the expected entries; otherwise the edit is refused rather than guessed at.

use whetstone_core::{Error, Result, text};

use super::splice::Text;
use super::{Entry, List, Place, Switch, locate, yaml};

/// An entry as far as an edit must preserve it.
type Shape = (usize, Vec<(String, String)>);

impl List {
    /// The list with a new last entry, whose `more` fields are YAML already.
    pub fn with_entry(&self, id: &str, module: &str, more: &[(String, String)]) -> Result<Self> {
        let mut fields =
            vec![("id".to_owned(), yaml::string(id)), ("name".to_owned(), yaml::string(module))];
        fields.extend_from_slice(more);
        let plain = text::plain(&self.text);
        let root = yaml::parse(&plain).ok().flatten();
        let edited = Text(&plain).append(root.as_deref(), &fields);
        let mut expected = self.shapes();
        expected.push((0, fields));
        self.checked_edit(expected, [edited], 1, &format!("add {id}"))
    }

    /// The list without `entry`, and without its members if it is a group.
    pub fn without(&self, entry: &Entry) -> Result<Self> {
        let (index, place) = self.place(entry)?;
        let members =
            self.entries[index + 1..].iter().take_while(|other| other.depth > entry.depth);
        let mut expected = self.shapes();
        expected.drain(index..=index + members.count());
        let edited = Text(&text::plain(&self.text)).remove(&place);
        self.checked_edit(expected, [edited], entry.line, &format!("remove {}", entry.id))
    }

    /// The list with `entry` switched on or off. An expression is never overwritten.
    pub fn switched(&self, entry: &Entry, on: bool) -> Result<Self> {
        match (entry.switch, on) {
            (Switch::On | Switch::Computed, true) | (Switch::Off, false) => return Ok(self.clone()),
            (Switch::Computed, false) => {
                let cause = format!(
                    "{} is enabled or disabled by a `!!js` expression, which Whetstone will not overwrite. Edit it by hand.",
                    entry.id
                );
                return Err(Error::config_invalid(&self.path, entry.line, cause));
            }
            (Switch::On, false) | (Switch::Off, true) => {}
        }
        let (index, place) = self.place(entry)?;
        let mut expected = self.shapes();
        expected[index].1.retain(|(key, _)| key != "disabled");
        if !on {
            expected[index].1.push(("disabled".to_owned(), "true".to_owned()));
        }
        let edits = Text(&text::plain(&self.text)).switch(&place.node, on);
        self.checked_edit(expected, edits, entry.line, &format!("enable or disable {}", entry.id))
    }

    fn place(&self, entry: &Entry) -> Result<(usize, Place)> {
        let index = self.entries.iter().position(|other| other.id == entry.id);
        let place =
            index.and_then(|index| Some((index, locate(&self.text).ok()?.into_iter().nth(index)?)));
        place.ok_or_else(|| Error::internal(format!("{} is not in its own list", entry.id)))
    }

    fn shapes(&self) -> Vec<Shape> {
        self.entries.iter().map(|entry| (entry.depth, entry.fields.clone())).collect()
    }

    /// The first of the edited `texts` that holds exactly the `expected` entries.
    fn checked_edit(
        &self,
        expected: Vec<Shape>,
        texts: impl IntoIterator<Item = Option<String>>,
        line: usize,
        action: &str,
    ) -> Result<Self> {
        let expected = normalised(expected);
        let as_saved = texts.into_iter().flatten().map(|edit| text::saved_like(&self.text, &edit));
        let mut lists = as_saved.filter_map(|text| Self::parse(&self.path, text).ok());
        lists.find(|list| normalised(list.shapes()) == expected).ok_or_else(|| {
            let cause = format!(
                "Whetstone cannot {action} without changing other entries. Edit the file by hand."
            );
            Error::config_invalid(&self.path, line, cause)
        })
    }
}

/// Leaves out what makes no difference: the order of keys, and `disabled: false`.
fn normalised(mut shapes: Vec<Shape>) -> Vec<Shape> {
    for (_, fields) in &mut shapes {
        fields.retain(|(key, value)| key != "disabled" || value != "false");
        fields.sort();
    }
    shapes
}
