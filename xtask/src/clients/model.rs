//! The answers' schemas as records with typed fields, which any language can print.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use crate::answers::{self, non_null, referent};

/// Schemas that the clients know by another name.
const RENAMED: [(&str, &str); 4] = [
    ("Live", "Check"),
    ("Lease", "LeaseInfo"),
    ("LeaseRead", "LeaseInfo"),
    ("EntryRead", "Entry"),
];

/// A list's item and the single read of it, which has more fields, are one type in the clients.
const ITEM_AND_READ: [(&str, &str); 2] = [("Lease", "LeaseRead"), ("Entry", "EntryRead")];

#[derive(Clone)]
pub struct Record {
    pub name: String,
    pub about: String,
    pub fields: Vec<Field>,
    /// In place of the line that the language would open the type with.
    pub heading: Option<&'static str>,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub about: String,
    pub of: Type,
    /// An answer may leave it out.
    pub is_optional: bool,
    /// In place of the line that the language would declare it with.
    pub declaration: Option<&'static str>,
}

#[derive(Clone)]
pub enum Type {
    Text,
    /// Text that must stay out of logs.
    Secret,
    /// Text from a named list, which may grow.
    Word(String),
    Whole,
    Signed,
    Flag,
    /// Any JSON, `null` included.
    Json,
    Record(String),
    List(Box<Type>),
    /// An object with any keys.
    Map(Box<Type>),
    Nullable(Box<Type>),
}

/// What a client adds to the wire's type, or spells in its own way.
pub enum Edit {
    /// The client has only these of the wire's fields.
    Only(&'static [&'static str]),
    /// A field is declared by this line. One that the wire does not have is added.
    Declare(&'static str, &'static str),
    Heading(&'static str),
}

pub fn records() -> Result<Vec<Record>> {
    let schemas = answers::schemas();
    let is_item = |name: &str| ITEM_AND_READ.iter().any(|(item, _)| *item == name);
    (schemas.iter())
        .filter(|(name, schema)| schema["type"] == "object" && !is_item(name))
        .map(|(name, _)| record(name, &schemas).with_context(|| format!("In the answer {name}")))
        .collect()
}

fn record(name: &str, schemas: &Map<String, Value>) -> Result<Record> {
    let schema = &schemas[name];
    let item = ITEM_AND_READ.iter().find(|(_, read)| *read == name);
    let always = required(item.map_or(schema, |(item, _)| &schemas[*item]));
    let properties = schema["properties"]
        .as_object()
        .context("It has no fields")?;
    // Properties are sorted by name, but `required` keeps the order of the source.
    let mut names = required(schema);
    names.extend(
        (properties.keys().map(String::as_str)).filter(|name| !required(schema).contains(name)),
    );
    let fields = names.into_iter().map(|name| {
        Ok(Field {
            name: name.into(),
            about: about(&properties[name]),
            of: type_of(&properties[name], schemas)?,
            is_optional: !always.contains(&name),
            declaration: None,
        })
    });
    Ok(Record {
        name: client_name(name),
        about: about(schema),
        fields: fields.collect::<Result<_>>()?,
        heading: None,
    })
}

pub fn type_of(schema: &Value, schemas: &Map<String, Value>) -> Result<Type> {
    let inner = |schema: &Value| type_of(schema, schemas).map(Box::new);
    if let Some(plain) = non_null(schema) {
        return Ok(match *inner(&plain)? {
            Type::Json => Type::Json,
            plain => Type::Nullable(plain.into()),
        });
    }
    Ok(match (referent(schema), schema["type"].as_str()) {
        (Some(name), _) if schemas[name]["type"] == "string" => Type::Word(name.into()),
        (Some(name), _) if schemas[name]["type"] == "object" => Type::Record(client_name(name)),
        (None, Some("string")) if schema["format"] == "password" => Type::Secret,
        (None, Some("string")) => Type::Text,
        (None, Some("integer")) if schema["minimum"] == 0 => Type::Whole,
        (None, Some("integer")) => Type::Signed,
        (None, Some("boolean")) => Type::Flag,
        (None, Some("array")) => Type::List(inner(&schema["items"])?),
        (None, Some("object")) if schema["properties"].is_null() => {
            Type::Map(inner(&schema["additionalProperties"])?)
        }
        (None, None)
            if ["type", "anyOf", "oneOf"]
                .iter()
                .all(|key| schema[key].is_null()) =>
        {
            Type::Json
        }
        _ => bail!("The clients have no type for {schema}. Add one to `Type`."),
    })
}

pub fn required(schema: &Value) -> Vec<&str> {
    let names = schema["required"].as_array().into_iter().flatten();
    names.filter_map(Value::as_str).collect()
}

fn about(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().into()
}

fn client_name(name: &str) -> String {
    let renamed = RENAMED.iter().find(|(schema, _)| *schema == name);
    renamed.map_or(name, |(_, client)| client).into()
}

/// The records as one client has them.
pub fn edited(records: &[Record], edits: &[(&str, Edit)]) -> Result<Vec<Record>> {
    let mut records = records.to_vec();
    for (name, edit) in edits {
        let record = records.iter_mut().find(|record| record.name == *name);
        record
            .with_context(|| format!("There is no answer {name}"))?
            .apply(edit);
    }
    Ok(records)
}

impl Record {
    fn apply(&mut self, edit: &Edit) {
        let fields = &mut self.fields;
        match *edit {
            Edit::Only(names) => fields.retain(|field| names.contains(&field.name.as_str())),
            Edit::Declare(name, line) => match fields.iter_mut().find(|field| field.name == name) {
                Some(field) => field.declaration = Some(line),
                None => fields.push(Field {
                    name: name.into(),
                    about: String::new(),
                    of: Type::Json,
                    is_optional: false,
                    declaration: Some(line),
                }),
            },
            Edit::Heading(line) => self.heading = Some(line),
        }
    }
}
