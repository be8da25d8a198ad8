//! `POST /v1/claim`: any one of a list.

use fencepost_support::*;

fn claim(leases: &[String], holder: &str) -> Answer {
    shared().post("/v1/claim", many(leases, holder))
}

#[test]
fn names_never_granted_come_first_in_the_order_of_the_list() {
    let (server, mut leases) = (shared(), names(3));
    leases.reverse();
    server.release(&server.hold(&leases[0], "earlier")).ok();
    let order = [(); 3].map(|()| text(&claim(&leases, "a").ok()["lease"]).to_owned());
    assert_eq!(order, [1, 2, 0].map(|i| leases[i].clone()));
}

#[test]
fn then_the_least_recently_granted_whenever_it_was_released() {
    let (server, leases) = (shared(), names(3));
    let grants = [2, 0, 1].map(|i| server.hold(&leases[i], "earlier"));
    for grant in grants.iter().rev() {
        server.release(grant).ok();
    }
    for earlier in grants {
        assert_eq!(claim(&leases, "a").ok()["lease"], earlier["lease"]);
    }
}

#[test]
fn a_name_reserved_for_the_caller_comes_before_all_others() {
    let (server, leases) = (shared(), names(3));
    server
        .release(&with(
            &server.hold(&leases[2], "earlier"),
            json!({"reserve_for": "heir"}),
        ))
        .ok();
    assert_eq!(claim(&leases, "heir").ok()["lease"], leases[2]);
}

#[test]
fn names_that_are_held_covered_reserved_queued_for_or_completed_are_skipped() {
    let (server, mut leases) = (shared(), names(6));
    server.hold(&leases[0], "other");
    server.hold(&format!("{}/", leases[1]), "other");
    leases[1].push_str("/file");
    server
        .release(&with(
            &server.hold(&leases[2], "other"),
            json!({"reserve_for": "heir"}),
        ))
        .ok();
    server.complete(&server.hold(&leases[3], "other"));
    let queued_for = server.hold(&leases[4], "other");
    server.release(&server.hold(&leases[5], "other")).ok();
    server.take_place(&one(&leases[4], "patient"));
    server.release(&queued_for).ok();
    assert_eq!(claim(&leases, "a").ok()["lease"], leases[5]);
    claim(&leases, "b").refused(409, "held");
}

#[test]
fn simultaneous_claims_fill_each_slot_once() {
    let slots = names(5);
    let answers = at_once(20, |i| claim(&slots, &format!("job-{i}")));
    let (granted, refused): (Vec<_>, Vec<_>) = answers.iter().partition(|a| a.status == 200);
    let mut taken: Vec<_> = granted
        .iter()
        .map(|answer| text(&answer.json["lease"]))
        .collect();
    taken.sort();
    assert_eq!(taken, slots);
    assert!(refused.iter().all(|answer| answer.code() == "held"));
}

#[test]
fn a_repeat_gets_the_same_lease_and_no_second_one() {
    let (server, leases) = (shared(), names(2));
    let request = many(&leases, "a");
    let grant = server.post("/v1/claim", &request).ok();
    let replay = server.post("/v1/claim", &request).ok();
    assert_has(&replay, with(&naming(&grant), json!({"replayed": true})));
    server.release(&grant).ok();
    server
        .post("/v1/claim", &request)
        .refused(409, "lease_released");
    server
        .get("/v1/lease", &[("lease", &leases[1])])
        .refused(404, "not_found");
}

#[test]
fn the_secret_of_a_claim_cannot_acquire_the_whole_list() {
    let request = many(&names(2), "a");
    shared().post("/v1/claim", &request).ok();
    shared()
        .post("/v1/acquire", &request)
        .refused(409, "secret_reused");
}

#[test]
fn all_completed_is_said_only_when_the_last_name_is_finished() {
    let (server, leases) = (shared(), names(2));
    server.complete(&claim(&leases, "a").ok());
    let last = claim(&leases, "a").ok();
    claim(&leases, "b").refused(409, "held");
    server.complete(&last);
    claim(&leases, "b").refused(409, "all_completed");
}

#[test]
fn all_completed_is_said_even_while_a_directory_above_the_names_is_held() {
    let (server, root) = (shared(), directory());
    let leases = [format!("{root}job")];
    server.complete(&claim(&leases, "a").ok());
    server.hold(&root, "other");
    claim(&leases, "b").refused(409, "all_completed");
}

#[test]
fn waiting_claims_get_freed_slots_in_the_order_they_came() {
    let (server, slots) = (shared(), names(2));
    let grants = [(); 2].map(|()| claim(&slots, "busy").ok());
    let waiters = ["a", "b"].map(|holder| Waiter::claiming(server, many(&slots, holder)));
    for (waiter, freed) in waiters.into_iter().zip(grants.iter().rev()) {
        server.release(freed).ok();
        assert_eq!(waiter.grant()["lease"], freed["lease"]);
    }
}

#[test]
fn a_claim_that_does_not_wait_cannot_jump_one_that_does() {
    let (server, slots) = (shared(), names(1));
    let grant = claim(&slots, "busy").ok();
    let patient = with(&many(&slots, "patient"), json!({"wait_ms": 1}));
    assert_eq!(
        server.post("/v1/claim", patient).refused(409, "held")["position"],
        1
    );
    server.release(&grant).ok();
    assert_eq!(
        claim(&slots, "hasty").refused(409, "held")["reason"],
        "queued"
    );
}

#[test]
fn waiting_claims_learn_that_everything_is_finished() {
    let (server, leases) = (shared(), names(1));
    let last = claim(&leases, "busy").ok();
    let waiters = ["a", "b", "c"].map(|holder| Waiter::claiming(server, many(&leases, holder)));
    server.complete(&last);
    for waiter in waiters {
        waiter.answer().refused(409, "all_completed");
    }
}
