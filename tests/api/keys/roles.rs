//! Every role on every route, in and out of scope.

use fencepost_support::*;

use crate::holding;
use crate::tasks::Queue;

const ROLES: [&str; 3] = ["read", "write", "admin"];

/// An operation on one lease, or on the queue of that name: its route, the least role it needs, and
/// a request that would succeed after the root key has set the scene.
type Operation = (&'static str, &'static str, fn(&Client, &str) -> Value);

const OPERATIONS: &[Operation] = &[
    ("GET lease", "read", |root, lease| reading(root, lease)),
    ("GET leases", "read", |_, lease| json!({"prefix": lease})),
    ("GET state", "read", |root, lease| {
        with(&reading(root, lease), json!({"key": "k"}))
    }),
    ("GET state", "read", |root, lease| {
        with(&reading(root, lease), json!({"prefix": "k"}))
    }),
    ("GET events", "read", |root, lease| reading(root, lease)),
    ("GET events", "read", |_, lease| json!({"prefix": lease})),
    ("check", "read", |root, lease| {
        naming(&root.hold(lease, "a"))
    }),
    ("acquire", "write", |_, lease| one(lease, "a")),
    ("acquire", "write", |_, lease| many(&[lease], "a")),
    ("claim", "write", |_, lease| many(&[lease], "a")),
    ("renew", "write", |root, lease| root.hold(lease, "a")),
    ("release", "write", |root, lease| root.hold(lease, "a")),
    ("write", "write", |root, lease| {
        with(&root.hold(lease, "a"), json!({"set": {"k": 1}}))
    }),
    ("revoke", "admin", |root, lease| {
        naming(&root.hold(lease, "a"))
    }),
    ("reopen", "admin", |root, lease| {
        let grant = root.hold(lease, "a");
        root.complete(&grant);
        naming(&grant)
    }),
    ("GET holders", "read", |root, lease| reading(root, lease)),
    ("GET holders", "read", |_, lease| json!({"prefix": lease})),
    ("check", "read", |root, lease| {
        let above = root.hold(&format!("{lease}/"), "a");
        with(
            &above,
            json!({"lease": format!("{lease}/a"), "covering": true}),
        )
    }),
    ("acquire", "write", |_, lease| holding::reading(lease, "a")),
    (
        "commit",
        "write",
        |root, lease| json!({"writes": [with(&root.hold(lease, "a"), json!({"set": {"k": 1}}))]}),
    ),
    (
        "GET tasks",
        "read",
        |root, lease| json!({"queue": queue(root, lease).name}),
    ),
    (
        "GET queues",
        "read",
        |root, lease| json!({"prefix": queue(root, lease).name}),
    ),
    (
        "tasks",
        "write",
        |_, lease| json!({"queue": format!("{lease}/"), "tasks": [{"id": "a"}]}),
    ),
    ("claim", "write", |root, lease| {
        queue(root, lease).request(json!({}))
    }),
    ("fail", "write", |root, lease| {
        with(&queue(root, lease).claim(), json!({"error": "no"}))
    }),
    (
        "tasks/cancel",
        "admin",
        |root, lease| json!({"queue": queue(root, lease).name}),
    ),
    ("erase", "admin", |root, lease| {
        let write = json!({"set": {"k": 1}, "then": "release"});
        root.write(&root.hold(lease, "a"), write).ok();
        json!({"prefix": lease})
    }),
    ("tasks/retry", "admin", with_a_failed_task),
    ("tasks/purge", "admin", with_a_failed_task),
    ("suspend", "write", |root, lease| {
        with(&queue(root, lease).claim(), json!({"delay_ms": LONG_MS}))
    }),
    (
        "queues",
        "admin",
        |root, lease| json!({"queue": queue(root, lease).name, "paused": true}),
    ),
    ("unreserve", "admin", |root, lease| {
        let heir = json!({"reserve_for": "heir"});
        root.release(&with(&root.hold(lease, "a"), heir)).ok();
        json!({"lease": lease, "holder": "heir"})
    }),
];

/// A queue with one task.
fn queue(root: &Client, lease: &str) -> Queue {
    let queue = Queue::at(root, &format!("{lease}/"));
    queue.add(json!([{"id": "a"}])).ok();
    queue
}

fn with_a_failed_task(root: &Client, lease: &str) -> Value {
    let queue = queue(root, lease);
    let grant = queue.claim();
    root.set(&grant, json!({"k": 1})).ok();
    queue.fail(&grant, json!({"final": true})).ok();
    json!({"queue": queue.name})
}

fn reading(root: &Client, lease: &str) -> Value {
    root.set(&root.hold(lease, "a"), json!({"k": 1})).ok();
    json!({"lease": lease})
}

fn suffices(role: &str, needed: &str) -> bool {
    let rank = |name| ROLES.iter().position(|role| *role == name);
    rank(role) >= rank(needed)
}

/// Sends an operation and gives its status and code, or `None` if this door does not offer it.
type Door = fn(&Client, &str, &Value) -> Option<(u64, Value)>;

fn by_route(client: &Client, name: &str, request: &Value) -> Option<(u64, Value)> {
    let answer = if let Some(name) = name.strip_prefix("GET ") {
        let fields = request.as_object().unwrap().iter();
        client.get(
            &format!("/v1/{name}"),
            &fields
                .map(|(name, value)| (name.as_str(), text(value)))
                .collect::<Vec<_>>(),
        )
    } else {
        client.call(name, request.clone())
    };
    Some((answer.status.into(), answer.json["code"].clone()))
}

