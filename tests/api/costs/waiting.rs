//! What waiting and directories cost in D1, from its own counts.

use fencepost_support::*;

#[test]
fn a_common_attempt_is_one_round_trip_and_a_rare_one_two() {
    let server = metered();
    let agent = server.scoped("admin", &["r/"]);
    let takes = |trips: usize, path: &str, request: Value, status: u16| {
        let (cost, answer) = measure(&server, &agent, |client| client.post(path, &request));
        assert_eq!(
            (answer.status, cost.trips),
            (status, trips),
            "{path} {request}"
        );
        answer.json
    };
    let once = |path: &str, request: Value, status: u16| takes(1, path, request, status);
    let all = once("/v1/acquire", many(&["r/src/", "r/a"], "a"), 200);
    once("/v1/acquire", one("r/src/x", "b"), 409);
    once("/v1/renew", all.clone(), 200);
    let claimed = once("/v1/claim", many(&["r/a", "r/b"], "b"), 200);
    once("/v1/claim", many(&["r/a", "r/b"], "c"), 409);
    once(
        "/v1/release",
        with(&claimed, json!({"complete": true})),
        200,
    );
    takes(2, "/v1/claim", many(&["r/b"], "c"), 409);
    once("/v1/reopen", naming(&claimed), 200);
    once(
        "/v1/acquire",
        with(&one("r/b", "b"), json!({"if_token": claimed["token"]})),
        200,
    );
    let taken = once(
        "/v1/acquire",
        with(&one("r/a", "a"), json!({"takeover": true})),
        200,
    );
    once(
        "/v1/revoke",
        with(&naming(&taken), json!({"reserve_for": "heir"})),
        200,
    );
    once("/v1/renew", all.clone(), 409);
    once("/v1/release", all, 200);
    takes(
        2,
        "/v1/acquire",
        with(&one("r/a", "heir"), json!({"wait_ms": 60_000})),
        200,
    );
}

#[test]
fn an_idle_waiter_queries_at_most_once_in_four_seconds_whatever_the_bell_does() {
    let server = traced();
    let tags = ["working", "failing", "silent"];
    server.probe().inject(
        Fault::bell()
            .tag("failing")
            .error("Durable Object reset")
            .always(),
    );
    server
        .probe()
        .inject(Fault::bell().tag("silent").gate("never opened").always());
    let start = now();
    let _waiters = tags.map(|tag| {
        server.hold(tag, "first");
        Waiter::start(&server.tagged(tag), "/v1/acquire", one(tag, "idle"))
    });
    eventually("each waiter has refreshed twice", || {
        sleep_ms(500);
        tags.iter().all(|tag| trips_of_tag(&server, tag) >= 4)
    });
    // Joining the line is a trip of its own.
    for tag in tags {
        let trips = trips_of_tag(&server, tag);
        assert!(
            trips <= polls_since(start) + 1,
            "{tag}: {trips} in {:?}",
            now() - start
        );
    }
}

#[test]
fn a_waiter_that_is_woken_again_and_again_stays_within_fifty_queries() {
    let server = traced();
    let files: Vec<_> = (0..80).map(|i| format!("repo/{i}")).collect();
    let all = server.post("/v1/acquire", many(&files, "editor")).ok();
    let waiter = Waiter::acquiring(&server.tagged("sweeper"), one("repo/", "sweeper"));
    for grant in items(&all["grants"]) {
        server.release(grant).ok();
        sleep_ms(20);
    }
    waiter.grant();
    let trips = server.probe().trips_of("sweeper");
    for trip in &trips {
        assert!(
            trips
                .iter()
                .filter(|other| other.invocation == trip.invocation)
                .count()
                <= 50
        );
    }
}

