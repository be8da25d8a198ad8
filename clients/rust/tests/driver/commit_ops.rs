//! Calls that commit across leases, and that ask who holds one.

use std::collections::BTreeSet;

use fencepost::{Client, Commit, HolderFilter, Lease, LeaseSet, Result};
use serde_json::{Value, json};

use crate::call::{Call, Handles, Object};
use crate::lease_ops::write;

pub fn holders(client: &Client, call: &Call) -> Result<Value> {
    Ok(json!(client.holders(HolderFilter {
        lease: call.text("name"),
        prefix: call.text("prefix"),
        holder: call.text("holder"),
        limit: call.number("limit").map(|limit| limit as u32),
    })?))
}

pub fn commit(handles: &Handles, client: &Client, call: &Call) -> Result<Value> {
    let writes = call.0["writes"].as_array().unwrap().iter().cloned();
    let writes = writes
        .map(Call)
        .map(|it| (find(handles, it.required("on")), write(&it)));
    let writes = Vec::from_iter(writes);
    let mut commit = client.commit();
    for (found, write) in &writes {
        commit = commit.write(found.lease(), write.clone());
    }
    send(handles, commit, call)
}

pub fn write_all(handles: &Handles, leases: &LeaseSet, call: &Call) -> Result<Value> {
    let (set, delete, then) = (&call.0["set"], &call.0["delete"], &call.0["then"]);
    let named = [set, delete].into_iter().filter_map(Value::as_object);
    let names = BTreeSet::from_iter(named.flat_map(|by_name| by_name.keys()));
    let writes = names.into_iter().map(|name| {
        let one = json!({"set": set[name], "delete": delete[name], "then": then});
        (name, write(&Call(one)))
    });
    if call.0["holds"].is_null() {
        return Ok(json!(leases.write(writes)?));
    }
    send(handles, leases.commit(writes)?, call)
}

fn send(handles: &Handles, commit: Commit<'_>, call: &Call) -> Result<Value> {
    let holds = Vec::from_iter(call.texts("holds").into_iter().map(|it| find(handles, it)));
    let commit = holds.iter().map(Found::lease).fold(commit, Commit::holding);
    Ok(json!(commit.send()?))
}

/// A lease, or a set and the name of one of its members.
struct Found(Object, String);

fn find(handles: &Handles, handle: &str) -> Found {
    match handles.get(handle).expect(handle) {
        Object::Member { set, name } => Found(handles.get(&set).unwrap(), name),
        other => Found(other, String::new()),
    }
}

impl Found {
    fn lease(&self) -> &Lease {
        match &self.0 {
            Object::Lease(lease) => lease,
            Object::Set(leases) => leases.get(&self.1).unwrap(),
            _ => panic!("the handle is not a lease's"),
        }
    }
}
