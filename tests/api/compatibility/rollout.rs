//! A deploy migrates the database first, and the old Worker goes on serving for a while, alone and
//! then beside the new one. So the release's own Worker must be correct on the current schema.

use fencepost_support::tables::{DAY_MS, age};
use fencepost_support::*;

use super::program;

#[test]
#[ignore = "slow"]
fn the_released_program_runs_on_the_released_worker() {
    program::run(&[&workerd::rollout().released()]);
}

#[test]
#[ignore = "slow"]
fn the_released_program_runs_with_its_requests_going_to_each_worker_in_turn() {
    for new_goes_first in [0, 1] {
        let server = workerd::rollout();
        let mut workers = [&server.released(), &server];
        workers.rotate_left(new_goes_first);
        program::run(&workers);
    }
}

#[test]
#[ignore = "slow"]
fn each_worker_fences_the_others_grants() {
    let server = workerd::rollout();
    let (old, new): (&Client, &Client) = (&server.released(), &server);
    for (this, other) in [(old, new), (new, old)] {
        let stale = this.lapsed_grant();
        let successor = other.successor(&stale);
        this.set(&successor, json!({"plan": "B"})).ok();
        for worker in [this, other] {
            worker.refuses_all(&stale, 409, "stale_token");
        }
        let lease = unique("race");
        let answers = at_once(20, |index| [this, other][index % 2].try_hold(&lease, "A"));
        assert_eq!(
            answers.iter().filter(|answer| answer.status == 200).count(),
            1
        );
    }
}

#[test]
#[ignore = "slow"]
fn the_released_clean_up_keeps_what_the_new_worker_needs() {
    let server = workerd::rollout();
    let [live, done, ended] = ["live", "done", "ended"].map(|lease| server.hold(lease, "a"));
    server.set(&ended, json!({"k": 1})).ok();
    server.release(&ended).ok();
    server.complete(&done);
    server.expired_grant("dead", "a");
    server.released_cron();
    assert_eq!(server.event_types("dead"), ["acquired", "expired"]);

    age(&server, 8 * DAY_MS);
    server.released_cron();
    server
        .get("/v1/lease", &[("lease", "ended")])
        .refused(404, "not_found");
    assert_eq!(server.read_key("ended", "k").ok()["value"], 1);
    server.try_hold("done", "b").refused(409, "lease_completed");
    server.set(&live, json!({"k": 1})).ok();
}
