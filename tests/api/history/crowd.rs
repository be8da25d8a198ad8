//! Many watchers of the same names read together.

use fencepost_support::*;

const WRITES: u64 = 5;

fn grouping() -> Server {
    Server::builder().probe().var("GROUP_COMMIT", "on").start()
}

/// Follows `crowd/` from `cursor` to its `released` event, and gives the types of all that it saw.
fn follow(api: &Client, cursor: &Value) -> Result<Vec<Value>, String> {
    let (mut after, mut seen) = (cursor.clone(), Vec::new());
    while seen.last().is_none_or(|last| last != "released") {
        let query = [
            ("prefix", "crowd/"),
            ("after", text(&after)),
            ("wait_ms", "60000"),
        ];
        let mut answer = api.get("/v1/events", &query);
        if answer.status != 200 {
            return Err(answer.code().into());
        }
        seen.extend(column(&answer.json["events"], "type"));
        after = answer.json["next"].take();
    }
    Ok(seen)
}

/// Has `watchers` follow while `act` runs, once all of them are parked.
fn watched(
    server: &Server,
    watchers: &[Client],
    act: impl FnOnce(&Value),
) -> Vec<Result<Vec<Value>, String>> {
    let grant = server.hold("crowd/board", "writer");
    let cursor = server.lease(&grant)["cursor"].take();
    let following = || at_once(watchers.len(), |number| follow(&watchers[number], &cursor));
    let (seen, ()) = alongside(following, || {
        let parked = || {
            server
                .probe()
                .bells()
                .into_iter()
                .filter(|call| call.path == "/park")
        };
        eventually("all are parked", || parked().count() >= watchers.len());
        server.probe().reset();
        act(&grant);
        server.release(&grant).ok();
    });
    seen
}

fn statements_for_the_writes(watchers: usize) -> usize {
    let server = grouping();
    let keys = [(); 3].map(|()| server.scoped("read", &["crowd/"]));
    let watchers: Vec<_> = keys.into_iter().cycle().take(watchers).collect();
    let seen = watched(&server, &watchers, |grant| {
        for seq in 1..=WRITES {
            server
                .write(grant, json!({"seq": seq, "set": {"k": seq}}))
                .ok();
            sleep_ms(1000);
        }
    });
    assert!(
        seen.iter()
            .all(|types| types.as_ref().unwrap().len() as u64 == WRITES + 1)
    );
    server
        .probe()
        .trips()
        .iter()
        .map(|trip| trip.statements.len())
        .sum()
}

#[test]
fn the_queries_for_a_write_do_not_grow_with_its_watchers() {
    let [few, many] = [10, 300].map(statements_for_the_writes);
    // On a real clock, a crowd may straddle two reads.
    let leeway = if is_in_process() { 1 } else { 3 };
    assert!(
        many <= leeway * few,
        "{few} statements for 10 watchers, {many} for 300"
    );
}

#[test]
fn a_deleted_key_in_a_crowd_is_refused_and_the_rest_are_served() {
    let server = grouping();
    let doomed = server.mint("read", &["crowd/"]);
    let mut watchers = vec![server.scoped("read", &["crowd/"]); 12];
    watchers[6] = server.with_key(text(&doomed["key"]));
    let seen = watched(&server, &watchers, |_| {
        server
            .delete(&format!("/v1/keys/{}", text(&doomed["id"])))
            .ok();
    });
    for (number, seen) in seen.into_iter().enumerate() {
        let expected = if number == 6 {
            Err("unauthorized".into())
        } else {
            Ok(vec![json!("released")])
        };
        assert_eq!(seen, expected);
    }
}

#[test]
fn an_event_too_large_to_read_together_reaches_every_watcher() {
    let server = grouping();
    let watchers = vec![server.scoped("read", &["crowd/"]); 8];
    let seen = watched(&server, &watchers, |grant| {
        let keys: Vec<_> = (0..500).map(|number| format!("{number:0500}")).collect();
        server.write(grant, json!({"delete": keys})).ok();
    });
    assert_eq!(seen, vec![Ok(vec![json!("written"), json!("released")]); 8]);
}
