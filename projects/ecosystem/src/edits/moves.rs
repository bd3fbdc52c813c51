//! Finding the tests that a change renames or moves, and does nothing else to.
//!
//! The same text can mean something else in another place. So a test has moved only if it has the
//! same signature there, which covers its body, every definition and import that it leads to, and
//! all that runs around it unasked.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::kinds::{is_configuration, manifest_at};
use super::version::Pair;
use crate::additions::Departed;
use crate::effects::Effects;
use crate::members::{Member, members};
use crate::names::Move;
use crate::paths::{join, parents};
use crate::syntax::{Act, Role, Syntax, is_among};
use crate::tree::{Node, hash};

/// With one of these, code can tell where its file is.
const SELF_AWARE: &str = "__file__ __name__ __package__ __dirname __filename meta require";

/// The moves among `pairs`, and for each pair, what has left its old version with them.
/// `files` has every path of the base and of the change.
pub fn find(pairs: &[Pair<'_>], files: &BTreeSet<String>) -> (Vec<Move>, Vec<Departed>) {
    let sides: Vec<_> = pairs
        .iter()
        .map(|pair| [&pair.old, &pair.new].map(|tree| Layout::new(pair, tree, files)))
        .collect();
    let matches = matches(&sides);
    let mut departed: Vec<_> = pairs.iter().map(|_| Departed::default()).collect();
    let mut moves = BTreeSet::new();
    for (file, [old, new]) in sides.iter().enumerate() {
        let left: Vec<_> = matches.iter().filter(|(from, _)| from.0 == file).collect();
        old.depart(left.iter().map(|(from, _)| from.1), new, &mut departed[file]);
        for (from, to) in left {
            moves.extend(old.moves_to(from.1, &sides[to.0][1], to.1));
        }
    }
    (moves.into_iter().collect(), departed)
}

/// A member, by the place of its file and its own.
type Spot = (usize, usize);

/// Where each test that has moved was, and where it is.
fn matches(sides: &[[Layout<'_>; 2]]) -> Vec<(Spot, Spot)> {
    let (mut arrivals, mut namesakes) =
        (HashMap::<_, Vec<Spot>>::new(), HashMap::<_, isize>::new());
    for (file, [old, new]) in sides.iter().enumerate() {
        for test in new.tests_not_in(old).into_iter().rev() {
            if new.is_defined_once(test) {
                arrivals.entry(new.signature(test).0).or_default().push((file, test));
            }
            *namesakes.entry(new.members[test].title()).or_default() += 1;
        }
    }
    let title = |(file, test): Spot| sides[file][1].members[test].title();
    let mut found = Vec::new();
    for (file, [old, new]) in sides.iter().enumerate() {
        for test in old.tests_not_in(new) {
            if let Some(to) = arrivals.get_mut(&old.signature(test).0).and_then(Vec::pop) {
                *namesakes.entry(title(to)).or_default() -= 1;
                found.push(((file, test), to));
            }
        }
    }

    let old_members = sides.iter().flat_map(|[old, _]| &old.members);
    let mut known: HashSet<_> = old_members.map(|member| member.node.fingerprint).collect();
    known.extend(found.iter().map(|(_, to)| sides[to.0][1].members[to.1].node.fingerprint));
    let is_safe: Vec<_> = sides.iter().map(|[_, new]| new.adds_no_patch(&known)).collect();
    // Another new test of its name could run in its place.
    found.retain(|(_, to)| is_safe[to.0] && namesakes[title(*to)] == 0);
    found
}

/// One version of a file.
struct Layout<'n> {
    path: &'n str,
    syntax: &'n dyn Syntax,
    tree: &'n Node<'n>,
    files: &'n BTreeSet<String>,
    members: Vec<Member<'n>>,
    /// The words of each member, less those of its title and its own members.
    words: Vec<HashSet<&'n str>>,
    /// The members that define each name in each group.
    definitions: HashMap<(Option<usize>, &'n str), Vec<usize>>,
    /// The members of each group that take effect unasked.
    ambient: HashMap<Option<usize>, Vec<usize>>,
    /// Stands for all about the file's place that every test in it depends on.
    place: u64,
}

impl<'n> Layout<'n> {
    fn new(pair: &'n Pair<'n>, tree: &'n Node<'n>, files: &'n BTreeSet<String>) -> Self {
        let (path, syntax) = (pair.path, pair.language.syntax);
        let members = members(syntax, tree);
        let (mut definitions, mut ambient) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, member) in members.iter().enumerate() {
            for name in &member.statement.names {
                definitions.entry((member.parent, *name)).or_default().push(index);
            }
            if is_ambient(syntax, member, member.parent.map(|parent| &members[parent])) {
                ambient.entry(member.parent).or_default().push(index);
            }
        }
        let words = members.iter().map(own_words).collect();
        Self {
            path,
            syntax,
            tree,
            files,
            members,
            words,
            definitions,
            ambient,
            place: place(pair, files),
        }
    }

    fn tests_not_in(&self, other: &Self) -> Vec<usize> {
        let others = other.members.iter().filter(|member| member.is_test());
        let names: HashSet<_> = others.map(|member| &member.name).collect();
        let is_wanted = |member: &Member<'_>| {
            member.is_test() && member.statement.title.is_some() && !names.contains(&member.name)
        };
        (0..self.members.len()).filter(|index| is_wanted(&self.members[*index])).collect()
    }

    /// A second definition of its name would take its place.
    fn is_defined_once(&self, test: usize) -> bool {
        let Member { statement, parent, .. } = &self.members[test];
        statement.names.iter().all(|name| self.definitions[&(*parent, *name)].len() == 1)
    }

    /// The groups around a member, from the innermost.
    fn groups(&self, member: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.members[member].parent, |group| self.members[*group].parent)
    }

    /// The signature of a test, and the members that it rests on.
    fn signature(&self, test: usize) -> (u64, BTreeSet<usize>) {
        let scopes: Vec<_> = self.groups(test).map(Some).chain([None]).collect();
        let ambient = scopes.iter().flat_map(|scope| self.ambient.get(scope)).flatten().copied();
        let groups = self.groups(test).filter(|group| !self.is_bare(*group));
        let around: Vec<_> = [test].into_iter().chain(groups).chain(ambient).collect();

        let (mut needed, mut meanings) = (BTreeSet::from_iter(around.clone()), BTreeSet::new());
        let (mut waiting, mut seen, mut is_self_aware) = (around.clone(), HashSet::new(), false);
        while let Some(member) = waiting.pop() {
            for word in self.words[member].iter().filter(|word| seen.insert(**word)) {
                is_self_aware |=
                    is_among(word, SELF_AWARE) || word.starts_with("./") || word.starts_with("../");
                for (rank, index) in self.definitions_of(word, &scopes).enumerate() {
                    meanings.insert((*word, rank, self.meaning(index, word)));
                    let is_import = !self.members[index].statement.sources.is_empty();
                    if needed.insert(index) && !is_import {
                        waiting.extend(self.within(index));
                    }
                }
            }
        }
        let prints: Vec<_> = around.iter().map(|member| self.print(*member)).collect();
        let folder = is_self_aware.then(|| self.folder());
        (hash(&(prints, meanings, self.place, folder)), needed)
    }

    fn definitions_of(
        &self,
        name: &'n str,
        scopes: &[Option<usize>],
    ) -> impl Iterator<Item = usize> {
        scopes
            .iter()
            .flat_map(move |scope| self.definitions.get(&(*scope, name)))
            .flatten()
            .copied()
    }

    /// A member, and all the members of it.
    fn within(&self, outer: usize) -> impl Iterator<Item = usize> {
        let is_inside = move |it: &usize| *it == outer || self.groups(*it).any(|it| it == outer);
        (outer..self.members.len()).take_while(is_inside)
    }

    /// A fingerprint that leaves out the title of a test or a group, and the members of a group.
    fn print(&self, index: usize) -> u64 {
        let member = &self.members[index];
        member.node.fingerprint_without(&not_its_own(member))
    }

    /// What `name` stands for, by the member at `index`.
    fn meaning(&self, index: usize, name: &str) -> u64 {
        let Member { node, statement, .. } = &self.members[index];
        let mut bindings = statement.names.iter().zip(&statement.sources);
        let Some((_, source)) = bindings.rfind(|(it, _)| **it == name) else {
            return node.fingerprint;
        };
        let (module, item) = source.split_once(' ').unwrap_or((source, ""));
        if module.starts_with("./") || module.starts_with("../") {
            return hash(&(join(self.folder(), module), item));
        }
        // Python looks beside a test first.
        let beside = join(self.folder(), module.split('.').next().unwrap_or_default());
        let is_beside = |path: &String| {
            path.strip_prefix(&beside).is_some_and(|rest| rest == ".py" || rest.starts_with('/'))
        };
        let mut similar =
            self.files.range(beside.clone()..).take_while(|it| it.starts_with(&beside));
        let is_local = module.starts_with('.') || similar.any(is_beside);
        hash(&(source, is_local.then(|| self.folder())))
    }

    fn folder(&self) -> &'n str {
        parents(self.path).next().unwrap_or_default()
    }

    /// Whether a group is nothing but a title, as `describe('sum', ..)` and `class TestSum:` are.
    fn is_bare(&self, group: usize) -> bool {
        let member = &self.members[group];
        let is_name = |word: &&&str| word.starts_with(char::is_alphanumeric) || **word == "@";
        let mut words = self.words[group].iter().filter(is_name);
        words.all(|word| is_among(word, "class describe context suite function"))
            && member.statement.role == Role::Group
    }

    /// Whether nothing in it that is not `known` could change what a test that arrives here checks.
    fn adds_no_patch(&self, known: &HashSet<u64>) -> bool {
        let nothing = Node::default();
        let effects = Effects::new(self.syntax, &nothing, self.tree);
        let mut added = self
            .members
            .iter()
            .filter(|it| !it.is_group() && !known.contains(&it.node.fingerprint));
        added.all(|member| !effects.patches(member.node) && !effects.escapes(member.node))
    }

    /// Notes that `tests` have left, and with them all that only they needed.
    fn depart(&self, tests: impl Iterator<Item = usize>, new: &Self, departed: &mut Departed) {
        let (mut gone, mut needed) = (HashSet::new(), BTreeSet::new());
        for test in tests {
            gone.insert(test);
            needed.extend(self.signature(test).1.into_iter().chain(self.groups(test)));
        }
        if gone.is_empty() {
            return;
        }
        let mentioned: HashSet<_> = new.tree.names().collect();
        let kept_groups: HashSet<_> =
            new.members.iter().filter(|it| it.is_group()).map(|it| &it.name).collect();
        let is_forgotten =
            |member: &Member<'_>| !member.statement.names.iter().any(|it| mentioned.contains(it));
        let may_go_with_its_group = |index: usize| {
            let member = &self.members[index];
            let is_inert = member.statement.role == Role::Import || member.title().is_empty();
            if member.is_test() {
                gone.contains(&index)
            } else {
                needed.contains(&index) || (is_inert && !member.is_group())
            }
        };
        let is_file_gone =
            new.members.is_empty() && (0..self.members.len()).all(may_go_with_its_group);
        for (index, member) in self.members.iter().enumerate() {
            let is_helper = matches!(
                member.statement.role,
                Role::Definition | Role::Variable | Role::Group | Role::Subclass
            );
            let has_left = if member.is_group() && self.within(index).any(|it| gone.contains(&it)) {
                !kept_groups.contains(&member.name) && self.within(index).all(may_go_with_its_group)
            } else {
                let is_ambient =
                    self.ambient.get(&member.parent).is_some_and(|it| it.contains(&index));
                let holds_tests = self.within(index).any(|it| self.members[it].is_test());
                is_helper
                    && !is_ambient
                    && !holds_tests
                    && needed.contains(&index)
                    && is_forgotten(member)
            };
            if is_file_gone || has_left || gone.contains(&index) {
                departed.add(member.node);
            }
        }
    }

    /// How the ids change of a test that has moved to `other`, and of the groups around it.
    fn moves_to(&self, test: usize, other: &Self, arrived: usize) -> Vec<Move> {
        let stem = |path: &str| {
            crate::files::file_name(path).split('.').next().unwrap_or_default().to_owned()
        };
        let groups = self.groups(test).zip(other.groups(arrived));
        let describe = |(old, new): (usize, usize)| Move {
            old_name: self.members[old].title().to_owned(),
            new_name: other.members[new].title().to_owned(),
            old_file: stem(self.path),
            new_file: stem(other.path),
            is_group: old != test,
        };
        [(test, arrived)].into_iter().chain(groups).map(describe).collect()
    }
}

