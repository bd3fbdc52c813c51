//! What a language says about its own code, so that one set of rules can judge edits in all of them.

use crate::tree::{Dialect, Node};

/// Reads the tests of one language.
pub trait Syntax: Sync {
    /// How to parse `text`, or `None` if the parser might not read it as the language itself does.
    fn dialect(&self, path: &str, text: &str) -> Option<Dialect>;

    /// What `node` is, taken as a statement.
    fn statement<'n>(&self, node: &'n Node<'n>) -> Statement<'n>;

    /// What `node` itself does when it runs, leaving aside the nodes below it.
    fn acts<'n>(&self, node: &'n Node<'n>) -> Vec<Act<'n>>;

    /// Whether `call` is known to change neither its receiver nor its arguments.
    fn only_reads(&self, call: &Call<'_>) -> bool;

    /// The names of the usual methods that change their receiver, with spaces between.
    fn mutators(&self) -> &'static str;

    /// How far the code of a new test `file` can reach.
    fn reach(&self, file: &Node<'_>) -> Reach;

    /// Whether the runner runs this `file` before the tests, although it holds none.
    fn is_configuration(&self, _path: &str, _file: &Node<'_>) -> bool {
        false
    }

    /// Whether the runner loads the file at `path` for the tests of other files.
    fn is_loaded_for_others(&self, _path: &str) -> bool {
        false
    }

    /// The definitions in `file` that add to a type of another file.
    fn extensions<'n>(&self, _file: &'n Node<'n>) -> Vec<&'n Node<'n>> {
        Vec::new()
    }

    /// The names in `file` that other files see without importing them.
    fn shared_names<'n>(&self, _path: &str, _file: &'n Node<'n>) -> Vec<&'n str> {
        Vec::new()
    }

    /// How the names of the files end that may see those.
    fn namespace(&self) -> &'static [&'static str] {
        &[]
    }

    /// The word that begins a definition, if one can take effect merely by being imported.
    fn hook_keyword(&self) -> Option<&'static str> {
        None
    }

    /// The names of the definitions in `file` that do so in the file at the path `importer`.
    fn hooks<'n>(&self, _file: &'n Node<'n>, _importer: &str) -> Vec<&'n str> {
        Vec::new()
    }

    /// Whether `method` would override none that `class` inherits.
    fn is_new_method(&self, _class: &Node<'_>, _method: &Node<'_>) -> bool {
        false
    }

    /// Whether what a test's names mean depends on its folder, and not only on its imports.
    fn is_bound_to_folder(&self) -> bool {
        true
    }
}

/// How far the code of a new test file can reach.
pub enum Reach {
    /// It runs in a process of its own.
    Itself,
    /// It runs in one process with other test files, so it can patch what they use.
    SharedState,
    /// It changes how other files' tests run.
    OtherFiles,
}

/// A statement or a declaration.
#[derive(Default)]
pub struct Statement<'n> {
    pub role: Role,
    /// The names that it defines or imports.
    pub names: Vec<&'n str>,
    /// For an import, what each of `names` stands for. It begins with the module, up to any space.
    pub sources: Vec<String>,
    /// The name or the string by which a test or a group is known.
    pub title: Option<&'n Node<'n>>,
    /// Its bodies. One that is expected to fail is left out, since any new assertion could fail it.
    pub blocks: Vec<&'n Node<'n>>,
    /// The lists that it runs once for each row of, or the names of those. For a variable, its value.
    pub tables: Vec<&'n Node<'n>>,
    /// Whether it takes effect without being named anywhere, as a hook or a wildcard import does.
    pub is_automatic: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    Test,
    /// A module, class or suite that holds tests.
    Group,
    /// A group that inherits, so that a new member may override one that cannot be seen.
    Subclass,
    Import,
    /// A function or a type, which does nothing until it is used.
    Definition,
    /// A name for a value, which is worked out at once.
    Variable,
    Assertion,
    /// It runs each of its blocks at most once, and lets their failures through.
    Branch,
    Loop,
    #[default]
    Other,
}

