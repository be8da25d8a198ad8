//! Structs for serde. They are written into the client, so that it installs without this workspace.

use anyhow::Result;

use super::model::Edit::{self, Declare, Only};
use super::model::{Field, Record, Type, edited};
use super::requests::{CONSTANTS, Route, marks};
use super::{NOTICE, wrap};

/// An event keeps its further fields in a map, so that the command can print whichever it has.
#[rustfmt::skip]
const EDITS: &[(&str, Edit)] = &[
    ("Entry", Declare("value", "value: Box<RawValue>,")),
    ("Event", Declare("type", "#[serde(rename = \"type\")]\n    pub kind: String,")),
    ("Event", Only(&["at", "type", "lease", "token", "holder", "principal", "cursor"])),
    ("Event", Declare("fields", "\
        /// What this kind of event adds, such as `seq`, `keys` or `reason`.\n    \
        #[serde(flatten)]\n    pub fields: Map<String, Value>,")),
];

const SKIP: &str = "#[serde(skip_serializing_if = \"Option::is_none\")]\n   ";

const OPENING: &str = r#"//! The service's answers, under the API's own field names.
//!
//! `*_at` is milliseconds since the epoch on the database's clock, and `*_ms` is a duration.

// The API's reference describes the fields. Every answer is here, whether or not the client uses it.
#![allow(missing_docs, dead_code)]

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::{Error, Problem, Result, Secret};

impl Entry {
    /// The value's JSON text, byte for byte as it was written.
    pub fn raw(&self) -> &str {
        self.value.get()
    }

    /// The value as a `T`.
    pub fn value<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(self.raw()).map_err(|error| {
            let detail = format!("The value of {:?} does not fit: {error}.", self.key);
            Error::Refused(Problem::local("bad_value", detail))
        })
    }
}
"#;

pub fn source(records: &[Record]) -> Result<String> {
    let structs: String = edited(records, EDITS)?.iter().map(structure).collect();
    Ok(format!("// {NOTICE}\n\n{OPENING}{structs}"))
}

fn structure(record: &Record) -> String {
    let fields: String = record.fields.iter().map(field).collect();
    format!(
        "\n{}#[derive(Clone, Debug, Serialize, Deserialize)]\n#[non_exhaustive]\npub struct {} {{\n{fields}}}\n",
        wrap("/// ", &record.about),
        record.name
    )
}

fn field(field: &Field) -> String {
    let (name, of) = (&field.name, type_name(&field.of));
    let line = match (field.declaration, field.is_optional, &field.of) {
        (Some(line), ..) => line.into(),
        (None, false, _) => format!("pub {name}: {of},"),
        (None, true, Type::Json) => format!("{SKIP} pub {name}: {of},"),
        (None, true, _) => format!("{SKIP} pub {name}: Option<{of}>,"),
    };
    format!("{}    {line}\n", wrap("    /// ", &field.about))
}

fn type_name(of: &Type) -> String {
    match of {
        Type::Text | Type::Word(_) => "String".into(),
        Type::Secret => "Secret".into(),
        Type::Whole => "u64".into(),
        Type::Signed => "i64".into(),
        Type::Flag => "bool".into(),
        Type::Json => "Option<Box<RawValue>>".into(),
        Type::Record(name) => name.clone(),
        Type::List(item) => format!("Vec<{}>", type_name(item)),
        Type::Map(value) => format!("std::collections::BTreeMap<String, {}>", type_name(value)),
        Type::Nullable(plain) => format!("Option<{}>", type_name(plain)),
    }
}

const REQUESTS: &str = r#"//! What the service takes, and its limits. A field that is `None` is not sent.

// Every request is here, whether or not the client uses it.
#![allow(missing_docs, dead_code)]

use serde::Serialize;
use serde_json::value::RawValue;
use ureq::http::Method;

use crate::{IfExists, Secret, Then};

pub trait Request: Serialize {
    const METHOD: Method;
    const PATH: &str;
}

"#;

pub fn requests(records: &[(Record, Option<Route>)]) -> String {
    let mut text = format!("// {NOTICE}\n\n{REQUESTS}");
    for (name, value) in CONSTANTS {
        let is_size = !name.ends_with("_MS") && name != "MAX_PAGE";
        let of = if is_size { "usize" } else { "u64" };
        text += &format!("pub const {name}: {of} = {value};\n");
    }
    text += "\npub const MARKS: &[(&str, &str)] = &[\n";
    text.extend(marks().iter().map(|mark| format!("    {mark:?},\n")));
    text += "];\n";
    for (
        Record {
            name,
            about,
            fields,
            ..
        },
        route,
    ) in records
    {
        let fields: String = fields.iter().map(argument).collect();
        let gap = if fields.is_empty() { "" } else { "\n" };
        text += &format!(
            "\n{}#[derive(Clone, Debug, Default, Serialize)]\npub struct {name} {{{gap}{fields}}}\n",
            wrap("/// ", about)
        );
        if let Some((method, path)) = route {
            text += &format!(
                "\nimpl Request for {name} {{\n    const METHOD: Method = Method::{method};\n    \
                 const PATH: &str = {path:?};\n}}\n"
            );
        }
    }
    text
}

fn argument(field: &Field) -> String {
    let of = match &field.of {
        Type::Word(name) if name == "then" => "Then".into(),
        Type::Word(name) if name == "if_exists" => "IfExists".into(),
        of => type_name(of).replace("Option<Box<RawValue>>", "Box<RawValue>"),
    };
    let name = field.name.replace("final", "r#final");
    match field.is_optional {
        true => format!("    {SKIP} pub {name}: Option<{of}>,\n"),
        false => format!("    pub {name}: {of},\n"),
    }
}
