//! The ways in which one node of a syntax tree can be made wrong.

use std::ops::Range;

use tree_sitter::Node;

use super::changed::Changed;
use super::{Source, ancestors, is_kind, parts, walk, words};
use crate::anatomy::Logic;
use crate::syntax::is_among;

const BINARY: &str = "binary_expression binary_operator boolean_operator comparison_operator \
    augmented_assignment augmented_assignment_expression compound_assignment_expr";
const INTEGERS: &str = "integer number integer_literal int_literal decimal_integer_literal";

const TABLES: &str =
    "list set dictionary array object array_expression literal_value array_initializer";
/// The expressions that an edit can add to, as with a further call, argument or operand.
const EXTENSIBLE: &str = "call call_expression method_invocation argument_list arguments attribute \
    member_expression selector_expression field_expression binary_operator binary_expression";

/// Each operator, with what it is changed to.
const BOUNDARIES: [(&str, &str); 4] = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")];
const OPERATORS: [(&str, &str); 19] = [
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("is", "is not"),
    ("is not", "is"),
    ("in", "not in"),
    ("not in", "in"),
    ("+", "-"),
    ("-", "+"),
    ("*", "/"),
    ("/", "*"),
    ("//", "*"),
    ("+=", "-="),
    ("-=", "+="),
    ("&", "|"),
    ("|", "&"),
    ("<<", ">>"),
    (">>", "<<"),
];

/// The kinds of fault. Where several fit a line, the first here tells the most about its tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A new part of an older condition is left out.
    NewOperand,
    /// A line that was edited is as it was before.
    Undone,
    Boundary,
    Condition,
    Operand,
    Statement,
    Operator,
    Constant,
    Result,
}

/// Other text for one place in a file.
pub struct Fault {
    pub kind: Kind,
    pub place: Range<usize>,
    pub text: String,
    /// The code that it makes wrong, which may be less than `place`.
    pub aim: Range<usize>,
    /// The line, from 0, on which that begins.
    pub row: usize,
}

impl Fault {
    fn new(kind: Kind, node: Node<'_>, text: impl Into<String>) -> Self {
        let (place, row) = (node.byte_range(), node.start_position().row);
        Self { kind, aim: place.clone(), place, text: text.into(), row }
    }

    fn aimed_at(self, node: Node<'_>) -> Self {
        Self { aim: node.byte_range(), row: node.start_position().row, ..self }
    }
}

/// Each way to make `node` itself wrong.
pub fn of(source: &Source<'_>, node: Node<'_>, changed: &Changed<'_>) -> Vec<Fault> {
    let mut faults = of_operator(source, node, changed).unwrap_or_default();
    faults.extend(of_condition(source, node, changed));
    faults.extend(of_constant(source, node));
    faults.extend(of_statement(source, node));
    faults.extend(of_result(source, node));
    faults.extend(of_row(source, node, changed));
    faults
}

fn of_operator(source: &Source<'_>, node: Node<'_>, changed: &Changed<'_>) -> Option<Vec<Fault>> {
    let [left, right] = Some(node).filter(|it| is_kind(*it, BINARY)).map(parts)?.try_into().ok()?;
    let operator = left.next_sibling().filter(|it| !it.is_named())?;
    let word = source.of(operator);
    if is_among(word, "and or && || ??") {
        let without = |dropped: Node<'_>, kept: Node<'_>| {
            let is_addition =
                [dropped, operator].iter().all(|it| changed.touches(&it.byte_range()))
                    && !changed.touches(&kept.byte_range());
            let kind = if is_addition { Kind::NewOperand } else { Kind::Operand };
            Fault::new(kind, node, source.of(kept)).aimed_at(dropped)
        };
        return Some(vec![without(right, left), without(left, right)]);
    }
    let joins_text = [left, right].iter().any(|it| it.kind().contains("string"));
    let table = BOUNDARIES.iter().map(|it| (Kind::Boundary, it));
    let mut table = table.chain(OPERATORS.iter().map(|it| (Kind::Operator, it)));
    let (kind, (_, other)) = table.find(|(_, (own, _))| *own == word)?;
    let is_arithmetic = is_among(word, "+ * +=");
    (!(joins_text && is_arithmetic))
        .then(|| vec![Fault::new(kind, operator, *other).aimed_at(node)])
}

