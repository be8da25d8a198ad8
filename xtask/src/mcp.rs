//! `src/mcp/tools.json`: each tool as `tools/list` gives it.

use std::path::Path;

use anyhow::{Context, Result};
use fencepost_protocol::access::Role;
use fencepost_protocol::tools::{Argument, OFFSET, Presence, RESULT, TOOLS, Tool};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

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
    let kind = tool.action.kind();
    let annotations = match kind.role() {
        Role::Read => json!({"readOnlyHint": true, "openWorldHint": false}),
        Role::Write | Role::Admin => json!({
            "destructiveHint": tool.destructive,
            "idempotentHint": kind.operation().repeatable,
            "openWorldHint": false,
        }),
    };
    // Where both operations have a field, the first one's stands.
    let kinds = tool.action.kinds().into_iter().rev();
    let fields = kinds.flat_map(|kind| kind.operation().input.fields);
    let mut schemas: Map<_, _> = fields
        .map(|field| (field.name().into(), field.schema()))
        .collect();
    schemas.insert(RESULT.into(), json!({}));
    schemas.insert(OFFSET.into(), json!({"type": "integer"}));
    Ok(Definition {
        name: tool.name,
        title: tool.title,
        description: tool.description,
        input_schema: arguments(tool, "", &schemas.into())?,
        annotations,
    })
}

/// The tool's arguments whose names are `prefix` and then the name of one of `schemas`.
fn arguments(tool: &Tool, prefix: &str, schemas: &Value) -> Result<Arguments> {
    let (mut properties, mut required) = (Vec::new(), Vec::new());
    for argument in tool.arguments {
        let name = argument.name.strip_prefix(prefix);
        let Some(name) = name.filter(|name| !name.contains('.')) else {
            continue;
        };
        let declared = (schemas.get(name))
            .with_context(|| format!("The tool {} has no field `{name}`.", tool.name))?;
        let mut schema = worded(argument, simplified(declared))?;
        if let Some(fields) = declared.pointer("/items/properties") {
            schema["items"] = json!(arguments(tool, &format!("{name}."), fields)?);
        }
        properties.push((name, schema));
        if matches!(argument.presence, Presence::Required | Presence::Expected) {
            required.push(name);
        }
    }
    Ok(Arguments {
        r#type: "object",
        properties,
        required,
        additional_properties: false,
    })
}

fn worded(argument: &Argument, mut schema: Map<String, Value>) -> Result<Value> {
    if !argument.about.is_empty() {
        schema.insert("description".into(), argument.about.into());
    }
    match argument.presence {
        Presence::Optional => None,
        Presence::Required | Presence::Expected => schema.remove("default"),
        Presence::Defaulted(json) => schema.insert("default".into(), serde_json::from_str(json)?),
    };
    Ok(schema.into())
}

/// The keywords that every model's API takes, and that are worth a model's context. A call that
/// passes a limit which is left out is refused in words that name it.
fn simplified(schema: &Value) -> Map<String, Value> {
    let keywords = schema.as_object().into_iter().flatten();
    let mut kept: Map<_, _> = keywords
        .filter_map(|(keyword, value)| {
            let value = match keyword.as_str() {
                "type" | "enum" | "maxItems" => value.clone(),
                "minimum" | "minLength" if value.as_u64() > Some(1) => value.clone(),
                "maximum" if value.as_u64().is_some_and(|max| max < 1_000_000_000) => value.clone(),
                "items" => simplified(value).into(),
                "default" if *value != false && *value != 0 => value.clone(),
                _ => return None,
            };
            Some((keyword.clone(), value))
        })
        .collect();
    // Some APIs refuse an argument that has no type, and some take a bare object to be empty.
    if *kept.entry("type").or_insert("object".into()) == "object" {
        kept.insert("additionalProperties".into(), true.into());
    }
    kept
}
