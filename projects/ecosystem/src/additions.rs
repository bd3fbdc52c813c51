//! Whether an edit only adds tests.
//!
//! An inserted `return`, a decorator or a second definition of a name weakens a test without
//! changing any of its lines. So the old tree must be found whole in the new one, and each thing
//! that was put in must be of a kind that is known to be harmless where it stands:
//!
//! | among | an edit may add |
//! |---|---|
//! | the members of a file or of a group of tests | tests, and imports and definitions of new names |
//! | the statements of a test | assertions with no side effect |
//! | the rows of a table that a test runs for | rows |

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;

use crate::effects::Effects;
use crate::syntax::{Role, Statement, Syntax};
use crate::tree::Node;

/// Statements of an old file that are now elsewhere, unchanged. Each is known by where its text is.
#[derive(Default)]
pub struct Departed(HashSet<*const u8>);

impl Departed {
    pub fn add(&mut self, node: &Node<'_>) {
        self.0.insert(node.text.as_ptr());
    }

    pub fn has(&self, node: &Node<'_>) -> bool {
        self.0.contains(&node.text.as_ptr())
    }
}

/// Whether `new` is `old` with nothing but assertions put in, if each is the body of a test.
pub fn only_adds_assertions<'n>(
    syntax: &'n dyn Syntax,
    old: &'n Node<'n>,
    new: &'n Node<'n>,
) -> bool {
    let nothing = Departed::default();
    Rules::new(syntax, old, new, &nothing).only_adds(old, new, Place::Test { is_at_end: true })
}

/// What a container holds.
#[derive(Clone, Copy)]
enum Place<'n> {
    Group,
    /// The members of this class.
    Subclass(&'n Node<'n>),
    /// `is_at_end` says that none of the test's old code runs afterwards.
    Test {
        is_at_end: bool,
    },
    Table,
}

impl Place<'_> {
    fn at_end_only_if(self, holds: bool) -> Self {
        match self {
            Self::Test { is_at_end } => Self::Test { is_at_end: is_at_end && holds },
            other => other,
        }
    }
}

/// Judges the edit of one file.
pub struct Rules<'n> {
    departed: &'n Departed,
    syntax: &'n dyn Syntax,
    effects: Effects<'n>,
    /// The variables that are used for nothing but to run tests for their rows.
    table_names: HashSet<&'n str>,
}

impl<'n> Rules<'n> {
    pub fn new(
        syntax: &'n dyn Syntax,
        old: &'n Node<'n>,
        new: &'n Node<'n>,
        departed: &'n Departed,
    ) -> Self {
        let effects = Effects::new(syntax, old, new);
        Self { departed, syntax, effects, table_names: table_names(syntax, old) }
    }

    /// Whether the file `new` is `old` with nothing but tests put in.
    pub fn only_adds_tests(&self, old: &'n Node<'n>, new: &'n Node<'n>) -> bool {
        self.only_adds(old, new, Place::Group)
    }

    /// Whether the statement `new` of a file or a group does all that `old` did.
    pub fn keeps(&self, old: &'n Node<'n>, new: &'n Node<'n>) -> bool {
        old.outline == new.outline && self.only_extends(old, new, Place::Group)
    }

    /// Whether the statement `new` may be added to a file or a group.
    pub fn admits(&self, new: &'n Node<'n>) -> bool {
        self.may_add(new, Place::Group)
    }

