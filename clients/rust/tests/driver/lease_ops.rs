//! Calls on a lease or a set of leases.

use fencepost::{Lease, Result, Write};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::call::{Call, Handles, Maybe, Object};
use crate::task_ops;

pub fn perform(handles: &Handles, on: &str, call: &Call) -> Result<Value> {
    let op = call.required("op");
    if op == "exit" {
        drop(handles.take(on));
        return Ok(Value::Null);
    }
    match (handles.get(on), op) {
        (Some(Object::Lease(lease)), _) => on_lease(&lease, call),
        (Some(Object::Set(leases)), "release") => Ok(json!(leases.release()?)),
        (Some(Object::Set(leases)), "write_all") => {
            crate::commit_ops::write_all(handles, &leases, call)
        }
        (Some(Object::Tasks(tasks)), "release") => {
            Ok(json!(tasks.iter().try_for_each(|it| it.release())?))
        }
        (Some(Object::Tasks(tasks)), "detach") => {
            Ok(json!(tasks.iter().for_each(|it| it.detach())))
        }
        (Some(Object::Member { set, name }), _) => match handles.get(&set) {
            Some(Object::Set(leases)) => on_lease(leases.get(&name).unwrap(), call),
            _ => Ok(Value::Null),
        },
        // In Rust nothing is left of a dropped lease to ask.
        (None, "status") => Ok(json!({"live": false, "remaining_ms": 0, "lost": null})),
        (None, "detach") => Ok(Value::Null),
        (Some(Object::Set(leases)), "detach") => Ok(json!(leases.iter().for_each(Lease::detach))),
        _ => panic!("no operation {op} on {on}"),
    }
}

fn on_lease(lease: &Lease, call: &Call) -> Result<Value> {
    let set = |key: &str, json: &str| {
        let value: &RawValue = serde_json::from_str(json).unwrap();
        lease.write(Write::new().set(key, value))
    };
    Ok(match call.required("op") {
        "write" => json!(lease.write(write(call))?),
        "write_raw" => json!(set(call.required("key"), call.required("raw"))?),
        "copy" => {
            let entry = lease.get(call.required("from"))?.unwrap();
            json!(set(call.required("to"), entry.value::<&RawValue>()?.get())?)
        }
        "renew" => json!(lease.renew(call.duration("ttl_ms"))?),
        "release" => match call.reservation() {
            Some(next) => json!(lease.hand_over(&next)?),
            None => json!(lease.release()?),
        },
        "fail" => task_ops::fail(lease, call)?,
        "suspend" => task_ops::suspend(lease, call)?,
        "complete" => json!(lease.complete()?),
        "detach" => json!(lease.detach()),
        "status" => json!({
            "live": lease.is_live(),
            "remaining_ms": lease.remaining().as_millis() as u64,
            "lost": lease.lost().map(|why| why.code.clone()),
        }),
        "wait_lost" => json!(lease.wait_lost(None).map(|why| why.code.clone())),
        other => panic!("no operation {other} on a lease"),
    })
}

pub fn write(call: &Call) -> Write {
    let values = call.0["set"].as_object().into_iter().flatten();
    let write = values.fold(Write::new(), |write, (key, value)| write.set(key, value));
    let write = call.texts("delete").into_iter().fold(write, Write::delete);
    let follow_up = &call.0["enqueue"];
    let write = write.maybe(follow_up["queue"].as_str(), |write, queue| {
        write.enqueue(queue, task_ops::new_tasks(&follow_up["tasks"]))
    });
    write.if_exists(task_ops::if_exists(follow_up)).maybe(
        serde_json::from_value(call.0["then"].clone()).unwrap(),
        Write::then,
    )
}