impl<'n> Statement<'n> {
    pub fn new(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    pub fn named(self, names: impl IntoIterator<Item = &'n str>) -> Self {
        Self { names: names.into_iter().collect(), ..self }
    }

    /// An import of each name from its source.
    pub fn import(bindings: impl IntoIterator<Item = (&'n str, String)>) -> Self {
        let (names, sources) = bindings.into_iter().unzip();
        Self { names, sources, ..Self::new(Role::Import) }
    }

    pub fn titled(self, title: Option<&'n Node<'n>>) -> Self {
        Self { title, ..self }
    }

    pub fn with_blocks(self, blocks: impl IntoIterator<Item = &'n Node<'n>>) -> Self {
        Self { blocks: blocks.into_iter().collect(), ..self }
    }

    pub fn with_tables(self, tables: impl IntoIterator<Item = &'n Node<'n>>) -> Self {
        Self { tables: tables.into_iter().collect(), ..self }
    }

    pub fn automatic_if(self, holds: bool) -> Self {
        Self { is_automatic: self.is_automatic || holds, ..self }
    }

    /// Marks it as automatic if the runner or the language gives one of its names a meaning.
    pub fn reserving(self, is_reserved: fn(&str) -> bool) -> Self {
        let holds = self.names.iter().any(|name| is_reserved(name));
        self.automatic_if(holds)
    }
}

/// Something that code does when it runs.
pub enum Act<'n> {
    /// It makes a variable of this name.
    Binds(&'n str),
    /// It assigns to this variable, or to a part of its value.
    Writes(&'n str),
    Calls(Call<'n>),
    /// It may use something up, as iterating does, or let other code run, as waiting does.
    Consumes,
    /// It may change a variable of the function around it, or leave that function.
    Interferes,
    /// It may change anything in the file, or which of its tests run.
    Escapes,
}

/// A call. In `calc.stack.push(1)`, the root is `calc` and the name is `push`.
pub struct Call<'n> {
    /// Empty if the callee does not begin with a name.
    pub root: &'n str,
    /// Empty if the callee does not end with a name.
    pub name: &'n str,
    pub arguments: &'n Node<'n>,
}

impl<'n> Call<'n> {
    /// Reads a node that has the fields `function` and `arguments`.
    pub fn of(node: &'n Node<'n>) -> Option<Self> {
        Some(Self::to(node.field("function")?, node.field("arguments")?))
    }

    pub fn to(callee: &'n Node<'n>, arguments: &'n Node<'n>) -> Self {
        let name_at = |end: fn(&'n [Node<'n>]) -> Option<&'n Node<'n>>| {
            let leaf = std::iter::successors(Some(callee), |node| end(&node.children)).last();
            leaf.filter(|leaf| leaf.is_name()).map_or("", |leaf| leaf.text)
        };
        Self { root: name_at(<[_]>::first), name: name_at(<[_]>::last), arguments }
    }

    pub fn argument(&self, index: usize) -> Option<&'n Node<'n>> {
        self.arguments.parts().nth(index)
    }

    /// Whether it calls one of `functions` by its bare name.
    pub fn is_to(&self, functions: &str) -> bool {
        self.root == self.name && is_among(self.name, functions)
    }
}

/// Each name in `patterns`, as a new variable.
pub fn binds<'n>(patterns: impl IntoIterator<Item = &'n Node<'n>>) -> Vec<Act<'n>> {
    patterns.into_iter().flat_map(Node::names).map(Act::Binds).collect()
}

/// An assignment to `place`, which belongs to the first name in it.
pub fn writes<'n>(place: &'n Node<'n>) -> Act<'n> {
    Act::Writes(place.names().next().unwrap_or_default())
}

/// Whether `word` is in `list`, which has spaces between its words.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == word)
}
