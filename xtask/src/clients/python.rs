//! Frozen dataclasses.

use anyhow::Result;

use super::model::Edit::{self, Declare};
use super::model::{Field, Record, Type, edited};
use super::requests::{CONSTANTS, Route, marks};
use super::{NOTICE, wrap};

#[rustfmt::skip]
const EDITS: &[(&str, Edit)] = &[
    ("Entry", Declare("raw", "raw: str  # `value`, byte for byte.")),
    ("Entry", Declare("cursor", "cursor: str")),
    ("LeaseInfo", Declare("queue", "queue: list[Waiter]  # Empty in lists.")),
    ("LeaseInfo", Declare("cursor", "cursor: str")),
    ("TaskInfo", Declare("with", "with_: list[str]")),
    ("TaskInfo", Declare("raw_payload", "raw_payload: str  # `payload`, byte for byte.")),
    ("TaskInfo", Declare("raw_value", "raw_value: str  # `value`, byte for byte.")),
];

const OPENING: &str = r#""""What the service answers. Field names and units are those of the HTTP API."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class BatchResult:
    """One operation's answer. A refusal `may_have_applied` if the batch had to be resent."""

    status: int
    body: dict[str, Any]
    may_have_applied: bool
"#;

pub fn source(records: &[Record]) -> Result<String> {
    let classes: String = edited(records, EDITS)?.iter().map(class).collect();
    Ok(format!("# {NOTICE}\n{OPENING}{classes}"))
}

fn class(record: &Record) -> String {
    let name = &record.name;
    let docstring = match format!("    \"\"\"{}\"\"\"", record.about) {
        _ if record.about.is_empty() => String::new(),
        line if line.chars().count() <= 100 => format!("{line}\n\n"),
        _ => format!("    \"\"\"\n{}    \"\"\"\n\n", wrap("    ", &record.about)),
    };
    let mut fields: Vec<_> = record.fields.iter().collect();
    fields.sort_by_key(|field| defaults_to_none(field));
    let fields: String = fields.into_iter().map(field).collect();
    format!("\n\n@dataclass(frozen=True)\nclass {name}:\n{docstring}{fields}")
}

fn defaults_to_none(field: &Field) -> bool {
    field.is_optional && field.declaration.is_none()
}

fn field(field: &Field) -> String {
    let Field { name, of, .. } = field;
    let line = match (field.declaration, of) {
        (Some(line), _) => line.into(),
        (_, Type::Json | Type::Nullable(_)) => format!("{name}: {}", type_name(of)),
        _ if field.is_optional => format!("{name}: {} | None", type_name(of)),
        _ => format!("{name}: {}", type_name(of)),
    };
    let default = match (of, defaults_to_none(field)) {
        (Type::Secret, true) => " = field(default=None, repr=False)",
        (Type::Secret, false) => " = field(repr=False)",
        (_, true) => " = None",
        (_, false) => "",
    };
    format!("{}    {line}{default}\n", wrap("    # ", &field.about))
}

fn type_name(of: &Type) -> String {
    match of {
        Type::Text | Type::Secret | Type::Word(_) => "str".into(),
        Type::Whole | Type::Signed => "int".into(),
        Type::Flag => "bool".into(),
        Type::Json => "Any".into(),
        Type::Record(name) => name.clone(),
        Type::List(item) => format!("list[{}]", type_name(item)),
        Type::Map(value) => format!("dict[str, {}]", type_name(value)),
        Type::Nullable(plain) => format!("{} | None", type_name(plain)),
    }
}

const REQUESTS: &str = r#""""What the service takes, and its limits. A field that is None is not sent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ._json import RawJson

"#;

const REQUEST: &str = "

class Request:
    METHOD: ClassVar[str]
    PATH: ClassVar[str]
";

/// Only requests get classes. Callers write the objects inside them as in the HTTP API.
pub fn requests(records: &[(Record, Option<Route>)]) -> String {
    let mut text = format!("# {NOTICE}\n{REQUESTS}");
    text.extend(CONSTANTS.map(|(name, value)| format!("{name} = {value}\n")));
    text += "\nMARKS = {\n";
    text.extend((marks().iter()).map(|(op, mark)| format!("    {op:?}: {mark:?},\n")));
    text += &format!("}}\n{REQUEST}");
    for (record, route) in records {
        let Some((method, path)) = route else {
            continue;
        };
        text += &format!(
            "\n\n{}@dataclass(kw_only=True, repr=False)\nclass {}(Request):\n    \
             METHOD, PATH = {method:?}, {path:?}\n",
            wrap("# ", &record.about),
            record.name
        );
        for field in &record.fields {
            let rest = if field.is_optional {
                " | None = None"
            } else {
                ""
            };
            text += &format!("    {}: {}{rest}\n", field.name, argument(&field.of));
        }
    }
    text
}

fn argument(of: &Type) -> String {
    match of {
        Type::List(item) => format!("Sequence[{} | RawJson]", argument(item)),
        Type::Record(_) | Type::Map(_) => "Mapping[str, Any]".into(),
        _ => type_name(of),
    }
}
