//! The JSON Schemas of the answers, as schemars derives them from the protocol's types.

use fencepost_protocol::answer::Health;
use fencepost_protocol::request::Kind;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

/// A generator that holds every successful answer, and refers to schemas where OpenAPI keeps them.
pub fn generator() -> SchemaGenerator {
    let mut generator = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .with_transform(RecursiveTransform(tidy))
        .into_generator();
    for kind in Kind::ALL {
        kind.answers(&mut generator);
    }
    generator.subschema_for::<Health>();
    generator
}

/// The schemas of the successful answers and their parts, by name.
pub fn schemas() -> Map<String, Value> {
    generator().take_definitions(true)
}

/// The name that a `$ref` ends in.
pub fn referent(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// The schema without `null` among its choices, if it had it.
pub fn non_null(schema: &Value) -> Option<Value> {
    let mut plain = schema.clone();
    if let Some([kind, null]) = schema["type"].as_array().map(Vec::as_slice)
        && null == "null"
    {
        plain["type"] = kind.clone();
    } else if let Some([Value::Object(choice), null]) =
        schema["anyOf"].as_array().map(Vec::as_slice)
        && null["type"] == "null"
    {
        let keywords = plain.as_object_mut()?;
        keywords.remove("anyOf");
        keywords.extend(choice.clone());
    } else {
        return None;
    }
    Some(plain)
}

fn tidy(schema: &mut Schema) {
    // Some validators and code generators cannot read `true` as a schema.
    let schema = schema.ensure_object();
    if schema
        .get("format")
        .is_some_and(|format| format == "uint64" || format == "uint16")
    {
        // Code generators do not know the unsigned formats, and would pick 32 bits.
        schema.insert("format".into(), "int64".into());
    }
    // An enum with a doc comment on a variant comes as a choice of groups of words.
    if let Some(words) = schema.get("oneOf").and_then(words) {
        schema.remove("oneOf");
        schema.extend([
            ("type".into(), "string".into()),
            ("enum".into(), words.into()),
        ]);
    }
    // A later version may add a word, which a client must not choke on.
    if let Some(words) = schema.remove("enum") {
        schema.insert("x-extensible-enum".into(), words);
    }
    if let Some(Value::String(about)) = schema.get_mut("description") {
        *about = about.replace('\n', " ");
    }
    // An optional field is left out, and is never null.
    let required = schema
        .get("required")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (name, property) in properties {
            if let (false, Some(plain)) = (required.contains(&json!(name)), non_null(property)) {
                *property = plain;
            }
        }
    }
}

fn words(choices: &Value) -> Option<Vec<Value>> {
    let each = choices
        .as_array()?
        .iter()
        .map(|choice| match choice.get("const") {
            Some(word) => Some(vec![word.clone()]),
            None => choice["enum"].as_array().cloned(),
        });
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}
