//! Interfaces, and the declaration file that tsc would make of them.

use anyhow::Result;

use super::model::Edit::{self, Declare, Heading};
use super::model::{Field, Record, Type, edited};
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
