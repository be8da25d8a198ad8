//! A running task holds every lease that it needs, and they end together.

use fencepost_support::*;

use super::{Queue, id_of};

/// A queue whose one task `t` needs the lease that is given too.
fn needing_one() -> (Queue, String) {
    let need = unique("x");
    let task = json!({"id": "t", "with": [need], "retry_ms": 0});
    (Queue::of(json!([task])), need)
}

fn resume(grant: &Value) -> Answer {
    let if_token = json!({"if_token": grant["token"]});
    shared().call("acquire", with(&one(lease_of(grant), "worker"), if_token))
}

#[test]
fn if_token_on_a_task_is_refused_once_another_has_had_a_lease_that_it_needs() {
    for (needed, taken) in [("x", "x"), ("dir/x", "dir/"), ("dir/", "dir/x")] {
        let (server, root) = (shared(), directory());
        let queue = Queue::of(json!([{"id": "t", "with": [format!("{root}{needed}")]}]));
        let paused = queue.abandon();
        let rival = server.hold(&format!("{root}{taken}"), "rival");
        server.release(&rival).ok();
        resume(&paused).refused(409, "stale_token");
    }
}

#[test]
fn if_token_on_a_task_gives_back_all_its_leases_if_nobody_has_had_any() {
    let (queue, need) = needing_one();
    let resumed = resume(&queue.abandon()).ok();
    assert_eq!(column(&resumed["also"], "lease"), [need]);
}

#[test]
fn however_a_needed_lease_ends_the_task_ends_with_it() {
    type Way = fn(&Value);
    let ways: [(Way, &str); 5] = [
        (|x| drop(shared().release(x).ok()), "lease_released"),
        (
            |x| {
                drop(
                    shared()
                        .write(x, json!({"set": {"k": 1}, "then": "release"}))
                        .ok(),
                )
            },
            "lease_released",
        ),
        (
            |x| {
                drop(
                    shared()
                        .release(&with(x, json!({"reserve_for": "rival"})))
                        .ok(),
                )
            },
            "lease_released",
        ),
        (|x| drop(shared().revoke(x)), "lease_revoked"),
        (
            |x| {
                let again = with(&one(lease_of(x), "worker"), json!({"takeover": true}));
                shared().release(&shared().call("acquire", again).ok()).ok();
            },
            "lease_revoked",
        ),
    ];
    for (end, code) in ways {
        let (server, (queue, need)) = (shared(), needing_one());
        let task = queue.claim();
        end(&task["also"][0]);
        let rival = server.hold(&need, "rival");
        server.mutate("renew", &task).refused(409, code);
        let finish = json!({"set": {"result": 1}, "then": "complete"});
        server.write(&task, finish).refused(409, code);
        queue.no_task();
        server.release(&rival).ok();
        assert_eq!(queue.claim()["task"]["attempt"], 1);
    }
}

#[test]
fn renewing_a_needed_lease_renews_the_task() {
    let (server, (queue, _)) = (shared(), needing_one());
    let task = queue.claim();
    let renewed = server.mutate("renew", &task["also"][0]).ok();
    assert_eq!(server.lease(&task)["expires_at"], renewed["expires_at"]);
}

#[test]
fn two_tasks_that_were_acquired_with_a_lease_in_common_end_together() {
    let (server, (queue, need)) = (shared(), needing_one());
    let others = json!([{"id": "u", "with": [need]}, {"id": "apart", "with": [unique("y")]}]);
    queue.add(others).ok();
    let names = ["t", "u", "apart"].map(|id| queue.lease(id));
    let grants = server.call("acquire", many(&names, "a")).ok()["grants"].take();
    server.complete(&grants[0]);
    server.hold(&need, "rival");
    server
        .mutate("renew", &grants[1])
        .refused(409, "lease_released");
    queue.assert_counts(json!({"completed": 1, "ready": 1, "running": 1}));
}

#[test]
fn a_task_that_needs_another_task_brings_that_ones_leases_too() {
    let (server, (inner, need)) = (shared(), needing_one());
    let outer = Queue::of(json!([{"id": "a", "with": [inner.lease("t")]}]));
    let rival = server.hold(&need, "rival");
    outer.no_task();
    server.try_hold(&outer.lease("a"), "a").refused(409, "held");
    server.release(&rival).ok();
    let grant = outer.claim();
    assert_eq!(
        column(&grant["also"], "lease"),
        [inner.lease("t"), need.clone()]
    );
    server.try_hold(&need, "rival").refused(409, "held");
    server.complete(&grant);
    assert_eq!(id_of(&inner.claim()), "t");
}

#[test]
fn a_task_that_is_added_while_its_name_is_held_does_not_run_without_its_leases() {
    let (server, queue) = (shared(), Queue::empty());
    let earlier = server.hold(&queue.lease("t"), "a");
    queue.add(json!([{"id": "t", "with": [unique("x")]}])).ok();
    queue.assert_counts(json!({"ready": 1}));
    queue.no_task();
    server.release(&earlier).ok();
    assert_eq!(items(&queue.claim()["also"]).len(), 1);
}

