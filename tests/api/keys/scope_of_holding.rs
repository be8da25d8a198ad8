//! Holders, waiters and commits keep to a key's prefixes.

use fencepost_support::*;

use super::scope::Team;
use crate::holding::share;

#[test]
fn holders_and_waiters_outside_the_scope_are_not_shown() {
    let team = Team::new();
    for (name, holder) in [("", "hidden"), ("b/1", "hidden"), ("a/1", "seen")] {
        share(&team.name(name), holder);
    }
    shared().take_place(&one(&team.dir, "hidden"));
    shared().take_place(&many(&[team.name("0-hidden"), team.name("a/1")], "waiter"));
    for query in [("lease", &*team.name("a/1")), ("prefix", &team.dir)] {
        let answer = team.agent.get("/v1/holders", &[query]);
        assert_eq!(column(&answer.ok()["holders"], "holder"), ["seen"]);
        assert_eq!(column(&answer.json["waiting"], "holder"), ["waiter"]);
        assert!(!answer.text.contains("hidden"), "{}", answer.text);
    }
    let by_holder = team.agent.get("/v1/holders", &[("holder", "hidden")]).ok();
    assert_has(&by_holder, json!({"holders": [], "waiting": []}));
}

#[test]
fn a_queued_refusal_does_not_reveal_a_waiter_outside_the_scope() {
    let team = Team::with_leases();
    shared().take_place(&one(&team.dir, "hidden-waiter"));
    let refusal = team.agent.try_hold(&team.name("a/2"), "a");
    assert_has(
        &refusal.refused(409, "held"),
        json!({"reason": "queued", "waiting": []}),
    );
}

#[test]
fn covering_does_not_look_at_a_directory_outside_the_scope() {
    let team = Team::new();
    let above = shared().hold(&team.dir, "hidden-holder");
    let below = json!({"lease": team.name("a/1"), "covering": true});
    let answer = team.agent.present("check", &above, below);
    answer.refused(409, "unknown_token");
}

#[test]
fn one_write_or_hold_outside_the_scope_forbids_a_whole_commit() {
    let team = Team::new();
    let [inside, outside] = ["a/1", "b/1"].map(|name| shared().hold(&team.name(name), "a"));
    let write = |grant| with(grant, json!({"set": {"k": 1}}));
    for commit in [
        json!({"writes": [write(&inside), write(&outside)]}),
        json!({"writes": [write(&inside)], "holds": [outside]}),
    ] {
        team.agent.call("commit", commit).refused(403, "forbidden");
    }
    assert_eq!(shared().state(&inside), json!({}));
}

#[test]
fn a_waiters_secret_does_not_let_another_key_take_its_place_away() {
    for names in [vec!["b/1"], vec!["a/1", "b/1"]] {
        let team = Team::with_leases();
        let names: Vec<_> = names.into_iter().map(|name| team.name(name)).collect();
        let waiter = many(&names, "waiter");
        shared().take_place(&waiter);
        let secret = json!({"secret": waiter["secret"]});
        assert_eq!(team.agent.call("leave", secret.clone()).ok()["left"], false);
        let queue = json!({"queue": team.name("c/"), "holder": "a"});
        for (route, request) in [
            ("acquire", one(&team.name("a/free"), "a")),
            (
                "acquire",
                with(&one(&team.name("c/1"), "a"), json!({"wait_ms": 1})),
            ),
            ("claim", many(&[team.name("a/free")], "a")),
            ("claim", queue),
        ] {
            let answer = team.agent.call(route, with(&request, secret.clone()));
            answer.refused(409, "secret_reused");
        }
        assert_eq!(shared().read_lease(&team.name("b/1"))["waiters"], 1);
        assert_eq!(shared().call("leave", secret).ok()["left"], true);
    }
}
