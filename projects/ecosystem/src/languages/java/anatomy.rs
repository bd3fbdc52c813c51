//! How Java code is built.

use crate::anatomy::{Anatomy, Logic};

pub const ANATOMY: Anatomy = Anatomy {
    grammar: |_| tree_sitter_java::LANGUAGE.into(),
    functions: "method_declaration constructor_declaration compact_constructor_declaration \
                lambda_expression",
    containers: "class_declaration interface_declaration record_declaration",
    declarations: "field_declaration constant_declaration enum_declaration annotation_type_declaration",
    wrappers: "",
    blocks: "block constructor_body",
    values: &[
        ("variable_declarator", "value"),
        ("enum_constant", "arguments"),
        ("lambda_expression", "body"),
    ],
    branches: "if_statement ternary_expression",
    effects: "method_invocation assignment_expression update_expression throw_statement \
              break_statement continue_statement",
    nothing: ";",
    inert: "annotation import_declaration assert_statement",
    logic: Logic::OF_C,
    wrong_result: |declared, value| match declared {
        "" => None,
        "boolean" => Some(format!("!({value})")),
        "int" | "long" | "double" | "float" => Some(format!("({value}) + 1")),
        _ => Some("null".to_owned()),
    },
    returns_last_expression: false,
};
