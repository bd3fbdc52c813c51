//! Turning what a host sent into a request.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use whetstone_core::{Error, Result};

use super::limits::ValueBudget;
use super::schema;

/// Parses `arguments`, allowing for the ways in which hosts mangle them. An error names the field.
pub fn parse<Request: DeserializeOwned + JsonSchema>(arguments: JsonObject) -> Result<Request> {
    let mut arguments = Value::Object(arguments);
    if let Ok(request) = Request::deserialize(&arguments) {
        return Ok(request);
    }
    let schema = Value::Object(schema::input::<Request>());
    normalize(&mut arguments, &schema, &mut ValueBudget::default())?;
    serde_path_to_error::deserialize(&arguments).map_err(naming_the_field)
}

fn naming_the_field(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    Error::invalid_arguments(match error.path().iter().len() {
        0 => error.inner().to_string(),
        _ => format!("{}: {}", error.path(), error.inner()),
    })
}

/// Decodes objects and arrays that came as JSON strings, and drops nulls sent for absent fields.
fn normalize(value: &mut Value, schema: &Value, budget: &mut ValueBudget) -> Result<()> {
    let wants_structure = schema["type"] == "object" || schema["type"] == "array";
    if let Some(text) = value.as_str().filter(|_| wants_structure) {
        budget.spend(text.as_bytes())?;
        if let Ok(structure @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
            *value = structure;
        }
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| normalize(item, &schema["items"], budget))
        }
        Value::Object(fields) => {
            let known = &schema["properties"];
            fields.retain(|name, field| !field.is_null() || known.get(name).is_none());
            fields.iter_mut().try_for_each(|(name, field)| normalize(field, &known[name], budget))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests;
