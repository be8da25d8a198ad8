//! What `GET /v1/events` records, and how it pages.

use fencepost_support::*;

/// A lease that "a" holds.
fn held() -> (&'static Server, String, Value) {
    let (server, lease) = (shared(), unique("lease"));
    let grant = server.hold(&lease, "a");
    (server, lease, grant)
}

/// Asserts that the newest event is about `grant` and has these fields.
#[track_caller]
fn assert_last_event(grant: &Value, fields: Value) {
    let event = shared()
        .history(("lease", text(&grant["lease"])))
        .pop()
        .expect("an event");
    assert_has(
        &event,
        with(
            &naming(grant),
            json!({"holder": grant["holder"], "principal": "root"}),
        ),
    );
    assert!(number(&event["at"]) >= number(&grant["acquired_at"]));
    assert_has(&event, fields);
}

#[test]
fn acquired_carries_the_deadline() {
    let (_, _, grant) = held();
    assert_last_event(
        &grant,
        json!({"type": "acquired", "expires_at": grant["expires_at"]}),
    );
}

#[test]
fn written_names_the_keys_and_carries_no_value_or_secret() {
    let (server, lease, grant) = held();
    server
        .post(
            "/v1/write",
            with(
                &grant,
                json!({"seq": 4, "set": {"a": "confidential"}, "delete": ["b"]}),
            ),
        )
        .ok();
    assert_last_event(
        &grant,
        json!({"type": "written", "seq": 4, "keys": ["a", "b"], "deleted": ["b"]}),
    );
    let shown = server.get("/v1/events", &[("lease", &lease)]).text;
    assert!(
        !shown.contains("confidential") && !shown.contains("secret"),
        "{shown}"
    );
}

#[test]
fn released_names_the_heir() {
    let (server, _, grant) = held();
    let answer = server
        .release(&with(&grant, json!({"reserve_for": "b"})))
        .ok();
    assert_last_event(
        &grant,
        json!({"type": "released", "reserved_for": "b", "reserved_until": answer["reserved_until"]}),
    );
}

#[test]
fn completed_and_reopened_are_recorded() {
    let (server, _, grant) = held();
    server.complete(&grant);
    assert_last_event(&grant, json!({"type": "completed"}));
    server.post("/v1/reopen", naming(&grant)).ok();
    assert_last_event(&grant, json!({"type": "reopened"}));
}

#[test]
fn revoked_carries_the_reason_as_text() {
    let (server, _, grant) = held();
    let reason = "said \"no\" '); -- <b>";
    server
        .post(
            "/v1/revoke",
            with(&naming(&grant), json!({"reason": reason})),
        )
        .ok();
    assert_last_event(&grant, json!({"type": "revoked", "reason": reason}));
}

#[test]
fn a_takeover_is_a_revocation_and_then_a_grant() {
    let (server, lease, _) = held();
    server
        .post(
            "/v1/acquire",
            with(&one(&lease, "a"), json!({"takeover": true})),
        )
        .ok();
    assert_eq!(
        server.event_types(&lease),
        ["acquired", "revoked", "acquired"]
    );
}

#[test]
fn expired_is_recorded_once_by_a_refused_mutation_and_not_by_reads() {
    let (server, lease) = (shared(), unique("lease"));
    let grant = server.expired_grant(&lease, "a");
    server.check(&grant).refused(409, "lease_expired");
    assert_eq!(server.event_types(&lease), ["acquired"]);
    server
        .post("/v1/renew", &grant)
        .refused(409, "lease_expired");
    assert_last_event(
        &grant,
        json!({"type": "expired", "expires_at": grant["expires_at"]}),
    );
    server.hold(&lease, "b");
    assert_eq!(
        server.event_types(&lease),
        ["acquired", "expired", "acquired"]
    );
}

#[test]
fn reserved_follows_the_expiry_of_a_grant_handed_over_late() {
    let (server, lease) = (shared(), unique("lease"));
    let grant = server.expired_grant(&lease, "a");
    server
        .release(&with(&grant, json!({"reserve_for": "b"})))
        .ok();
    assert_eq!(
        server.event_types(&lease),
        ["acquired", "expired", "reserved"]
    );
    assert_last_event(&grant, json!({"reserved_for": "b"}));
}

#[test]
fn fenced_is_recorded_once_a_grant() {
    let (server, lease, grant) = held();
    server.revoke(&grant);
    server.hold(&lease, "b");
    at_once(5, |_| {
        server
            .set(&grant, json!({"k": 1}))
            .refused(409, "stale_token")
    });
    assert_eq!(
        server.event_types(&lease),
        ["acquired", "revoked", "acquired", "fenced"]
    );
    assert_last_event(&grant, json!({"type": "fenced", "seq": 1, "keys": ["k"]}));
}

