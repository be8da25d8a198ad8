//! The server is killed with SIGKILL and started again on the same storage.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use fencepost_support::*;

#[test]
fn tokens_rise_across_a_restart_even_ahead_of_the_clock() {
    let server = workerd::start();
    // With the counter a day ahead, the clock cannot stand in for a counter that was lost.
    server.grant();
    server.sql(
        "UPDATE counter SET last_token = last_token + 86400000000",
        &[],
    );
    let before = server.grant();
    server.restart();
    assert_eq!(
        number(&server.grant()["token"]),
        number(&before["token"]) + 1
    );
}

#[test]
fn grants_fences_and_replays_hold_across_a_restart() {
    let server = workerd::start();
    let a = server.lapsed_grant();
    let (b, write) = (server.successor(&a), json!({"set": {"plan": "B"}}));
    server.write(&b, write.clone()).ok();
    server.restart();

    assert_eq!(server.state(&b), json!({"plan": "B"}));
    server.refuses_all(&a, 409, "stale_token");
    server
        .call("acquire", json!({"lease": b["lease"], "holder": "C"}))
        .refused(409, "held");
    assert_eq!(server.write(&b, write).ok()["replayed"], true);
}

#[test]
fn a_kill_among_writes_loses_none_that_was_acknowledged_and_tears_none() {
    let server = workerd::start();
    let grant = server.grant();
    let all_keys = |seq: u64| {
        (0..200)
            .map(|key| (key.to_string(), seq))
            .collect::<Value>()
    };
    let acknowledged = AtomicU64::new(0);
    thread::scope(|scope| {
        scope.spawn(|| {
            for seq in 1.. {
                let write = with(&proof(&grant), json!({"seq": seq, "set": all_keys(seq)}));
                match server.try_post("/v1/write", write) {
                    Ok(answer) if answer.status == 200 => acknowledged.store(seq, Ordering::SeqCst),
                    _ => break,
                }
            }
        });
        eventually("writes are under way", || {
            acknowledged.load(Ordering::SeqCst) >= 10
        });
        server.kill();
    });
    server.revive();
    let last = acknowledged.into_inner();
    assert!([all_keys(last), all_keys(last + 1)].contains(&server.state(&grant)));
}
