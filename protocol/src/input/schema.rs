//! JSON Schema for declared fields.

use serde_json::{Map, Value, json};

use super::{Field, Input};

impl Input {
    /// The fields that must always be sent.
    pub fn required(&self) -> Vec<&'static str> {
        (self.fields.iter())
            .filter(|field| field.is_required())
            .map(|field| field.name())
            .filter(|name| !self.one_of.contains(name) && !self.any_of.contains(name))
            .collect()
    }

    /// The schema of a JSON object with these fields.
    pub fn schema(&self) -> Value {
        let ignored = json!({
            "description": "Accepted so that a grant can be posted back as it came.",
            "x-ignored": true,
        });
        let properties: Map<_, _> = (self.ignored.iter().map(|name| (*name, ignored.clone())))
            .chain(
                self.fields
                    .iter()
                    .map(|field| (field.name(), property(*field))),
            )
            .map(|(name, schema)| (name.into(), schema))
            .collect();
        let object = json!({
            "type": "object",
            "properties": properties,
            "required": self.required(),
            "additionalProperties": false,
        });
        let choice: Map<_, _> = [("oneOf", self.one_of), ("anyOf", self.any_of)]
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(keyword, names)| {
                let each = names.iter().map(|name| json!({"required": [name]}));
                (keyword.into(), each.collect())
            })
            .collect();
        if choice.is_empty() {
            return object;
        }
        // Code generators take a bare `oneOf` or `anyOf` for a union of untyped objects. They
        // pass over a condition, and validators hold every object to this one.
        with(
            with(object, "if", json!({"type": "object"})),
            "then",
            choice,
        )
    }
}

/// A default is given in words. Code generators make a property with a `default` required, or
/// always send it, even where it is only allowed beside another field.
fn property(field: &dyn Field) -> Value {
    let mut schema = field.schema();
    match schema.as_object_mut().and_then(|all| all.remove("default")) {
        Some(default) => {
            let words = format!("{} By default, {default}.", description(&schema));
            with(schema, "description", words)
        }
        None => schema,
    }
}

/// Puts a field's description before what its type has to say.
pub fn described(schema: Value, about: &str) -> Value {
    let words = format!("{about} {}", description(&schema));
    with(schema, "description", words.trim())
}

fn description(schema: &Value) -> &str {
    schema
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or_default()
}

pub fn with(mut schema: Value, keyword: &str, value: impl Into<Value>) -> Value {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.insert(keyword.into(), value.into());
    }
    schema
}
