//! The largest legal requests, made of whatever grows most on its way into SQL.

use fencepost_support::*;

use super::cases::{Case, REPEATABLE, UNREPEATABLE};
use super::deployed::assert_within_limits;
use super::probed_on;

const BODY_BYTES: usize = 900 * 1024;

/// A name of exactly `bytes` bytes, told from others by its number.
fn name(number: usize, filler: char, bytes: usize) -> String {
    let number = number.to_string();
    let filling = filler.to_string().repeat(bytes - number.len());
    number + &filling
}

fn longest_names(filler: char) -> Vec<String> {
    (0..256).map(|number| name(number, filler, 512)).collect()
}

/// A key whose name, which goes into every row as the principal, is as long as can be.
fn longest_key(server: &Server) -> Client {
    let request = json!({"name": name(0, '"', 256), "role": "admin", "prefixes": [""]});
    server.with_key(
        server.post("/v1/keys", request).ok()["key"]
            .as_str()
            .unwrap(),
    )
}

fn acquire_all(client: &Client, leases: &[String]) -> Value {
    // Each quote is escaped in the stored text, and again whenever that text is put into JSON.
    let meta = "\"".repeat(2047);
    let request =
        json!({"leases": leases, "holder": name(0, '"', 256), "meta": meta, "ttl_ms": LONG_MS});
    let grants = client.post("/v1/acquire", request).ok();
    json!({"leases": leases, "token": grants["token"], "secret": grants["secret"]})
}

/// The status of each operation.
#[track_caller]
fn run_batch(client: &Client, ops: Vec<Value>) -> Vec<Value> {
    let answer = client.post("/v1/batch", json!({"ops": ops})).ok();
    let results = answer["results"].as_array().unwrap();
    results
        .iter()
        .map(|result| result["status"].clone())
        .collect()
}

#[test]
fn every_route_and_the_cron_stay_within_the_limits() {
    let (server, probe) = probed_on(workerd::builder());
    for name in REPEATABLE.into_iter().chain(UNREPEATABLE) {
        Case::new(&server, name).succeeds(&server);
    }
    server.cron();
    assert_within_limits(&probe);
}

#[test]
fn a_full_body_that_doubles_when_escaped_fits_a_parameter() {
    let (server, probe) = probed_on(workerd::builder());
    let client = longest_key(&server);
    for (number, filler) in ['"', '\\'].into_iter().enumerate() {
        let lease = name(number, filler, 512);
        let grant = client.acquire(&lease, "a", LONG_MS);
        let write = |length| {
            with(
                &grant,
                json!({"set": {"k": filler.to_string().repeat(length)}}),
            )
        };
        let length = (BODY_BYTES - write(0).to_string().len()) / 2;
        client.post("/v1/write", write(length)).ok();
        let entry = client
            .get("/v1/state", &[("lease", &lease), ("key", "k")])
            .ok();
        assert_eq!(entry["value"].as_str().unwrap().len(), length);
    }
    assert_within_limits(&probe);
}

#[test]
fn a_write_of_500_longest_keys_and_its_event_stay_within_the_limits() {
    let (server, probe) = probed_on(workerd::builder());
    let grant = server.acquire("board", "a", LONG_MS);
    let keys: Vec<_> = (0..500).map(|number| name(number, '"', 512)).collect();
    let set: Value = keys.iter().map(|key| (key, "\"".repeat(400))).collect();
    server
        .post("/v1/write", with(&grant, json!({"set": set})))
        .ok();
    server
        .get("/v1/state", &[("lease", "board"), ("limit", "1000")])
        .ok();
    server
        .post("/v1/write", with(&grant, json!({"seq": 2, "delete": keys})))
        .ok();
    server.get("/v1/events", &[]).ok();
    server.cron();
    assert_within_limits(&probe);
}

#[test]
fn holding_256_longest_or_deepest_names_stays_within_the_limits() {
    let (server, probe) = probed_on(workerd::builder());
    let client = longest_key(&server);
    // As deep as 256 names may be.
    let deepest: Vec<_> = (0..256)
        .map(|number| format!("{}{number}", "directory/".repeat(38)))
        .collect();
    for names in [longest_names('"'), deepest] {
        let grants = acquire_all(&client, &names);
        client.post("/v1/renew", &grants).ok();
        client.get("/v1/leases", &[("limit", "1000")]).ok();
        client.post("/v1/release", &grants).ok();
    }
    assert_within_limits(&probe);
}

