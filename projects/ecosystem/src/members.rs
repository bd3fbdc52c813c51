//! The statements of a test file and of its groups, as one list.

use crate::syntax::{Role, Statement, Syntax};
use crate::tree::Node;

/// A statement that stands in a file or in a group of tests.
pub struct Member<'n> {
    pub node: &'n Node<'n>,
    pub statement: Statement<'n>,
    /// The place of its group in the list.
    pub parent: Option<usize>,
    /// Its title after those of its groups, as in `TestSum::test_zero`.
    pub name: String,
}

impl<'n> Member<'n> {
    pub fn is_test(&self) -> bool {
        self.statement.role == Role::Test
    }

    pub fn is_group(&self) -> bool {
        matches!(self.statement.role, Role::Group | Role::Subclass)
    }

    /// What it is called, without quotes. Empty if that is worked out as it runs.
    pub fn title(&self) -> &'n str {
        title_of(&self.statement)
    }
}

/// Every member of `file`, in the order of the source.
pub fn members<'n>(syntax: &dyn Syntax, file: &'n Node<'n>) -> Vec<Member<'n>> {
    let mut found = Vec::new();
    gather(syntax, file, None, &mut found);
    found
}

fn gather<'n>(
    syntax: &dyn Syntax,
    container: &'n Node<'n>,
    parent: Option<usize>,
    found: &mut Vec<Member<'n>>,
) {
    for node in container.parts() {
        let statement = syntax.statement(node);
        let name = match parent {
            Some(parent) => format!("{}::{}", found[parent].name, title_of(&statement)),
            None => title_of(&statement).to_owned(),
        };
        let (member, place) = (Member { node, statement, parent, name }, found.len());
        let blocks = if member.is_group() { member.statement.blocks.clone() } else { Vec::new() };
        found.push(member);
        for block in blocks.into_iter().filter(|block| block.is_container) {
            gather(syntax, block, Some(place), found);
        }
    }
}

fn title_of<'n>(statement: &Statement<'n>) -> &'n str {
    let title = statement.title.map(|title| title.text).or(statement.names.first().copied());
    title.unwrap_or_default().trim_matches(['"', '\'', '`'])
}
