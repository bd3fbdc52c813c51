//! Schemas in the plain form that every host reads: inline, and without what hosts drop.

use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};
use whetstone_core::Error;

const JSON_TYPES: [&str; 6] = ["object", "array", "string", "number", "boolean", "null"];

/// The schema of a request. Every property has one plain `type`, or some hosts send it as a string.
pub fn input<Request: JsonSchema>() -> JsonObject {
    let mut schema = generate::<Request>(SchemaSettings::draft2020_12(), |schema| {
        drop_null(schema);
        tidy(schema);
        for keyword in ["default", "minimum", "maximum"] {
            schema.shift_remove(keyword);
        }
    });
    schema.entry("properties").or_insert_with(|| json!({}));
    schema
}

/// The schema of every reply of a tool: its own fields, or a failure.
pub fn output<Response: JsonSchema>() -> JsonObject {
    let mut success = serialized::<Response>();
    let mut properties = object(json!({"ok": {"type": "boolean"}, "notice": {"type": "string"}}));
    properties.extend(success.shift_remove("properties").map(object).unwrap_or_default());
    success.insert("properties".to_owned(), properties.into());
    let failure = json!({
        "type": "object",
        "properties": {"ok": {"type": "boolean", "const": false}, "error": serialized::<Error>()},
        "required": ["error"],
    });
    object(json!({
        "type": "object",
        "properties": {"ok": {"type": "boolean"}},
        "required": ["ok"],
        "anyOf": [success, failure],
    }))
}

fn serialized<T: JsonSchema>() -> JsonObject {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize(), |schema| {
        tidy(schema);
        spell_out_types(schema);
    })
}

fn generate<T: JsonSchema>(settings: SchemaSettings, rewrite: fn(&mut JsonObject)) -> JsonObject {
    let settings = settings.with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let transform = RecursiveTransform(move |schema: &mut Schema| {
        if schema.as_bool() != Some(false) {
            rewrite(schema.ensure_object());
        }
    });
    let root = settings.with_transform(transform).into_generator().into_root_schema_for::<T>();
    let mut root = object(root.into());
    root.shift_remove("description");
    root
}

/// Unwraps doc comments, and makes a documented Rust enum a plain `enum`.
fn tidy(schema: &mut JsonObject) {
    schema.shift_remove("title");
    schema.shift_remove("format");
    schema.retain(|keyword, value| keyword != "description" || value != "");
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    let names = schema.get("oneOf").and_then(Value::as_array).and_then(|variants| {
        variants.iter().map(|variant| variant.get("const").cloned()).collect::<Option<Vec<_>>>()
    });
    if let Some(names) = names {
        schema.shift_remove("oneOf");
        schema.extend(object(json!({"type": "string", "enum": names})));
    }
}

/// An optional argument is one that may be left out, so it need not also admit null.
fn drop_null(schema: &mut JsonObject) {
    if let Some([inner, null]) = schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && (null["type"] == "null" || null.get("const") == Some(&Value::Null))
    {
        for (keyword, value) in object(inner.clone()) {
            schema.entry(keyword).or_insert(value);
        }
        schema.shift_remove("anyOf");
    }
    if let Some([plain, null]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice)
        && null == "null"
    {
        schema["type"] = plain.clone();
    }
    if let Some(Value::Array(names)) = schema.get_mut("enum") {
        names.retain(|name| !name.is_null());
    }
    if schema.get("additionalProperties") == Some(&Value::Bool(true)) {
        schema.shift_remove("additionalProperties");
    }
}

/// Some clients read neither a list of types nor a schema that has none.
fn spell_out_types(schema: &mut JsonObject) {
    if schema.get("additionalProperties") == Some(&Value::Bool(true)) {
        schema.shift_remove("additionalProperties");
    }
    let types = match schema.get("type") {
        Some(Value::Array(types)) => types.clone(),
        None if schema.keys().all(|keyword| keyword == "description") => {
            JSON_TYPES.map(Value::from).into()
        }
        _ => return,
    };
    let mut rest = std::mem::take(schema);
    schema.extend(rest.shift_remove_entry("description"));
    let branches = types.into_iter().map(|name| {
        let mut branch = if name == "null" { JsonObject::new() } else { rest.clone() };
        branch.insert("type".to_owned(), name);
        Value::Object(branch)
    });
    schema.insert("anyOf".to_owned(), branches.collect());
}

fn object(value: Value) -> JsonObject {
    match value {
        Value::Object(fields) => fields,
        _ => JsonObject::new(),
    }
}