#[test]
fn a_write_that_follows_the_release_of_a_tied_lease_in_one_batch_is_refused() {
    let queue = Queue::of(json!([{"id": "t", "with": names(2)}]));
    let task = queue.claim();
    let ops = [
        with(
            &task["also"][0],
            json!({"op": "write", "set": {"k": 1}, "then": "release"}),
        ),
        with(&task["also"][1], json!({"op": "write", "set": {"k": 1}})),
    ];
    let batch = shared().call("batch", json!({"ops": ops})).ok();
    assert_eq!(column(&batch["results"], "status"), [200, 409]);
}

#[test]
fn a_task_that_comes_with_another_is_not_also_claimed_on_its_own() {
    let (queue, other) = (Queue::empty(), Queue::empty());
    other
        .add(json!([{"id": "link", "with": [queue.lease("last")]}]))
        .ok();
    queue
        .add(json!([{"id": "first", "with": [other.lease("link")]}, {"id": "last"}]))
        .ok();
    let claimed = queue.try_claim(json!({"limit": 2})).ok();
    let last = with(&claimed["grants"][0], json!({"lease": queue.lease("last")}));
    shared().release(&last).ok();
    assert_eq!(other.task("link")["status"], "ready");
}

#[test]
fn a_claim_passes_over_a_task_whose_directory_is_reserved_for_several_holders() {
    let (server, root) = (shared(), directory());
    for heir in ["ann", "ben"] {
        let grant = server.hold(&format!("{root}{heir}"), "giver");
        let reserve = json!({"reserve_for": heir, "reserve_ms": LONG_MS});
        server.release(&with(&grant, reserve)).ok();
    }
    Queue::of(json!([{"id": "t", "with": [root]}])).no_task();
}

/// A queue whose task "needed" has become ready unseen, for each way in which it can.
fn ready_unseen() -> [Queue; 3] {
    let server = shared();
    let needed = json!({"id": "needed", "retry_ms": 0});
    let blocked = Queue::of(json!([{"id": "first"}, {"id": "needed", "after": ["first"]}]));
    server.complete(&blocked.claim());
    let suspended = Queue::of(json!([needed]));
    let delay = json!({"delay_ms": 1});
    server.present("suspend", &suspended.claim(), delay).ok();
    let abandoned = Queue::of(json!([needed]));
    let renewal = server.present("renew", &abandoned.abandon(), json!({}));
    renewal.refused(409, "lease_expired");
    [blocked, suspended, abandoned]
}

#[test]
fn a_claim_finds_that_a_needed_task_is_ready_though_nobody_has_read_its_queue() {
    for inner in ready_unseen() {
        let outer = Queue::of(json!([{"id": "a", "with": [inner.lease("needed")]}]));
        let grant = outer.claim();
        assert_eq!(column(&grant["also"], "lease"), [inner.lease("needed")]);
    }
}

#[test]
fn an_acquire_finds_that_a_needed_task_is_ready_though_nobody_has_read_its_queue() {
    for inner in ready_unseen() {
        let outer = Queue::of(json!([{"id": "a", "with": [inner.lease("needed")]}]));
        let grant = shared().hold(&outer.lease("a"), "worker");
        assert_eq!(column(&grant["also"], "lease"), [inner.lease("needed")]);
    }
}

/// A queue of three tasks, of which `concurrency` may run at once.
fn limited(concurrency: u64) -> Queue {
    let queue = Queue::numbered(3);
    queue.set(json!({"concurrency": concurrency}));
    queue
}

#[test]
fn a_claim_of_several_tasks_gets_those_whose_needed_tasks_have_room() {
    let inner = limited(2);
    let task = |id| json!({"id": id, "with": [inner.lease(id)]});
    let outer = Queue::of(json!([task("0"), task("1"), task("2"), {"id": "plain"}]));
    assert_eq!(outer.claim_ids(4), ["0", "1", "plain"]);
    inner.assert_counts(json!({"running": 2, "ready": 1}));
}

#[test]
fn a_task_that_needs_more_tasks_than_their_queue_has_room_for_holds_up_no_other() {
    let (server, inner) = (shared(), limited(1));
    let outer = Queue::of(json!([
        {"id": "both", "with": [inner.lease("0"), inner.lease("1")]},
        {"id": "one", "with": [inner.lease("0")]},
    ]));
    let claim = |leases| server.call("claim", json!({"leases": leases, "holder": "worker"}));
    claim(vec![outer.lease("both")]).refused(409, "not_ready");
    let by_name = claim(vec![outer.lease("both"), outer.lease("one")]).ok();
    assert_eq!(id_of(&by_name), "one");
    outer.no_task();
    server.release(&by_name).ok();
    let from_queue = outer.claim();
    assert_eq!(id_of(&from_queue), "one");
    server.complete(&from_queue);
    outer.no_task();
    let cause = json!({"reason": "task", "lease": inner.lease("0"), "status": "ready"});
    assert_has(&outer.task("both")["waiting_for"], cause);
    inner.set(json!({"concurrency": 2}));
    assert_eq!(id_of(&outer.claim()), "both");
}

#[test]
fn a_task_stops_waiting_for_the_needs_of_a_task_that_was_purged() {
    let (server, (inner, need)) = (shared(), needing_one());
    let outer = Queue::of(json!([
        {"id": "direct", "with": [need]},
        {"id": "indirect", "with": [inner.lease("t")]},
    ]));
    server.hold(&need, "rival");
    outer.no_task();
    inner.change("cancel", json!({})).ok();
    assert_eq!(inner.change("purge", json!({})).ok()["changed"], 1);
    assert_eq!(id_of(&outer.claim()), "indirect");
}