    /// Compares two versions of a container, in one pass over the children of both.
    fn only_adds(&self, old: &'n Node<'n>, new: &'n Node<'n>, place: Place<'n>) -> bool {
        let is_group = matches!(place, Place::Group);
        if is_group && !self.keeps_imports(old, new) {
            return false;
        }
        let is_in_sequence = |node: &&'n Node<'n>| !is_group || self.plain_import(node).is_none();
        let surplus = surplus(old, new);
        let is_edit_of = |old: &Node<'_>, new: &Node<'_>| {
            old.outline == new.outline
                && surplus[&old.fingerprint] < 0
                && surplus[&new.fingerprint] > 0
        };
        let mut unmatched = old
            .children
            .iter()
            .filter(is_in_sequence)
            .filter(|it| !self.departed.has(it))
            .peekable();
        let mut statements_left = old.parts().count();
        for child in new.children.iter().filter(is_in_sequence) {
            let counterpart = unmatched
                .next_if(|old| old.fingerprint == child.fingerprint || is_edit_of(old, child));
            statements_left -= usize::from(counterpart.is_some_and(|old| old.is_named));
            let place = place.at_end_only_if(statements_left == 0);
            let is_harmless = match counterpart {
                Some(old) => self.only_extends(old, child, place),
                None => self.may_add(child, place),
            };
            if !is_harmless {
                return false;
            }
        }
        unmatched.all(|old| old.kind == ";")
    }

    /// Imports may be sorted, split and joined, as long as each name means what it did.
    fn keeps_imports(&self, old: &'n Node<'n>, new: &'n Node<'n>) -> bool {
        let (old, new) = (self.imports(old), self.imports(new));
        let is_kept = |(name, sources): (&&str, &Vec<_>)| match new.get(name) {
            Some(now) => now == sources,
            None => self.effects.is_forgotten(name),
        };
        old.iter().all(is_kept)
            && new.keys().all(|name| old.contains_key(name) || !self.effects.shadows(name))
    }

    /// The sources of each name that `group` imports, with how many statements before each could
    /// change what it gives, or are overridden by it.
    fn imports(&self, group: &'n Node<'n>) -> BTreeMap<&'n str, Vec<(String, usize)>> {
        let (mut imports, mut defined, mut effects) =
            (BTreeMap::<_, Vec<_>>::new(), HashSet::new(), 0);
        for node in group.parts().filter(|node| !self.departed.has(node)) {
            let Some(import) = self.plain_import(node) else {
                let statement = self.syntax.statement(node);
                effects += usize::from(statement.is_automatic || statement.role == Role::Other);
                defined.extend(statement.names);
                continue;
            };
            for (name, source) in import.names.into_iter().zip(import.sources) {
                let before = 2 * effects + usize::from(defined.contains(name));
                imports.entry(name).or_default().push((source, before));
            }
        }
        imports
    }

    /// An import that does nothing but give names.
    fn plain_import(&self, node: &'n Node<'n>) -> Option<Statement<'n>> {
        let statement = self.syntax.statement(node);
        let is_plain = statement.role == Role::Import && !statement.is_automatic;
        (is_plain && node.attributes.is_empty() && !statement.sources.is_empty())
            .then_some(statement)
    }

    /// Compares two versions of a statement, which differ at most in what their containers hold.
    fn only_extends(&self, old: &'n Node<'n>, new: &'n Node<'n>, place: Place<'n>) -> bool {
        if old.fingerprint == new.fingerprint {
            return true;
        }
        let statement = self.syntax.statement(old);
        let (owner, pairs) = (old, containers(old).zip(containers(new)));
        pairs.filter(|(old, new)| old.fingerprint != new.fingerprint).all(|(old, new)| {
            self.place_of(old, owner, &statement, place)
                .is_some_and(|it| self.only_adds(old, new, it))
        })
    }

    /// What a `container` of `statement` holds, or `None` if nothing may be added to it.
    fn place_of(
        &self,
        container: &Node<'n>,
        owner: &'n Node<'n>,
        statement: &Statement<'n>,
        around: Place<'n>,
    ) -> Option<Place<'n>> {
        let is_among = |nodes: &[&Node<'n>]| nodes.iter().any(|node| ptr::eq(*node, container));
        if matches!(around, Place::Table) {
            return None;
        }
        if is_among(&statement.tables) {
            let is_table = match statement.role {
                Role::Variable => statement.names.iter().all(|it| self.table_names.contains(it)),
                _ => checks_each_row(self.syntax, statement),
            };
            return is_table.then_some(Place::Table);
        }
        match (statement.role, around) {
            _ if !is_among(&statement.blocks) => None,
            (Role::Test | Role::Group, Place::Test { .. }) | (Role::Branch, _) => Some(around),
            (Role::Loop, _) => Some(around.at_end_only_if(false)),
            (Role::Test, _) => Some(Place::Test { is_at_end: true }),
            (Role::Group, _) => Some(Place::Group),
            (Role::Subclass, Place::Group | Place::Subclass(_)) => Some(Place::Subclass(owner)),
            _ => None,
        }
    }

    fn may_add(&self, node: &'n Node<'n>, place: Place<'n>) -> bool {
        if matches!(node.kind, "," | ";") {
            return true;
        }
        let (effects, statement) = (&self.effects, self.syntax.statement(node));
        let is_self_contained = || {
            !statement.is_automatic
                && !statement.names.iter().any(|name| effects.shadows(name))
                && !effects.patches(node)
                && !effects.escapes(node)
        };
        match (place, statement.role) {
            (Place::Table, _) => node.is_named && effects.is_value(node),
            (Place::Test { is_at_end: true }, Role::Assertion) => effects.is_plain(node),
            (Place::Test { .. } | Place::Group, Role::Assertion) => effects.only_observes(node),
            (Place::Test { .. }, _) | (_, Role::Branch | Role::Loop | Role::Other) => false,
            (Place::Subclass(class), Role::Definition) => {
                self.syntax.is_new_method(class, node) && is_self_contained()
            }
            (Place::Subclass(_), role) => role == Role::Test && is_self_contained(),
            (Place::Group, Role::Variable) => is_self_contained() && effects.is_value(node),
            (Place::Group, _) => is_self_contained(),
        }
    }
}

