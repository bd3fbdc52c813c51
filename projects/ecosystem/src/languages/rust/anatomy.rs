//! How Rust code is built.

use crate::anatomy::{Anatomy, Logic};

pub const ANATOMY: Anatomy = Anatomy {
    grammar: |_| tree_sitter_rust::LANGUAGE.into(),
    functions: "function_item closure_expression",
    containers: "impl_item trait_item mod_item",
    declarations: "struct_item enum_item union_item type_item const_item static_item mod_item \
                   function_signature_item associated_type macro_definition use_declaration",
    wrappers: "",
    blocks: "block",
    values: &[("const_item", "value"), ("static_item", "value"), ("macro_rule", "right")],
    branches: "if_expression",
    effects: "call_expression try_expression await_expression assignment_expression \
              compound_assignment_expr macro_invocation return_expression break_expression \
              continue_expression",
    nothing: "",
    inert: "attribute_item inner_attribute_item array_type type_arguments use_declaration enum_item \
            macro_definition token_tree",
    logic: Logic::OF_C,
    wrong_result,
    returns_last_expression: true,
};

fn wrong_result(declared: &str, value: &str) -> Option<String> {
    const WITH_DEFAULT: &str =
        "Option String Vec str usize isize u8 u16 u32 u64 i8 i16 i32 i64 f32 f64";
    match crate::anatomy::words(declared).next()? {
        "bool" => Some(format!("!({value})")),
        "Option" if value == "None" => None,
        "Option" => Some("None".to_owned()),
        "Result" if declared.starts_with("Result<()") => Some("Ok(())".to_owned()),
        name if crate::syntax::is_among(name, WITH_DEFAULT) => {
            Some("Default::default()".to_owned())
        }
        _ => None,
    }
}
