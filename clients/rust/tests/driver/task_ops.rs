//! Calls about tasks, and the worker that the scenarios script.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use fencepost::{
    Client, HandlerError, IfExists, Lease, NewTask, QueueSettings, Result, Retry, Selection,
    Suspend, Task, TaskFilter, TaskInfo, Then, Worker, Write,
};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::call::{Call, Handles, Maybe, Object};
use crate::client_ops::{all, describe, shape};

pub fn perform(handles: &Handles, client: &Client, call: &Call) -> Result<Value> {
    let queue = || call.required("queue");
    let ids = Vec::from_iter(call.texts("ids").into_iter().map(String::from));
    let which = match call.text("status") {
        Some(status) => Selection::Status(status),
        None if call.0["ids"].is_array() => Selection::Ids(&ids),
        None => Selection::All,
    };
    Ok(match call.required("op") {
        "enqueue" => {
            json!(client.enqueue_with(queue(), new_tasks(&call.0["tasks"]), if_exists(&call.0))?)
        }
        "wait_result" => {
            client.wait_result(queue(), call.required("task_id"), call.duration("wait_ms"))?
        }
        "set_queue" => json!(client.set_queue(queue(), settings(call))?),
        "purge_and_count" => {
            let age = call.duration("older_than_ms").unwrap_or_default();
            let purged = client.purge_older(queue(), which, age)?;
            json!({"changed": purged.changed, "kept": purged.kept})
        }
        "claim_task" => {
            let task = shape(client.claim_task(queue()), call).acquire()?;
            keep(handles, call.required("as"), task).0
        }
        "claim_tasks" => claim_tasks(handles, client, call)?,
        "list_tasks" => {
            let (status, key) = (call.text("status"), call.text("key"));
            let tasks = client.list_tasks(queue(), TaskFilter { status, key });
            all(tasks.map(|found| found.map(info)))?
        }
        "results" => all(client.results(queue()).map(|found| found.map(info)))?,
        "get_task" => json!(
            client
                .get_task(queue(), call.required("task_id"))?
                .map(info)
        ),
        "list_queues" => all(client.list_queues(call.required("prefix")))?,
        "retry_tasks" => json!(client.retry_tasks(queue(), which)?),
        "cancel_tasks" => json!(client.cancel_tasks(queue(), which)?),
        "purge_tasks" => json!(client.purge_tasks(queue(), which)?),
        "work" => work(client, call)?,
        "stop" => stop(call),
        other => panic!("no operation {other} on a client"),
    })
}

pub fn fail(lease: &Lease, call: &Call) -> Result<Value> {
    let retry = match call.duration("retry_ms") {
        _ if call.0["final"] == true => Retry::Never,
        Some(delay) => Retry::After(delay),
        None => Retry::AsUsual,
    };
    Ok(json!(lease.fail(call.required("error"), retry)?))
}

pub fn suspend(lease: &Lease, call: &Call) -> Result<Value> {
    let children = &call.0["enqueue"];
    let how = Suspend::new()
        .until(call.texts("until"))
        .maybe(call.duration("delay_ms"), Suspend::delay)
        .maybe(children["queue"].as_str(), |how, queue| {
            how.enqueue(queue, new_tasks(&children["tasks"]))
        })
        .if_exists(if_exists(children));
    Ok(json!(lease.suspend(&how)?))
}

pub fn if_exists(enqueue: &Value) -> IfExists {
    match enqueue["if_exists"].as_str() {
        Some("keep") => IfExists::Keep,
        _ => IfExists::Refuse,
    }
}

fn settings(call: &Call) -> QueueSettings {
    let per = call.duration("per_ms").unwrap_or_default();
    QueueSettings::new()
        .maybe(call.0["paused"].as_bool(), QueueSettings::paused)
        .maybe(call.number("concurrency"), QueueSettings::concurrency)
        .maybe(call.number("rate"), |it, count| it.rate(count, per))
        .maybe(call.duration("keep_ms"), QueueSettings::keep)
}

