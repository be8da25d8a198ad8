//! `src/mcp/tools.json`: each tool as `tools/list` gives it.

use std::path::Path;

use anyhow::{Result, ensure};
use fencepost_protocol::access::Role;
use fencepost_protocol::input::Field;
use fencepost_protocol::limits;
use fencepost_protocol::tools::{TOOLS, Tool};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::File;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Definition {
    name: &'static str,
    title: &'static str,
    description: &'static str,
    input_schema: Arguments,
    annotations: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    r#type: &'static str,
    /// A model writes arguments in the order in which it read them.
    #[serde(serialize_with = "in_order")]
    properties: Vec<(&'static str, Value)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    required: Vec<&'static str>,
    additional_properties: bool,
}

fn in_order<S: Serializer>(members: &[(&str, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(members.iter().cloned())
}

pub fn files(_: &Path) -> Result<Vec<File>> {
    let definitions: Vec<_> = TOOLS.iter().map(definition).collect::<Result<_>>()?;
    let text = serde_json::to_string_pretty(&definitions)? + "\n";
    Ok(vec![File {
        path: "src/mcp/tools.json".into(),
        text,
    }])
}

fn definition(tool: &Tool) -> Result<Definition> {
    let input = tool.kind.operation().input;
    let named = tool
        .wording
        .iter()
        .chain(tool.defaults)
        .map(|(name, _)| name);
    for name in named.chain(tool.required) {
        ensure!(
            input.names().contains(name),
            "The tool {} has no field `{name}`.",
            tool.name
        );
    }
    let each = input
        .fields
        .iter()
        .map(|field| Ok((field.name(), argument(tool, *field)?)));
    let annotations = match tool.kind.role() {
        Role::Read => json!({"readOnlyHint": true, "openWorldHint": false}),
        Role::Write | Role::Admin => json!({
            "readOnlyHint": false,
            "destructiveHint": tool.destructive,
            "idempotentHint": tool.kind.operation().repeatable,
            "openWorldHint": false,
        }),
    };
    Ok(Definition {
        name: tool.name,
        title: tool.title,
        description: tool.description,
        input_schema: Arguments {
            r#type: "object",
            properties: each.collect::<Result<_>>()?,
            required: [&input.required(), tool.required].concat(),
            additional_properties: false,
        },
        annotations,
    })
}

fn argument(tool: &Tool, field: &dyn Field) -> Result<Value> {
    let (name, mut schema) = (field.name(), field.schema());
    let own = |list: &[(&str, &'static str)]| {
        list.iter()
            .find(|(of, _)| *of == name)
            .map(|(_, text)| *text)
    };
    if let Some(words) = own(tool.wording) {
        schema["description"] = words.into();
    }
    if let Some(json) = own(tool.defaults) {
        schema["default"] = serde_json::from_str(json)?;
    }
    if let (true, Some(keywords)) = (tool.required.contains(&name), schema.as_object_mut()) {
        keywords.remove("default");
    }
    simplify(&mut schema);
    Ok(schema)
}

/// Keeps the keywords that every model's API takes, and that are worth a model's context.
fn simplify(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    // The lengths of a name count bytes, and come with a pattern that says nothing to a model.
    let is_name = keywords.get("minLength") == Some(&json!(1));
    keywords.retain(|keyword, value| match keyword.as_str() {
        "type" | "description" | "enum" | "minimum" | "items" | "minItems" | "maxItems" => true,
        "properties" | "required" | "additionalProperties" => true,
        "minLength" | "maxLength" => !is_name,
        "maximum" => value.as_u64().is_some_and(|max| max < *limits::SEQ.end()),
        "default" => *value != false,
        _ => false,
    });
    // Some APIs refuse an argument that has no type.
    if !keywords.contains_key("type") {
        keywords.insert("type".into(), "object".into());
        keywords.insert("additionalProperties".into(), true.into());
    }
    keywords.get_mut("items").into_iter().for_each(simplify);
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        properties.retain(|_, property| property.get("x-ignored").is_none());
        properties.values_mut().for_each(simplify);
    }
}
