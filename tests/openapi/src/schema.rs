//! Short ways to write JSON Schema.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

pub trait Schema {
    /// Adds a keyword.
    fn with(self, keyword: &str, value: impl Into<Value>) -> Value;

    fn about(self, description: &str) -> Value;

    fn or_null(self) -> Value;
}

impl Schema for Value {
    fn with(mut self, keyword: &str, value: impl Into<Value>) -> Value {
        self[keyword] = value.into();
        self
    }

    fn about(self, description: &str) -> Value {
        self.with("description", description)
    }

    fn or_null(self) -> Value {
        match self["type"].clone() {
            Value::Null => json!({"anyOf": [self, {"type": "null"}]}),
            kind => self.with("type", json!([kind, "null"])),
        }
    }
}

pub fn any() -> Value {
    json!({})
}

pub fn text() -> Value {
    json!({"type": "string"})
}

pub fn flag() -> Value {
    json!({"type": "boolean"})
}

/// Without the format, code generators pick 32 bits, which hold neither a token nor an instant.
pub fn whole() -> Value {
    json!({"type": "integer", "format": "int64", "minimum": 0})
}

pub fn within(range: RangeInclusive<u64>) -> Value {
    let (low, high) = range.into_inner();
    whole().with("minimum", low).with("maximum", high)
}

pub fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

/// One of a closed list of words.
pub fn word(words: &[&str]) -> Value {
    text().with("enum", words)
}

/// One of a list of words that later versions may add to.
pub fn open_word(words: &[&str]) -> Value {
    text().with("x-extensible-enum", words)
}

pub fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

pub fn any_named(names: &[&str]) -> Value {
    match names {
        [name] => named(name),
        _ => json!({"anyOf": names.iter().map(|name| named(name)).collect::<Value>()}),
    }
}

/// An object that allows other fields too. A name that ends in `?` is optional.
pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    extend(
        json!({"type": "object", "properties": {}, "required": []}),
        fields,
    )
}

/// An [`object`] with more fields.
pub fn extend<'a>(mut object: Value, fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    for (name, schema) in fields {
        object["properties"][name.trim_end_matches('?')] = schema;
        if let (false, Some(required)) = (name.ends_with('?'), object["required"].as_array_mut()) {
            required.push(name.into());
        }
    }
    object
}
