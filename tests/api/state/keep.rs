//! Earlier values that a write keeps, and reading them.

use fencepost_support::tables::rows_in;
use fencepost_support::*;

use crate::tasks::Queue;

fn versions(api: &Client, grant: &Value, more: &[(&str, &str)]) -> Value {
    let query = [
        ("lease", lease_of(grant)),
        ("key", "k"),
        ("versions", "true"),
    ];
    api.get("/v1/state", &[&query, more].concat()).ok()
}

fn values(api: &Client, grant: &Value) -> Vec<Value> {
    column(&versions(api, grant, &[])["entries"], "value")
}

/// Sets `k` to `seq`.
fn keeping(seq: u64, keep: impl Into<Value>) -> Value {
    json!({"seq": seq, "set": {"k": seq}, "keep": keep.into()})
}

#[test]
fn versions_come_newest_first_each_with_its_own_write() {
    let api = shared();
    let first = api.grant();
    api.write_text(
        &first,
        r#""set": {"k": {"b": 1.0}, "k2": 0}, "then": "release""#,
    )
    .ok();
    let original = api.entry(&first, "k").ok();
    let second = api.successor(&first);
    api.write(&second, keeping(7, 5)).ok();

    let page = versions(api, &second, &[]);
    assert_has(
        &page["entries"][0],
        json!({"key": "k", "value": 7, "holder": "B", "token": second["token"], "seq": 7}),
    );
    assert_eq!(page["entries"][0].get("kept"), None);
    let kept = json!({"key": "k", "value": original["value"], "holder": "A", "token": first["token"], "seq": 1,
                      "written_at": original["written_at"], "kept": true});
    assert_eq!(items(&page["entries"])[1..], [kept]);
    assert_eq!(
        column(
            &versions(api, &second, &[("values", "false")])["entries"],
            "size"
        ),
        [1, 10]
    );
    assert_eq!(api.state(&second), json!({"k": 7, "k2": 0}));
}

#[test]
fn each_write_says_how_many_stay() {
    let (api, grant) = (shared(), shared().grant());
    for seq in 1..=12 {
        api.write(&grant, keeping(seq, 3)).ok();
    }
    assert_eq!(values(api, &grant), [12, 11, 10, 9]);
    api.write(&grant, keeping(13, Value::Null)).ok();
    assert_eq!(values(api, &grant), [13, 11, 10, 9]);
    api.write(&grant, json!({"seq": 14, "delete": ["k"], "keep": 2}))
        .ok();
    assert_eq!(values(api, &grant), [13, 11]);
    api.entry(&grant, "k").refused(404, "not_found");
    api.write(&grant, keeping(15, 2)).ok();
    assert_eq!(values(api, &grant), [15, 13, 11]);
    api.write(&grant, keeping(16, 0)).ok();
    assert_eq!(values(api, &grant), [16]);
    let refusal = api
        .write(&grant, keeping(17, 101))
        .refused(400, "invalid_request");
    assert_eq!(refusal["field"], "keep");
}

#[test]
fn a_write_that_does_not_apply_keeps_and_drops_nothing() {
    let (api, other) = (shared(), shared().grant());
    let grant = api.acquire(&unique("config"), "A", 5000);
    for seq in 1..=3 {
        api.write(&grant, keeping(seq, 5)).ok();
    }
    api.write(&grant, json!({"seq": 9, "set": {"ahead": 1}}))
        .ok();
    assert_eq!(api.write(&grant, keeping(3, 5)).ok()["replayed"], true);
    api.write(&grant, keeping(3, 1)).refused(409, "seq_used");
    let outrun = json!({"seq": 4, "set": {"k": 4, "ahead": 4}, "keep": 1});
    api.write(&grant, outrun).refused(409, "seq_used");
    api.release(&other).ok();
    let commit = json!({"writes": [with(&grant, keeping(4, 1))], "holds": [other]});
    api.call("commit", commit).refused(409, "lease_released");
    api.await_expiry(&grant);
    api.write(&grant, keeping(4, 1))
        .refused(409, "lease_expired");
    assert_eq!(values(api, &grant), [3, 2, 1]);
}

#[test]
fn writes_that_share_a_transaction_each_have_their_own_keep() {
    let api = shared();
    let grants = [api.grant(), api.grant(), api.grant()];
    let writes = |seq| {
        let each = grants.iter().zip([json!(1), json!(9), Value::Null]);
        each.map(move |(grant, keep)| with(&proof(grant), keeping(seq, keep)))
    };
    for seq in [1, 2] {
        api.call("commit", json!({"writes": writes(seq).collect::<Vec<_>>()}))
            .ok();
    }
    let ops = (writes(3).chain(writes(4))).map(|write| with(&write, json!({"op": "write"})));
    api.call("batch", json!({"ops": ops.collect::<Vec<_>>()}))
        .ok();
    assert_eq!(
        grants.each_ref().map(|grant| values(api, grant)),
        [vec![4, 3], vec![4, 3, 2, 1], vec![4]]
    );
}

#[test]
fn large_versions_come_in_pages() {
    let (api, grant) = (shared(), shared().grant());
    for seq in 1..=6 {
        let write = json!({"seq": seq, "set": {"k": "x".repeat(900_000)}, "keep": 100});
        api.write(&grant, write).ok();
    }
    let first = versions(api, &grant, &[]);
    assert_eq!(column(&first["entries"], "seq"), [6, 5, 4, 3]);
    let second = versions(
        api,
        &grant,
        &[("after", text(&first["next"])), ("limit", "1")],
    );
    assert_eq!(column(&second["entries"], "seq"), [2]);
    let last = versions(api, &grant, &[("after", text(&second["next"]))]);
    assert_eq!(
        (column(&last["entries"], "seq"), &last["next"]),
        (vec![json!(1)], &Value::Null)
    );
}

#[test]
fn purging_discarding_and_erasing_remove_kept_values_too() {
    let server = Server::start();
    let queue = Queue::at(&server, "q/");
    queue.add(json!([{"id": "a"}])).ok();
    for grant in [
        queue.claim(),
        server.hold("moved/a", "a"),
        server.hold("erased/a", "a"),
    ] {
        server.write(&grant, keeping(1, 5)).ok();
        let delete = json!({"seq": 2, "delete": ["k"], "keep": 5, "then": "complete"});
        server.write(&grant, delete).ok();
    }
    assert_eq!(rows_in(&server, "state"), 6);
    queue.change("purge", json!({})).ok();
    for discard in [false, true] {
        server
            .call("close", json!({"prefix": "moved/", "discard": discard}))
            .ok();
    }
    server.call("erase", json!({"prefix": "erased/"})).ok();
    assert_eq!(rows_in(&server, "state"), 0);
}
