//! What each operation costs.

use fencepost_support::*;

/// A server, and a scoped key whose check must cost no round trip of its own.
struct Meter {
    server: Server,
    api: Client,
}

impl Meter {
    fn new() -> Self {
        let server = workerd::builder().probe().start();
        server.steady_row_counts();
        let wanted = json!({"name": "agent", "role": "admin", "prefixes": ["lease"]});
        let api = server.with_key(server.call("keys", wanted).ok()["key"].as_str().unwrap());
        Self { server, api }
    }

    /// The one round trip of a request, which must end with this code ("" for success).
    #[track_caller]
    fn trip(&self, code: &str, request: impl FnOnce(&Client) -> Answer) -> Trip {
        self.server.probe().reset();
        let answer = request(&self.api);
        assert_eq!(answer.code(), code, "{}", answer.text);
        let mut trips = self.server.probe().trips();
        assert_eq!(trips.len(), 1, "round trips for {}", answer.text);
        trips.remove(0)
    }

    #[track_caller]
    fn rows_written(&self, code: &str, operation: &str, body: Value) -> u64 {
        self.trip(code, |api| api.call(operation, body))
            .rows_written()
    }

    /// The rows that an acquire writes when it meets an expiry or is a replay, and so takes a second trip.
    #[track_caller]
    fn rows_written_in_two_trips(&self, request: Value) -> u64 {
        self.server.probe().reset();
        self.api.call("acquire", request).ok();
        let cost = Cost::of(&self.server.probe().trips());
        assert_eq!(cost.trips, 2);
        cost.written
    }
}

#[test]
fn every_operation_is_one_round_trip() {
    let meter = Meter::new();
    let (grant, other) = (meter.api.grant(), meter.api.grant());
    let (lease, token) = (lease_of(&grant), &grant["token"]);
    let many: Value = (0..500).map(|n| (n.to_string(), n)).collect();
    for (operation, body) in [
        ("acquire", new_request()),
        (
            "acquire",
            json!({"leases": ["lease/a", "lease/b/"], "holder": "A"}),
        ),
        (
            "claim",
            json!({"leases": ["lease/a", "lease/c"], "holder": "A"}),
        ),
        ("renew", proof(&grant)),
        ("check", grant.clone()),
        ("write", with(&grant, json!({"set": many, "then": "renew"}))),
        (
            "write",
            with(&grant, json!({"set": {"k": 1}, "then": "complete"})),
        ),
        ("reopen", json!({"lease": lease, "token": token})),
        ("release", proof(&meter.api.grant())),
        (
            "revoke",
            json!({"lease": other["lease"], "token": other["token"]}),
        ),
    ] {
        meter.trip("", |api| api.call(operation, body));
    }
    for path in ["/v1/lease", "/v1/state", "/v1/state?key=k", "/v1/events"] {
        meter.trip("", |api| api.get(path, &[("lease", lease)]));
    }
    meter.trip("", |api| api.get("/v1/leases", &[("status", "held")]));
}

#[test]
fn every_refusal_is_one_round_trip_with_its_diagnosis() {
    let meter = Meter::new();
    let grant = meter.api.grant();
    meter
        .api
        .write(&grant, json!({"seq": 100, "set": {"plan": 1}}))
        .ok();
    meter.trip("seq_used", |api| api.mutate("write", &grant));
    let acquire = json!({"lease": grant["lease"], "holder": "B"});
    meter.trip("held", |api| api.call("acquire", acquire.clone()));
    let reused = with(&acquire, json!({"secret": grant["secret"]}));
    meter.trip("secret_reused", |api| api.call("acquire", reused));
    meter.trip("not_found", |api| api.entry(&grant, "nothing"));
    for operation in MUTATIONS {
        for (code, wrong) in [
            (
                "unknown_token",
                with(&grant, json!({"lease": "lease-nowhere"})),
            ),
            ("stale_token", with(&grant, json!({"token": 1}))),
            (
                "wrong_secret",
                with(&grant, json!({"secret": unique("guess")})),
            ),
            ("lease_expired", meter.api.lapsed_grant()),
        ] {
            meter.trip(code, |api| api.mutate(operation, &wrong));
        }
    }
}

#[test]
fn a_batch_of_100_is_one_round_trip() {
    let meter = Meter::new();
    let acquire = |_| with(&new_request(), json!({"op": "acquire"}));
    let ops: Value = (0..100).map(acquire).collect();
    let results = meter.api.call("batch", json!({"ops": ops})).ok()["results"].take();
    let grants = column(&results, "body");
    let each = |more: Value| json!({"ops": grants.iter().map(|g| with(g, more.clone())).collect::<Value>()});
    let renewals = each(json!({"op": "renew", "ttl_ms": 2 * LONG_MS}));
    assert_eq!(meter.rows_written("", "batch", renewals), 100);
    let writes = each(json!({"op": "write", "set": {"k": 1}}));
    assert!((100..=400).contains(&meter.rows_written("", "batch", writes)));
}

