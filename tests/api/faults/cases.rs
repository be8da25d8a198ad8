//! One request for every route, ready to succeed, with the means to count its effects.

use fencepost_support::*;

use crate::tasks::Queue;

/// The probe's tag on the request under test.
pub const TAG: &str = "case";

pub struct Case {
    pub name: &'static str,
    lease: String,
    method: &'static str,
    path: String,
    body: Value,
    /// The event that it writes, if any.
    event: Option<&'static str>,
}

/// Requests that the Worker may try again by itself.
pub const REPEATABLE: [&str; 41] = [
    "acquire",
    "acquire without a secret",
    "acquire several",
    "acquire with a wait",
    "claim",
    "take over",
    "renew",
    "release",
    "release and reserve",
    "write",
    "write then renew",
    "write then complete",
    "revoke",
    "reopen",
    "unreserve",
    "leave",
    "batch",
    "create key",
    "check",
    "read lease",
    "list leases",
    "read key",
    "list state",
    "events",
    "stats",
    "metrics",
    "list keys",
    "whoami",
    "acquire shared",
    "commit",
    "holders",
    "enqueue",
    "write with follow-ups",
    "claim a task",
    "claim tasks",
    "fail",
    "suspend",
    "set queue",
    "finish and claim",
    "list tasks",
    "list queues",
];

/// Requests whose second try would answer differently from a first that committed.
pub const UNREPEATABLE: [&str; 7] = [
    "delete key",
    "batch on one lease",
    "recover",
    "retry",
    "cancel",
    "purge",
    "erase",
];

