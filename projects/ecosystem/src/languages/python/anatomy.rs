//! How Python code is built.

use crate::anatomy::{Anatomy, Logic};

pub const ANATOMY: Anatomy = Anatomy {
    grammar: |_| tree_sitter_python::LANGUAGE.into(),
    functions: "function_definition lambda",
    containers: "class_definition",
    declarations: "assignment type_alias_statement",
    wrappers: "decorated_definition expression_statement",
    blocks: "block",
    values: &[("assignment", "right"), ("lambda", "body")],
    branches: "if_statement elif_clause conditional_expression",
    effects: "call await assignment augmented_assignment raise_statement break_statement \
              continue_statement delete_statement",
    nothing: "pass",
    inert: "type decorator import_statement import_from_statement type_alias_statement assert_statement",
    logic: Logic { and: "and", or: "or", not: "not ", no: "False", yes: "True" },
    wrong_result: |_, value| Some(if value == "False" { "True" } else { "None" }.to_owned()),
    returns_last_expression: false,
};