fn in_a_batch(client: &Client, name: &str, request: &Value) -> Option<(u64, Value)> {
    let name = name.trim_start_matches("GET ");
    let is_alone = [
        "events",
        "holders",
        "commit",
        "queues",
        "suspend",
        "unreserve",
    ]
    .contains(&name)
        || name.starts_with("tasks");
    if is_alone || !request["prefix"].is_null() {
        return None;
    }
    let answer = client.post(
        "/v1/batch",
        json!({"ops": [with(request, json!({"op": name}))]}),
    );
    let (status, body) = match answer.status {
        200 => (
            number(&answer.json["results"][0]["status"]),
            &answer.json["results"][0]["body"],
        ),
        other => (other.into(), &answer.json),
    };
    Some((status, body["code"].clone()))
}

/// Tries every operation on a new lease under `parent`, and checks that a refused one changed nothing.
fn assert_outcomes(
    agent: &Client,
    parent: &str,
    refusal: impl Fn(&str) -> Option<(u64, &'static str)>,
) {
    let root = shared();
    for door in [by_route as Door, in_a_batch] {
        for &(name, needed, prepare) in OPERATIONS {
            let lease = format!("{parent}{}", unique("lease"));
            let request = prepare(root, &lease);
            let snapshot = || {
                let deadline =
                    root.get("/v1/lease", &[("lease", &lease)]).json["expires_at"].clone();
                let tasks = Queue::at(root, &format!("{lease}/")).all(&[("key", "k")]);
                (deadline, tasks, root.history(("prefix", &lease)))
            };
            let before = snapshot();
            let Some(outcome) = door(agent, name, &request) else {
                continue;
            };
            match refusal(needed) {
                None => assert_eq!(outcome, (200, Value::Null), "{name} {request}"),
                Some((status, code)) => {
                    assert_eq!(outcome, (status, json!(code)), "{name} {request}");
                    assert_eq!(snapshot(), before, "{name} was refused but took effect");
                }
            }
        }
    }
}

#[test]
fn in_scope_each_role_can_do_what_it_and_lesser_roles_allow() {
    for role in ROLES {
        let mine = directory();
        let agent = shared().scoped(role, &[&mine]);
        assert_outcomes(&agent, &mine, |needed| {
            (!suffices(role, needed)).then_some((403, "forbidden"))
        });
    }
}

#[test]
fn out_of_scope_no_role_can_do_anything() {
    for role in ROLES {
        let agent = shared().scoped(role, &[&directory()]);
        assert_outcomes(&agent, &directory(), |_| Some((403, "forbidden")));
    }
}

#[test]
fn a_deleted_key_can_do_nothing() {
    let mine = directory();
    let key = shared().mint("admin", &[&mine]);
    let agent = shared().with_key(text(&key["key"]));
    shared()
        .delete(&format!("/v1/keys/{}", text(&key["id"])))
        .ok();
    assert_outcomes(&agent, &mine, |_| Some((401, "unauthorized")));
    for (route, _, answer) in routes_that_name_no_lease(&agent, &mine) {
        assert_eq!(answer.code(), "unauthorized", "{route}");
    }
}

/// Each such route, the least role it needs, and the answer that `agent` got.
fn routes_that_name_no_lease(
    agent: &Client,
    mine: &str,
) -> [(&'static str, &'static str, Answer); 10] {
    let other = format!("/v1/keys/{}", text(&shared().mint("read", &[mine])["id"]));
    let new_key = json!({"name": unique("agent"), "role": "read", "prefixes": [mine]});
    [
        ("whoami", "read", agent.get("/v1/whoami", &[])),
        ("stats", "read", agent.get("/v1/stats", &[])),
        ("metrics", "read", agent.get("/metrics", &[])),
        ("all leases", "read", agent.get("/v1/leases", &[])),
        ("all holders", "read", agent.get("/v1/holders", &[])),
        ("all queues", "read", agent.get("/v1/queues", &[])),
        (
            "leave",
            "write",
            agent.post("/v1/leave", json!({"secret": fresh_secret()})),
        ),
        ("list keys", "admin", agent.get("/v1/keys", &[])),
        ("mint", "admin", agent.post("/v1/keys", new_key)),
        ("delete a key", "admin", agent.delete(&other)),
    ]
}

#[test]
fn routes_that_name_no_lease_go_by_role() {
    for role in ROLES {
        let mine = directory();
        for (route, needed, answer) in
            routes_that_name_no_lease(&shared().scoped(role, &[&mine]), &mine)
        {
            assert_eq!(
                answer.status,
                if suffices(role, needed) { 200 } else { 403 },
                "{role}: {route}"
            );
        }
    }
}

#[test]
fn without_a_key_they_are_all_closed() {
    for (route, _, answer) in routes_that_name_no_lease(&shared().without_key(), &directory()) {
        assert_eq!(answer.code(), "unauthorized", "{route}");
    }
}

#[test]
fn not_even_an_admin_of_every_lease_can_recover() {
    for role in ROLES {
        shared()
            .scoped(role, &[""])
            .post("/v1/recover", json!({}))
            .refused(403, "forbidden");
    }
}
