//! Fuzzes the way from a request's bytes to its SQL parameters.
//!
//! An input is a line `METHOD /path?query` and then the body. It must be refused as the caller's
//! fault, or become statements that deployed D1 would take.

#![no_main]

use std::rc::Rc;

use fencepost_worker::http::response::Response;
use fencepost_worker::http::routes::{self, Target};
use fencepost_worker::protocol::access::{Caller, Claims};
use fencepost_worker::protocol::body;
use fencepost_worker::protocol::fields::Fields;
use fencepost_worker::protocol::refusal::Refusal;
use fencepost_worker::protocol::request::{Enqueue, Mint, Request, parse_batch};
use fencepost_worker::store::sql::Param;
use fencepost_worker::store::{Op, Trip};
use serde_json::value::RawValue;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let line = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let caller = Rc::new(Caller::root());
    let parsed = parse(&line, parts.next().unwrap_or_default(), &caller);
    for request in parsed.unwrap_or_else(|refusal| vec![Err(refusal)]) {
        match request {
            Ok(request) => check_accepted(&Op::new(&caller, request)),
            Err(refusal) => check_refused(&refusal),
        }
    }
});

struct Fixed;

impl Mint for Fixed {
    fn secret(&self) -> String {
        "a secret that the service made".into()
    }

    fn key(&self, _: &Claims) -> String {
        "a key that the service made".into()
    }
}

fn parse(
    line: &str,
    bytes: &[u8],
    caller: &Caller,
) -> Result<Vec<Result<Request, Refusal>>, Refusal> {
    let (method, address) = line.split_once(' ').unwrap_or((line, ""));
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let route = routes::find(method, path)?;
    let text = body::decode(bytes)?;
    let mut fields = match route.method {
        "POST" => Fields::from_json("The body", &text)?,
        _ => Fields::from_query(query)?,
    };
    if let Some(id) = route.id(path) {
        fields.push("id", &id.into());
    }
    match route.target {
        Target::Operation(kind) => Ok(vec![Request::parse(kind, &fields, caller, &Fixed)]),
        Target::Batch => parse_batch(&fields, caller, &Fixed),
        _ => Ok(Vec::new()),
    }
}

fn check_refused(refusal: &Refusal) {
    let response = Response::from(refusal);
    assert!(
        [400, 404, 405, 413].contains(&response.status),
        "{}",
        response.body
    );
    assert!(
        response.body.len() < 4096,
        "a refusal echoes too much: {}",
        response.body
    );
    let problem: serde_json::Value =
        serde_json::from_str(&response.body).expect("a refusal is JSON");
    assert!(
        problem["detail"]
            .as_str()
            .is_some_and(|detail| !detail.is_empty())
    );
}

fn check_accepted(op: &Op) {
    op.request.leases().iter().for_each(|name| check_name(name));
    if let Request::Enqueue(enqueue) = &op.request {
        check_tasks(enqueue);
    }
    if let Request::End(end) = &op.request
        && let Some(suspension) = &end.suspension
    {
        suspension.until.iter().for_each(|name| check_name(name));
        suspension.enqueue.iter().for_each(check_tasks);
    }
    for write in op.writes() {
        write.enqueue.iter().for_each(check_tasks);
        assert!(write.changes.len() <= 500);
        assert!(!write.changes.is_empty() || write.enqueue.is_some());
        for (key, value) in &write.changes {
            check_name(key);
            check_json(value.as_deref());
        }
    }
    for statement in Trip::plan([op], &mut || 1).statements() {
        assert!(statement.params.len() <= 100);
        for param in &statement.params {
            match param {
                Param::Null => {}
                Param::Number(number) => assert!(number.fract() == 0.0 && *number < 2f64.powi(53)),
                Param::Text(text) => assert!(text.len() <= 2_000_000),
            }
        }
    }
}

fn check_tasks(Enqueue { queue, tasks, .. }: &Enqueue) {
    assert!(queue.ends_with('/') && tasks.len() <= 1000);
    for task in tasks {
        check_name(&format!("{}{}", &**queue, &*task.id));
        assert!(
            task.after
                .iter()
                .chain([&task.id])
                .all(|id| !id.contains('/'))
        );
        task.with.iter().for_each(|name| check_name(name));
        check_json(task.payload.as_deref());
    }
}

fn check_json(json: Option<&str>) {
    assert!(json.is_none_or(|json| serde_json::from_str::<&RawValue>(json).is_ok()));
}

fn check_name(name: &str) {
    assert!((1..=512).contains(&name.len()), "{name:?}");
    assert!(
        name.trim() == name && !name.contains(char::is_control),
        "{name:?}"
    );
}