/// Whether it can affect the tests beside it, although none of them names it.
fn is_ambient(syntax: &dyn Syntax, member: &Member<'_>, group: Option<&Member<'_>>) -> bool {
    let calls = |node| syntax.acts(node).iter().any(|act| matches!(act, Act::Calls(_)));
    match member.statement.role {
        _ if member.statement.is_automatic => true,
        Role::Test | Role::Group | Role::Subclass => false,
        _ if group.is_some_and(|group| group.statement.role == Role::Subclass) => true,
        Role::Import | Role::Definition => false,
        Role::Variable => member.node.walk().any(calls),
        Role::Assertion | Role::Branch | Role::Loop | Role::Other => true,
    }
}

fn not_its_own<'n>(member: &Member<'n>) -> Vec<&'n Node<'n>> {
    let title = member.statement.title.filter(|_| member.is_test() || member.is_group());
    let blocks = member.statement.blocks.iter().filter(|it| member.is_group() && it.is_container);
    title.into_iter().chain(blocks.copied()).collect()
}

fn own_words<'n>(member: &Member<'n>) -> HashSet<&'n str> {
    let left_out = not_its_own(member);
    let is_left_out = |node: &Node<'_>| {
        left_out
            .iter()
            .any(|it| it.text.as_ptr() == node.text.as_ptr() && it.text.len() == node.text.len())
    };
    let nodes = member.node.walk_until(is_left_out);
    nodes
        .filter(|node| node.children.is_empty() && !is_left_out(node))
        .map(|node| node.text)
        .collect()
}

/// Covers the settings that apply to a file, and its folder or itself where the language's names
/// depend on those.
fn place(pair: &Pair<'_>, files: &BTreeSet<String>) -> u64 {
    let has_settings = |folder: &&str| {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let inside = files.range(start.clone()..).map_while(|path| path.strip_prefix(&start));
        inside.filter(|name| !name.contains('/')).any(|name| {
            let path = Path::new(name);
            name == "conftest.py" || is_configuration(path) || manifest_at(path).is_some()
        })
    };
    let folders: Vec<_> = match pair.language.syntax.is_bound_to_folder() {
        _ if pair.is_among_code => vec![pair.path],
        true => parents(pair.path).collect(),
        false => parents(pair.path).filter(has_settings).collect(),
    };
    hash(&(folders, Path::new(pair.path).extension()))
}
