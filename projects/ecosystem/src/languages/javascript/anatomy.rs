//! How JavaScript and TypeScript code is built.

use crate::anatomy::{Anatomy, Logic};

pub const ANATOMY: Anatomy = Anatomy {
    grammar,
    functions: "function_declaration generator_function_declaration function_expression \
                generator_function arrow_function method_definition",
    containers: "class_declaration abstract_class_declaration internal_module",
    declarations: "lexical_declaration variable_declaration assignment_expression export_statement \
                   interface_declaration type_alias_declaration enum_declaration function_signature \
                   method_signature abstract_method_signature field_definition public_field_definition",
    wrappers: "export_statement expression_statement",
    blocks: "statement_block",
    values: &[
        ("variable_declarator", "value"),
        ("assignment_expression", "right"),
        ("export_statement", "value"),
        ("field_definition", "value"),
        ("public_field_definition", "value"),
        ("arrow_function", "body"),
    ],
    branches: "if_statement ternary_expression",
    effects: "call_expression await_expression assignment_expression augmented_assignment_expression \
              update_expression throw_statement break_statement continue_statement",
    nothing: ";",
    inert: "type_annotation type_arguments type_parameters type_alias_declaration literal_type \
            interface_declaration enum_declaration ambient_declaration decorator import_statement",
    logic: Logic::OF_C,
    wrong_result: |_, value| {
        let is_nothing = matches!(value, "false" | "null" | "undefined");
        Some(if is_nothing { "true" } else { "undefined" }.to_owned())
    },
    returns_last_expression: false,
};

fn grammar(path: &str) -> tree_sitter::Language {
    match path.rsplit('.').next() {
        Some("ts" | "mts" | "cts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        Some("tsx") => tree_sitter_typescript::LANGUAGE_TSX.into(),
        _ => tree_sitter_javascript::LANGUAGE.into(),
    }
}
