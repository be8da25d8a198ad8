//! A stored value that is not JSON, as a direct write to the table could leave.

use fencepost_support::*;

use crate::tasks::Queue;

#[test]
fn it_is_named_and_the_rest_stay_readable_until_it_is_written_again() {
    let (server, queue) = (shared(), Queue::numbered(2));
    let [spoiled, whole] = [(); 2].map(|()| queue.claim());
    for grant in [&spoiled, &whole] {
        server.set(grant, json!({"a": 1, "bad": 2, "c": 3})).ok();
    }
    let names_the_key = |error: &Value| assert!(text(error).contains("\"bad\""), "{error}");
    for stored in ["{oops", "", "1 2"] {
        let spoil = "UPDATE state SET value = ? WHERE lease = ? AND key = 'bad'";
        server.sql(spoil, &[json!(stored), spoiled["lease"].clone()]);
        let refusal = server.entry(&spoiled, "bad");
        names_the_key(&refusal.refused(422, "unreadable_value")["detail"]);

        let page = server.get("/v1/state", &[("lease", lease_of(&spoiled))]);
        let entries = &page.ok()["entries"];
        assert_eq!(json!(column(entries, "value")), json!([1, null, 3]));
        names_the_key(&entries[1]["error"]);

        let tasks = queue.all(&[("key", "bad")]);
        assert_eq!(json!(column(&tasks, "value")), json!([null, 2]));
        names_the_key(&tasks[0]["error"]);
    }
    server
        .write(&spoiled, json!({"seq": 2, "set": {"bad": 4}}))
        .ok();
    assert_eq!(server.entry(&spoiled, "bad").ok()["value"], 4);
}
