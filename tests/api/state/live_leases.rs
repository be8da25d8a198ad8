//! The view by which other Workers guard their own tables.

use fencepost_support::*;

#[test]
fn a_second_worker_guards_its_own_table_through_the_view() {
    let worker = root().join("tests/api/state/guarded_table.mjs");
    let server = workerd::builder().worker(worker).start();
    let a = server.lapsed_grant();
    server.sql(
        "CREATE TABLE documents (lease TEXT, body TEXT, token INTEGER, seq INTEGER)",
        &[],
    );
    server.sql(
        "INSERT INTO documents VALUES (?, '', 0, 0)",
        &[a["lease"].clone()],
    );
    let other = Client::new(server.worker_url(0));
    let applies = |grant: &Value, seq: u64| {
        let update = with(grant, json!({"seq": seq, "body": grant["holder"]}));
        other.post("/", update).ok()["applied"] == true
    };

    assert!(!applies(&a, 1), "expired");
    let b = server.successor(&a);
    assert!(!applies(&a, 1), "stale, before the successor's first write");
    assert!(applies(&b, 1));
    assert!(!applies(&a, 2), "stale, after it");
    server.release(&b).ok();
    assert!(!applies(&b, 2), "released");
    assert_eq!(
        server.sql("SELECT body, seq FROM documents", &[]),
        [json!({"body": "B", "seq": 1})]
    );
}

#[test]
fn the_view_has_its_four_public_columns() {
    let grant = shared().grant();
    let rows = shared().sql(
        "SELECT * FROM live_leases WHERE name = ?",
        &[grant["lease"].clone()],
    );
    let expected = json!({
        "name": grant["lease"], "token": grant["token"],
        "holder": "A", "expires_at": grant["expires_at"],
    });
    assert_eq!(rows, [expected]);
}
