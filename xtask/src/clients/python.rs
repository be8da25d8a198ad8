//! Frozen dataclasses.

use anyhow::Result;

use super::model::Edit::{self, Declare, First, Heading, Omit};
use super::model::{Field, Record, Type, edited};
use super::{NOTICE, wrap};

/// The order of fields matters too, since a dataclass can be built by position.
#[rustfmt::skip]
const RELEASED: &[(&str, Edit)] = &[
    ("Check", Omit("live")),
    ("Entry", Declare("raw", "raw: str  # `value`, byte for byte.")),
    ("Entry", Declare("cursor", "cursor: str")),
    ("Entry", First(&["key", "value", "raw"])),
    ("Event", First(&[
        "at", "type", "lease", "token", "holder", "principal", "cursor",
        "expires_at", "seq", "keys", "deleted", "reason", "reserved_for", "reserved_until",
    ])),
    ("Key", First(&["id", "name", "role", "prefixes", "created_at", "expires_at", "created_by"])),
    ("LeaseInfo", Declare("queue", "queue: list[Waiter]  # Empty in lists.")),
    ("LeaseInfo", Declare("cursor", "cursor: str")),
    ("NewKey", Heading("class NewKey(Key):")),
    ("NewKey", Edit::Only(&["key"])),
    ("Stats", Declare("service", "service: dict[str, Any] | None")),
];

const OPENING: &str = r#""""What the service answers. Field names and units are those of the HTTP API."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

T = TypeVar("T")


def build(kind: type[T], body: Mapping[str, Any], **parts: Any) -> T:
    """Fills a dataclass from an answer, passing over fields that a newer service adds."""
    known = {each.name: body.get(each.name) for each in fields(kind)}  # type: ignore[arg-type]
    return kind(**(known | parts))


@dataclass(frozen=True)
class BatchResult:
    """One operation's answer. A refusal `may_have_applied` if the batch had to be resent."""

    status: int
    body: dict[str, Any]
    may_have_applied: bool
"#;

pub fn source(records: &[Record]) -> Result<String> {
    let classes: String = edited(records, RELEASED)?.iter().map(class).collect();
    Ok(format!("# {NOTICE}\n{OPENING}{classes}"))
}

fn class(record: &Record) -> String {
    let heading = (record.heading).map_or_else(|| format!("class {}:", record.name), String::from);
    let docstring = match format!("    \"\"\"{}\"\"\"", record.about) {
        _ if record.about.is_empty() => String::new(),
        line if line.chars().count() <= 100 => format!("{line}\n\n"),
        _ => format!("    \"\"\"\n{}    \"\"\"\n\n", wrap("    ", &record.about)),
    };
    let fields: String = record.fields.iter().map(field).collect();
    format!("\n\n@dataclass(frozen=True)\n{heading}\n{docstring}{fields}")
}

fn field(field: &Field) -> String {
    let Field { name, of, .. } = field;
    let line = match (field.declaration, of) {
        (Some(line), _) => line.into(),
        (_, Type::Json | Type::Nullable(_)) => format!("{name}: {}", type_name(of)),
        _ if field.is_optional => format!("{name}: {} | None", type_name(of)),
        _ => format!("{name}: {}", type_name(of)),
    };
    let hidden = if matches!(of, Type::Secret) {
        " = field(repr=False)"
    } else {
        ""
    };
    format!("{}    {line}{hidden}\n", wrap("    # ", &field.about))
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
