//! A holder that asks for more goes ahead of those who wait for it.

use fencepost_support::*;

use super::{kept_out, paths, reading, share};

#[test]
fn a_holder_gets_a_free_lease_ahead_of_a_waiter_that_it_blocks() {
    let (server, [src, a, b]) = (shared(), paths(["src/", "src/a", "src/b"]));
    let first = server.hold(&a, "H");
    let sweeper = Waiter::acquiring(server, one(&src, "W"));
    kept_out(one(&b, "stranger"), "queued");
    let second = server.hold(&b, "H");
    for grant in [first, second] {
        server.release(&grant).ok();
    }
    sweeper.grant();
}

#[test]
fn it_also_goes_ahead_of_those_who_wait_behind_that_waiter() {
    let (server, [src, a, b]) = (shared(), paths(["src/", "src/a", "src/b"]));
    server.hold(&a, "H");
    server.take_place(&one(&src, "W"));
    server.take_place(&one(&b, "behind W"));
    server.hold(&b, "H");
}

#[test]
fn it_goes_ahead_of_a_waiter_for_several_leases_of_which_it_holds_one() {
    let (server, [a, b]) = (shared(), paths(["a", "b"]));
    server.hold(&a, "H");
    server.take_place(&many(&[&a, &b], "W"));
    server.hold(&b, "H");
}

#[test]
fn it_does_not_go_ahead_of_a_waiter_that_it_does_not_block() {
    let (server, [mine, src, a, b]) = (shared(), paths(["mine", "src/", "src/a", "src/b"]));
    server.hold(&mine, "H");
    server.hold(&a, "other");
    server.take_place(&one(&src, "W"));
    kept_out(one(&b, "H"), "queued");
}

#[test]
fn only_a_live_grant_of_the_same_key_and_holder_counts() {
    let (server, [src, a, b, c, d]) = (shared(), paths(["", "a", "b", "c", "d"]));
    server.expired_grant(&c, "dead");
    server.release(&server.hold(&d, "finished")).ok();
    server.scoped("write", &[&src]).hold(&a, "namesake");
    server.take_place(&one(&src, "W"));
    for holder in ["dead", "finished", "namesake"] {
        kept_out(one(&b, holder), "queued");
    }
}

#[test]
fn a_shared_grant_counts_against_a_writer_and_not_against_another_reader() {
    let (server, [src, a, b]) = (shared(), paths(["src/", "src/a", "src/b"]));
    share(&a, "H");
    server.take_place(&one(&src, "writer"));
    share(&b, "H");

    let [src, a, b, c] = paths(["src/", "src/a", "src/b", "src/c"]);
    share(&a, "H");
    server.hold(&c, "other");
    server.take_place(&reading(&src, "reader"));
    kept_out(one(&b, "H"), "queued");
}

#[test]
fn a_holder_that_waits_for_more_is_served_before_the_waiter_that_it_blocks() {
    let (server, [src, a, b]) = (shared(), paths(["src/", "src/a", "src/b"]));
    server.hold(&a, "H");
    let other = server.hold(&b, "other");
    let _sweeper = Waiter::acquiring(server, one(&src, "W"));
    let growing = Waiter::acquiring(server, one(&b, "H"));
    server.release(&other).ok();
    assert_eq!(growing.grant()["lease"], b);
}

#[test]
fn a_grant_that_ran_out_cannot_reserve_its_name_under_anothers_directory() {
    for (mode, route) in [
        ("exclusive", "release"),
        ("exclusive", "revoke"),
        ("shared", "release"),
    ] {
        let (server, [src, a]) = (shared(), paths(["src/", "src/a"]));
        let dead = server.expired_grant(&a, "dead");
        let above = with(&one(&src, "owner"), json!({"mode": mode}));
        let above = server.call("acquire", above).ok();
        let heir = json!({"reserve_for": "heir", "reserve_ms": LONG_MS});
        server
            .present(route, &dead, heir)
            .refused(409, "lease_expired");
        server.release(&above).ok();
        server.hold(&src, "owner");
    }
}