impl Case {
    /// Sets the scene on a lease of its own.
    pub fn new(server: &Server, name: &'static str) -> Self {
        let queue = Queue::at(server, &directory());
        // The name whose events show the effect.
        let lease = match name {
            "enqueue" | "write with follow-ups" | "retry" | "cancel" | "purge" => {
                queue.name.clone()
            }
            "claim a task" | "claim tasks" | "fail" | "suspend" | "finish and claim" => {
                queue.lease("a")
            }
            _ => unique("lease"),
        };
        let held = || server.acquire(&lease, "a", LONG_MS);
        let write = || with(&held(), json!({"set": {"k": 1}}));
        let presenting = |grant: Value| json!({"lease": lease, "token": grant["token"]});
        let asking = |fields| {
            with(
                &json!({"holder": "a", "secret": unique("s"), "ttl_ms": LONG_MS}),
                fields,
            )
        };
        let tasks = json!([{"id": "first"}, {"id": "a", "with": [unique("file")]}, {"id": "b", "after": ["a"]}]);
        let enqueue = json!({"queue": queue.name, "tasks": tasks});
        // Fills the queue and claims its first task, so that "a" is next.
        let first_task = || {
            server.call("tasks", enqueue.clone()).ok();
            queue.claim()
        };
        let claiming = |fields| {
            first_task();
            queue.request(fields)
        };
        let change = |event| {
            queue.fail(&first_task(), json!({"final": true})).ok();
            (
                "POST",
                format!("/v1/tasks/{name}"),
                json!({"queue": queue.name}),
                Some(event),
            )
        };
        let new_key = json!({"name": lease, "role": "read", "prefixes": [""]});
        let post = |route: &str, body, event| ("POST", format!("/v1/{route}"), body, event);
        let get = |path: &str| {
            server.post("/v1/write", write()).ok();
            ("GET", path.replace("LEASE", &lease), Value::Null, None)
        };
        let (acquired, written) = (Some("acquired"), Some("written"));
        let (method, path, body, event) = match name {
            "acquire" => post("acquire", asking(json!({"lease": lease})), acquired),
            "acquire without a secret" => post(
                "acquire",
                asking(json!({"lease": lease, "secret": null})),
                acquired,
            ),
            "acquire several" => post(
                "acquire",
                asking(json!({"leases": [lease, unique("other")]})),
                acquired,
            ),
            "acquire with a wait" => post(
                "acquire",
                asking(json!({"lease": lease, "wait_ms": 60_000})),
                acquired,
            ),
            "claim" => post(
                "claim",
                asking(json!({"leases": [lease, unique("other")]})),
                acquired,
            ),
            "take over" => post(
                "acquire",
                asking(json!({"lease": held()["lease"], "takeover": true})),
                Some("revoked"),
            ),
            "renew" => post("renew", held(), None),
            "release" => post("release", held(), Some("released")),
            "release and reserve" => post(
                "release",
                with(&held(), json!({"reserve_for": "b"})),
                Some("released"),
            ),
            "write" => post("write", write(), written),
            "write then renew" => post("write", with(&write(), json!({"then": "renew"})), written),
            "write then complete" => post(
                "write",
                with(&write(), json!({"then": "complete"})),
                Some("completed"),
            ),
            "revoke" => post("revoke", presenting(held()), Some("revoked")),
            "reopen" => {
                let grant = held();
                server
                    .post("/v1/release", with(&grant, json!({"complete": true})))
                    .ok();
                post("reopen", presenting(grant), Some("reopened"))
            }
            "unreserve" => {
                let reserving = with(&held(), json!({"reserve_for": "b"}));
                server.post("/v1/release", reserving).ok();
                post(
                    "unreserve",
                    json!({"lease": lease, "holder": "b"}),
                    Some("unreserved"),
                )
            }
            "erase" => {
                let last_write = with(&write(), json!({"then": "release"}));
                server.post("/v1/write", last_write).ok();
                post("erase", json!({"prefix": lease}), Some("erased"))
            }
            "leave" => post("leave", json!({"secret": unique("s")}), None),
            "batch" => {
                let other = asking(json!({"op": "acquire", "lease": unique("other")}));
                post(
                    "batch",
                    json!({"ops": [other, with(&write(), json!({"op": "write"}))]}),
                    written,
                )
            }
            "batch on one lease" => {
                let grant = held();
                let ops = ["renew", "release"].map(|op| with(&grant, json!({"op": op})));
                post("batch", json!({"ops": ops}), Some("released"))
            }
            "create key" => post("keys", new_key, None),
            "delete key" => {
                let key = server.post("/v1/keys", new_key).ok();
                (
                    "DELETE",
                    format!("/v1/keys/{}", key["id"].as_str().unwrap()),
                    Value::Null,
                    None,
                )
            }
            "recover" => {
                held();
                post("recover", json!({}), Some("revoked"))
            }
            "check" => post("check", presenting(held()), None),
            "read lease" => get("/v1/lease?lease=LEASE"),
            "list leases" => get("/v1/leases?prefix=LEASE"),
            "read key" => get("/v1/state?lease=LEASE&key=k"),
            "list state" => get("/v1/state?lease=LEASE"),
            "events" => get("/v1/events?lease=LEASE"),
            "stats" => get("/v1/stats"),
            "metrics" => get("/metrics"),
            "list keys" => get("/v1/keys"),
            "whoami" => get("/v1/whoami"),
            "acquire shared" => post(
                "acquire",
                asking(json!({"lease": lease, "mode": "shared"})),
                acquired,
            ),
            "commit" => post(
                "commit",
                json!({"writes": [write()], "holds": [server.grant()]}),
                written,
            ),
            "holders" => get("/v1/holders?lease=LEASE"),
            "enqueue" => post("tasks", enqueue, Some("enqueued")),
            "write with follow-ups" => {
                let fields = json!({"set": {"k": 1}, "enqueue": enqueue});
                post("write", with(&server.grant(), fields), Some("enqueued"))
            }
            "claim a task" => post("claim", claiming(json!({})), acquired),
            "claim tasks" => post("claim", claiming(json!({"limit": 5})), acquired),
            "fail" => {
                let grant = server.call("claim", claiming(json!({}))).ok();
                post("fail", with(&grant, json!({"error": "no"})), Some("failed"))
            }
            "suspend" => {
                let grant = server.call("claim", claiming(json!({}))).ok();
                post(
                    "suspend",
                    with(&grant, json!({"delay_ms": LONG_MS})),
                    Some("suspended"),
                )
            }
            "set queue" => {
                let settings = json!({"queue": queue.name, "paused": true, "concurrency": 2});
                // Each try that commits sets the same values, and leaves an event of its own.
                post("queues", settings, None)
            }
            "finish and claim" => {
                let finish = with(&first_task(), json!({"op": "release", "complete": true}));
                let ops = [finish, queue.request(json!({"op": "claim"}))];
                post("batch", json!({"ops": ops}), acquired)
            }
            "list tasks" => get("/v1/tasks?queue=LEASE/"),
            "list queues" => get("/v1/queues?prefix=LEASE"),
            "retry" => change("retried"),
            "cancel" => change("cancelled"),
            "purge" => change("purged"),
            _ => panic!("no case is named {name}"),
        };
        Self {
            name,
            lease,
            method,
            path,
            body,
            event,
        }
    }

    pub fn send(&self, client: &Client) -> Answer {
        let body = if self.body.is_null() {
            String::new()
        } else {
            self.body.to_string()
        };
        client.tagged(TAG).send(self.method, &self.path, &[], body)
    }

    /// Sends it and asserts that it, and each operation of a batch, succeeded.
    #[track_caller]
    pub fn succeeds(&self, client: &Client) -> Value {
        let answer = self.send(client);
        let results = answer.json["results"].as_array().into_iter().flatten();
        let all_well = answer.status == 200
            && (self.path != "/v1/batch" || results.into_iter().all(|it| it["status"] == 200));
        assert!(all_well, "{}: {} {}", self.name, answer.status, answer.text);
        answer.json
    }

    /// Asserts how often it has taken effect, if it is one that writes an event.
    #[track_caller]
    pub fn took_effect(&self, server: &Server, times: usize) {
        if let Some(event) = self.event {
            assert_eq!(
                count_events(server, &self.lease, event),
                times,
                "{}",
                self.name
            );
        }
    }
}

pub fn count_events(server: &Server, lease: &str, kind: &str) -> usize {
    let sql = "SELECT id FROM events WHERE lease = ? AND type = ?";
    server.sql(sql, &[json!(lease), json!(kind)]).len()
}