#[test]
fn a_guess_at_a_token_or_secret_is_not_recorded_as_fenced() {
    let (server, lease, grant) = held();
    server.release(&grant).ok();
    for guess in [json!({"token": 1}), json!({"secret": fresh_secret()})] {
        assert_ne!(
            server.set(&with(&grant, guess), json!({"k": 1})).status,
            200
        );
    }
    assert_eq!(server.event_types(&lease), ["acquired", "released"]);
}

#[test]
fn replays_renewals_and_refusals_write_no_event() {
    let (server, lease) = (shared(), unique("lease"));
    let request = one(&lease, "a");
    let twice =
        |path: &str, body: &Value| [(); 2].map(|()| server.post(path, body).ok())[0].clone();
    let grant = twice("/v1/acquire", &request);
    twice("/v1/renew", &grant);
    server.try_hold(&lease, "b").refused(409, "held");
    twice(
        "/v1/write",
        &with(&grant, json!({"set": {"k": 1}, "then": "renew"})),
    );
    server.set(&grant, json!({"k": 2})).refused(409, "seq_used");
    twice(
        "/v1/write",
        &with(
            &grant,
            json!({"seq": 2, "set": {"k": 2}, "then": "complete"}),
        ),
    );
    twice("/v1/reopen", &naming(&grant));
    assert_eq!(
        server.event_types(&lease),
        ["acquired", "written", "written", "completed", "reopened"]
    );
}

#[test]
fn a_request_for_several_leases_writes_an_event_for_each() {
    let (server, leases) = (shared(), names(3));
    server
        .release(&server.post("/v1/acquire", many(&leases, "a")).ok())
        .ok();
    for lease in leases {
        assert_eq!(server.event_types(&lease), ["acquired", "released"]);
    }
}

#[test]
fn lease_selects_one_exact_name_and_prefix_all_that_start_so() {
    let (server, lease, _) = held();
    let others = [format!("{lease}%"), format!("{lease}x")];
    server.post("/v1/acquire", many(&others, "a")).ok();
    assert_eq!(server.history(("lease", &lease)).len(), 1);
    assert_eq!(server.history(("prefix", &lease)).len(), 3);
    assert_eq!(server.history(("prefix", &others[0])).len(), 1);
}

#[test]
fn pages_join_up_and_any_event_is_a_place_to_go_on_from() {
    let (server, lease, grant) = held();
    for seq in 1..=4 {
        server
            .set(&with(&grant, json!({"seq": seq})), json!({"k": seq}))
            .ok();
    }
    let all = server.history(("lease", &lease));
    let page = |query: &[(&str, &str)]| {
        server
            .get("/v1/events", &[&[("lease", &*lease)], query].concat())
            .ok()
    };
    let first = page(&[("limit", "2")]);
    assert_has(&first, json!({"events": all[..2], "more": true}));
    assert_has(
        &page(&[("after", text(&first["next"]))]),
        json!({"events": all[2..], "more": false}),
    );
    assert_has(
        &page(&[("after", text(&all[0]["cursor"]))]),
        json!({"events": all[1..]}),
    );
    assert_has(&page(&[("last", "2")]), json!({"events": all[3..]}));
}

#[test]
fn a_quiet_prefix_gets_full_pages_however_long_the_history_between_its_events() {
    let server = Server::start();
    server.acquire("busy", "a", 600_000);
    for lease in ["quiet/z", "quiet/m", "quiet/a"] {
        // The first time makes 12,000 events, and each later one doubles them.
        let copies = if lease == "quiet/z" { 12_000 } else { 1 };
        fencepost_support::tables::copy_events(&server, "busy", copies);
        server.acquire(lease, "a", 600_000);
    }
    let page = |query: &[(&str, &str)]| {
        let query = [&[("prefix", "quiet/"), ("limit", "2")], query].concat();
        server.get("/v1/events", &query).ok()
    };
    let first = page(&[]);
    assert_eq!(column(&first["events"], "lease"), ["quiet/z", "quiet/m"]);
    assert_eq!(first["more"], true);
    let second = page(&[("after", text(&first["next"]))]);
    assert_eq!(column(&second["events"], "lease"), ["quiet/a"]);
    assert_eq!(second["more"], false);
}

#[test]
fn a_cursor_that_the_service_never_made_is_a_bad_request() {
    let refusal = shared()
        .get("/v1/events", &[("after", "yesterday")])
        .refused(400, "invalid_request");
    assert_eq!(refusal["field"], "after");
}
