//! The protocol's requests as records, with their routes, and the limits that the clients keep to.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use fencepost_protocol::input::Input;
use fencepost_protocol::limits;
use fencepost_protocol::request::{BATCH, Kind};
use serde_json::{Map, Value};

use super::model::{Field, Record, Type, required, type_of};
use crate::answers;

pub const CONSTANTS: [(&str, u64); 9] = [
    ("BODY_BYTES", limits::BODY_BYTES as u64),
    ("DEFAULT_TTL_MS", limits::DEFAULT_TTL_MS),
    (
        "DEPENDENCIES_PER_REQUEST",
        limits::DEPENDENCIES_PER_REQUEST as u64,
    ),
    ("ERROR_BYTES", limits::ERROR_BYTES as u64),
    ("MAX_PAGE", limits::MAX_PAGE),
    ("MAX_WAIT_MS", *limits::WAIT_MS.end()),
    ("OPS_PER_BATCH", limits::OPS_PER_BATCH as u64),
    ("TASKS_PER_CLAIM", limits::TASKS_PER_CLAIM),
    ("TASKS_PER_REQUEST", limits::TASKS_PER_REQUEST as u64),
];

/// The type of the objects in a field. One that is a request too, such as `Enqueue`, is not repeated.
const OBJECTS: [(&str, &str); 5] = [
    ("enqueue", "Enqueue"),
    ("holds", "Held"),
    ("rate", "Rate"),
    ("tasks", "NewTask"),
    ("writes", "Write"),
];

pub type Route = (&'static str, &'static str);

/// Each request with its method and path, and then the objects inside requests, which have none.
pub fn records() -> Result<Vec<(Record, Option<Route>)>> {
    let operations = Kind::ALL.iter().map(|kind| {
        let it = kind.operation();
        (format!("{kind:?}"), it.summary, it.input, it.route)
    });
    let others = [
        (
            "Batch",
            "Run several operations",
            BATCH,
            ("POST", "/v1/batch"),
        ),
        (
            "Health",
            "Ask whether the Worker answers",
            Input::NONE,
            ("GET", "/healthz"),
        ),
        (
            "Metrics",
            "Read the figures as text",
            Input::NONE,
            ("GET", "/metrics"),
        ),
    ];
    let others = others.map(|(name, about, input, route)| (name.into(), about, input, route));
    let (mut records, mut objects) = (Vec::new(), Vec::new());
    for (name, about, input, route) in operations.chain(others) {
        let record = record(&name, &format!("{about}."), &input.schema(), &mut objects);
        records.push((record.with_context(|| format!("In {name}"))?, Some(route)));
    }
    for object in objects {
        if records.iter().all(|(known, _)| known.name != object.name) {
            records.push((object, None));
        }
    }
    Ok(records)
}

fn record(name: &str, about: &str, schema: &Value, objects: &mut Vec<Record>) -> Result<Record> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let mut fields = Vec::new();
    for (name, property) in properties.filter(|(_, it)| it["x-ignored"] != true) {
        fields.push(Field {
            name: name.clone(),
            about: String::new(),
            of: field_type(name, property, objects)?,
            is_optional: !required(schema).contains(&name.as_str()),
            declaration: None,
        });
    }
    Ok(Record {
        name: name.into(),
        about: about.into(),
        fields,
        heading: None,
    })
}

fn field_type(field: &str, schema: &Value, objects: &mut Vec<Record>) -> Result<Type> {
    Ok(match schema["type"].as_str() {
        Some("array") => Type::List(field_type(field, &schema["items"], objects)?.into()),
        Some("object") if schema["properties"].is_object() && field != "ops" => {
            let named = OBJECTS.iter().find(|(name, _)| *name == field);
            let (_, name) = named.with_context(|| format!("Add `{field}` to `OBJECTS`"))?;
            let object = record(name, "", schema, objects)?;
            objects.push(object);
            Type::Record((*name).into())
        }
        _ if field == "ops" => Type::Json,
        _ if field == "secret" => Type::Secret,
        _ if schema["enum"].is_array() => Type::Word(field.into()),
        Some("integer") if schema["minimum"].is_u64() => Type::Whole,
        _ => type_of(schema, &Map::new())?,
    })
}

/// For each route, and each `op` of a batch, a field that all of its successes have and as few
/// others as possible. By it a client tells the answer of one operation from that of another.
pub fn marks() -> BTreeMap<String, String> {
    let schemas = answers::schemas();
    let always = |kind: &Kind| {
        let each = kind.answers(&mut answers::generator());
        let mut each = (each.iter()).filter_map(|it| answers::referent(it.as_value()));
        let first = each.next().map(|name| required(&schemas[name]));
        each.fold(first.unwrap_or_default(), |mut common, name| {
            common.retain(|field| required(&schemas[name]).contains(field));
            common
        })
    };
    let users = |field: &&str| {
        let has = |schema: &&Value| !schema["properties"][field].is_null();
        schemas.values().filter(has).count()
    };
    let mut marks = BTreeMap::from([("POST /v1/batch".to_owned(), "results".to_owned())]);
    for kind in Kind::ALL {
        if let Some(mark) = always(kind).into_iter().min_by_key(users) {
            let ((method, path), op) = (kind.operation().route, kind.operation().batch_op);
            let keys = op.map(String::from).into_iter();
            let keys = keys.chain([format!("{method} {path}")]);
            marks.extend(keys.map(|key| (key, mark.to_owned())));
        }
    }
    marks
}