/// For each fingerprint, how many more children have it in `new` than in `old`.
fn surplus(old: &Node<'_>, new: &Node<'_>) -> HashMap<u64, isize> {
    let mut surplus = HashMap::new();
    for (node, step) in [(old, -1), (new, 1)] {
        node.children.iter().for_each(|it| *surplus.entry(it.fingerprint).or_default() += step);
    }
    surplus
}

/// The outermost containers in `node`. Two nodes with one outline have them at the same places.
fn containers<'n>(node: &'n Node<'n>) -> impl Iterator<Item = &'n Node<'n>> {
    node.walk_until(|it| it.is_container || it.is_verbatim).filter(|it| it.is_container)
}

/// Whether one more row in the table of `statement` means one more check. In a loop that only sets
/// things up, or that can end early, it could mean fewer.
fn checks_each_row<'n>(syntax: &dyn Syntax, statement: &Statement<'n>) -> bool {
    if statement.role != Role::Loop {
        return statement.role != Role::Variable;
    }
    statement.blocks.iter().all(|body| {
        let mut code = body.walk_until(|node| is_check(syntax, node));
        body.walk().any(|node| is_check(syntax, node))
            && !code.any(|node| matches!(node.kind, "return" | "break"))
    })
}

fn is_check(syntax: &dyn Syntax, node: &Node<'_>) -> bool {
    matches!(syntax.statement(node).role, Role::Test | Role::Group | Role::Assertion)
}

fn table_names<'n>(syntax: &dyn Syntax, file: &'n Node<'n>) -> HashSet<&'n str> {
    let (mut tables, mut other_uses) = (HashSet::new(), HashMap::<_, isize>::new());
    let mut count = |name, step| *other_uses.entry(name).or_default() += step;
    for node in file.walk() {
        if node.is_name() {
            count(node.text, 1);
        }
        let statement = syntax.statement(node);
        if statement.role == Role::Variable {
            statement.names.iter().for_each(|name| count(name, -1));
        } else if !statement.tables.is_empty() && checks_each_row(syntax, &statement) {
            for table in statement.tables.iter().filter(|table| table.is_name()) {
                tables.insert(table.text);
                count(table.text, -1);
            }
        }
    }
    tables.retain(|name| other_uses[name] == 0);
    tables
}
