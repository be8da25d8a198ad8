//! Plays the shared client scenarios against this library: see clients/scenarios/README.md.

mod call;
mod client_ops;
mod commit_ops;
mod fork;
mod lease_ops;
mod task_ops;

use std::sync::Arc;

use fencepost::Error;
use serde_json::{Value, json};

use crate::call::{Call, Handles};

fn main() {
    // A call that panics is never answered, so end the run rather than hang it.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(1);
    }));
    let handles = Arc::new(Handles::default());
    for line in std::io::stdin().lines() {
        let call = Call(serde_json::from_str(&line.unwrap()).unwrap());
        let handles = Arc::clone(&handles);
        std::thread::spawn(move || {
            let id = &call.0["id"];
            match perform(&handles, &call) {
                Ok(result) => println!("{}", json!({"id": id, "ok": result})),
                Err(error) => println!("{}", json!({"id": id, "error": describe(&error)})),
            }
        });
    }
}

fn perform(handles: &Handles, call: &Call) -> fencepost::Result<Value> {
    match call.text("on") {
        None if call.required("op") == "stop" => Ok(task_ops::stop(call)),
        None => client_ops::connect(handles, call),
        Some(on) if call.required("op") == "fork_exit" => Ok(fork::exit(handles, on)),
        Some(on) => match handles.client(on) {
            Some(client) => client_ops::perform(handles, &client, call),
            None => lease_ops::perform(handles, on, call),
        },
    }
}

fn describe(error: &Error) -> Value {
    let kind = match error {
        Error::Fenced(_) => "fenced",
        Error::Held(_) => "held",
        Error::Completed(_) => "completed",
        Error::Unavailable(_) => "unavailable",
        Error::Config(_) => "config",
        _ if matches!(error.code(), "task_failed" | "task_cancelled") => "task",
        _ => "refused",
    };
    json!({"kind": kind, "code": error.code(), "detail": error.problem().detail,
        "may_have_applied": error.may_have_applied()})
}
