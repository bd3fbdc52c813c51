//! YAML as a tree that remembers where each node stands in the text.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, Tag};

/// Aliases can make a short text stand for an enormous tree.
const MAX_NODES: usize = 500_000;
const MAX_DEPTH: usize = 64;

/// A line, and what is wrong on it.
pub type Mistake = (usize, String);

pub struct Node {
    /// Byte offsets. A block collection ends where the next token begins.
    pub start: usize,
    pub end: usize,
    pub line: usize,
    /// Whether it is a collection in brackets or braces.
    pub flow: bool,
    kind: Kind,
    size: usize,
}

#[derive(Clone)]
enum Kind {
    Scalar { text: String, plain: bool, expression: bool },
    Sequence(Vec<Rc<Node>>),
    Mapping(Vec<(Rc<Node>, Rc<Node>)>),
}

impl Node {
    pub fn items(&self) -> Option<&[Rc<Self>]> {
        if let Kind::Sequence(items) = &self.kind { Some(items) } else { None }
    }

    pub fn pairs(&self) -> Option<&[(Rc<Self>, Rc<Self>)]> {
        if let Kind::Mapping(pairs) = &self.kind { Some(pairs) } else { None }
    }

    pub fn pair(&self, key: &str) -> Option<&(Rc<Self>, Rc<Self>)> {
        self.pairs()?.iter().find(|(name, _)| name.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Rc<Self>> {
        self.pair(key).map(|(_, value)| value)
    }

    pub fn text(&self) -> Option<&str> {
        let Kind::Scalar { text, expression: false, .. } = &self.kind else { return None };
        Some(text)
    }

    pub fn boolean(&self) -> Option<bool> {
        match self.plain()? {
            "true" | "True" | "TRUE" => Some(true),
            "false" | "False" | "FALSE" => Some(false),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// Whether it is tagged `!!js`.
    pub fn is_expression(&self) -> bool {
        matches!(self.kind, Kind::Scalar { expression: true, .. })
    }

    /// The same value on one line.
    pub fn to_flow(&self) -> String {
        let join = |parts: Vec<String>| parts.join(", ");
        match &self.kind {
            Kind::Scalar { text, expression: true, .. } => format!("!!js {}", quote(text)),
            Kind::Scalar { .. } if self.is_null() => "null".to_owned(),
            Kind::Scalar { text, plain: true, .. } if is_bare(text) => text.clone(),
            Kind::Scalar { text, .. } => quote(text),
            Kind::Sequence(items) => {
                format!("[{}]", join(items.iter().map(|item| item.to_flow()).collect()))
            }
            Kind::Mapping(pairs) => {
                let pairs = pairs
                    .iter()
                    .map(|(key, value)| format!("{}: {}", key.to_flow(), value.to_flow()));
                format!("{{{}}}", join(pairs.collect()))
            }
        }
    }

    /// As [`Self::to_flow`], and the same whether or not the key is in quotes.
    pub fn key_text(&self) -> String {
        self.text().filter(|text| is_bare(text)).map_or_else(|| self.to_flow(), str::to_owned)
    }

    fn plain(&self) -> Option<&str> {
        self.text().filter(|_| matches!(self.kind, Kind::Scalar { plain: true, .. }))
    }
}

/// `text` as a scalar that is read as a string, in quotes only if it has to be.
pub fn string(text: &str) -> String {
    let reserved = ["true", "false", "null"].contains(&text.to_lowercase().as_str());
    let wordy = text.starts_with(char::is_alphabetic) || text.starts_with("./");
    if is_bare(text) && wordy && !reserved { text.to_owned() } else { quote(text) }
}

fn is_bare(text: &str) -> bool {
    let safe = |letter: char| letter.is_ascii_alphanumeric() || "_-+./".contains(letter);
    !text.is_empty() && text != "-" && text.chars().all(safe)
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The one document in plain `text`, or `None` if it has only comments.
pub fn parse(text: &str) -> Result<Option<Rc<Node>>, Mistake> {
    let offsets = text.char_indices().map(|(offset, _)| offset).collect();
    let events = Parser::new_from_iter(text.chars()).collect::<Result<Vec<_>, _>>();
    let events = events.map_err(|error| (error.marker().line(), error.info().to_owned()))?;
    let mut builder =
        Builder { text, offsets, events: events.into_iter(), anchors: HashMap::new() };
    let mut root = None;
    while let Some((event, span)) = builder.events.next() {
        if matches!(event, Event::DocumentStart(_)) {
            if root.is_some() {
                let cause = "expected one document, but a second begins";
                return Err((span.start.line(), cause.to_owned()));
            }
            root = builder.node(0)?.ok();
        }
    }
    Ok(root)
}

struct Builder<'a> {
    text: &'a str,
    /// The byte offset of each character, which is what the parser counts.
    offsets: Vec<usize>,
    events: std::vec::IntoIter<(Event<'a>, Span)>,
    anchors: HashMap<usize, Rc<Node>>,
}

impl Builder<'_> {
    /// The next node, or else the end of the collection that is being read.
    fn node(&mut self, depth: usize) -> Result<Result<Rc<Node>, Span>, Mistake> {
        let (event, span) = self.events.next().ok_or((1, "the text ends too soon".to_owned()))?;
        let (line, start) = (span.start.line(), self.offset(span.start.index()));
        let mut end = self.offset(span.end.index());
        let opens = |bracket| end > start && self.text[start..].starts_with(bracket);
        let flow = match event {
            Event::SequenceStart(..) => opens('['),
            Event::MappingStart(..) => opens('{'),
            _ => false,
        };
        let (kind, size, anchor) = match event {
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor);
                let node = node.ok_or((line, "the alias refers to itself".to_owned()))?;
                (node.kind.clone(), node.size, 0)
            }
            Event::Scalar(text, style, anchor, tag) => {
                let tag = tag_name(tag.as_deref(), line)?;
                let plain = style == ScalarStyle::Plain && tag != Some("str");
                let expression = tag == Some("js");
                (Kind::Scalar { text: text.into_owned(), plain, expression }, 1, anchor)
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _)
                if depth < MAX_DEPTH =>
            {
                let mut children = Vec::new();
                let close = loop {
                    match self.node(depth + 1)? {
                        Ok(child) => children.push(child),
                        Err(close) => break close,
                    }
                };
                end = self.offset(close.start.index()) + usize::from(flow);
                let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
                let is_sequence = matches!(event, Event::SequenceStart(..));
                let kind = if is_sequence { Kind::Sequence(children) } else { mapping(&children)? };
                (kind, size, anchor)
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                return Err((line, format!("values are nested more than {MAX_DEPTH} deep")));
            }
            _ => return Ok(Err(span)),
        };
        if size > MAX_NODES {
            return Err((line, format!("the list has more than {MAX_NODES} values")));
        }
        let node = Rc::new(Node { start, end, line, flow, kind, size });
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Ok(node))
    }

    fn offset(&self, index: usize) -> usize {
        self.offsets.get(index).copied().unwrap_or(self.text.len())
    }
}

fn mapping(children: &[Rc<Node>]) -> Result<Kind, Mistake> {
    let pairs: Vec<_> =
        children.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
    let mut seen = HashSet::new();
    match pairs.iter().find(|(key, _)| !seen.insert(key.key_text())) {
        Some((key, _)) => Err((key.line, format!("the key `{}` is given twice", key.key_text()))),
        None => Ok(Kind::Mapping(pairs)),
    }
}

fn tag_name(tag: Option<&Tag>, line: usize) -> Result<Option<&'static str>, Mistake> {
    let Some(tag) = tag else { return Ok(None) };
    let known =
        ["js", "str", "int", "float", "bool", "null"].into_iter().find(|name| *name == tag.suffix);
    let unknown =
        || (line, format!("unknown tag `{}`; an expression is tagged `!!js`", tag.suffix));
    known.filter(|_| tag.is_yaml_core_schema()).map(Some).ok_or_else(unknown)
}
