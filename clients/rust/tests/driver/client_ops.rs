//! Calls on a client.

use std::sync::Arc;

use fencepost::{Acquire, Client, ClientBuilder, Credentials, Events, Lease, LeaseFilter, Result};
use serde::Serialize;
use serde_json::{Value, json};

use crate::call::{Call, Handles, Maybe, Object, entry};

pub fn connect(handles: &Handles, call: &Call) -> Result<Value> {
    let client = Client::builder()
        .maybe(call.text("url"), ClientBuilder::url)
        .maybe(call.text("key"), ClientBuilder::key)
        .maybe(call.duration("timeout_ms"), ClientBuilder::timeout)
        .maybe(call.duration("retry_for_ms"), ClientBuilder::retry_for);
    handles.keep(call.required("as"), Object::Client(client.build()?));
    Ok(Value::Null)
}

pub fn perform(handles: &Handles, client: &Client, call: &Call) -> Result<Value> {
    let name = || call.required("name");
    let token = || call.number("token").unwrap();
    let keep = |lease: Lease| {
        let grant = describe(&lease);
        handles.keep(call.required("as"), Object::Lease(Arc::new(lease)));
        grant
    };
    Ok(match call.required("op") {
        "lease" => keep(shape(client.lease(name()), call).acquire()?),
        "claim" => keep(shape(client.claim(call.texts("names")), call).acquire()?),
        "attach" => {
            keep(client.attach(&Credentials::new(name(), token(), call.required("secret")))?)
        }
        "lease_all" => lease_all(handles, client, call)?,
        "check" => {
            let covering = call.0["covering"] == true;
            json!(client.check_with(name(), token(), call.text("secret"), covering)?)
        }
        "holders" => crate::commit_ops::holders(client, call)?,
        "commit" => crate::commit_ops::commit(handles, client, call)?,
        "get_lease" => json!(client.get_lease(name())?),
        "list_leases" => all(client.list_leases(LeaseFilter {
            prefix: call.text("prefix"),
            status: call.text("status"),
            holder: call.text("holder"),
        }))?,
        "get" => json!(client.get(name(), call.required("key"))?.map(entry)),
        "entries" => {
            let entries = client.entries(name(), call.text("prefix").unwrap_or_default());
            all(entries.map(|found| found.map(entry)))?
        }
        "events" => json!(events(client, call).page()?),
        "cursor" => json!(client.cursor()?),
        "watch" => {
            let count = call.number("count").unwrap() as usize;
            all(events(client, call).watch()?.take(count))?
        }
        "follow" => {
            let count = call.number("count").unwrap() as usize;
            let values = client.follow(name(), call.required("key")).take(count);
            all(values.map(|found| found.map(|found| found.map(entry))))?
        }
        "fork_workers" => crate::fork::workers(client, call),
        "revoke" => {
            let next = call.reservation();
            json!(client.revoke(name(), token(), call.text("reason"), next.as_ref())?)
        }
        "unreserve" => json!(client.unreserve(name(), call.required("holder"))?),
        "reopen" => json!(client.reopen(name(), token())?),
        "recover" => json!(client.recover(call.number("token_floor"))?),
        "create_key" => {
            let (role, prefixes) = (call.required("role"), call.texts("prefixes"));
            json!(client.create_key(name(), role, &prefixes, call.duration("ttl_ms"))?)
        }
        "list_keys" => all(client.list_keys())?,
        "delete_key" => json!(client.delete_key(call.required("key_id"))?),
        "whoami" => json!(client.whoami()?),
        "stats" => json!(client.stats()?),
        "metrics" => json!(client.metrics()?),
        "health" => json!(client.health()?),
        "batch" => json!(client.batch(call.0["ops"].as_array().unwrap())?),
        _ => crate::task_ops::perform(handles, client, call)?,
    })
}

pub fn describe(lease: &Lease) -> Value {
    json!({"name": lease.name(), "token": lease.token(), "secret": lease.secret(),
        "holder": lease.holder(), "previous": lease.previous()})
}

fn lease_all(handles: &Handles, client: &Client, call: &Call) -> Result<Value> {
    let leases = shape(client.lease_all(call.texts("names")), call).acquire()?;
    let (handle, token) = (call.required("as"), leases.token());
    for lease in leases.iter() {
        let (set, name) = (handle.to_owned(), lease.name().to_owned());
        handles.keep(&format!("{set}:{name}"), Object::Member { set, name });
    }
    handles.keep(handle, Object::Set(Arc::new(leases)));
    Ok(json!({"token": token}))
}

pub fn shape<'a, T>(request: Acquire<'a, T>, call: &Call) -> Acquire<'a, T> {
    request
        .maybe(call.text("holder"), Acquire::holder)
        .maybe(call.duration("ttl_ms"), Acquire::ttl)
        .maybe(call.duration("wait_ms"), Acquire::wait)
        .maybe(call.duration("max_hold_ms"), Acquire::max_hold)
        .maybe(call.0.get("meta"), Acquire::meta)
        .maybe(call.number("if_token"), Acquire::if_token)
        .maybe(call.0["takeover"].as_bool(), Acquire::takeover)
        .maybe(call.text("secret"), Acquire::secret)
        .until_drained(call.0["until_drained"] == true)
        .shared(call.text("mode") == Some("shared"))
}

fn events(client: &Client, call: &Call) -> Events {
    let count = |field| call.number(field).map(|count| count as u32);
    client
        .events()
        .maybe(call.text("lease"), Events::lease)
        .maybe(call.text("prefix"), Events::prefix)
        .maybe(call.text("after"), Events::after)
        .maybe(count("limit"), Events::limit)
        .maybe(count("last"), Events::last)
}

pub fn all<T: Serialize>(items: impl Iterator<Item = Result<T>>) -> Result<Value> {
    Ok(json!(items.collect::<Result<Vec<_>>>()?))
}