/// A new branch handles a special case, and only a test of that case notices if it is never taken. A
/// new guard around older code excludes one, and only such a test notices if it always is.
fn of_condition(source: &Source<'_>, node: Node<'_>, changed: &Changed<'_>) -> Option<Fault> {
    let Logic { and, or, not, no, yes } = source.anatomy.logic;
    let branch = Some(node).filter(|it| is_kind(*it, source.anatomy.branches))?;
    // Python's `a if condition else b` has no fields.
    let condition =
        branch.child_by_field_name("condition").or_else(|| parts(branch).get(1).copied())?;
    let inside = parts(condition).pop().filter(|_| condition.kind() == "parenthesized_expression");
    let condition = inside.unwrap_or(condition);
    if walk(condition, |_| false).iter().any(|it| it.kind() == "let_condition") {
        return None;
    }
    let guarded = branch.child_by_field_name("consequence").map(parts).unwrap_or_default();
    let is_new = branch.child(0).is_some_and(|keyword| changed.touches(&keyword.byte_range()));
    let guards_older_code = is_new && guarded.iter().any(|it| !changed.touches(&it.byte_range()));
    let text = source.of(condition);
    let wrong = match is_kind(node, "conditional_expression ternary_expression") {
        true => format!("{not}({text})"),
        false if guards_older_code => format!("{yes} {or} ({text})"),
        false => format!("{no} {and} ({text})"),
    };
    Some(Fault::new(Kind::Condition, condition, wrong))
}

/// A line that is one new entry of an older table.
fn of_row(source: &Source<'_>, node: Node<'_>, changed: &Changed<'_>) -> Option<Fault> {
    let table = node.parent().filter(|it| node.is_named() && is_kind(*it, TABLES))?;
    let comma = node.next_sibling().filter(|it| it.kind() == ",")?;
    let place = node.start_byte()..comma.end_byte();
    let line = source.text.lines().nth(node.start_position().row)?;
    let is_whole_line = line.trim_start().starts_with(&source.text[place.clone()]);
    let is_addition = changed.touches(&comma.byte_range())
        && parts(table).iter().any(|other| !changed.touches(&other.byte_range()));
    (is_whole_line && is_addition).then(|| Fault { place, ..Fault::new(Kind::Statement, node, "") })
}

fn of_constant(source: &Source<'_>, node: Node<'_>) -> Option<Fault> {
    let text = source.of(node);
    // In Go, nobody reads the value that is returned beside an error.
    let is_beside_error = node.next_named_sibling().is_some()
        && ancestors(node).map(|it| it.kind()).take(2).eq(["expression_list", "return_statement"]);
    let other = match text {
        _ if is_beside_error => return None,
        _ if is_kind(node, INTEGERS) => text.parse::<u32>().ok()?.checked_add(1)?.to_string(),
        _ if !is_kind(node, "true false boolean_literal") => return None,
        "True" => "False".to_owned(),
        "False" => "True".to_owned(),
        _ => (text != "true").to_string(),
    };
    Some(Fault::new(Kind::Constant, node, other))
}