pub fn new_tasks(tasks: &Value) -> Vec<NewTask> {
    let new_task = |task: &Value| {
        let task = Call(task.clone());
        let raw = task.text("raw_payload");
        let raw = raw.map(|json| serde_json::from_str::<&RawValue>(json).unwrap());
        let id = task.text("id").map(String::from);
        NewTask::new(id.unwrap_or_else(|| task.0["id"].to_string()))
            .maybe(task.0.get("payload"), NewTask::payload)
            .maybe(raw, NewTask::payload)
            .maybe(task.0["priority"].as_i64(), NewTask::priority)
            .maybe(task.duration("delay_ms"), NewTask::delay)
            .maybe(task.number("max_attempts"), NewTask::max_attempts)
            .maybe(task.duration("retry_ms"), NewTask::retry)
            .after(task.texts("after"))
            .with(task.texts("with"))
    };
    tasks.as_array().unwrap().iter().map(new_task).collect()
}

fn claim_tasks(handles: &Handles, client: &Client, call: &Call) -> Result<Value> {
    let (handle, limit) = (call.required("as"), call.number("limit").unwrap());
    let request = client.claim_tasks(call.required("queue"), limit as usize);
    let keep = |task: Task| keep(handles, &format!("{handle}:{}", task.name()), task);
    let tasks = shape(request, call).acquire()?;
    let (tasks, leases): (Vec<_>, Vec<_>) = tasks.into_iter().map(keep).unzip();
    let token = leases[0].token();
    handles.keep(handle, Object::Tasks(leases));
    Ok(json!({"token": token, "tasks": tasks}))
}

fn keep(handles: &Handles, handle: &str, task: Task) -> (Value, Arc<Lease>) {
    let mut shown = describe(&task);
    shown["id"] = json!(task.id());
    shown["raw_payload"] = json!(task.raw_payload());
    shown["attempt"] = json!(task.attempt());
    shown["max_attempts"] = json!(task.max_attempts());
    shown["last_error"] = json!(task.last_error());
    shown["also"] = task.also().iter().map(|it| it.lease.as_str()).collect();
    let lease = Arc::new(Lease::from(task));
    handles.keep(handle, Object::Lease(Arc::clone(&lease)));
    (shown, lease)
}

fn info(mut task: TaskInfo) -> Value {
    let raw = [task.raw_payload(), task.raw_value()].map(Value::from);
    // Not every JSON text fits a `Value`.
    (task.payload, task.value) = (None, None);
    let mut shown = json!(task);
    [shown["raw_payload"], shown["raw_value"]] = raw;
    shown
}

pub fn stop(call: &Call) -> Value {
    json!(stop_flag(call.required("worker")).store(true, Ordering::SeqCst))
}

fn stop_flag(worker: &str) -> Arc<AtomicBool> {
    static FLAGS: Mutex<BTreeMap<String, Arc<AtomicBool>>> = Mutex::new(BTreeMap::new());
    Arc::clone(FLAGS.lock().unwrap().entry(worker.to_owned()).or_default())
}

fn work(client: &Client, call: &Call) -> Result<Value> {
    let (queue, stop) = (call.required("queue"), stop_flag(call.required("as")));
    let worker = client
        .work(queue)
        .concurrency(call.number("concurrency").unwrap_or(1) as usize)
        .maybe(call.text("holder"), Worker::holder)
        .until_drained(call.0["until_drained"] == true)
        .maybe(call.duration("ttl_ms"), Worker::ttl)
        .maybe(call.duration("max_hold_ms"), Worker::max_hold)
        .stop_on(&stop);
    Ok(json!(worker.run(|task| handle(client, queue, task))?))
}

fn handle(client: &Client, queue: &str, task: &Task) -> Result<Value, HandlerError> {
    let script = Call(task.payload()?);
    if let Some(gate) = script.text("gate") {
        client.lease(gate).acquire()?.release()?;
    }
    if script.0["until_lost"] == true {
        task.wait_lost(None);
    }
    if let Some(children) = script.0.get("children").map(new_tasks)
        && client.get_task(queue, children[0].id())?.is_none()
    {
        return Err(Suspend::new().children(queue, children).into());
    }
    if script.number("fail_until") >= Some(task.attempt()) {
        return Err(script.required("error").into());
    }
    if let Some(tasks) = script.0.get("follow_up") {
        let write = Write::new().set("result", &script.0["result"]);
        task.write(write.enqueue(queue, new_tasks(tasks)).then(Then::Complete))?;
        return Ok(Value::Null);
    }
    Ok(match script.number("result_bytes") {
        Some(bytes) => json!("x".repeat(bytes as usize)),
        None => script.0["result"].clone(),
    })
}
