//! How Go code is built.

use crate::anatomy::{Anatomy, Logic};

pub const ANATOMY: Anatomy = Anatomy {
    grammar: |_| tree_sitter_go::LANGUAGE.into(),
    functions: "function_declaration method_declaration func_literal",
    containers: "",
    declarations: "type_declaration const_declaration var_declaration",
    wrappers: "",
    blocks: "block",
    values: &[("const_spec", "value"), ("var_spec", "value")],
    branches: "if_statement",
    effects: "call_expression assignment_statement inc_statement dec_statement defer_statement \
              send_statement break_statement continue_statement",
    nothing: "",
    inert: "import_declaration type_declaration array_type",
    logic: Logic::OF_C,
    wrong_result,
    returns_last_expression: false,
};

/// An error is swallowed. Go refuses a variable that is not used, so other values are built upon.
fn wrong_result(declared: &str, value: &str) -> Option<String> {
    if declared == "error" {
        return Some("nil".to_owned());
    }
    if declared.ends_with("error)") {
        let (first, rest) = value
            .split_once(", ")
            .filter(|_| value.split('(').next().is_some_and(|it| it.contains(',')))?;
        return (declared.matches(',').count() == 1 && rest != "nil")
            .then(|| format!("{first}, nil"));
    }
    match declared {
        "bool" => Some(format!("!({value})")),
        "string" => Some(format!("{value} + \"x\"")),
        "int" | "int64" | "uint" | "uint64" | "float64" => Some(format!("{value} + 1")),
        _ => declared.starts_with(['*', '[']).then(|| "nil".to_owned()),
    }
}