fn of_statement(source: &Source<'_>, node: Node<'_>) -> Option<Fault> {
    let anatomy = source.anatomy;
    let inner = parts(node).pop().filter(|_| node.kind() == "expression_statement").unwrap_or(node);
    let is_in_block = node
        .parent()
        .is_some_and(|it| is_kind(it, anatomy.blocks) || it.kind() == "statement_list");
    let is_bare_return =
        is_kind(inner, "return_statement return_expression") && parts(inner).is_empty();
    let is_in_function = ancestors(node).any(|it| is_kind(it, anatomy.functions));
    let is_result = anatomy.returns_last_expression && !source.of(node).ends_with(';');
    let can_go = (is_kind(inner, anatomy.effects) || is_bare_return) && !is_result;
    (can_go && is_in_block && is_in_function && !binds_name(source, inner))
        .then(|| Fault::new(Kind::Statement, node, anatomy.nothing))
}

/// Whether `statement` is the first to give a Python variable a value. Any test that comes by would
/// notice that it is gone, whatever that test checks.
fn binds_name(source: &Source<'_>, statement: Node<'_>) -> bool {
    let name = statement.child_by_field_name("left").filter(|it| it.kind() == "identifier");
    let function = ancestors(statement).find(|it| is_kind(*it, source.anatomy.functions));
    let Some((name, function)) = name.zip(function).filter(|_| statement.kind() == "assignment")
    else {
        return false;
    };
    !words(&source.text[function.start_byte()..statement.start_byte()])
        .any(|it| it == source.of(name))
}

fn of_result(source: &Source<'_>, node: Node<'_>) -> Option<Fault> {
    let anatomy = source.anatomy;
    let is_function = |it: &Node<'_>| is_kind(*it, anatomy.functions);
    let value = if is_kind(node, "return_statement return_expression") {
        parts(node).pop()?
    } else if is_function(&node) && anatomy.returns_last_expression {
        let last = parts(node.child_by_field_name("body")?).pop()?;
        Some(last).filter(|it| {
            !is_kind(*it, "expression_statement let_declaration")
                && it.start_position().row == it.end_position().row
        })?
    } else {
        return None;
    };
    let function = ancestors(value).find(is_function)?;
    let declared =
        ["return_type", "result", "type"].map(|field| source.field(function, field)).concat();
    let other = (anatomy.wrong_result)(&declared, source.of(value))?;
    (other != source.of(value)).then(|| Fault::new(Kind::Result, value, other))
}

/// The line at `place` as it `was`, if the edit only changed an operator or a constant, or only added
/// to an expression. Any other edit may be a refactoring, which no test could tell from the original.
pub fn undoing(
    source: &Source<'_>,
    (row, place, was): &(usize, Range<usize>, &str),
) -> Option<Fault> {
    let now = &source.text[place.clone()];
    let common = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(one, other)| one == other).map(|(it, _)| it.len_utf8()).sum()
    };
    let start = common(&mut now.chars().zip(was.chars()));
    let end = common(&mut now[start..].chars().rev().zip(was[start..].chars().rev()));
    let aim = place.start + start..place.end - end;
    let (first, last) =
        (aim.start.min(place.end.checked_sub(1)?), aim.end.max(aim.start + 1).min(place.end));
    let node = source.root().descendant_for_byte_range(first, last)?;
    let is_literal = |it: Node<'_>| {
        it.is_named()
            && ["string", "regex", "literal", "integer", "float", "number"]
                .iter()
                .any(|kind| it.kind().contains(kind))
            && it.child_by_field_name("body").is_none()
    };
    let is_operator = !node.is_named() && node.parent().is_some_and(|it| is_kind(it, BINARY));
    let differs_in_quotes = now.replace('\'', "\"") == was.replace('\'', "\"");
    let is_constant = is_literal(node) || node.parent().is_some_and(is_literal);
    let added = &source.text[aim];
    let is_extension = start + end == was.len()
        && is_kind(node, EXTENSIBLE)
        && words(added).next().is_some()
        && !added.trim_end().ends_with('=');
    ((is_constant || is_operator || is_extension) && !differs_in_quotes).then(|| Fault {
        kind: Kind::Undone,
        place: place.clone(),
        text: (*was).to_owned(),
        aim: first..last,
        row: *row,
    })
}