#[test]
fn a_refusal_that_lists_256_largest_conflicts_stays_within_the_limits() {
    let (server, probe) = probed_on(workerd::builder());
    let leases = longest_names('"');
    acquire_all(&server, &leases);
    for route in ["/v1/acquire", "/v1/claim"] {
        let request = json!({"leases": leases, "holder": "b", "secret": unique("s"), "wait_ms": 1});
        let problem = server.post(route, request).refused(409, "held");
        assert_ne!(problem["conflicts"], json!([]));
    }
    assert_within_limits(&probe);
}

#[test]
fn a_batch_that_renews_100_times_256_leases_stays_within_the_limits() {
    let (server, probe) = probed_on(workerd::builder());
    let client = longest_key(&server);
    // A lease that is not held takes as much room on the way in, and far less time to set up.
    let is_held = |op| op == 0 || op == 99;
    let renewal = |op: usize| {
        let leases: Vec<_> = (0..256).map(|number| format!("{op}.{number}")).collect();
        let grants = if is_held(op) {
            acquire_all(&server, &leases)
        } else {
            json!({"leases": leases, "token": 1, "secret": unique("s")})
        };
        with(&grants, json!({"op": "renew"}))
    };
    let expected: Vec<_> = (0..100)
        .map(|op| if is_held(op) { 200 } else { 409 })
        .collect();
    assert_eq!(
        run_batch(&client, (0..100).map(renewal).collect()),
        expected
    );
    assert_within_limits(&probe);
}

#[test]
fn a_full_batch_of_keys_that_grow_when_normalised_stays_within_the_limits() {
    let (server, probe) = probed_on(workerd::builder());
    // NFC turns these 4 bytes into 12.
    let keys: Vec<_> = (0..50)
        .map(|number| format!("{number}{}", "\u{1D160}".repeat(42)))
        .collect();
    let deletion = |number: usize| {
        let grant = server.acquire(&number.to_string(), "a", LONG_MS);
        with(&grant, json!({"op": "write", "delete": keys}))
    };
    assert_eq!(
        run_batch(&server, (0..100).map(deletion).collect()),
        [200; 100]
    );
    assert_within_limits(&probe);
}

#[test]
fn a_full_batch_of_values_that_double_when_escaped_stays_within_the_limits() {
    let (server, probe) = probed_on(workerd::builder());
    let write = |number: usize| {
        let grant = server.acquire(&number.to_string(), "a", LONG_MS);
        with(
            &grant,
            json!({"op": "write", "set": {"k": "\"".repeat(4450)}, "then": "release"}),
        )
    };
    assert_eq!(
        run_batch(&longest_key(&server), (0..100).map(write).collect()),
        [200; 100]
    );
    assert_within_limits(&probe);
}

#[test]
fn a_batch_of_100_acquires_is_one_query() {
    let (server, probe) = probed_on(workerd::builder());
    let acquire = |number| json!({"op": "acquire", "lease": name(number, '/', 512), "holder": "a", "secret": unique("s")});
    assert_eq!(
        run_batch(&server, (0..100).map(acquire).collect()),
        [200; 100]
    );
    assert_eq!(probe.trips().len(), 1);
    assert_within_limits(&probe);
}

#[test]
fn large_writes_that_arrive_together_stay_within_the_limits() {
    let (server, probe) = probed_on(workerd::builder());
    let write = |number: usize| {
        let grant = server.acquire(&number.to_string(), "a", LONG_MS);
        with(&grant, json!({"set": {"k": "\"".repeat(400_000)}}))
    };
    let writes: Vec<_> = (0..4).map(write).collect();
    probe.inject(Fault::d1().stall_ms(200).always());
    let requests: Vec<_> = writes
        .iter()
        .map(|write| server.begin("/v1/write", write))
        .collect();
    for request in requests {
        request.answer().ok();
    }
    assert_within_limits(&probe);
}
