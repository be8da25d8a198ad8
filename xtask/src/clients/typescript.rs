//! Interfaces, and the declaration file that tsc would make of them.

use anyhow::Result;

use super::model::Edit::{self, Declare, Heading};
use super::model::{Field, Record, Type, edited};
use super::requests::{CONSTANTS, Route, marks};
use super::{NOTICE, wrap};
use crate::answers;

#[rustfmt::skip]
const EDITS: &[(&str, Edit)] = &[
    ("Entry", Heading("export interface Entry<Value = unknown> {")),
    ("Entry", Declare("value", "value: Value;")),
    ("Entry", Declare("raw", "/** `value`, byte for byte. */\n  raw: string;")),
    ("Entry", Declare("cursor", "cursor: string;")),
    ("Event", Heading("export interface LeaseEvent {")),
    ("LeaseInfo", Declare("cursor", "cursor: string;")),
    ("TaskInfo", Heading("export interface TaskInfo<Value = unknown> {")),
    ("TaskInfo", Declare("value", "value: Value;")),
    ("TaskInfo", Declare("raw_payload", "/** `payload`, byte for byte. */\n  raw_payload: string;")),
    ("TaskInfo", Declare("raw_value", "/** `value`, byte for byte. */\n  raw_value: string;")),
];

const BATCH_RESULT: &str = "
/** One operation's answer. A refusal `may_have_applied` if the batch had to be resent. */
export interface BatchResult {
  status: number;
  body: Record<string, unknown>;
  may_have_applied: boolean;
}
";

pub fn source(records: &[Record]) -> Result<String> {
    let roles = answers::schemas()["Role"]["x-extensible-enum"].take();
    let roles: Vec<_> = roles
        .as_array()
        .into_iter()
        .flatten()
        .map(ToString::to_string)
        .collect();
    let interfaces: String = edited(records, EDITS)?.iter().map(interface).collect();
    Ok(format!(
        "/** What the service answers. Field names and units are those of the HTTP API. */\n\n\
         // {NOTICE}\n\
         export type Role = {};\n{BATCH_RESULT}{interfaces}",
        roles.join(" | ")
    ))
}

/// tsc indents by four, and drops blank lines and plain comments. The client's lint confirms it.
pub fn declarations(source: &str) -> String {
    (source.lines())
        .filter(|line| !line.is_empty() && !line.starts_with("//"))
        .map(|line| format!("{}{line}\n", if line.starts_with("  ") { "  " } else { "" }))
        .collect()
}

fn interface(record: &Record) -> String {
    let usual = || format!("export interface {} {{", record.name);
    let heading = record.heading.map_or_else(usual, String::from);
    let fields: String = record.fields.iter().map(field).collect();
    format!("\n{}{heading}\n{fields}}}\n", comment("", &record.about))
}

fn field(field: &Field) -> String {
    let mark = if field.is_optional { "?" } else { "" };
    let usual = || format!("{}{mark}: {};", field.name, type_name(&field.of));
    let line = field.declaration.map_or_else(usual, String::from);
    format!("{}  {line}\n", comment("  ", &field.about))
}

fn comment(indent: &str, text: &str) -> String {
    match format!("{indent}/** {text} */") {
        _ if text.is_empty() => String::new(),
        line if line.chars().count() <= 100 => line + "\n",
        _ => format!(
            "{indent}/**\n{}{indent} */\n",
            wrap(&format!("{indent} * "), text)
        ),
    }
}

fn type_name(of: &Type) -> String {
    match of {
        Type::Word(name) if name == "Role" => name.clone(),
        Type::Text | Type::Secret | Type::Word(_) => "string".into(),
        Type::Whole | Type::Signed => "number".into(),
        Type::Flag => "boolean".into(),
        Type::Json => "unknown".into(),
        // `Event` is a global.
        Type::Record(name) if name == "Event" => "LeaseEvent".into(),
        Type::Record(name) => name.clone(),
        Type::List(item) if matches!(**item, Type::Nullable(_)) => {
            format!("({})[]", type_name(item))
        }
        Type::List(item) => format!("{}[]", type_name(item)),
        Type::Map(value) => format!("Record<string, {}>", type_name(value)),
        Type::Nullable(plain) => format!("{} | null", type_name(plain)),
    }
}

pub fn requests(records: &[(Record, Option<Route>)]) -> String {
    let mut text = format!(
        "/** What the service takes, and its limits. */\n\n// {NOTICE}\n\
         import type {{ RawJson }} from \"./json.js\";\n\n"
    );
    text.extend(CONSTANTS.map(|(name, value)| format!("export const {name} = {value};\n")));
    text += "\nexport const MARKS: Record<string, string> = {\n";
    for (op, mark) in marks() {
        let quote = if op.contains(' ') { "\"" } else { "" };
        text += &format!("  {quote}{op}{quote}: {mark:?},\n");
    }
    text += "};\n";
    for (wanted, name) in [("GET", "Gets"), ("POST", "Posts")] {
        text += &format!("\nexport interface {name} {{\n");
        for (record, route) in records {
            if let Some((_, path)) = route.filter(|(method, _)| *method == wanted) {
                text += &format!("  {path:?}: {};\n", record.name);
            }
        }
        text += "}\n";
    }
    for (record, _) in records {
        let Record {
            name,
            about,
            fields,
            ..
        } = record;
        text += &format!("\n{}", comment("", about));
        if fields.is_empty() {
            text += &format!("export type {name} = Record<string, never>;\n");
            continue;
        }
        text += &format!("export interface {name} {{\n");
        for Field {
            name,
            of,
            is_optional,
            ..
        } in fields
        {
            let mark = if *is_optional { "?" } else { "" };
            // A whole number stands for a task's id too.
            let of = match (record.name.as_str(), name.as_str()) {
                ("NewTask" | "Tasks", "id") => "string | number".into(),
                ("NewTask", "after") => "readonly (string | number)[]".into(),
                _ => argument(of),
            };
            text += &format!("  {name}{mark}: {of};\n");
        }
        text += "}\n";
    }
    text
}

/// Whatever may be large can be given as text that is already encoded.
fn argument(of: &Type) -> String {
    match of {
        Type::List(item) if matches!(**item, Type::Text | Type::Record(_)) => {
            format!("readonly ({} | RawJson)[]", type_name(item))
        }
        Type::List(_) => format!("readonly {}", type_name(of)),
        Type::Record(_) | Type::Map(_) => format!("{} | RawJson", type_name(of)),
        _ => type_name(of),
    }
}
