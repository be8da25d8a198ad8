//! A task gives a key no way round its prefixes.

use fencepost_support::*;

use super::scope::Team;
use crate::tasks::Queue;

#[test]
fn a_key_adds_no_task_that_needs_a_lease_outside_its_scope() {
    let team = Team::new();
    let queue = Queue::at(&team.agent, &team.name("a/"));
    let needing = |name| json!([{"id": "plain"}, {"id": "x", "with": [team.name(name)]}]);
    queue.add(needing("b/1")).refused(403, "forbidden");
    queue.assert_counts(json!({}));
    queue.add(needing("c/1")).ok();
}

#[test]
fn a_write_adds_no_follow_up_outside_the_scope() {
    let team = Team::new();
    let grant = team.agent.hold(&team.name("a/1"), "a");
    for enqueue in [
        json!({"queue": team.name("b/"), "tasks": [{"id": "x"}]}),
        json!({"queue": team.name("c/"), "tasks": [{"id": "x", "with": [team.name("b/1")]}]}),
    ] {
        let write = json!({"set": {"k": 1}, "enqueue": enqueue});
        team.agent.write(&grant, write).refused(403, "forbidden");
    }
    assert_eq!(shared().history(("prefix", &team.dir)).len(), 1);
}

#[test]
fn a_key_is_given_no_task_that_needs_a_lease_outside_its_scope() {
    let team = Team::new();
    let tasks = json!([{"id": "wide", "with": [team.name("b/hidden")]}, {"id": "plain"}]);
    Queue::at(shared(), &team.name("a/")).add(tasks).ok();
    let queue = Queue::at(&team.agent, &team.name("a/"));
    assert_eq!(queue.claim_ids(2), ["plain"]);
    let by_name = team.agent.try_hold(&queue.lease("wide"), "a");
    let of_list = team.agent.call("claim", many(&[queue.lease("wide")], "a"));
    let refusals = [
        queue.no_task(),
        by_name.refused(403, "forbidden"),
        of_list.refused(403, "forbidden"),
    ];
    assert!(!json!(refusals).to_string().contains("hidden"));
    queue.assert_counts(json!({"ready": 1, "running": 1}));
}

#[test]
fn a_key_for_some_of_a_queues_names_cannot_use_the_queue() {
    let whole = Queue::of(json!([{"id": "mine-1"}, {"id": "theirs"}]));
    let agent = shared().scoped("admin", &[&whole.lease("mine-")]);
    let queue = Queue::at(&agent, &whole.name);
    for answer in [
        queue.add(json!([{"id": "mine-2"}])),
        queue.try_claim(json!({})),
        queue.list(&[]),
        queue.change("cancel", json!({})),
    ] {
        answer.refused(403, "forbidden");
    }
    assert_eq!(agent.get("/v1/queues", &[]).ok()["queues"], json!([]));
    agent.hold(&queue.lease("mine-1"), "a");
}

#[test]
fn a_wider_list_of_queues_shows_only_the_scope() {
    let team = Team::new();
    for name in ["", "a/", "b/", "c/x/"] {
        let queue = Queue::at(shared(), &team.name(name));
        queue.add(json!([{"id": "1"}])).ok();
    }
    for prefix in ["", &team.dir] {
        let page = team.agent.get("/v1/queues", &[("prefix", prefix)]).ok();
        let expected = [team.name("a/"), team.name("c/x/")];
        assert_eq!(column(&page["queues"], "queue"), expected);
    }
}

#[test]
fn a_pause_from_outside_the_scope_does_not_reveal_its_holder() {
    let team = Team::new();
    let queue = Queue::at(&team.agent, &team.name("a/"));
    queue.add(json!([{"id": "1"}])).ok();
    shared().hold(&team.dir, "hidden-holder");
    assert_has(&queue.no_task(), json!({"reason": "held", "conflicts": []}));
}

#[test]
fn a_suspension_neither_waits_for_nor_adds_anything_outside_the_scope() {
    let team = Team::new();
    let queue = Queue::at(&team.agent, &team.name("a/"));
    queue.add(json!([{"id": "1"}])).ok();
    let grant = queue.claim();
    for fields in [
        json!({"until": [team.name("b/1")]}),
        json!({"enqueue": {"queue": team.name("b/"), "tasks": [{"id": "x"}]}}),
    ] {
        team.agent
            .present("suspend", &grant, fields)
            .refused(403, "forbidden");
    }
    queue.assert_counts(json!({"running": 1}));
}

#[test]
fn what_a_task_waits_for_is_not_named_outside_the_scope() {
    let team = Team::new();
    let hidden = shared().hold(&team.name("b/hidden"), "hidden-holder");
    let tasks = json!([{"id": "1", "with": [hidden["lease"]]}]);
    Queue::at(shared(), &team.name("a/")).add(tasks).ok();
    let queue = Queue::at(&team.agent, &team.name("a/"));
    for shown in [queue.task("1"), queue.info()] {
        assert_eq!(shown["waiting_for"]["reason"], "lease");
        assert!(!shown.to_string().contains("hidden"), "{shown}");
    }
}
