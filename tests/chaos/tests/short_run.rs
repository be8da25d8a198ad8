//! The whole run, briefly: it passes on the real Worker, and fails on one whose fence is broken.

use fencepost_chaos::check::{self, CHECKS};
use fencepost_chaos::{Plan, report, run};
use fencepost_support::workerd;

#[test]
#[ignore = "slow"]
fn the_guarantees_hold_on_a_bad_network_through_kills() {
    let plan = Plan {
        operations: 4000,
        kills: 3,
        clients: 32,
        leases: 16,
        workers: 12,
        seed: 1,
    };
    let history = run(&workerd::start(), &plan);
    let counts = report(&history);
    for (promise, check) in CHECKS {
        assert_eq!(check(&history), [""; 0], "{promise}: {counts:#?}");
    }
    assert_eq!(history.kills, 3);
    let must_reach = [
        "write: ok",
        "write: replayed",
        "write: stale_token",
        "acquire: held",
        "fail: ok",
        "finish with a follow-up: ok",
        "tasks: completed",
        "tasks: failed",
        "proxy: late_request",
    ];
    for reached in must_reach {
        assert!(
            counts.contains_key(reached),
            "the run never reached {reached}: {counts:#?}"
        );
    }
}

#[test]
#[ignore = "slow"]
fn a_fence_that_admits_any_token_is_caught() {
    let server = workerd::builder().probe().start();
    // Turns `WHERE guard` of the write's deciding statement into `WHERE 1 OR guard`.
    let guard = "WHERE l.token = p.token AND l.ended IS NULL";
    let decide =
        std::fs::read_to_string(fencepost_support::root().join("src/store/state/write.sql"));
    assert!(
        decide.unwrap().contains(guard),
        "the guard has been reworded"
    );
    server
        .probe()
        .rewrite(guard, &guard.replace("WHERE", "WHERE 1 OR"));

    // A kill would take the rewrite with it.
    let plan = Plan {
        operations: 1500,
        kills: 0,
        clients: 32,
        leases: 16,
        workers: 12,
        seed: 1,
    };
    let history = run(&server, &plan);
    assert_ne!(check::no_stale_write(&history), [""; 0]);
    assert_ne!(check::no_stale_follow_up(&history), [""; 0]);
    let verdicts = check::linearizable(&history);
    assert!(
        verdicts
            .iter()
            .any(|line| line.contains("no order explains")),
        "{verdicts:?}"
    );
}
