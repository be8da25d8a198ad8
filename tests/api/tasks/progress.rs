//! What can go on does, however much is in front of it, and with no help from clean-up.

use fencepost_support::tables::{copy_lease, copy_task};
use fencepost_support::*;

use super::{Queue, id_of, numbered};

/// The next task, for a worker that calls again while it is told `more`.
#[track_caller]
fn claim_in_steps(queue: &Queue) -> Value {
    let answers = (0..10).map(|_| queue.try_claim(json!({})));
    let mut decided = answers.filter(|answer| answer.json["more"] != true);
    decided.next().expect("ten calls decide").ok()
}

#[test]
fn a_free_task_is_claimed_behind_any_number_that_are_held_back() {
    let server = Server::start();
    let queue = Queue::at(&server, "crawl/");
    queue
        .add(json!([{"id": "a", "with": ["site-a"], "priority": 1}]))
        .ok();
    copy_task(&server, "crawl/a", 20_000);
    queue.add(json!([{"id": "b", "with": ["site-b"]}])).ok();
    let first = queue.claim();
    assert_eq!(id_of(&claim_in_steps(&queue)), "b");
    queue.no_task();
    server.complete(&first);
    assert_eq!(queue.claim()["also"][0]["lease"], "site-a");
    queue.no_task();
}

#[test]
fn a_task_that_was_held_back_keeps_its_turn() {
    let (server, site) = (shared(), shared().grant());
    let queue = Queue::of(numbered(0..3, json!({"with": [site["lease"]]})));
    queue.add(numbered(3..6, json!({}))).ok();
    assert_eq!(id_of(&queue.claim()), "3");
    server.release(&site).ok();
    for id in ["0", "1"] {
        let grant = queue.claim();
        assert_eq!(id_of(&grant), id);
        server.complete(&grant);
    }
    assert_eq!(queue.claim_ids(5), ["2", "4", "5"]);
}

#[test]
fn a_freed_task_is_found_among_more_obstacles_than_one_step_looks_at() {
    let server = Server::start();
    let queue = Queue::at(&server, "crawl/");
    let sites: Vec<_> = (0..500).map(|number| format!("site-{number:03}")).collect();
    server.call("acquire", many(&sites[..250], "a")).ok();
    let last = server.call("acquire", many(&sites[250..], "a")).ok()["grants"][249].take();
    queue
        .add(
            sites
                .iter()
                .map(|site| json!({"id": site, "with": [site]}))
                .collect(),
        )
        .ok();
    assert_eq!(queue.no_task()["more"], Value::Null);
    server.release(&last).ok();
    assert_eq!(id_of(&queue.claim()), "site-499");
}

#[test]
fn a_wait_for_a_queues_directory_stops_a_busy_workers_claims_at_once() {
    let (server, queue) = (shared(), Queue::numbered(10));
    let running = queue.claim();
    let pause = Waiter::acquiring(server, one(&queue.name, "operator"));
    assert_eq!(queue.no_task()["reason"], "queued");
    server
        .try_hold(&queue.lease("5"), "worker")
        .refused(409, "held");
    server.complete(&running);
    pause.grant();
    queue.assert_counts(json!({"completed": 1, "ready": 9}));
}

#[test]
fn grants_that_ran_out_and_reservations_that_lapsed_are_in_nobodys_way() {
    for reserves in [false, true] {
        for is_task in [false, true] {
            let server = Server::start();
            for part in ["a", "b"] {
                let files: Vec<_> = (0..150)
                    .map(|number| format!("repo/{part}{number}"))
                    .collect();
                let request = with(&many(&files, "gone"), json!({"ttl_ms": 1000}));
                let grants = server.call("acquire", request).ok();
                if reserves {
                    let heir = json!({"reserve_for": "heir", "reserve_ms": 1000});
                    server.release(&with(&grants, heir)).ok();
                }
            }
            sleep_ms(1100);
            let queue = Queue::at(&server, "fix/");
            queue.add(json!([{"id": "all", "with": ["repo/"]}])).ok();
            match is_task {
                true => assert_eq!(id_of(&queue.claim()), "all"),
                false => drop(server.hold("repo/", "next")),
            }
        }
    }
}

#[test]
fn cancel_and_retry_say_more_until_every_task_whose_time_has_come_is_changed() {
    for (action, task, fields) in [
        (
            "cancel",
            json!({"delay_ms": 1000}),
            json!({"status": "ready"}),
        ),
        ("retry", json!({"max_attempts": 1}), json!({})),
    ] {
        let queue = Queue::empty();
        for start in [0, 1000, 2000] {
            queue.add(numbered(start..start + 1000, task.clone())).ok();
        }
        if action == "retry" {
            let claim = json!({"op": "claim", "limit": 100, "ttl_ms": 30_000});
            for _ in 0..30 {
                shared()
                    .call("batch", json!({"ops": [queue.request(claim.clone())]}))
                    .ok();
            }
        }
        sleep_ms(if action == "retry" { 30_100 } else { 1100 });
        let mut changed = 0;
        loop {
            let step = queue.change(action, fields.clone()).ok();
            changed += number(&step["changed"]);
            if step["more"] == false {
                break;
            }
        }
        assert_eq!(changed, 3000, "{action}");
    }
}

#[test]
fn a_namesakes_leases_do_not_cost_a_holder_its_right_to_go_ahead() {
    let server = Server::start();
    server.scoped("write", &["a"]).hold("a-crowd", "worker-1");
    copy_lease(&server, "a-crowd", 1_050);
    server.hold("site/a", "worker-1");
    server.take_place(&one("site/", "sweeper"));
    server.hold("site/b", "worker-1");
}

#[test]
fn a_task_is_had_by_name_once_the_delay_of_a_task_that_it_needs_has_passed() {
    for operation in ["acquire", "claim"] {
        let (server, other) = (shared(), Queue::of(json!([{"id": "n", "delay_ms": 1000}])));
        let queue = Queue::of(json!([{"id": "t", "with": [other.lease("n")]}]));
        // This lets a second pass, in which nobody looks at the other queue.
        server.lapsed_grant();
        let request = many(&[queue.lease("t")], "worker");
        server.call(operation, request).ok();
    }
}
