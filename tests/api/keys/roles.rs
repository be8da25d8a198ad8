//! Every role on every route, in and out of scope.

use fencepost_support::*;

const ROLES: [&str; 3] = ["read", "write", "admin"];

/// An operation on one lease: its name, the least role it needs, and a request that would succeed
/// after the root key has set the scene.
type Operation = (&'static str, &'static str, fn(&Client, &str) -> Value);

const OPERATIONS: [Operation; 15] = [
    ("lease", "read", |root, lease| reading(root, lease)),
    ("leases", "read", |_, lease| json!({"prefix": lease})),
    ("state", "read", |root, lease| {
        with(&reading(root, lease), json!({"key": "k"}))
    }),
    ("state", "read", |root, lease| {
        with(&reading(root, lease), json!({"prefix": "k"}))
    }),
    ("events", "read", |root, lease| reading(root, lease)),
    ("events", "read", |_, lease| json!({"prefix": lease})),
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
];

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
    let path = format!("/v1/{name}");
    let answer = if ["lease", "leases", "state", "events"].contains(&name) {
        let fields = request.as_object().unwrap().iter();
        client.get(
            &path,
            &fields
                .map(|(name, value)| (name.as_str(), text(value)))
                .collect::<Vec<_>>(),
        )
    } else {
        client.post(&path, request)
    };
    Some((answer.status.into(), answer.json["code"].clone()))
}

fn in_a_batch(client: &Client, name: &str, request: &Value) -> Option<(u64, Value)> {
    if name == "events" || !request["prefix"].is_null() {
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
        for (name, needed, prepare) in OPERATIONS {
            let lease = format!("{parent}{}", unique(name));
            let request = prepare(root, &lease);
            let snapshot = || {
                let deadline =
                    root.get("/v1/lease", &[("lease", &lease)]).json["expires_at"].clone();
                (deadline, root.event_types(&lease))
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
) -> [(&'static str, &'static str, Answer); 8] {
    let other = format!("/v1/keys/{}", text(&shared().mint("read", &[mine])["id"]));
    let new_key = json!({"name": unique("agent"), "role": "read", "prefixes": [mine]});
    [
        ("whoami", "read", agent.get("/v1/whoami", &[])),
        ("stats", "read", agent.get("/v1/stats", &[])),
        ("metrics", "read", agent.get("/metrics", &[])),
        ("all leases", "read", agent.get("/v1/leases", &[])),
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