#[test]
fn one_release_among_200_waiters_causes_a_constant_number_of_queries() {
    const RELEASES: usize = 20;
    let server = traced();
    let mut grant = server.hold("lock", "first");
    let mut waiters: Vec<_> = (0..200)
        .map(|i| format!("waiter-{i}"))
        .map(|name| Waiter::acquiring(&server.tagged(&name), one("lock", &name)))
        .collect();
    until_parked(&server, "waiter-199");

    let start = now();
    server.probe().reset();
    for waiter in waiters.drain(..RELEASES) {
        server.release(&grant).ok();
        grant = waiter.grant();
    }
    let trips = server.probe().trips();

    // Each waiter may poll meanwhile. Whatever it sends beyond that, the releases caused.
    let polls = polls_since(start);
    let caused: usize = (0..200)
        .map(|i| Some(format!("waiter-{i}")))
        .map(|tag| {
            trips
                .iter()
                .filter(|trip| trip.tag == tag)
                .count()
                .saturating_sub(polls)
        })
        .sum();
    assert!(
        caused <= 3 * RELEASES,
        "{caused} queries for {RELEASES} releases"
    );

    // A slow run allows more polls, which could hide a herd. The rings cannot.
    let rings = server
        .probe()
        .bells()
        .into_iter()
        .filter(|call| call.path == "/ring");
    let woken: usize = rings
        .map(|ring| items(&ring.body.unwrap().parse::<Value>().unwrap()["tickets"]).len())
        .sum();
    assert!(
        (1..=2 * RELEASES).contains(&woken),
        "{woken} woken by {RELEASES} releases"
    );
}

/// Rows read by one acquire of `name`, which is undone if granted.
fn rows_to_check(server: &Server, name: &str) -> u64 {
    let (cost, answer) = measure(server, server, |client| client.try_hold(name, "checker"));
    if answer.status == 200 {
        server.release(&answer.json).ok();
    }
    cost.read
}

fn hold_many(server: &Server, prefix: &str, count: usize) -> Value {
    let leases: Vec<_> = (0..count).map(|i| format!("{prefix}{i}")).collect();
    server.post("/v1/acquire", many(&leases, "crowd")).ok()
}

#[test]
fn a_directory_check_ignores_leases_elsewhere_and_ended_ones_under_it() {
    let server = metered();
    let crowd = |round: usize, size: usize| {
        for elsewhere in ["a/", "repo/lib/", "repo/src2/", "z/"] {
            hold_many(&server, &format!("{elsewhere}{round}-"), size);
        }
        server
            .release(&hold_many(
                &server,
                &format!("repo/src/ended-{round}-"),
                size,
            ))
            .ok();
    };
    let check = || ["repo/src/", "repo/src/a.rs"].map(|name| rows_to_check(&server, name));
    crowd(0, 2);
    check();
    let small = check();
    (1..4).for_each(|round| crowd(round, 250));
    assert_eq!(check(), small);
}

#[test]
fn a_directory_check_grows_no_faster_than_the_live_leases_under_it() {
    let server = metered();
    let [few, many] = [25, 250].map(|live| {
        let dir = directory();
        hold_many(&server, &dir, live);
        rows_to_check(&server, &dir)
    });
    assert!(many <= 10 * few, "{few} rows for 25 leases, {many} for 250");
}

#[test]
fn a_directory_check_grows_no_faster_than_the_depth_of_the_name() {
    let server = metered();
    // A look-up that lands past the last lease reads nothing, which would flatter the first name.
    server.hold("last", "neighbour");
    let [shallow, deep] = [20, 200].map(|depth| rows_to_check(&server, &"d/".repeat(depth)));
    assert!(
        deep <= 10 * shallow,
        "{shallow} rows at depth 20, {deep} at 200"
    );
}

#[test]
fn a_waiter_far_back_in_the_line_has_one_call_to_the_bell_open() {
    let server = traced();
    server.hold("busy", "first");
    let join = |client: &Client| Waiter::start(client, "/v1/acquire", one("busy", "idle"));
    let _ahead: Vec<_> = (0..40).map(|_| join(&server)).collect();
    eventually("they wait", || tables::rows_in(&server, "waiters") == 40);
    let _last = join(&server.tagged("last"));
    until_parked(&server, "last");
    sleep_ms(3 * POLL.as_millis() as u64);
    let is_open = |call: &&BellCall| call.tag.as_deref() == Some("last") && !call.done;
    assert_eq!(server.probe().bells().iter().filter(is_open).count(), 1);
}