#[test]
fn a_request_refused_on_its_face_costs_no_round_trip() {
    let server = Server::builder().probe().start();
    server
        .call("acquire", json!({}))
        .refused(400, "invalid_request");
    server
        .without_key()
        .call("acquire", new_request())
        .refused(401, "unauthorized");
    assert!(server.probe().trips().is_empty());
}

#[test]
fn a_renewal_writes_one_row() {
    let meter = Meter::new();
    let renewal = with(&meter.api.grant(), json!({"ttl_ms": 2 * LONG_MS}));
    assert_eq!(meter.rows_written("", "renew", renewal), 1);
}

#[test]
fn a_one_key_write_writes_three_rows_and_one_more_for_a_new_key() {
    let meter = Meter::new();
    let grant = meter.api.grant();
    for (rows, write) in [
        (4, json!({"seq": 1, "set": {"k": "new"}})),
        (3, json!({"seq": 2, "set": {"k": "changed"}})),
        (3, json!({"seq": 3, "delete": ["k"]})),
    ] {
        let written = meter.rows_written("", "write", with(&grant, write.clone()));
        assert_eq!(written, rows, "{write}");
    }
}

#[test]
fn an_acquire_writes_seven_rows_and_four_more_to_record_an_expiry() {
    let meter = Meter::new();
    let released = meter.api.grant();
    meter.api.release(&released).ok();
    let lapsed = meter.api.lapsed_grant();
    let after = |last: &Value| json!({"lease": last["lease"], "holder": "B"});
    let rows = [
        meter.rows_written("", "acquire", after(&new_request())),
        meter.rows_written("", "acquire", after(&released)),
        meter.rows_written_in_two_trips(after(&lapsed)),
    ];
    assert_eq!(rows, [7, 7, 11]);
}

#[test]
fn replays_checks_and_refused_acquires_write_no_row() {
    let meter = Meter::new();
    let request = new_request();
    let grant = meter.api.call("acquire", request.clone()).ok();
    let write = with(&grant, json!({"set": {"k": 1}}));
    meter.api.call("write", write.clone()).ok();
    let rival = json!({"lease": grant["lease"], "holder": "B"});
    assert_eq!(meter.rows_written_in_two_trips(request), 0);
    assert_eq!(meter.rows_written("", "write", write), 0);
    assert_eq!(meter.rows_written("", "check", grant.clone()), 0);
    assert_eq!(meter.rows_written("held", "acquire", rival), 0);
    meter.api.release(&grant).ok();
    assert_eq!(meter.rows_written("", "release", grant), 0);
}

#[test]
fn rows_read_do_not_grow_with_the_tables() {
    let meter = Meter::new();
    let grow = |leases: usize| {
        for _ in 0..leases / 200 {
            let names: Value = (0..200).map(|_| unique("lease")).collect();
            let request = json!({"leases": names, "holder": "A", "ttl_ms": LONG_MS});
            let grants = meter.api.call("acquire", request).ok();
            let set: Value = (0..200).map(|n| (n.to_string(), n)).collect();
            meter
                .api
                .write(&grants["grants"][0], json!({"set": set}))
                .ok();
        }
    };
    // Both names lie among the same neighbours, so that a scan ends on the same kind of row.
    let rows_read = |lease: &str| {
        let request = with(&new_request(), json!({"lease": lease}));
        let mut trips = vec![meter.trip("", |api| api.call("acquire", request.clone()))];
        let grant = meter.api.call("acquire", request).ok();
        trips.extend(MUTATIONS.map(|name| meter.trip("", |api| api.mutate(name, &grant))));
        for path in ["/v1/lease", "/v1/state", "/v1/state?key=plan", "/v1/events"] {
            trips.push(meter.trip("", |api| api.get(path, &[("lease", lease)])));
        }
        trips.push(meter.trip("", |api| api.get("/v1/leases", &[("limit", "10")])));
        trips.iter().map(Trip::rows_read).collect::<Vec<_>>()
    };
    let last = meter.api.acquire("lease~", "A", LONG_MS);
    meter.api.write(&last, json!({"set": {"k": 1}})).ok();
    grow(200);
    let small = rows_read("lease=1");
    grow(4_000);
    assert_eq!(rows_read("lease=2"), small);
}
